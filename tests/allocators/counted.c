/* glibc's allocator, with something more in its malloc, for the tests of --timer=instructions:
 *   PADDED   four instructions
 *   CALLING  a system call
 *   CURIOUS  work that depends on the clock and on the CPUs
 *   MODERN   under Valgrind, an instruction of AVX-512, which it does not know */
#include "over_glibc.h"

#include <sched.h>
#include <stddef.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

void *malloc(size_t size)
{
#if defined(PADDED)
    __asm__ volatile("nop\nnop\nnop\nnop");
#elif defined(CALLING)
    getppid();
#elif defined(CURIOUS)
    struct timespec exact;
    struct timeval coarse;
    cpu_set_t cpus;
    clock_gettime(CLOCK_MONOTONIC, &exact);
    gettimeofday(&coarse, NULL);
    sched_getaffinity(0, sizeof cpus, &cpus);
    static long first_second;
    first_second = first_second ? first_second : time(NULL);
    long turns = exact.tv_nsec / 10000000 + coarse.tv_usec / 10000 + first_second % 100 +
                 100 * (CPU_COUNT(&cpus) + sched_getcpu() + sysconf(_SC_NPROCESSORS_ONLN));
    for (volatile long turn = 0; turn < turns; turn++)
        continue;
#elif defined(MODERN)
    if (RUNNING_ON_VALGRIND)
        __asm__ volatile("vpxord %zmm16, %zmm16, %zmm16");
#endif
    return __libc_malloc(size);
}
