#include "process/launcher.h"

#include "base/command.h"
#include "process/memory.h"
#include "process/spawn.h"
#include "process/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Its words are those of the enum below, the changes to the environment, and the arguments. */
typedef struct launcher_job {
    size_t changes;
    launcher_keeping keeping;
    bool is_traced, checks_settings;
    int64_t oom_kills;
    bool has_ended;
    int start_failure, status;
    int64_t peak_rss_bytes, wall_ns;
    size_t survivors;
    char straggler[32];
    tracer_report traced;
} launcher_job;

enum { WORD_INPUT, WORD_OUTPUT, WORD_ERRORS, WORD_ALLOCATOR, WORD_CHANGES };

static const channel_layout layout = {
    "time-worker", 4, sizeof(launcher_job), {CHANNEL_AT_MOST(launcher_job, has_ended, 1)}};

static channel send_job(const process_request *program, launcher_options options,
                        launcher_keeping how, process_request *launcher)
{
    text_list words = {0};
    text_list_add(&words, options.input ? options.input : "/dev/null");
    text_list_add(&words, program->output ? program->output : "");
    text_list_add(&words, program->errors ? program->errors : "");
    text_list_add(&words, options.allocator ? options.allocator : "");
    for (size_t i = 0; i < program->environment.count; i++)
        text_list_add(&words, program->environment.items[i]);
    for (size_t i = 0; i < program->arguments.count; i++)
        text_list_add(&words, program->arguments.items[i]);
    *launcher = *program;
    launcher->environment = text_split("LD_PRELOAD", ',');
    launcher->output = launcher->errors = NULL;
    launcher_job message = {program->environment.count, how, .is_traced = options.allocator != NULL,
                            .checks_settings = options.checks_settings,
                            .oom_kills = tracer_count_oom_kills()};
    return channel_open(&layout, NULL, &message, words, launcher);
}

/* Turns the launcher's outcome into the program's. */
static launcher_job take_reply(channel *open, program_run *run)
{
    launcher_job reply = {0};
    channel_close(open, &run->outcome, &reply);
    run->traced = reply.traced;
    memcpy(run->straggler, reply.straggler, sizeof run->straggler - 1);
    if (run->outcome.ending != PROCESS_EXITED || !reply.has_ended)
        return reply;
    ending_set(&run->outcome, reply.status);
    if (reply.start_failure) {
        run->outcome.ending = PROCESS_NOT_STARTED;
        run->outcome.code = reply.start_failure;
    }
    run->peak_rss_bytes = reply.peak_rss_bytes;
    return reply;
}

program_run launcher_run(const process_request *program, launcher_options options, bool timed)
{
    process_request launcher;
    channel open = send_job(program, options, KEEP_NOTHING, &launcher);
    program_run run = {0};
    problem error;
    if (!timed)
        run.outcome = process_run(&launcher);
    else if (!hyperfine_time(&launcher, &run.outcome, &run.timing, &error))
        give_up("%s", error.text);
    take_reply(&open, &run);
    return run;
}

void launcher_require_resources(const program_run *run, const char *program)
{
    if (run->outcome.ending == PROCESS_NOT_STARTED &&
        (run->outcome.code == EAGAIN || run->outcome.code == ENOMEM))
        give_up("'%s' %s; raise the limits (ulimit -u, -v)", program,
                ending_describe(&run->outcome));
}

kept_program launcher_keep(const process_request *program, launcher_options options,
                           launcher_keeping how)
{
    process_request launcher;
    channel open = send_job(program, options, how, &launcher);
    return (kept_program){process_start(&launcher), open};
}

static siginfo_t await_launcher(const kept_program *kept, int flags)
{
    siginfo_t info = {0};
    waitid(P_PID, (id_t)kept->launcher.id, &info, WEXITED | WNOWAIT | flags);
    return info;
}

void launcher_begin_load(const kept_program *kept)
{
    if (kept->launcher.id > 0)
        kill(kept->launcher.id, SIGUSR1);
}

bool launcher_has_ended(const kept_program *kept)
{
    return kept->launcher.id < 0 || await_launcher(kept, WNOHANG).si_pid;
}

void launcher_dismiss(const kept_program *kept)
{
    if (kept->launcher.id > 0)
        kill(kept->launcher.id, SIGTERM);
}

