/* A sample and its live block change together, under the samples spinlock, so a block never points
 * at another's sample. A free does not touch the sample: one is live if its block is in the table.
 */
#include "profile/capture/samples.h"

#include "base/clock.h"
#include "profile/capture/live.h"
#include "profile/capture/spinlock.h"
#include "profile/capture/thread_totals.h"

#include <stdlib.h>

uint64_t memsys_samples_plan;
bool memsys_samples_are_totalled;
static memsys_sampling planned_method;
static double planned_period;
static uint64_t next_seed;
static size_t sample_limit = MEMSYS_DEFAULT_SAMPLE_LIMIT;

void memsys_samples_set_plan(memsys_sampling method, double period)
{
    const char *seed = getenv("MEMSYS_PROFILE_SEED");
    memsys_spin_lock(&memsys_spinlocks.samples);
    planned_method = method;
    planned_period = period;
    next_seed = seed ? strtoull(seed, NULL, 10) : memsys_clock_ns(CLOCK_REALTIME);
    __atomic_store_n(&memsys_samples_plan, memsys_samples_plan + 1, __ATOMIC_RELAXED);
    memsys_spin_unlock(&memsys_spinlocks.samples);
}

void memsys_samples_set_limit(size_t limit)
{
    __atomic_store_n(&sample_limit, limit, __ATOMIC_RELAXED);
}

uint64_t memsys_samples_join(memsys_sampler *sampler)
{
    memsys_spin_lock(&memsys_spinlocks.samples);
    /* A step of Knuth's generator puts the threads' sequences far apart. */
    next_seed = next_seed * 6364136223846793005U + 1442695040888963407U;
    *sampler = memsys_sampler_make(planned_method, planned_period, next_seed);
    uint64_t plan = memsys_samples_plan;
    memsys_spin_unlock(&memsys_spinlocks.samples);
    return plan;
}

static bool refuse(memsys_store *store)
{
    __atomic_fetch_add(&store->dropped_samples, 1, __ATOMIC_RELAXED);
    return false;
}

bool memsys_samples_admit(memsys_store *store)
{
    return __atomic_load_n(&store->sample_count, __ATOMIC_RELAXED) <
               __atomic_load_n(&sample_limit, __ATOMIC_RELAXED) ||
           refuse(store);
}

static memsys_stored_sample *sample_at(memsys_store *store, uint32_t index)
{
    memsys_store_ref *page = &store->sample_pages[index / MEMSYS_PAGE_SAMPLES];
    if (!*page)
        *page = memsys_store_take(store, MEMSYS_PAGE_SAMPLES * sizeof(memsys_stored_sample));
    if (!*page)
        return NULL;
    return (memsys_stored_sample *)memsys_store_at(store, *page) + index % MEMSYS_PAGE_SAMPLES;
}

void memsys_samples_add(memsys_store *store, uint64_t plan, const memsys_stored_sample *sample,
                        uint64_t mark)
{
    memsys_spin_lock(&memsys_spinlocks.samples);
    uint32_t index = store->sample_count;
    memsys_stored_sample *slot = NULL;
    if (plan == memsys_samples_plan && memsys_samples_admit(store) &&
        !(slot = sample_at(store, index)))
        refuse(store);
    uint32_t number = slot ? index + 1 : memsys_samples_are_totalled ? MEMSYS_UNLISTED_SAMPLE : 0;
    bool is_held = memsys_live_add(store, &sample->allocation, mark, number);
    if (!is_held && slot) {
        refuse(store);
    } else if (slot) {
        *slot = *sample;
        store->method = planned_method;
        store->period = planned_period < 0x1p62 ? (uint64_t)(planned_period + 0.5) : 0;
        __atomic_store_n(&store->sample_count, index + 1, __ATOMIC_RELEASE);
    }
    memsys_spin_unlock(&memsys_spinlocks.samples);
    if (is_held && memsys_samples_are_totalled)
        memsys_thread_totals_sample(&sample->allocation, sample->weight, false);
}

void memsys_samples_note_freed(const memsys_allocation *allocation, uint32_t sample)
{
    if (sample && memsys_samples_are_totalled)
        memsys_thread_totals_sample(
            allocation, memsys_sampler_weight(planned_method, planned_period, allocation->size),
            true);
}

void memsys_samples_put_back(memsys_store *store, const memsys_allocation *allocation,
                             uint64_t mark, uint32_t sample)
{
    memsys_spin_lock(&memsys_spinlocks.samples);
    /* The samples may have been cleared while the block was out. */
    const memsys_stored_sample *own =
        sample && sample <= store->sample_count ? sample_at(store, sample - 1) : NULL;
    bool still_sampled = own && own->allocation.address == allocation->address &&
                         own->allocation.time_ns == allocation->time_ns;
    memsys_live_add(store, allocation, mark,
                    still_sampled || memsys_samples_are_totalled ? sample : 0);
    memsys_spin_unlock(&memsys_spinlocks.samples);
}

void memsys_samples_move(memsys_store *store, const void *from, const void *to)
{
    memsys_spin_lock(&memsys_spinlocks.samples);
    memsys_stored_block moved;
    if (memsys_live_remove(from, &moved)) {
        memsys_stored_sample *own = sample_at(store, moved.sample - 1);
        own->allocation.address = (uintptr_t)to;
        memsys_live_add(store, &own->allocation, 0, moved.sample);
    }
    memsys_spin_unlock(&memsys_spinlocks.samples);
}

void memsys_samples_clear(memsys_store *store)
{
    memsys_spin_lock(&memsys_spinlocks.samples);
    memsys_live_forget_samples();
    __atomic_store_n(&store->sample_count, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&store->dropped_samples, 0, __ATOMIC_RELAXED);
    memsys_spin_unlock(&memsys_spinlocks.samples);
}
