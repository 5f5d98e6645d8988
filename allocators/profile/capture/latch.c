#include "profile/capture/latch.h"

#include "base/host.h"
#include "profile/capture/recorder.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SPINS = 200, YIELDS = 20 };

struct memsys_latches memsys_latches;

static void let_others_run(unsigned tries)
{
    int saved_errno = errno;
    /* Only a sleep helps a holder of lower priority. libc's own would be a cancellation point. */
    if (tries < YIELDS)
        sched_yield();
    else
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000}, NULL);
    errno = saved_errno;
}

void memsys_latch_wait(memsys_latch *latch)
{
    for (unsigned tries = 0; __atomic_load_n(&latch->held, __ATOMIC_RELAXED) ||
                             __atomic_exchange_n(&latch->held, true, __ATOMIC_ACQUIRE);
         tries++) {
        if (tries < SPINS)
            continue;
        /* A fork handler of the program's can allocate in the child before ours has run. */
        if (memsys_recorder_is_forking())
            memsys_recorder_notice_fork();
        if (!memsys_is_sandboxed())
            let_others_run(tries - SPINS);
    }
}
