/* Each thread's running totals by stack, and what they were at the peak.
 *
 * Each thread has its own row for each stack that it allocates from or frees to, so counting
 * writes no shared cache line. A reader adds the rows up. A new peak only advances `epoch`: a row
 * saves its values at its first change after that, and a row that has not changed still has them.
 *
 * A thread adds its change of live bytes to the shared sum when that would set a new peak, so with
 * one thread the peak is exact. Several threads may each hold back MEMSYS_THREAD_TOTALS_SLACK
 * either way.
 */
#pragma once

#include "profile/capture/recorder.h"

enum {
    MEMSYS_THREAD_TOTALS_SLACK = 32 << 10,
    MEMSYS_THREAD_TOTALS_PAGE_ROWS = 63,
    /* A sample stands for no whole number of blocks, so it counts in such parts of one. */
    MEMSYS_THREAD_TOTALS_PARTS = 1024
};

typedef struct __attribute__((aligned(MEMSYS_STORE_UNIT))) memsys_thread_totals_row {
    memsys_store_ref stack;
    uint32_t epoch; /* of the peak that the last two fields belong to */
    uint64_t allocs, bytes, frees, freed_bytes;
    union {
        uint64_t temporary; /* freed by their thread before its next allocation */
        uint64_t samples;
    };
    uint64_t peak_blocks, peak_bytes;
} memsys_thread_totals_row;

typedef struct memsys_thread_totals_page {
    memsys_store_ref next;
    uint32_t count;
    memsys_thread_totals_row rows[MEMSYS_THREAD_TOTALS_PAGE_ROWS];
} memsys_thread_totals_page;

typedef struct memsys_thread_totals_slot {
    memsys_store_ref stack, row;
} memsys_thread_totals_slot;

/* One thread's. */
typedef struct memsys_thread_totals {
    memsys_thread_totals_slot *slots; /* at most half are in use */
    uint32_t mask, row_count;
    int64_t held_back, most_held_back;
    uint64_t latest_block;
    memsys_thread_totals_row *latest_row; /* or NULL; the search is a long chain of loads */
    memsys_store_ref page;
    uint32_t publications;
    bool is_growing;
} memsys_thread_totals;

/* For a sample, whose weight is the same when it is freed. */
void memsys_thread_totals_sample(const memsys_allocation *allocation, double weight, bool is_freed);

void memsys_thread_totals_publish(memsys_store *store, memsys_thread_totals *own);
void memsys_thread_totals_slowly(memsys_store_ref stack, uint64_t block, uint64_t size,
                                 bool is_freed);

/* The stack's slot, or the vacant one where it belongs. */
MEMSYS_ALWAYS_INLINE memsys_thread_totals_slot *
memsys_thread_totals_slot_of(const memsys_thread_totals *own, memsys_store_ref stack)
{
    for (uint32_t at = (uint32_t)(stack * 0x9E3779B97F4A7C15U >> 32);; at++) {
        memsys_thread_totals_slot *slot = &own->slots[at & own->mask];
        if (MEMSYS_LIKELY(slot->stack == stack) || !slot->row)
            return slot;
    }
}

/* Only the owner writes, and a reader must see no torn value. */
MEMSYS_ALWAYS_INLINE void memsys_thread_totals_raise(uint64_t *counter, uint64_t by)
{
    __atomic_store_n(counter, *counter + by, __ATOMIC_RELAXED);
}

MEMSYS_ALWAYS_INLINE void memsys_thread_totals_change(memsys_store *store,
                                                      memsys_thread_totals *own,
                                                      memsys_thread_totals_row *row,
                                                      uint64_t blocks, uint64_t bytes,
                                                      bool is_freed)
{
    uint32_t epoch = __atomic_load_n(&store->totals_epoch, __ATOMIC_RELAXED);
    if (MEMSYS_UNLIKELY(row->epoch != epoch)) {
        row->peak_blocks = row->allocs - row->frees;
        row->peak_bytes = row->bytes - row->freed_bytes;
        __atomic_store_n(&row->epoch, epoch, __ATOMIC_RELEASE);
    }
    memsys_thread_totals_raise(is_freed ? &row->frees : &row->allocs, blocks);
    memsys_thread_totals_raise(is_freed ? &row->freed_bytes : &row->bytes, bytes);
    own->held_back += is_freed ? -(int64_t)bytes : (int64_t)bytes;
    if (MEMSYS_UNLIKELY(is_freed ? own->held_back < -MEMSYS_THREAD_TOTALS_SLACK
                                 : own->held_back > own->most_held_back))
        memsys_thread_totals_publish(store, own);
}

MEMSYS_ALWAYS_INLINE void memsys_thread_totals_count(memsys_store *store, memsys_thread_totals *own,
                                                     memsys_thread_totals_row *row, uint64_t block,
                                                     uint64_t size, bool is_freed)
{
    if (is_freed)
        memsys_thread_totals_raise(&row->temporary, block == own->latest_block);
    else
        own->latest_block = block;
    memsys_thread_totals_change(store, own, row, 1, size, is_freed);
}

/* For a tracked block. */
MEMSYS_ALWAYS_INLINE void memsys_thread_totals_block(memsys_store_ref stack, const void *block,
                                                     uint64_t size, bool is_freed)
{
    memsys_thread_totals *own = memsys_recorder_state_of(memsys_own_thread())->totals;
    memsys_store *store = memsys_own_store;
    memsys_thread_totals_row *row = MEMSYS_LIKELY(own) ? own->latest_row : NULL;
    if (MEMSYS_UNLIKELY(row && row->stack != stack)) {
        memsys_store_ref ref = memsys_thread_totals_slot_of(own, stack)->row;
        row = ref ? own->latest_row = memsys_store_at(store, ref) : NULL;
    }
    if (MEMSYS_LIKELY(row))
        memsys_thread_totals_count(store, own, row, (uintptr_t)block, size, is_freed);
    else
        memsys_thread_totals_slowly(stack, (uintptr_t)block, size, is_freed);
}
