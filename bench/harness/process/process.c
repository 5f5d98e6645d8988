#include "process/process.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "process/memory.h"
#include "process/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TICK_NS = 100 * MILLISECOND, BUSY_GROWTH = 4 << 20 /* in a tick */ };

static volatile sig_atomic_t interrupt;

int64_t process_now_ns(void)
{
    return (int64_t)memsys_clock_ns(CLOCK_MONOTONIC);
}

int64_t process_thread_cpu_ns(void)
{
    return (int64_t)memsys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void note_signal(int number)
{
    if (number != SIGCHLD)
        interrupt = number;
}

void process_catch_interrupts(void)
{
    const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < LENGTH(signals); i++) {
        struct sigaction earlier;
        sigaction(signals[i], NULL, &earlier);
        if (signals[i] != SIGHUP || earlier.sa_handler != SIG_IGN) /* nohup means what it says */
            sigaction(signals[i],
                      &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    }
}

bool process_interrupted(void)
{
    return interrupt != 0;
}

void process_end_interrupted(void)
{
    fflush(NULL);
    signal(interrupt, SIG_DFL);
    raise(interrupt);
    _exit(128 + interrupt);
}

typedef struct child_streams {
    const process_request *request;
    int errors;
} child_streams;

static bool isolate(const void *context)
{
    const child_streams *streams = context;
    setpgid(0, 0);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(streams->errors, STDERR_FILENO);
    return spawn_redirect(STDOUT_FILENO, streams->request->output) &&
           spawn_redirect(STDERR_FILENO, streams->request->errors);
}

process_handle process_start(const process_request *request)
{
    int errors[2];
    if (pipe2(errors, O_CLOEXEC) != 0)
        give_up("cannot make a pipe: %s; raise the limit (ulimit -n)", strerror(errno));
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
              NULL);
    spawned_child started =
        spawn_start(&(spawn_request){request->arguments, request->environment, isolate,
                                     .context = &(child_streams){request, errors[1]}});
    close(errors[1]);
    fcntl(errors[0], F_SETFL, O_NONBLOCK);
    /* This waits for the exec, and by then the child has its own group. */
    int failure = spawn_failure(started);
    return (process_handle){*request,
                            {.ending = failure ? PROCESS_NOT_STARTED : PROCESS_RUNNING,
                             .code = failure,
                             .timeout_ns = request->timeout_ns},
                            started.id,
                            .errors = errors[0]};
}

/* Keeps the start and drops the rest. Returns false at the end of the stream. */
static bool collect_errors(process_handle *child)
{
    char chunk[4096];
    char *errors = child->outcome.errors;
    ssize_t got = read(child->errors, chunk, sizeof chunk);
    size_t used = strlen(errors);
    if (got > 0)
        snprintf(errors + used, sizeof child->outcome.errors - used, "%.*s", (int)got, chunk);
    return got > 0;
}

/* Filling one giant block can take seconds, and is progress too. */
static void check_progress(process_handle *child)
{
    process_memory memory = {0};
    memory_read(child->id, &memory);
    int64_t resident = memory.resident;
    uint64_t beats = __atomic_load_n(child->request.pulse, __ATOMIC_RELAXED);
    if (beats != child->beats || resident > child->outcome.peak_resident + BUSY_GROWTH)
        child->still_ns = 0;
    child->beats = beats;
    if (resident > child->outcome.peak_resident)
        child->outcome.peak_resident = resident;
    if (child->request.most_resident && resident > child->request.most_resident)
        child->outcome.ending = PROCESS_TOO_LARGE;
}

static void look(process_handle *child, int64_t waited_ns)
{
    const process_request *request = &child->request;
    process_outcome *outcome = &child->outcome;
    outcome->wall_ns += waited_ns;
    /* A long gap means that we were stopped too, as on a suspended machine. */
    child->still_ns += waited_ns < SECOND ? waited_ns : 0;
    if (outcome->wall_ns >= child->next_look_ns) {
        child->next_look_ns = outcome->wall_ns + TICK_NS;
        if (request->tick)
            request->tick(request->context);
        if (request->pulse)
            check_progress(child);
    }
    /* It stays unreaped, so that its group's id is still ours to kill. */
    siginfo_t info = {0};
    waitid(P_PID, (id_t)child->id, &info, WEXITED | WNOHANG | WNOWAIT);
    if (info.si_pid)
        ending_set(outcome, info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0)
                                                       : W_EXITCODE(0, info.si_status));
    else if (interrupt)
        outcome->ending = PROCESS_INTERRUPTED;
    else if (request->timeout_ns && child->still_ns >= request->timeout_ns)
        outcome->ending = PROCESS_TIMED_OUT;
}

void process_wait_until(process_handle *child, const uint32_t *count, uint32_t wanted)
{
    /* SIGCHLD is let through only inside ppoll, so the child's end cannot be missed. */
    sigset_t child_signal;
    sigset_t earlier_mask;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, &earlier_mask);
    sigset_t open_mask = earlier_mask;
    sigdelset(&open_mask, SIGCHLD);

    struct pollfd stream = {.fd = child->errors, .events = POLLIN};
    struct timespec wait = {0};
    for (int64_t then = process_now_ns(); child->outcome.ending == PROCESS_RUNNING;) {
        if (ppoll(&stream, 1, &wait, &open_mask) > 0 && !collect_errors(child))
            stream.fd = -1;
        int64_t now = process_now_ns();
        look(child, now - then);
        if (count && __atomic_load_n(count, __ATOMIC_ACQUIRE) == wanted)
            break;
        then = now;
        int64_t left = child->request.timeout_ns - child->still_ns;
        wait.tv_nsec = left > 0 && left < TICK_NS ? left : TICK_NS;
    }
    sigprocmask(SIG_SETMASK, &earlier_mask, NULL);
}

void process_wait(process_handle *child)
{
    process_wait_until(child, NULL, 0);
}

process_outcome process_finish(process_handle *child)
{
    if (child->id > 0) {
        kill(-child->id, SIGKILL);
        waitpid(child->id, NULL, 0);
    }
    collect_errors(child);
    close(child->errors);
    if (child->outcome.ending == PROCESS_RUNNING)
        child->outcome.ending = PROCESS_INTERRUPTED;
    return child->outcome;
}

process_outcome process_run(const process_request *request)
{
    process_handle child = process_start(request);
    process_wait(&child);
    return process_finish(&child);
}

const char *process_path_of(int descriptor)
{
    return arena_format("/proc/%d/fd/%d", (int)getpid(), descriptor);
}

const char *process_own_file(const char *relative_path)
{
    char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path) &&
        readlink("/proc/self/exe", memset(path, 0, sizeof path), sizeof path - 1) < 0)
        give_up("cannot find this program's own file: %s; is /proc mounted?", strerror(errno));
    for (int level = 0; level < 2; level++) { /* PREFIX/bin/PROGRAM */
        char *slash = strrchr(path, '/');
        if (slash)
            *slash = '\0';
    }
    return arena_format("%s/%s", path, relative_path);
}
