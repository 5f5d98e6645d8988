#include "memsys/core/ledger.h"

#include "memsys/core/peak.h"
#include "memsys/core/thread.h"

#include <assert.h>

/* Live bytes are published only when they have drifted this far, so a thread that frees as much as
 * it allocates never writes a shared cache line. */
enum { DRIFT_BYTES = MEMSYS_PEAK_ERROR_BYTES / 4 };

typedef struct byte_counts {
    uint64_t allocated, freed;
} byte_counts;

/* All stores are releases and all loads acquires: a reader that sees a new base or budget also
 * sees the sequence that came before it, and tries again. */
static byte_counts read_bytes(const memsys_thread *thread)
{
    const memsys_ledger *ledger = &thread->ledger;
    byte_counts bytes;
    uint64_t sequence;
    do {
        sequence = memsys_counter_read(&ledger->sequence);
        if (sequence & 1) {
            bytes.allocated = memsys_counter_read(&ledger->settled_allocated);
            bytes.freed = memsys_counter_read(&ledger->settled_freed);
        } else {
            /* Frees first, so that none is seen without its allocation. */
            bytes.freed = memsys_counter_read(&ledger->free_base) -
                          memsys_counter_read(memsys_thread_free_budget((memsys_thread *)thread));
            bytes.allocated = memsys_counter_read(&ledger->alloc_base) -
                              memsys_counter_read(&thread->hot.alloc_budget);
        }
    } while (sequence != memsys_counter_read(&ledger->sequence));
    return bytes;
}

static void store(uint64_t *word, uint64_t value)
{
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

static void renew_budgets(memsys_thread *thread, byte_counts bytes, uint64_t alloc_budget,
                          uint64_t free_budget)
{
    /* No size that is too large for the hot path's histogram may fit in a budget. */
    assert(alloc_budget <= MEMSYS_SMALL_SIZE);
    memsys_ledger *ledger = &thread->ledger;
    uint64_t odd = memsys_counter_read(&ledger->sequence) | 1;
    store(&ledger->settled_allocated, bytes.allocated);
    store(&ledger->settled_freed, bytes.freed);
    store(&ledger->sequence, odd);
    store(&ledger->alloc_base, bytes.allocated + alloc_budget);
    store(&thread->hot.alloc_budget, alloc_budget);
    store(&ledger->free_base, bytes.freed + free_budget);
    store(&ledger->frees_spend_inline, thread->hot.counted_from == 0);
    store(&thread->hot.free_budget, UINT64_MAX);
    store(memsys_thread_free_budget(thread), free_budget);
    store(&ledger->sequence, odd + 1);
}

void memsys_ledger_settle(memsys_thread *thread)
{
    byte_counts bytes = read_bytes(thread);
    int64_t drift =
        (int64_t)(bytes.allocated - bytes.freed - memsys_counter_read(&thread->ledger.published));
    if (drift > DRIFT_BYTES || drift < -DRIFT_BYTES) {
        memsys_peak_publish((uint64_t)drift);
        memsys_counter_add(&thread->ledger.published, (uint64_t)drift);
        drift = 0;
    }
    if (thread->switches & MEMSYS_SWITCH_STATS)
        memsys_peak_offer(drift);

    /* Whichever budget runs out first, the drift is then still within the error bound. */
    _Static_assert(MEMSYS_PEAK_ERROR_BYTES <= MEMSYS_SMALL_SIZE,
                   "the small buckets cover a budget");
    uint64_t alloc_budget = (uint64_t)(MEMSYS_PEAK_ERROR_BYTES - (drift > 0 ? drift : 0));
    if (thread->switches & MEMSYS_SWITCH_SAMPLING) {
        uint64_t until_sample = memsys_observer_get()->budget(thread);
        alloc_budget = until_sample < alloc_budget ? until_sample : alloc_budget;
    }
    assert(drift + (int64_t)alloc_budget <= MEMSYS_PEAK_ERROR_BYTES);
    renew_budgets(thread, bytes, alloc_budget, (uint64_t)(MEMSYS_PEAK_ERROR_BYTES + drift));
}

void memsys_ledger_close(memsys_thread *thread)
{
    byte_counts bytes = read_bytes(thread);
    uint64_t drift = bytes.allocated - bytes.freed - memsys_counter_read(&thread->ledger.published);
    memsys_peak_publish(drift);
    memsys_counter_add(&thread->ledger.published, drift);
    renew_budgets(thread, bytes, 0, 0);
}

void memsys_counts_gather(const memsys_thread *thread, memsys_counts *sum)
{
    const memsys_counts *slow = &thread->ledger.slow;
    /* These grow with stats off too; the baselines of stats.c take that out again. */
    sum->frees += memsys_counter_read(&thread->hot.inline_frees);
#define X(name) sum->name += memsys_counter_read(&slow->name);
    MEMSYS_COUNTERS(X)
#undef X
#define X(name) sum->name += memsys_counter_read(&thread->refs.name);
    MEMSYS_REF_COUNTERS(X)
#undef X
    sum->releases += memsys_counter_read(&thread->refs.refs_destroyed);
    sum->objects += memsys_counter_read(&thread->refs.refs_created);
    for (size_t bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++)
        sum->sizes[bucket] += memsys_counter_read(&slow->sizes[bucket]);
    for (size_t size = 0; size <= MEMSYS_SMALL_SIZE; size = size ? 2 * size : 1) {
        uint64_t allocs = memsys_counter_read(&thread->hot.small_allocs[memsys_slot_of(size)]);
        sum->sizes[memsys_size_bucket(size)] += allocs;
        sum->allocs += allocs;
    }
    byte_counts bytes = read_bytes(thread);
    sum->bytes_allocated += bytes.allocated;
    sum->bytes_freed += bytes.freed;
}

void memsys_counts_add(memsys_counts *sum, const memsys_counts *more)
{
#define X(name) sum->name += more->name;
    MEMSYS_COUNTERS(X)
#undef X
    for (size_t bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++)
        sum->sizes[bucket] += more->sizes[bucket];
}

void memsys_counts_subtract_from(memsys_counts *counts, const memsys_counts *from)
{
#define X(name) counts->name = from->name - counts->name;
    MEMSYS_COUNTERS(X)
#undef X
    for (size_t bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++)
        counts->sizes[bucket] = from->sizes[bucket] - counts->sizes[bucket];
}
