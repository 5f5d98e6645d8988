#include "base/barrier.h"

#include "base/host.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

static long call_membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0);
}

/* Registering is instant while there is one thread. With more it takes milliseconds, so it then
 * waits until a barrier is needed. */
bool memsys_barrier_available(void)
{
    if (memsys_setting_is("MEMSYS_MEMBARRIER", "0"))
        return false;
    long commands = call_membarrier(MEMBARRIER_CMD_QUERY);
    return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) &&
           (!__libc_single_threaded ||
            call_membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0);
}

bool memsys_barrier(void)
{
    return call_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0 ||
           (call_membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0 &&
            call_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0);
}

/* Running on a CPU switches out whichever thread ran there, and a switch is a full barrier. */
bool memsys_barrier_by_migration(void)
{
    cpu_set_t original;
    if (sched_getaffinity(0, sizeof original, &original) != 0)
        return false;
    bool visited_all = true;
    for (size_t cpu = 0; cpu < CPU_SETSIZE && visited_all; cpu++) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        /* EINVAL: the CPU is absent, or outside the process's cpuset. */
        visited_all = sched_setaffinity(0, sizeof one, &one) == 0 ||
                      (errno == EINVAL && !CPU_ISSET(cpu, &original));
    }
    sched_setaffinity(0, sizeof original, &original);
    return visited_all;
}
