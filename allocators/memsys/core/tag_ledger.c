#include "memsys/core/tag_ledger.h"

#include "memsys/core/thread.h"

static struct __attribute__((aligned(64))) {
    uint64_t published;
    int64_t peak;
} shared[MEMSYS_MAX_TAGS + 1];

static int64_t offer(memsys_tag tag, int64_t level)
{
    int64_t peak = __atomic_load_n(&shared[tag].peak, __ATOMIC_RELAXED);
    while (level > peak && !__atomic_compare_exchange_n(&shared[tag].peak, &peak, level, true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    return level > peak ? level : peak;
}

void memsys_tag_publish(memsys_tag_ledger *own, memsys_tag tag, int64_t drift)
{
    int64_t high = __atomic_load_n(&own->high, __ATOMIC_RELAXED);
    __atomic_store_n(&own->high, 0, __ATOMIC_RELAXED);
    memsys_counter_add(&own->published, (uint64_t)drift);
    uint64_t before = __atomic_fetch_add(&shared[tag].published, (uint64_t)drift, __ATOMIC_RELEASE);
    offer(tag, (int64_t)(before + (uint64_t)(drift > high ? drift : high)));
}

int64_t memsys_tag_peak_read(memsys_tag tag)
{
    uint64_t level = memsys_counter_read(&shared[tag].published);
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        level += (uint64_t)__atomic_load_n(&thread->tags[tag].high, __ATOMIC_RELAXED);
    return offer(tag, (int64_t)level);
}

/* Both leave alone the pages of threads that never used the tag. */
void memsys_tag_peak_reset(memsys_tag tag)
{
    for (memsys_thread *thread = memsys_threads(); thread; thread = thread->next) {
        memsys_tag_ledger *ledger = &thread->tags[tag];
        int64_t drift = memsys_tag_drift(ledger);
        if (drift >= -MEMSYS_TAG_STEP && drift < __atomic_load_n(&ledger->high, __ATOMIC_RELAXED))
            __atomic_store_n(&ledger->high, drift, __ATOMIC_RELAXED);
    }
    __atomic_store_n(&shared[tag].peak, 0, __ATOMIC_RELAXED);
}

void memsys_tag_ledgers_clear(memsys_tag tag)
{
    for (memsys_thread *thread = memsys_threads(); thread; thread = thread->next) {
        const memsys_tag_counts *counts = &thread->tags[tag].counts;
        if (counts->allocs | counts->frees | counts->bytes_allocated | counts->bytes_freed)
            thread->tags[tag] = (memsys_tag_ledger){0};
    }
    shared[tag].published = 0;
    shared[tag].peak = 0;
}
