/* The machine that an allocator sees while its instructions are counted: the same CPUs everywhere,
 * and a clock that moves only when it is read. Otherwise jemalloc would choose its arenas by the
 * host, and give memory back more often on a busy one.
 *
 * Valgrind finds these functions by their names, and sends every call of libc's own to them, even
 * one from inside libc. Without Valgrind nothing calls them. */
#include "base/quantity.h"
#include "benchmark/measure/worker/counting.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <valgrind/valgrind.h>

enum { CPUS = 8, NS_PER_READING = 1000 };
static const int64_t FIRST_READING_NS = INT64_C(1000000000) * SECOND;

/* They are exported, so that a stripped harness has them too. */
#define IN_PLACE_OF(name, ...)                                                                     \
    __attribute__((visibility("default"))) long I_WRAP_SONAME_FNNAME_ZU(libcZdsoZa,                \
                                                                        name)(__VA_ARGS__);        \
    long I_WRAP_SONAME_FNNAME_ZU(libcZdsoZa, name)(__VA_ARGS__)

/* The harness may also be run under another of Valgrind's tools, and then needs the truth. */
#define UNLESS_COUNTING_CALL_LIBC(first, second, third)                                            \
    if (!counting_is_on()) {                                                                       \
        OrigFn original;                                                                           \
        long answer;                                                                               \
        VALGRIND_GET_ORIG_FN(original);                                                            \
        CALL_FN_W_WWW(answer, original, first, second, third);                                     \
        return answer;                                                                             \
    }

static struct timespec read_clock(void)
{
    static _Atomic int64_t readings;
    int64_t now = FIRST_READING_NS + ++readings * NS_PER_READING;
    return (struct timespec){now / SECOND, now % SECOND};
}

IN_PLACE_OF(clock_gettime, clockid_t clock, struct timespec *now)
{
    UNLESS_COUNTING_CALL_LIBC(clock, now, 0)
    *now = read_clock();
    return 0;
}

IN_PLACE_OF(gettimeofday, struct timeval *now, void *zone)
{
    UNLESS_COUNTING_CALL_LIBC(now, zone, 0)
    struct timespec exact = read_clock();
    if (now)
        TIMESPEC_TO_TIMEVAL(now, &exact);
    return 0;
}

IN_PLACE_OF(time, time_t *copy)
{
    UNLESS_COUNTING_CALL_LIBC(copy, 0, 0)
    time_t now = read_clock().tv_sec;
    if (copy)
        *copy = now;
    return now;
}

IN_PLACE_OF(sched_getaffinity, pid_t process, size_t bytes, cpu_set_t *cpus)
{
    UNLESS_COUNTING_CALL_LIBC(process, bytes, cpus)
    memset(cpus, 0, bytes);
    for (size_t cpu = 0; cpu < CPUS; cpu++)
        CPU_SET_S(cpu, bytes, cpus);
    return 0;
}

#define ANSWER(name, value)                                                                        \
    IN_PLACE_OF(name, void)                                                                        \
    {                                                                                              \
        UNLESS_COUNTING_CALL_LIBC(0, 0, 0)                                                         \
        return value;                                                                              \
    }

/* sysconf asks the first two, and some versions of glibc's malloc the third. */
ANSWER(get_nprocs, CPUS)
ANSWER(get_nprocs_conf, CPUS)
ANSWER(__get_nprocs_sched, CPUS)
ANSWER(sched_getcpu, 0)