program_run launcher_stop(kept_program *kept)
{
    /* Not even an interrupt cuts this wait short. The launcher bounds it. */
    launcher_dismiss(kept);
    if (kept->launcher.id > 0)
        await_launcher(kept, 0);
    process_wait(&kept->launcher);
    program_run run = {.outcome = process_finish(&kept->launcher)};
    bool was_dismissed = ending_is_clean(&run.outcome) ||
                         (run.outcome.ending == PROCESS_SIGNALLED && run.outcome.code == SIGTERM);
    launcher_job reply = take_reply(&kept->open, &run);
    if (reply.survivors)
        give_up("%zu of the program's processes could not be stopped, and still run; it must not "
                "become a user that we cannot signal",
                reply.survivors);
    if (was_dismissed && !reply.has_ended)
        run.outcome.ending = PROCESS_INTERRUPTED;
    run.timing.wall_ns = reply.wall_ns;
    return run;
}

static __attribute__((noreturn)) void fail_to_start(launcher_job *shared, int cause)
{
    shared->start_failure = cause;
    shared->has_ended = true;
    _exit(EXIT_WELL);
}

static const char *word_or_null(text_list words, size_t index)
{
    return *words.items[index] ? words.items[index] : NULL;
}

typedef struct launch {
    text_list words;
    const sigset_t *mask; /* NULL unless the program is kept */
    int attached[2];      /* the child waits until we close this pipe */
} launch;

static bool await_tracer(const void *context)
{
    const launch *wanted = context;
    if (wanted->mask) {
        sigprocmask(SIG_SETMASK, wanted->mask, NULL);
        setpgid(0, 0); /* it may signal its whole group */
    }
    close(wanted->attached[1]);
    return read(wanted->attached[0], &(char){0}, 1) == 0 &&
           spawn_redirect(STDIN_FILENO, wanted->words.items[WORD_INPUT]) &&
           spawn_redirect(STDOUT_FILENO, word_or_null(wanted->words, WORD_OUTPUT)) &&
           spawn_redirect(STDERR_FILENO, word_or_null(wanted->words, WORD_ERRORS));
}

/* A child's peak starts at what it holds at its exec. After a fork that is the few pages which this
 * fresh process has written to, less than any program needs. After a vfork it would be all of ours.
 * A traced child may stop for us before its exec, so spawn_failure is asked only once it has ended.
 */
static spawned_child start_program(launcher_job *shared, text_list words, const sigset_t *mask,
                                   tracer *follower)
{
    text_list changes = {words.items + WORD_CHANGES, shared->changes};
    size_t first = WORD_CHANGES + shared->changes;
    launch wanted = {words, .mask = mask};
    if (pipe2(wanted.attached, O_CLOEXEC) != 0)
        fail_to_start(shared, errno);
    spawned_child child = spawn_start(&(spawn_request){
        {words.items + first, words.count - first}, changes, await_tracer, .context = &wanted});
    if (child.id < 0)
        fail_to_start(shared, spawn_failure(child));
    *follower =
        (tracer){&shared->traced, words.items[WORD_ALLOCATOR],
                 .settings = shared->checks_settings ? changes : (text_list){0},
                 .is_kill_a_crash = shared->keeping == KEEP_SERVER, .oom_kills = shared->oom_kills};
    if (shared->is_traced)
        tracer_attach(follower, child.id);
    close(wanted.attached[0]);
    close(wanted.attached[1]);
    return child;
}

static bool reap_until_end(launcher_job *shared, tracer *follower, pid_t first)
{
    bool is_server = shared->keeping == KEEP_SERVER;
    int status;
    pid_t ended;
    while ((ended = tracer_wait(follower, &status, WNOHANG)) > 0) {
        /* A server's first process may leave a daemon behind, whose ending then counts. */
        if (ended == first || is_server)
            shared->status = status;
        if (ended == first && (!is_server || status != 0))
            return true;
        if (is_server && *shared->traced.crashed) {
            /* If it was the last, then it was the server itself and no worker. */
            if (tracer_wait(follower, &status, WNOHANG) < 0)
                *shared->traced.crashed = '\0';
            return true;
        }
    }
    return ended < 0;
}

/* Returns how many are left. SIGKILL is repeated, for those that fork meanwhile. */
static size_t stop_all(tracer *follower, const sigset_t *signals)
{
    int64_t start = process_now_ns();
    for (bool was_asked = false;; was_asked = true) {
        pid_t ended;
        while ((ended = tracer_wait(follower, &(int){0}, WNOHANG)) > 0)
            continue;
        if (ended < 0)
            return 0;
        int64_t graces = (process_now_ns() - start) / (LAUNCHER_GRACE_SECONDS * SECOND);
        size_t left = !was_asked || graces ? tree_signal(getpid(), graces ? SIGKILL : SIGTERM) : 0;
        if (graces > 3) /* it takes time to free hundreds of gigabytes */
            return left;
        sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = 20 * MILLISECOND});
    }
}

