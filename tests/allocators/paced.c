/* A real allocator, made slower by a known share. Every few calls a thread runs up a debt of that
 * share of the time since it last looked, and pays by spinning. Every workload thus slows down
 * alike, whereas a fixed cost for each call would stand out in the tightest loop.
 *
 * PACED_LIBRARY   the allocator's file (default: glibc)
 * PACED_PERCENT   the share (default 0, which runs the same code)
 * PACED_CALLS     pay only every so many calls: rare stalls, at the same places in every round
 * PACED_STALL_US  pay only once the debt is so great: rare stalls that follow the clock
 * PACED_THREAD    if set, a thread of its own spins as well */
#include "inner.h"

#include <pthread.h>

enum { CALLS_BETWEEN_LOOKS = 256 };
/* A gap of this many times the usual one was a wait or a lost CPU, and not work. */
enum { LONGEST_GAP = 8 };

static int64_t percent, looks_between_stalls, least_stall_ns;

static __thread __attribute__((tls_model("initial-exec"))) struct {
    unsigned calls;
    int64_t resumed_ns, usual_gap_ns, debt; /* the debt is in hundredths of a nanosecond */
} own;

static int64_t number_in(const char *variable)
{
    return strtoll(setting(variable, "0"), NULL, 10);
}

static void *spin(void *argument)
{
    for (;;)
        __asm__ volatile("");
    return argument;
}

static __attribute__((constructor)) void load(void)
{
    load_inner("PACED_LIBRARY");
    percent = number_in("PACED_PERCENT");
    looks_between_stalls = 1 + number_in("PACED_CALLS") / CALLS_BETWEEN_LOOKS;
    least_stall_ns = 1000 * number_in("PACED_STALL_US");
}

static __attribute__((noinline)) void look(void)
{
    static int has_thread;
    if (!own.resumed_ns && getenv("PACED_THREAD") &&
        !__atomic_exchange_n(&has_thread, 1, __ATOMIC_RELAXED))
        pthread_create(&(pthread_t){0}, NULL, spin, NULL);
    int64_t start = now_ns(), now = start;
    int64_t gap = own.resumed_ns ? now - own.resumed_ns : 1000;
    gap = own.usual_gap_ns && gap > LONGEST_GAP * own.usual_gap_ns ? LONGEST_GAP * own.usual_gap_ns
                                                                   : gap;
    own.usual_gap_ns += (gap - own.usual_gap_ns) / 4;
    own.debt += gap * percent;
    if (own.calls / CALLS_BETWEEN_LOOKS % looks_between_stalls == 0 &&
        own.debt > 100 * least_stall_ns) {
        while (100 * (now - start) < own.debt)
            now = now_ns();
        /* One reading too many is credit, but a lost CPU is not. */
        own.debt = 100 * (now - start) - own.debt > 10000 ? 0 : own.debt - 100 * (now - start);
    }
    own.resumed_ns = now;
}

static inline void keep_pace(void)
{
    if (++own.calls % CALLS_BETWEEN_LOOKS == 0)
        look();
}

void *malloc(size_t size)
{
    keep_pace();
    return inner.malloc(size);
}

void *calloc(size_t count, size_t size)
{
    keep_pace();
    return inner.calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    keep_pace();
    return inner.realloc(block, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    keep_pace();
    return inner.posix_memalign(block, alignment, size);
}

void free(void *block)
{
    inner.free(block);
}
