#include "process/foreground.h"

#include "base/list.h"
#include "base/system_file.h"
#include "process/spawn.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel's struct sigaction. libc's calls hide the two signals that it has for itself, whose
 * settings are inherited like any other's. */
typedef struct kernel_action {
    void (*handler)(int);
    uint64_t rest[3];
} kernel_action;

static uint64_t first_mask;
static kernel_action first_actions[NSIG];
static foreground_request asked;
static bool had_sigterm;
static int64_t next_tick_ns;

void foreground_prepare(void)
{
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, NULL, &first_mask, sizeof first_mask);
    for (int number = 1; number < NSIG; number++) {
        kernel_action action = {SIG_DFL, {0}};
        syscall(SYS_rt_sigaction, number, NULL, &action, sizeof first_mask);
        first_actions[number].handler = action.handler == SIG_IGN ? SIG_IGN : SIG_DFL;
    }
}

bool foreground_had_sigterm(void)
{
    return had_sigterm;
}

static bool take_our_place(const void *context)
{
    const int *handshake = context;
    if (asked.started) {
        close(handshake[1]);
        prctl(PR_SET_PTRACER, getppid()); /* or Yama would let only its ancestors trace it */
        if (write(handshake[0], "", 1) < 0 || read(handshake[0], &(char){0}, 1) < 0)
            return false;
    }
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, &first_actions[number], NULL, sizeof first_mask);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &first_mask, NULL, sizeof first_mask);
    if (asked.frees_output)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return true;
}

/* The terminal signals the whole group, and so does a program that signals its own: the program
 * has those already. A hang-up goes to the session's leader alone. */
static void pass_on(const siginfo_t *sent, pid_t program)
{
    if (sent->si_code == SI_USER && sent->si_pid == getpid())
        return; /* SIGPIPE or SIGXFSZ, of a tick's own output */
    if (sent->si_code == SI_QUEUE && sent->si_pid != program)
        sigqueue(program, sent->si_signo, sent->si_value);
    else if (sent->si_code <= 0
                 ? sent->si_pid != program
                 : (sent->si_signo == SIGHUP && getsid(0) == getpid()) || sent->si_signo == SIGALRM)
        kill(program, sent->si_signo);
}

static void take_default_action(int number)
{
    sigset_t only, earlier;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, &earlier);
    sigprocmask(SIG_SETMASK, &earlier, NULL);
}

static void run_tick(pid_t program)
{
    int64_t pause_ns = asked.tick(program, asked.tick_context);
    next_tick_ns = process_now_ns() + pause_ns;
}

/* Returns the signal, or -1 if a tick came first. */
static int await_signal(pid_t program, const sigset_t *all, siginfo_t *sent)
{
    if (process_now_ns() >= next_tick_ns)
        run_tick(program);
    int64_t left = next_tick_ns - process_now_ns();
    left = left > 0 ? left : 0;
    int number = sigtimedwait(all, sent, &(struct timespec){left / 1000000000, left % 1000000000});
    if (number == SIGCHLD)
        next_tick_ns = 0;
    if (number == SIGCHLD && sent->si_code == SI_TKILL)
        return -1;
    if (number != SIGTERM || !asked.leaves_sigterm_to_tick || (program && sent->si_pid == program))
        return number;
    had_sigterm = true;
    run_tick(program);
    return -1;
}

/* A service manager signals the whole group, and the program may die of that before we look. */
static void heed_waiting_sigterm(pid_t program)
{
    sigset_t waiting;
    siginfo_t sent;
    if (asked.leaves_sigterm_to_tick && sigpending(&waiting) == 0 &&
        sigismember(&waiting, SIGTERM)) {
        sigemptyset(&waiting);
        sigaddset(&waiting, SIGTERM);
        await_signal(program, &waiting, &sent);
    }
}

/* As waitpid, which does not wait here. */
static pid_t reap(pid_t which, int *status, int options)
{
    pid_t changed = waitpid(which, status, options | WNOHANG);
    if (changed > 0 && !WIFSTOPPED(*status) && asked.reaped)
        asked.reaped(changed, *status, asked.context);
    return changed;
}

static int wait_for(pid_t program, const sigset_t *all)
{
    for (;;) {
        int status;
        siginfo_t sent;
        pid_t changed = reap(asked.reaped ? -1 : program, &status, WUNTRACED);
        if (changed == program) {
            if (!WIFSTOPPED(status))
                return status;
            /* The shell waits for us to stop. Whoever sends SIGSTOP resumes the program alone. */
            if (WSTOPSIG(status) != SIGSTOP)
                take_default_action(WSTOPSIG(status));
        } else if (changed <= 0 && await_signal(program, all, &sent) > 0) {
            pass_on(&sent, program);
        }
    }
}

/* A child stays in the list until it is waited for, so no id here can be another process's. */
void foreground_signal_children(int number, bool repeats)
{
    static MEMSYS_LIST(pid_t) told;
    const char *list = system_file_read(arena_format("/proc/self/task/%d/children", (int)getpid()));
    for (char *end; *list; list = end) {
        pid_t child = (pid_t)strtol(list, &end, 10);
        if (child <= 0)
            break;
        size_t at = repeats ? told.count : 0;
        while (at < told.count && told.items[at] != child)
            at++;
        if (at == told.count && (repeats || memsys_list_push(&told, &child)))
            kill(child, number);
    }
}

static void wait_for_orphans(const sigset_t *all)
{
    bool was_told = false;
    for (pid_t ended; (ended = reap(-1, &(int){0}, __WALL)) >= 0;) {
        if (!ended && !asked.waits_for_orphans)
            return;
        siginfo_t sent;
        int number = ended ? 0 : await_signal(0, all, &sent);
        if (number == SIGTSTP)
            take_default_action(number);
        if (number != SIGINT && number != SIGTERM && number != SIGHUP && number != SIGQUIT)
            continue;
        if (was_told)
            return;
        was_told = true;
        foreground_signal_children(number, true);
    }
}

pid_t foreground_run(foreground_request request, process_outcome *outcome)
{
    asked = request;
    if (asked.reaped && prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        give_up("cannot adopt the program's descendants: %s; allow prctl", strerror(errno));
    int handshake[2] = {-1, -1}; /* by which the child waits for `started` */
    if (asked.started && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, handshake) != 0)
        give_up("cannot make a pipe: %s; raise the limit (ulimit -n)", strerror(errno));
    sigset_t all, earlier;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &earlier);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status to wait for */

    spawned_child child = spawn_start(&(spawn_request){
        asked.arguments, asked.environment, take_our_place, handshake, asked.outlives_us});
    pid_t program = child.id;
    if (request.started) {
        close(handshake[0]);
        if (read(handshake[1], &(char){0}, 1) == 1)
            request.started(program, request.context);
        close(handshake[1]);
    }
    int failure = spawn_failure(child);
    *outcome = (process_outcome){.ending = PROCESS_NOT_STARTED, .code = failure};
    if (program > 0) {
        int status = wait_for(program, &all);
        heed_waiting_sigterm(program);
        if (asked.reaped)
            wait_for_orphans(&all);
        if (!failure)
            ending_set(outcome, status);
    }
    if (asked.ended)
        asked.ended(asked.context);
    /* The signal that ended the program may be waiting here too, and must not cost the report. */
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    return program;
}

void foreground_die_of(int signal_number)
{
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0);
    take_default_action(signal_number);
    _exit(128 + signal_number);
}
