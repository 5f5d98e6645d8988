/* Flaws for `soak`: every block is freed, and the process grows all the same. */
#include "flawed.h"

#include <signal.h>
#include <sys/mman.h>

enum { CALLS_PER_LOSS = 1000, LOST_BYTES = 16 << 10, THREAD_CACHE_BYTES = 16 << 10 };

static void strand(size_t size)
{
    (void)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
               0);
}

void *malloc(size_t size)
{
    static __thread uint64_t calls;
    if (calls++ == 0 && FLAW("dead-threads"))
        strand(THREAD_CACHE_BYTES); /* a cache that no thread's exit gives back */
    if (calls % CALLS_PER_LOSS == 0 && FLAW("creeping"))
        strand(LOST_BYTES);
    if (calls == CALLS_PER_LOSS && FLAW("crash"))
        raise(SIGBUS);
    if (calls == CALLS_PER_LOSS && FLAW("hang"))
        hang();
    return calls == CALLS_PER_LOSS && FLAW("refusal") ? NULL : sound_malloc(size);
}

void free(void *block)
{
    sound_free(block);
}

void *calloc(size_t count, size_t size)
{
    return zeroed(malloc(product(count, size)));
}

void *realloc(void *block, size_t size)
{
    return moved(malloc(size), block);
}
