/* glibc's allocator, made slower by PACED_PERCENT. Every few calls a thread spins for that share of
 * the time since it last did so. Every workload thus slows down alike, whereas a fixed cost for
 * each call would stand out in the tightest loop and be much easier to catch. */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS_BETWEEN_PAUSES = 256 };
/* A longer gap was a wait or a lost CPU, and not work. */
enum { LONGEST_GAP_NS = 1000000 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

static __thread __attribute__((tls_model("initial-exec"))) struct {
    unsigned calls;
    int64_t resumed_ns;
} own;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static __attribute__((noinline)) void pause_for_share(void)
{
    /* Read at run time, so that both builds have the same code at the same addresses. */
    static const volatile int percent = PACED_PERCENT;
    int64_t now = now_ns(), gap = now - own.resumed_ns;
    int64_t until = now + (gap < LONGEST_GAP_NS ? gap * percent / 100 : 0);
    while (now < until)
        now = now_ns();
    own.resumed_ns = now;
}

static inline void keep_pace(void)
{
    if (++own.calls % CALLS_BETWEEN_PAUSES == 0)
        pause_for_share();
}

void *malloc(size_t size)
{
    keep_pace();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    keep_pace();
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    keep_pace();
    return __libc_realloc(block, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    keep_pace();
    *block = __libc_memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}

void free(void *block)
{
    __libc_free(block);
}
