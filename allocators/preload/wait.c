/* Only its parent learns how a process ended, so the wait family notes that for the harness.
 * Nothing about a call changes, and no system call is added. */
#include "preload/next.h"
#include "preload/shim.h"

#include <sys/wait.h>

/* With these options a debugger also waits for threads. */
static void note(pid_t child, int status, int options)
{
    if (shim.header && (WIFEXITED(status) || WIFSIGNALED(status)))
        segment_note_ending(shim.header, child, status,
                            (unsigned)options & (__WALL | __WCLONE) ? SEGMENT_BY_STRANGER
                                                                    : SEGMENT_BY_PARENT);
}

pid_t shim_wait(pid_t which, int *status, int options, struct rusage *usage)
{
    shim_current_route();
    int unwanted;
    status = status ? status : &unwanted;
    pid_t child = shim_next.wait4(which, status, options, usage);
    if (child > 0)
        note(child, *status, options);
    return child;
}

SHIM_EXPORT pid_t wait4(pid_t which, int *status, int options, struct rusage *usage)
{
    return shim_wait(which, status, options, usage);
}

SHIM_EXPORT pid_t wait3(int *status, int options, struct rusage *usage)
{
    return shim_wait(-1, status, options, usage);
}

SHIM_EXPORT pid_t waitpid(pid_t which, int *status, int options)
{
    return shim_wait(which, status, options, NULL);
}

SHIM_EXPORT pid_t wait(int *status)
{
    return shim_wait(-1, status, 0, NULL);
}

SHIM_EXPORT int waitid(idtype_t type, id_t which, siginfo_t *news, int options)
{
    shim_current_route();
    siginfo_t unwanted;
    news = news ? news : &unwanted;
    int result = shim_next.waitid(type, which, news, options);
    if (result != 0 || !news->si_pid || (options & WNOWAIT))
        return result;
    if (news->si_code == CLD_EXITED)
        note(news->si_pid, W_EXITCODE(news->si_status, 0), options);
    else if (news->si_code == CLD_KILLED || news->si_code == CLD_DUMPED)
        note(news->si_pid, W_EXITCODE(0, news->si_status), options);
    return result;
}
