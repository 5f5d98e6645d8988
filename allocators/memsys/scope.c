/* Scopes: two readings of the thread's own raw counts, which only it writes and nothing resets. */
#include "memsys/measure.h"
#include "memsys/thread.h"

/* The words of memsys_scope.internal. */
enum { STATE, SERIAL, PERIOD, OBJECTS, ALLOCS, REALLOCS, BYTES };
/* Unlikely in a struct that was never begun. */
#define OPEN UINT64_C(0x6d656d7379730001)

typedef struct reading {
    uint64_t objects, allocs, reallocs, bytes;
} reading;

/* Atomic, though only the owner writes: a wide load would stall behind the latest narrow store. */
static inline uint64_t load(const uint64_t *counter)
{
    return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

MEMSYS_ALWAYS_INLINE reading read_own(const memsys_thread *thread)
{
    const memsys_counts *slow = &thread->ledger.slow;
    reading now = {.objects = load(&slow->objects) + load(&slow->refs_created),
                   .allocs = load(&slow->allocs),
                   .reallocs = load(&slow->reallocs),
                   .bytes = load(&thread->ledger.alloc_base) - load(&thread->lane.alloc_budget)};
#pragma GCC unroll 16
    for (size_t bucket = 0; bucket < MEMSYS_SMALL_BUCKETS; bucket++)
        now.allocs += load(&thread->lane.small_allocs[bucket]);
    return now;
}

void memsys_scope_begin(memsys_scope *scope)
{
    if (MEMSYS_UNLIKELY(!scope))
        return; /* the end says so */
    memsys_thread *thread = memsys_thread_enter();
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
    memsys_thread_leave(thread);
}

static __attribute__((cold, noinline)) memsys_status refuse(const memsys_scope *scope,
                                                            uint64_t serial)
{
    if (!scope || scope->internal[STATE] != OPEN)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "the scope is not open; end it once after each memsys_scope_begin");
    if (!serial || !scope->internal[SERIAL])
        return memsys_fail(MEMSYS_UNSUPPORTED, "an exiting thread has no counters of its own");
    return memsys_fail(MEMSYS_WRONG_THREAD,
                       "the scope was begun on another thread; end it on that one");
}

memsys_status memsys_scope_end(memsys_scope *scope)
{
    memsys_thread *thread = memsys_thread_enter();
    uint64_t serial = thread->serial;
    memsys_thread_leave(thread); /* only the spare needs holding, and its serial is refused */
    if (MEMSYS_UNLIKELY(!scope || scope->internal[STATE] != OPEN || !serial ||
                        scope->internal[SERIAL] != serial))
        return refuse(scope, serial);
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

void memsys_note_objects(uint64_t count)
{
    memsys_thread *thread = memsys_thread_enter();
    memsys_counter_add(&thread->ledger.slow.objects, count);
    memsys_thread_leave(thread);
}
