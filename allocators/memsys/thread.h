/* The thread registry.
 *
 * A record belongs to one thread at a time. When the thread exits, the record keeps its counts and
 * waits for the next thread, so counts never move, readers need no lock, and memory is bounded by
 * the most threads that were ever alive at once.
 */
#ifndef MEMSYS_THREAD_H
#define MEMSYS_THREAD_H

#include "memsys/control.h"
#include "memsys/counts.h"
#include "memsys/observer.h"

#include <sys/types.h>

/* Two cache lines, because some cores fetch lines in pairs. */
typedef struct __attribute__((aligned(128))) memsys_thread {
    memsys_lane lane;  /* first, so that the lane's address is the record's */
    bool ready;        /* cleared by any thread, to make the owner read the switches again */
    bool is_spare;     /* shared, under a lock, by threads that cannot have a record */
    unsigned switches; /* the owner's copy */
    memsys_ledger ledger;
    memsys_observer_state observer;

    /* Written under the control lock. */
    struct memsys_thread *next;
    struct memsys_thread *next_vacant;
    pid_t owner;            /* the kernel's thread id, or 0 */
    memsys_counts baseline; /* of the owner's own stats: see stats.c */

    char error[1024];
} memsys_thread;

memsys_thread *memsys_thread_enter_slowly(void);
void memsys_thread_leave_spare(void);

static inline memsys_thread *memsys_own_thread(void)
{
    return (memsys_thread *)memsys_own_lane;
}

/* Returns a record that the caller may write until memsys_thread_leave. Never fails. Pairs may
 * nest. Not under the control lock. */
static inline memsys_thread *memsys_thread_enter(void)
{
    memsys_thread *thread = memsys_own_thread();
    return MEMSYS_LIKELY(__atomic_load_n(&thread->ready, __ATOMIC_RELAXED))
               ? thread
               : memsys_thread_enter_slowly();
}

static inline void memsys_thread_leave(const memsys_thread *thread)
{
    if (MEMSYS_UNLIKELY(thread->is_spare))
        memsys_thread_leave_spare();
}

/* Every record, owned or vacant, by `next`. The list only grows, at its head. */
memsys_thread *memsys_threads(void);

/* These four run under the control lock, or before anything else can. */
void memsys_threads_start(void);
void memsys_threads_alert(void);
void memsys_threads_forget_others(void);
bool memsys_threads_alone(void);

/* Zeroed memory for `count` records, or NULL. It is a file of its own so that a program linked
 * from these objects can put the records elsewhere, such as in shared memory. */
memsys_thread *memsys_threads_map(size_t count);

#endif
