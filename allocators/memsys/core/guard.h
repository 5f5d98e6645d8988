/* The balance and the swap guard. */
#pragma once

#include "backends/backend.h"
#include "memsys/core/thread.h"

#include <assert.h>

/* The backend in use, or NULL while the turnstile is closed. */
extern MEMSYS_HIDDEN const memsys_backend *memsys_turnstile;

/* Changes only as the backend does, so read it after the turnstile or with a live block in hand. */
extern MEMSYS_HIDDEN bool memsys_guard_debug;

static inline bool memsys_debugging(void)
{
    return MEMSYS_UNLIKELY(__atomic_load_n(&memsys_guard_debug, __ATOMIC_RELAXED));
}

const memsys_backend *memsys_guard_wait(void);

/* The backend of a block that is counted as live, which no swap can change. */
static inline const memsys_backend *memsys_guard_backend(void)
{
    const memsys_backend *backend = __atomic_load_n(&memsys_turnstile, __ATOMIC_SEQ_CST);
    return MEMSYS_LIKELY(backend) ? backend : memsys_guard_wait();
}

/* Adds a block to the balance, before it is allocated, and returns the backend to get it from. */
static inline const memsys_backend *memsys_guard_take(memsys_thread *thread)
{
    assert(memsys_thread_may_write(thread));
    if (MEMSYS_UNLIKELY((thread->switches & MEMSYS_SWITCH_FENCED) || thread->is_spare))
        __atomic_fetch_add(&thread->hot.taken, 1, __ATOMIC_SEQ_CST);
    else
        memsys_count(&thread->hot.taken);
    return memsys_guard_backend();
}

/* For a block that was not allocated after all. A sum then holds at most one for each thread. */
static inline void memsys_guard_take_back(memsys_thread *thread)
{
    memsys_counter_add(&thread->hot.taken, (uint64_t)-1);
}

/* Takes a block off the balance, after its backend has freed it. */
static inline void memsys_guard_return(memsys_thread *thread)
{
    assert(memsys_thread_may_write(thread));
    memsys_count(&thread->hot.returned);
}

/* These run under the control lock, or before anything else can. */
void memsys_guard_start(bool debug);
/* Points the hot path at the current backend and observer. */
void memsys_guard_open(void);
