/* The thread registry.
 *
 * A record belongs to one thread at a time. When the thread exits, the record keeps its counts and
 * waits for the next thread, so counts never move, readers need no lock, and memory is bounded by
 * the most threads that were ever alive at once.
 */
#pragma once

#include "memsys/core/control.h"
#include "memsys/core/ledger.h"
#include "memsys/core/observer.h"
#include "memsys/core/tag_ledger.h"
#include "memsys/inline_ref.h"

#include <pthread.h>
#include <sys/types.h>

typedef struct memsys_named_counts {
    uint64_t sum;
    uint64_t calls; /* of a timer */
} memsys_named_counts;

/* Two cache lines, because some cores fetch lines in pairs. */
typedef struct __attribute__((aligned(128))) memsys_thread {
    memsys_hot_state hot; /* first, so that its address is the record's */
    memsys_ref_counts refs;
    /* Cleared by any thread, to make the owner read the switches again. It has a word to itself,
     * because compilers load neighbouring fields together. */
    bool ready;
    uint64_t stats_period; /* the owner's copy of memsys_stats_period */
    unsigned switches;     /* the owner's copy */
    bool is_spare;         /* shared, under a lock, by threads that cannot have a record */
    uint64_t serial;       /* tells the record's owners apart; 0 in the spare */
    memsys_ledger ledger;
    memsys_observer_state observer;

    /* Written under the control lock. */
    struct memsys_thread *next;
    struct memsys_thread *next_vacant;
    pid_t owner;            /* the kernel's thread id, or 0 */
    memsys_counts baseline; /* of the owner's own stats: see stats.c */

    /* Last, and never cleared: only the pages of names that are in use are ever touched. */
    memsys_tag_ledger tags[MEMSYS_MAX_TAGS + 1];
    memsys_named_counts named[MEMSYS_MAX_COUNTERS + 1];
} memsys_thread;

memsys_thread *memsys_thread_enter_slowly(void);
void memsys_thread_leave_spare(void);

static inline memsys_thread *memsys_own_thread(void)
{
    return (memsys_thread *)memsys_own_hot_state;
}

/* A counter has one writer at a time: its owner, or whoever holds the spare. */
static inline bool memsys_thread_may_write(const memsys_thread *thread)
{
    return thread == memsys_own_thread() || thread->is_spare;
}

/* A thread's own record, if ready, may be used without memsys_thread_enter: it is never the spare.
 */
static inline bool memsys_thread_is_ready(const memsys_thread *thread)
{
    return __atomic_load_n(&thread->ready, __ATOMIC_RELAXED);
}

/* Returns a record that the caller may write until memsys_thread_leave. Never fails. Pairs may
 * nest. Not under the control lock. */
static inline memsys_thread *memsys_thread_enter(void)
{
    memsys_thread *thread = memsys_own_thread();
    return MEMSYS_LIKELY(memsys_thread_is_ready(thread)) ? thread : memsys_thread_enter_slowly();
}

static inline void memsys_thread_leave(const memsys_thread *thread)
{
    if (MEMSYS_UNLIKELY(thread->is_spare))
        memsys_thread_leave_spare();
}

/* The budget that holds the count of freed bytes. */
static inline uint64_t *memsys_thread_free_budget(memsys_thread *thread)
{
    return memsys_counter_read(&thread->ledger.frees_spend_inline)
               ? &thread->hot.free_budget
               : &thread->ledger.slow_free_budget;
}

/* Whether stats are on, without touching a shared cache line. */
static inline bool memsys_thread_has_stats(void)
{
    if (!MEMSYS_HAS_STATS)
        return false;
    const memsys_thread *thread = memsys_thread_enter();
    bool on = thread->switches & MEMSYS_SWITCH_STATS;
    memsys_thread_leave(thread);
    return on;
}

/* The kernel's id of the calling thread, without a system call: its clock is numbered after it. */
static inline pid_t memsys_thread_id(void)
{
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(clock >> 3);
}

/* Every record, owned or vacant, by `next`. The list only grows, at its head. */
memsys_thread *memsys_threads(void);

/* These run under the control lock, or before anything else can. */
void memsys_threads_start(void);
void memsys_threads_alert(void);
/* Under the lock. Every thread's next call takes the slow path and reads the switches anew. */
void memsys_switch_set(memsys_switch which, bool on);
void memsys_threads_forget_others(void);
void memsys_threads_vacate_dead(void);
bool memsys_threads_alone(void);

/* For a forked child whose records are shared with its parent: drops them all unwritten, and gives
 * the caller a new one. It takes no lock, so it may run before the library's own fork handler. */
void memsys_threads_restart(void);
