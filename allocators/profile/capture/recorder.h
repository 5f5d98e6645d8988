/* The observer: turns the core's hooks into records. The hooks are safe inside a malloc hook. */
#pragma once

#include "memsys/core/thread.h"
#include "profile/capture/stack_cache.h"

/* The mark that newly tracked blocks get. Never 0. */
extern uint64_t memsys_recorder_mark;

/* What stays with a thread's record, whoever owns it. */
typedef struct __attribute__((may_alias)) memsys_recorder_state {
    memsys_stack_cache *stack_cache;
    uint32_t forks; /* before the stack cache was made; a fork may have cut it off or torn it */
    /* The tracker's vacant blocks. */
    memsys_store_ref vacant;
    uint64_t vacant_count;
    struct memsys_thread_totals *totals;
} memsys_recorder_state;

static inline memsys_recorder_state *memsys_recorder_state_of(memsys_thread *thread)
{
    return (memsys_recorder_state *)thread->observer.lasting;
}

/* The stack of an origin that was not recognised, or 0 if the store is full. */
memsys_store_ref memsys_recorder_learn(memsys_thread *thread, memsys_store *store,
                                       memsys_origin origin);

/* Records a sample that the caller has drawn, with the stack of the caller's caller. Returns
 * whether it was admitted. */
bool memsys_recorder_take(memsys_thread *thread, memsys_stored_sample *sample);

/* Prepares the unwinder, once. Not under the control lock. */
void memsys_recorder_prepare(void);
/* Under the control lock: installs the hooks, with or without the filter on the hot path's free. */
void memsys_recorder_install(bool watch_frees);

/* control/ defines this hook. With tracking on, it prints the live blocks to standard error. */
void memsys_recorder_explain_refusal(void);
/* The next refusal is explained, however recent the last. */
void memsys_leaks_expect_refusal(void);

/* Whether the calling thread is inside the profiler. What a signal handler or libgcc allocates then
 * is not recorded, and a malloc hook need not charge it to the program. */
extern MEMSYS_HIDDEN __thread bool memsys_recorder_is_inside
    __attribute__((tls_model("initial-exec")));

static inline void memsys_recorder_set_inside(bool is_inside)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    memsys_recorder_is_inside = is_inside;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* MEMSYS_RECORDER_MOVING while the thread is in a realloc, where its block has no record. A scan
 * waits until that is over. The value is an unlikely one, for threads that have no TLS of libc's.
 */
enum { MEMSYS_RECORDER_MOVING = 0xa7 };
extern MEMSYS_HIDDEN __thread uint8_t memsys_recorder_moving
    __attribute__((tls_model("initial-exec")));

void memsys_recorder_await_scan(void);

static inline void memsys_recorder_set_moving(bool is_moving)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    memsys_recorder_moving = is_moving ? MEMSYS_RECORDER_MOVING : 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    const memsys_store *store =
        is_moving ? NULL : __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE);
    if (MEMSYS_UNLIKELY(store && __atomic_load_n(&store->scan_is_due, __ATOMIC_RELAXED)))
        memsys_recorder_await_scan();
}

/* Whether tracked blocks start out zeroed: see clear.h. */
extern MEMSYS_HIDDEN bool memsys_recorder_clears;

/* True on the forking thread, from its fork handler until it has resumed. */
bool memsys_recorder_is_forking(void);
/* For a malloc hook that can run before the fork handler, or where none runs: makes the tables
 * usable in a forked child. On the parent's forking thread it does nothing. */
void memsys_recorder_notice_fork(void);
