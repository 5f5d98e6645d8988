#include "profile/capture/spinlock.h"

#include "base/host.h"
#include "profile/capture/live.h"
#include "profile/capture/recorder.h"

#include <errno.h>
#include <sched.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SPINS = 200, YIELDS = 20, TRIES_ALONE = 2000 };

struct memsys_spinlocks memsys_spinlocks;

/* libc's own sleep would be a cancellation point. */
void memsys_let_others_run(void)
{
    int saved_errno = errno;
    if (!memsys_is_sandboxed())
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000}, NULL);
    errno = saved_errno;
}

void memsys_spin_wait(memsys_spinlock *spinlock)
{
    for (unsigned tries = 0; __atomic_load_n(&spinlock->held, __ATOMIC_RELAXED) ||
                             __atomic_exchange_n(&spinlock->held, true, __ATOMIC_ACQUIRE);
         tries++) {
        if (tries < SPINS)
            continue;
        /* A fork handler of the program's can allocate in the child before ours has run. */
        if (memsys_recorder_is_forking())
            memsys_recorder_notice_fork();
        /* With one thread, the holder is a call that a signal handler has jumped out of. */
        if (tries == TRIES_ALONE && __libc_single_threaded && !memsys_is_sandboxed()) {
            memsys_spinlocks = (struct memsys_spinlocks){0};
            memsys_live_resume_in_child();
        }
        if (tries < SPINS + YIELDS && !memsys_is_sandboxed())
            sched_yield();
        else
            memsys_let_others_run();
    }
}
