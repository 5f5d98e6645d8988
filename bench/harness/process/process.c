#include "process/process.h"

#include "base/output.h"
#include "base/quantity.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TICK_NS = 100 * MILLISECOND };

static volatile sig_atomic_t interrupt;

int64_t process_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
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
    output_remove_unfinished();
    fflush(NULL);
    signal(interrupt, SIG_DFL);
    raise(interrupt);
    _exit(128 + interrupt);
}

static __attribute__((noreturn)) void become(const process_request *request, pid_t parent,
                                             int errors, int start_failure, const sigset_t *mask)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_TROUBLE);
    sigprocmask(SIG_SETMASK, mask, NULL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    for (size_t i = 0; i < request->environment.count; i++) {
        char *change = arena_format("%s", request->environment.items[i]);
        strchr(change, '=') ? putenv(change) : unsetenv(change);
    }
    char **arguments = arena_alloc(request->arguments.count + 1, sizeof *arguments);
    memcpy(arguments, request->arguments.items, request->arguments.count * sizeof *arguments);
    execvp(arguments[0], arguments);
    int cause = errno;
    _exit(write(start_failure, &cause, sizeof cause) < 0 ? 126 : 127);
}

/* Keeps the start and drops the rest. Returns false at the end of the stream. */
static bool collect_errors(int descriptor, process_outcome *outcome)
{
    char chunk[4096];
    ssize_t got = read(descriptor, chunk, sizeof chunk);
    size_t used = strlen(outcome->errors);
    if (got > 0)
        snprintf(outcome->errors + used, sizeof outcome->errors - used, "%.*s", (int)got, chunk);
    return got > 0;
}

/* Leaves the child unreaped, so that its group's id is still ours to kill. */
static void watch(const process_request *request, pid_t child, int errors, const sigset_t *mask,
                  process_outcome *outcome)
{
    int64_t started = process_now_ns();
    int64_t next_tick = started + TICK_NS;
    struct pollfd stream = {.fd = errors, .events = POLLIN};
    for (;;) {
        siginfo_t info = {0};
        waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT);
        if (info.si_pid == child) {
            outcome->ending = info.si_code == CLD_EXITED ? PROCESS_EXITED : PROCESS_SIGNALLED;
            outcome->code = info.si_status;
            return;
        }
        int64_t now = process_now_ns();
        int64_t left = request->timeout_ns ? started + request->timeout_ns - now : TICK_NS;
        if (interrupt || left <= 0) {
            outcome->ending = interrupt ? PROCESS_INTERRUPTED : PROCESS_TIMED_OUT;
            return;
        }
        if (request->tick && now >= next_tick) {
            request->tick(request->context);
            next_tick = now + TICK_NS;
        }
        struct timespec wait = {.tv_nsec = left < TICK_NS ? left : TICK_NS};
        if (ppoll(&stream, 1, &wait, mask) > 0 && !collect_errors(errors, outcome))
            stream.fd = -1;
    }
}

void process_run(const process_request *request, process_outcome *outcome)
{
    *outcome = (process_outcome){.ending = PROCESS_NOT_STARTED};
    int errors[2];
    int start_failure[2];
    if (pipe2(errors, O_CLOEXEC) != 0 || pipe2(start_failure, O_CLOEXEC) != 0)
        give_up("cannot make a pipe: %s; raise the limit (ulimit -n)", strerror(errno));

    /* SIGCHLD is let through only inside ppoll, so the child's end cannot be missed. */
    sigset_t child_signal;
    sigset_t earlier_mask;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, &earlier_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
              NULL);
    sigset_t open_mask = earlier_mask;
    sigdelset(&open_mask, SIGCHLD);

    pid_t parent = getpid();
    pid_t child = fork();
    outcome->code = errno;
    if (child == 0)
        become(request, parent, errors[1], start_failure[1], &open_mask);
    close(errors[1]);
    close(start_failure[1]);
    if (child > 0) {
        /* The exec closes this pipe, and by then the child has its own group. */
        if (read(start_failure[0], &outcome->code, sizeof outcome->code) <= 0)
            watch(request, child, errors[0], &open_mask, outcome);
        kill(-child, SIGKILL);
        waitpid(child, NULL, 0);
        fcntl(errors[0], F_SETFL, O_NONBLOCK);
        collect_errors(errors[0], outcome);
    }
    close(errors[0]);
    close(start_failure[0]);
    sigprocmask(SIG_SETMASK, &earlier_mask, NULL);
}

const char *process_describe(const process_outcome *outcome)
{
    const char *name = sigabbrev_np(outcome->code);
    switch (outcome->ending) {
    case PROCESS_EXITED:
        return arena_format("exit status %d", outcome->code);
    case PROCESS_SIGNALLED:
        return arena_format("killed by SIG%s (%s)", name ? name : "", strsignal(outcome->code));
    case PROCESS_TIMED_OUT:
        return "timed out";
    case PROCESS_INTERRUPTED:
        return "interrupted";
    case PROCESS_NOT_STARTED:
        break;
    }
    return arena_format("could not be started: %s", strerror(outcome->code));
}

const char *process_self(void)
{
    return arena_format("/proc/%d/exe", (int)getpid());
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

bool process_is_on_path(const char *program)
{
    const char *path = getenv("PATH");
    text_list folders = text_split(path ? path : "/bin:/usr/bin", ':');
    for (size_t i = 0; i < folders.count; i++)
        if (access(arena_format("%s/%s", *folders.items[i] ? folders.items[i] : ".", program),
                   X_OK) == 0)
            return true;
    return false;
}

static void *map_shared(int descriptor, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        give_up("cannot share memory with a worker: %s; raise the limit (ulimit -v)",
                strerror(errno));
    return memory;
}

void *process_shared_create(size_t size, int *descriptor)
{
    *descriptor = memfd_create("memsys-harness", 0);
    if (*descriptor < 0 || ftruncate(*descriptor, (off_t)size) != 0)
        give_up("cannot share memory with a worker: %s; raise the limits (ulimit -n, -f)",
                strerror(errno));
    return map_shared(*descriptor, size);
}

void *process_shared_open(const char *descriptor, size_t size)
{
    double number;
    problem error;
    struct stat status;
    if (!descriptor || !quantity_parse(descriptor, QUANTITY_COUNT, 3, INT_MAX, &number, &error) ||
        fstat((int)number, &status) != 0 || (size_t)status.st_size != size)
        give_up("this command is started by the harness itself; see --help for those to run");
    return map_shared((int)number, size);
}