static void keep(launcher_job *shared, text_list words)
{
    sigset_t signals;
    sigset_t earlier;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, &earlier);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int64_t start = process_now_ns();
    tracer follower;
    spawned_child first = start_program(shared, words, &earlier, &follower);
    bool has_ended = false;
    for (int number = 0; !has_ended && number != SIGTERM;) {
        number = sigwaitinfo(&signals, NULL);
        if (number == SIGUSR1) {
            free(follower.workers.members);
            follower.workers = tree_look(getpid());
            shared->traced.stops = 0;
        }
        has_ended = reap_until_end(shared, &follower, first.id);
    }
    shared->wall_ns = process_now_ns() - start;
    shared->has_ended = has_ended;
    if (has_ended)
        shared->start_failure = spawn_failure(first);
    tracer_conclude(&follower);
    shared->survivors = stop_all(&follower, &signals);
}

/* Returns false if some still run when their time is up. */
static bool await_stragglers(tracer *follower, const sigset_t *signals, int64_t most_ns)
{
    int64_t end = process_now_ns() + most_ns;
    for (pid_t ended; (ended = tracer_wait(follower, &(int){0}, WNOHANG)) >= 0;) {
        if (!ended && process_now_ns() >= end)
            return false;
        if (!ended)
            sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = 20 * MILLISECOND});
    }
    return true;
}

static void stop_stragglers(launcher_job *shared, tracer *follower, const sigset_t *signals)
{
    tree left = tree_look(getpid());
    if (left.count)
        tree_name(left.members->id, shared->straggler, sizeof shared->straggler);
    free(left.members);
    stop_all(follower, signals);
}

typedef struct peak_watch {
    tree known;
    int64_t next_search_ns;
} peak_watch;

/* The kernel's peak leaves out explicit huge pages, so where there are any we must look. To read a
 * process is cheap, but to find the processes is not. */
static void watch_peak(launcher_job *shared, peak_watch *watch)
{
    enum { REST_PER_SEARCH = 50 };
    if (process_now_ns() >= watch->next_search_ns) {
        int64_t used_ns = tree_cpu_ns(0);
        free(watch->known.members);
        watch->known = tree_look(getpid());
        watch->next_search_ns = process_now_ns() + REST_PER_SEARCH * (tree_cpu_ns(0) - used_ns);
    }
    process_memory memory;
    for (size_t i = 0; i < watch->known.count; i++)
        if (memory_read(watch->known.members[i].id, &memory) == MEMORY_READ && memory.huge)
            shared->peak_rss_bytes = MAX(shared->peak_rss_bytes, memory.resident);
}

static void await_first(launcher_job *shared, tracer *follower, pid_t first,
                        const sigset_t *signals)
{
    int flags = memory_has_huge_pool() ? WNOHANG : 0;
    peak_watch watch = {0};
    for (pid_t ended; (ended = tracer_wait(follower, &shared->status, flags)) != first;) {
        if (ended < 0)
            fail_to_start(shared, errno);
        if (ended == 0) {
            watch_peak(shared, &watch);
            sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = 5 * MILLISECOND});
        }
    }
    free(watch.known.members);
}

static void run_to_end(launcher_job *shared, text_list words)
{
    tracer follower;
    spawned_child first = start_program(shared, words, NULL, &follower);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    await_first(shared, &follower, first.id, &signals);
    shared->start_failure = spawn_failure(first);
    bool are_gone = await_stragglers(&follower, &signals,
                                     shared->status ? 0 : LAUNCHER_STRAGGLER_SECONDS * SECOND);
    tracer_conclude(&follower);
    if (!are_gone)
        stop_stragglers(shared, &follower, &signals);
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    shared->peak_rss_bytes = MAX(shared->peak_rss_bytes, usage.ru_maxrss * 1024);
    shared->has_ended = true;
}

static int run_launcher(const void *settings, text_list operands)
{
    (void)settings;
    text_list words = {0};
    launcher_job *shared = channel_attach(&layout, operands, &words);
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        channel_give_up("cannot adopt a program's descendants: %s", strerror(errno));
    if (shared->keeping == KEEP_NOTHING)
        run_to_end(shared, words);
    else
        keep(shared, words);
    _exit(EXIT_WELL);
}

const command time_worker_command = {
    .name = "time-worker", .operands = "CHANNEL", .run = run_launcher};
