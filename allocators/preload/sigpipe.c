/* SIGPIPE is the ordinary end of a writer in a pipeline, so such a process is scanned as one that
 * exits is. While the program has the default action, a handler stands in for it, and the program
 * is told that the action is the default. The signal comes from a write, never from inside malloc.
 */
#include "preload/next.h"
#include "preload/shim.h"

#include <signal.h>
#include <unistd.h>

static bool is_armed;

static void end_and_die(int number)
{
    static pid_t dying;
    /* A second thread that meets the pipe must not cut the scan short. */
    if (getpid() == shim.pid && __atomic_exchange_n(&dying, shim.pid, __ATOMIC_RELAXED) == shim.pid)
        for (;;)
            pause();
    shim_end(__builtin_dwarf_cfa());
    shim_next.signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

/* No default action kills the first process of a pid namespace. */
static sighandler_t for_kernel(int number, sighandler_t handler)
{
    return number == SIGPIPE && handler == SIG_DFL && shim.pid != 1 &&
                   __atomic_load_n(&is_armed, __ATOMIC_RELAXED)
               ? end_and_die
               : handler;
}

static sighandler_t for_program(sighandler_t handler)
{
    return handler == end_and_die ? SIG_DFL : handler;
}

void shim_sigpipe_arm(bool arms)
{
    if (__atomic_exchange_n(&is_armed, arms, __ATOMIC_RELAXED) == arms)
        return;
    struct sigaction action;
    shim_next.sigaction(SIGPIPE, NULL, &action);
    if (for_program(action.sa_handler) == SIG_DFL) {
        action.sa_handler = for_kernel(SIGPIPE, SIG_DFL);
        shim_next.sigaction(SIGPIPE, &action, NULL);
    }
}

SHIM_EXPORT int sigaction(int number, const struct sigaction *wanted, struct sigaction *earlier)
{
    __auto_type next = SHIM_NEXT(sigaction);
    struct sigaction changed;
    if (number == SIGPIPE && wanted) {
        changed = *wanted;
        changed.sa_handler = for_kernel(number, changed.sa_handler);
        wanted = &changed;
    }
    int result = next(number, wanted, earlier);
    if (result == 0 && earlier)
        earlier->sa_handler = for_program(earlier->sa_handler);
    return result;
}

SHIM_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    __auto_type next = SHIM_NEXT(signal);
    return for_program(next(number, for_kernel(number, handler)));
}

/* This is `signal` in a program that is built as strict ISO C. */
SHIM_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    __auto_type next = SHIM_NEXT(__sysv_signal);
    return for_program(next(number, for_kernel(number, handler)));
}
