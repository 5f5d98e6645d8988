/* Scopes: two readings of the thread's own raw counts, which only it writes and nothing resets.
 *
 * A running scope holds the readings at its start, and a paused one its figures so far. Either
 * becomes the other by the same step: word = reading - word. */
#include "memsys/core/thread.h"
#include "memsys/measure.h"

/* The words of memsys_scope.internal. */
enum { STATE, SERIAL, PERIOD, OBJECTS, ALLOCS, REALLOCS, BYTES };
/* Unlikely in a struct that was never begun. */
#define OPEN UINT64_C(0x6d656d7379730001)
#define PAUSED UINT64_C(0x6d656d7379730003)

typedef struct reading {
    uint64_t objects, allocs, reallocs, bytes;
} reading;

/* Only the owner writes these, so it may read them plainly. Between its calls, the blocks that it
 * has taken are its allocations, without a sum over the histogram. */
MEMSYS_ALWAYS_INLINE reading read_own(const memsys_thread *thread)
{
    const memsys_counts *slow = &thread->ledger.slow;
    return (reading){.objects = slow->objects + thread->refs.refs_created,
                     .allocs = thread->hot.taken,
                     .reallocs = slow->reallocs,
                     .bytes = thread->ledger.alloc_base - thread->hot.alloc_budget};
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

/* Gives the caller's record, which need not be held: only the spare does, and it is refused. */
static memsys_status check(const memsys_scope *scope, uint64_t state, const memsys_thread **own)
{
    *own = memsys_thread_enter();
    uint64_t serial = (*own)->serial;
    memsys_thread_leave(*own);
    if (!scope || scope->internal[STATE] != state)
        return memsys_fail(
            MEMSYS_INVALID_ARGUMENT,
            state == PAUSED
                ? "the scope is not paused; resume it once after each memsys_scope_pause"
            : scope && scope->internal[STATE] == PAUSED
                ? "the scope is paused already; resume it first"
                : "the scope is not open; end it once after each memsys_scope_begin");
    if (!serial || !scope->internal[SERIAL])
        return memsys_fail(MEMSYS_UNSUPPORTED, "an exiting thread has no counters of its own");
    if (state == OPEN && scope->internal[SERIAL] != serial)
        return memsys_fail(MEMSYS_WRONG_THREAD,
                           "the scope runs on another thread; end or pause it on that one");
    return MEMSYS_OK;
}

static memsys_status turn(memsys_scope *scope, uint64_t from, uint64_t to)
{
    const memsys_thread *thread;
    memsys_status status = check(scope, from, &thread);
    if (status != MEMSYS_OK)
        return status;
    scope->internal[STATE] = to;
    scope->internal[SERIAL] = thread->serial;
    if (MEMSYS_HAS_STATS && scope->internal[PERIOD]) {
        reading now = read_own(thread);
        scope->internal[OBJECTS] = now.objects - scope->internal[OBJECTS];
        scope->internal[ALLOCS] = now.allocs - scope->internal[ALLOCS];
        scope->internal[REALLOCS] = now.reallocs - scope->internal[REALLOCS];
        scope->internal[BYTES] = now.bytes - scope->internal[BYTES];
    }
    return MEMSYS_OK;
}

memsys_status memsys_scope_pause(memsys_scope *scope)
{
    return turn(scope, OPEN, PAUSED);
}

memsys_status memsys_scope_resume(memsys_scope *scope)
{
    return turn(scope, PAUSED, OPEN);
}

static __attribute__((cold, noinline)) memsys_status end_slowly(memsys_scope *scope)
{
    const memsys_thread *thread = NULL;
    memsys_status status =
        scope && scope->internal[STATE] == PAUSED ? memsys_scope_resume(scope) : MEMSYS_OK;
    if (status == MEMSYS_OK)
        status = check(scope, OPEN, &thread);
    return status == MEMSYS_OK ? end(scope, thread) : status;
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
