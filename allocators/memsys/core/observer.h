/* How the profiler watches allocations, without the core knowing it. */
#pragma once

#include "memsys/inline.h"

struct memsys_thread;

/* The observer's own, in each thread's record. */
typedef struct memsys_observer_state {
    uint64_t words[2][8]; /* for blocks and for objects; zeroed for each new owner */
    uint64_t lasting[4];  /* passed on with the record */
} memsys_observer_state;

/* What the observer took out of its table before a realloc. */
typedef struct memsys_observer_held {
    uint64_t words[8];
} memsys_observer_held;

typedef struct memsys_observer {
    /* Sees every allocation that takes the slow path, once it is counted. Tag 0 is no tag. */
    void (*allocated)(struct memsys_thread *thread, void *block, size_t size, unsigned tag);
    /* While sampling: how many bytes the hot path may allocate before `allocated` must run. It can
     * be called under the control lock. */
    uint64_t (*budget)(struct memsys_thread *thread);
    /* Runs before the block is freed, and so before another thread can be given its address. */
    void (*freeing)(void *block);
    /* Returns the hot path's free: free_block, or one that does as `freeing` and then calls it. */
    void (*(*wrap_free)(void (*free_block)(void *)))(void *);
    void (*resizing)(void *block, memsys_observer_held *held);
    /* `resized` is NULL if the realloc failed, and the old block is then still live. */
    void (*resized)(struct memsys_thread *thread, unsigned tag, const memsys_observer_held *held,
                    void *resized, size_t size);
    /* Not under the control lock. */
    void (*refused_swap)(void);
} memsys_observer;

extern const memsys_observer *memsys_current_observer;

/* Under the control lock. An observer is installed before its switch goes on, and stays. */
void memsys_observer_install(const memsys_observer *observer);

static inline const memsys_observer *memsys_observer_get(void)
{
    return __atomic_load_n(&memsys_current_observer, __ATOMIC_ACQUIRE);
}

static inline void (*memsys_observer_wrap_free(void (*free_block)(void *)))(void *)
{
    const memsys_observer *observer = memsys_observer_get();
    return observer ? observer->wrap_free(free_block) : free_block;
}

static inline void memsys_observe_refused_swap(void)
{
    const memsys_observer *observer = memsys_observer_get();
    if (observer)
        observer->refused_swap();
}
