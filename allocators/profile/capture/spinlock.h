/* The profiler's locks. Their holders wait for nothing but a later spinlock, in the order: samples,
 * a shard of the live table, modules or tracker or code, store.
 *
 * A fork takes none of them, so it cannot deadlock with the program's own fork handlers. The child
 * opens them all and mends the tables instead. */
#pragma once

#include <stdbool.h>

typedef struct memsys_spinlock {
    bool held;
} memsys_spinlock;

extern struct memsys_spinlocks {
    memsys_spinlock samples, modules, tracker, code, store;
} memsys_spinlocks;

void memsys_spin_wait(memsys_spinlock *spinlock);
/* A short sleep, which alone helps a holder of lower priority. In a sandbox it does nothing. */
void memsys_let_others_run(void);

static inline void memsys_spin_lock(memsys_spinlock *spinlock)
{
    if (__builtin_expect(__atomic_exchange_n(&spinlock->held, true, __ATOMIC_ACQUIRE), 0))
        memsys_spin_wait(spinlock);
}

static inline void memsys_spin_unlock(memsys_spinlock *spinlock)
{
    __atomic_store_n(&spinlock->held, false, __ATOMIC_RELEASE);
}
