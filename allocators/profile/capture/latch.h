/* The profiler's locks. Their holders wait for nothing but a later latch, in the order: samples,
 * a shard of the live table, modules or tracker or code, store.
 *
 * A fork takes none of them, so it cannot deadlock with the program's own fork handlers. The child
 * opens them all and mends the tables instead. */
#ifndef MEMSYS_PROFILE_LATCH_H
#define MEMSYS_PROFILE_LATCH_H

#include <stdbool.h>

typedef struct memsys_latch {
    bool held;
} memsys_latch;

extern struct memsys_latches {
    memsys_latch samples, modules, tracker, code, store;
} memsys_latches;

void memsys_latch_wait(memsys_latch *latch);
/* A short sleep, which alone helps a holder of lower priority. In a sandbox it does nothing. */
void memsys_let_others_run(void);

static inline void memsys_latch_take(memsys_latch *latch)
{
    if (__builtin_expect(__atomic_exchange_n(&latch->held, true, __ATOMIC_ACQUIRE), 0))
        memsys_latch_wait(latch);
}

static inline void memsys_latch_drop(memsys_latch *latch)
{
    __atomic_store_n(&latch->held, false, __ATOMIC_RELEASE);
}

#endif
