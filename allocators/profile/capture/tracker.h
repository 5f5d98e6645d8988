/* Tracking for a malloc hook that sees every block from the start of the process to its end.
 *
 * Nothing is ever swept, no address is live twice, and a reader takes no lock. So a small block
 * needs no spinlock: a shadow map leads from its address to its record, and each thread has vacant
 * records of its own. A slot has one writer at a time, the block's owner. Other blocks go to the
 * table of live.h, which keeps the map from growing with sparse addresses. */
#pragma once

#include "profile/capture/live.h"
#include "profile/capture/recorder.h"

#include <assert.h>

enum {
    MEMSYS_SHADOW_LARGEST = 1024,
    MEMSYS_SHADOW_GRAIN_BITS = 4,
    MEMSYS_SHADOW_PAGE_BITS = 12,
    MEMSYS_SHADOW_REGION_BITS = 30,
    MEMSYS_SHADOW_REGIONS = 1 << (MEMSYS_ADDRESS_BITS - MEMSYS_SHADOW_REGION_BITS),
    MEMSYS_TRACKER_BATCH = 64,
    MEMSYS_TRACKER_MARK = 1
};

/* Each leads to a table of pages in the store, and each page to a table of slots. */
extern MEMSYS_HIDDEN memsys_store_ref *memsys_shadow_regions[MEMSYS_SHADOW_REGIONS];

/* Instead of memsys_track_start, while the process has one thread. */
memsys_status memsys_tracker_start(void);
/* In a forked child, which has left the parent's store and thread records behind. */
void memsys_tracker_restart(void);
/* The program may now use that many bytes of the block. */
void memsys_tracker_note_usable(const void *block, size_t usable);
/* The record of a live block, for its owner; or NULL. */
memsys_stored_block *memsys_tracker_find(const void *block);
/* After a failed realloc. */
void memsys_tracker_put_back(const memsys_allocation *allocation);

memsys_store_ref memsys_tracker_learn(memsys_origin origin);
bool memsys_tracker_remove_slowly(const void *block, memsys_allocation *removed);
memsys_store_ref memsys_tracker_add_slowly(const void *block, size_t size, memsys_origin origin,
                                           memsys_store_ref stack);

static inline size_t memsys_shadow_index(uintptr_t address, unsigned from_bit, unsigned to_bit)
{
    return address >> from_bit & (((size_t)1 << (to_bit - from_bit)) - 1);
}

/* NULL if the map has no place for the address. */
MEMSYS_ALWAYS_INLINE memsys_store_ref *memsys_shadow_slot(memsys_store *store, uintptr_t address)
{
    if (MEMSYS_UNLIKELY(address &
                        ~(((uintptr_t)1 << MEMSYS_ADDRESS_BITS) - (1 << MEMSYS_SHADOW_GRAIN_BITS))))
        return NULL;
    const memsys_store_ref *pages = __atomic_load_n(
        &memsys_shadow_regions[address >> MEMSYS_SHADOW_REGION_BITS], __ATOMIC_ACQUIRE);
    if (MEMSYS_UNLIKELY(!pages))
        return NULL;
    memsys_store_ref slots = __atomic_load_n(
        &pages[memsys_shadow_index(address, MEMSYS_SHADOW_PAGE_BITS, MEMSYS_SHADOW_REGION_BITS)],
        __ATOMIC_ACQUIRE);
    if (MEMSYS_UNLIKELY(!slots))
        return NULL;
    return (memsys_store_ref *)memsys_store_at(store, slots) +
           memsys_shadow_index(address, MEMSYS_SHADOW_GRAIN_BITS, MEMSYS_SHADOW_PAGE_BITS);
}

/* The slot of a block that is about to be removed. Its record has often left the cache, and is
 * fetched while the caller takes its stack. */
MEMSYS_ALWAYS_INLINE memsys_store_ref *memsys_tracker_locate(const void *block)
{
    memsys_store *store = memsys_own_store;
    memsys_store_ref *slot = memsys_shadow_slot(store, (uintptr_t)block);
    if (slot)
        __builtin_prefetch(memsys_store_at(store, *slot), 1);
    return slot;
}

