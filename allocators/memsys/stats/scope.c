/* Scopes: two readings of the thread's own raw counts, which only it writes and nothing resets. */
#include "memsys/core/thread.h"
#include "memsys/measure.h"

/* The words of memsys_scope.internal. */
enum { STATE, SERIAL, PERIOD, OBJECTS, ALLOCS, REALLOCS, BYTES };
/* Unlikely in a struct that was never begun. */
#define OPEN UINT64_C(0x6d656d7379730001)

typedef struct reading {
    uint64_t objects, allocs, reallocs, bytes;
} reading;

/* Only the owner writes these, so it may read them plainly. */
MEMSYS_ALWAYS_INLINE reading read_own(const memsys_thread *thread)
{
    const memsys_counts *slow = &thread->ledger.slow;
    uint64_t allocs = slow->allocs;
#pragma GCC unroll 16
    for (size_t bucket = 0; bucket < MEMSYS_SMALL_BUCKETS; bucket++) {
        allocs += thread->lane.small_allocs[bucket];
        /* One instruction a bucket: a vector load would stall behind the latest count. */
        __asm__("" : "+r"(allocs));
    }
    return (reading){.objects = slow->objects + thread->refs.refs_created,
                     .allocs = allocs,
                     .reallocs = slow->reallocs,
                     .bytes = thread->ledger.alloc_base - thread->lane.alloc_budget};
}

MEMSYS_ALWAYS_INLINE void begin(memsys_scope *scope, const memsys_thread *thread)
{
    scope->internal[STATE] = OPEN;
    scope->internal[SERIAL] = thread->serial;
    scope->internal[PERIOD] = thread->stats_period;
    if (MEMSYS_HAS_STATS && thread->stats_period) {
        reading now = read_own(thread);
        scope->internal[OBJECTS] = now.objects;
        scope->internal[ALLOCS] = now.allocs;
        scope->internal[REALLOCS] = now.reallocs;
        scope->internal[BYTES] = now.bytes;
    }
}

MEMSYS_ALWAYS_INLINE memsys_status end(memsys_scope *scope, const memsys_thread *thread)
{
    scope->internal[STATE] = 0;
    if (!MEMSYS_HAS_STATS || !thread->stats_period ||
        thread->stats_period != scope->internal[PERIOD])
        return MEMSYS_STATS_OFF;
    reading now = read_own(thread);
    scope->objects = now.objects - scope->internal[OBJECTS];
    scope->allocs = now.allocs - scope->internal[ALLOCS];
    scope->reallocs = now.reallocs - scope->internal[REALLOCS];
    scope->bytes = now.bytes - scope->internal[BYTES];
    return MEMSYS_OK;
}

static __attribute__((cold, noinline)) void begin_slowly(memsys_scope *scope)
{
    if (!scope)
        return; /* the end says so */
    memsys_thread *thread = memsys_thread_enter();
    begin(scope, thread);
    memsys_thread_leave(thread);
}

static __attribute__((cold, noinline)) memsys_status end_slowly(memsys_scope *scope)
{
    memsys_thread *thread = memsys_thread_enter();
    uint64_t serial = thread->serial;
    memsys_thread_leave(thread); /* only the spare needs holding, and its serial is refused */
    if (!scope || scope->internal[STATE] != OPEN)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "the scope is not open; end it once after each memsys_scope_begin");
    if (!serial || !scope->internal[SERIAL])
        return memsys_fail(MEMSYS_UNSUPPORTED, "an exiting thread has no counters of its own");
    if (scope->internal[SERIAL] != serial)
        return memsys_fail(MEMSYS_WRONG_THREAD,
                           "the scope was begun on another thread; end it on that one");
    return end(scope, thread);
}

void memsys_scope_begin(memsys_scope *scope)
{
    const memsys_thread *thread = memsys_own_thread();
    if (MEMSYS_LIKELY(scope && memsys_thread_is_ready(thread)))
        begin(scope, thread);
    else
        begin_slowly(scope);
}

memsys_status memsys_scope_end(memsys_scope *scope)
{
    const memsys_thread *thread = memsys_own_thread();
    return MEMSYS_LIKELY(scope && memsys_thread_is_ready(thread) &&
                         scope->internal[STATE] == OPEN &&
                         scope->internal[SERIAL] == thread->serial)
               ? end(scope, thread)
               : end_slowly(scope);
}

void memsys_note_objects(uint64_t count)
{
    memsys_thread *thread = memsys_thread_enter();
    memsys_counter_add(&thread->ledger.slow.objects, count);
    memsys_thread_leave(thread);
}