MEMSYS_ALWAYS_INLINE void memsys_tracker_fill(memsys_store *store, memsys_recorder_state *state,
                                              memsys_store_ref *slot, memsys_allocation allocation)
{
    memsys_store_ref ref = *slot = state->vacant;
    memsys_stored_block *record = memsys_store_at(store, ref);
    assert(!record->allocation.address && (state->vacant_count > 1) == (record->next != 0));
    state->vacant = record->next;
    /* Frees shuffle the list, so the next record would miss the cache. */
    __builtin_prefetch(memsys_store_at(store, record->next), 1);
    state->vacant_count--;
    record->allocation.size = allocation.size;
    record->allocation.stack = allocation.stack;
    record->allocation.thread = allocation.thread;
    record->allocation.slack = record->allocation.kind = record->allocation.family = 0;
    __atomic_store_n(&record->allocation.address, allocation.address, __ATOMIC_RELEASE);
    memsys_store_set_extent(ref, allocation.address, allocation.size);
}

MEMSYS_ALWAYS_INLINE void memsys_tracker_vacate(memsys_store *store, memsys_recorder_state *state,
                                                memsys_store_ref *slot, memsys_store_ref ref,
                                                memsys_allocation *removed)
{
    memsys_stored_block *record = memsys_store_at(store, ref);
    assert(memsys_shadow_slot(store, record->allocation.address) == slot);
    *removed = record->allocation;
    __atomic_store_n(&record->allocation.address, 0, __ATOMIC_RELEASE);
    memsys_store_set_extent(ref, 0, 0);
    *slot = 0;
    record->next = state->vacant;
    state->vacant = ref;
    state->vacant_count++;
}

MEMSYS_ALWAYS_INLINE memsys_store_ref memsys_tracker_recognise(const memsys_recorder_state *state,
                                                               memsys_store *store)
{
    return MEMSYS_LIKELY(state->stack_cache && !memsys_stack_cache_checks)
               ? memsys_stack_cache_find(state->stack_cache, store, __builtin_frame_address(0))
               : 0;
}

/* The stack from the caller of the function that this is inlined into; 0 inside the profiler. */
MEMSYS_ALWAYS_INLINE memsys_store_ref memsys_tracker_stack(void)
{
    if (MEMSYS_UNLIKELY(memsys_recorder_is_inside))
        return 0;
    memsys_recorder_set_inside(true);
    memsys_store_ref stack =
        memsys_tracker_recognise(memsys_recorder_state_of(memsys_own_thread()), memsys_own_store);
    if (MEMSYS_UNLIKELY(!stack))
        stack = memsys_tracker_learn(MEMSYS_ORIGIN(false));
    memsys_recorder_set_inside(false);
    return stack;
}

/* Once the backend has returned the block, and not inside the profiler. The stack starts with the
 * caller of the function that this is inlined into. Returns that stack, or 0. */
MEMSYS_ALWAYS_INLINE memsys_store_ref memsys_tracker_add(const void *block, size_t size)
{
    memsys_thread *thread = memsys_own_thread();
    memsys_recorder_state *state = memsys_recorder_state_of(thread);
    memsys_store *store = memsys_own_store;
    memsys_store_ref *slot = memsys_shadow_slot(store, (uintptr_t)block);
    __builtin_prefetch(slot, 1);
    memsys_recorder_set_inside(true);
    memsys_store_ref stack = memsys_tracker_recognise(state, store);
    if (MEMSYS_LIKELY(stack && size <= MEMSYS_SHADOW_LARGEST && state->vacant && slot))
        memsys_tracker_fill(store, state, slot,
                            (memsys_allocation){.address = (uintptr_t)block,
                                                .size = size,
                                                .stack = stack,
                                                .thread = (uint32_t)thread->owner});
    else
        stack = memsys_tracker_add_slowly(block, size, MEMSYS_ORIGIN(false), stack);
    memsys_recorder_set_inside(false);
    return stack;
}

/* Before the backend frees or resizes the block, with what memsys_tracker_locate gave. Returns
 * whether it had a record, and copies that to *removed. */
MEMSYS_ALWAYS_INLINE bool memsys_tracker_remove(const void *block, memsys_store_ref *slot,
                                                memsys_allocation *removed)
{
    memsys_recorder_state *state = memsys_recorder_state_of(memsys_own_thread());
    memsys_store *store = memsys_own_store;
    memsys_store_ref ref = slot ? *slot : 0;
    /* The stand-ins for a thread's record, which threads share, have no vacant blocks. */
    if (MEMSYS_UNLIKELY(!ref || memsys_recorder_is_inside ||
                        state->vacant_count - 1 >= 2 * MEMSYS_TRACKER_BATCH)) {
        memsys_allocation copy = {0}; /* so that the caller's can stay in registers */
        bool was_there = memsys_tracker_remove_slowly(block, &copy);
        *removed = copy;
        return was_there;
    }
    memsys_recorder_set_inside(true);
    memsys_tracker_vacate(store, state, slot, ref, removed);
    memsys_recorder_set_inside(false);
    return true;
}
