#include "profile/capture/tracker.h"

#include "profile/capture/spinlock.h"

#include <errno.h>
#include <string.h>

memsys_store_ref *memsys_shadow_regions[MEMSYS_SHADOW_REGIONS];
/* Regions are noted in groups, so that a forked child can empty the map without touching every page
 * of it. */
enum { REGIONS_IN_GROUP = 512 };
static bool group_is_used[MEMSYS_SHADOW_REGIONS / REGIONS_IN_GROUP];

/* Under the tracker spinlock. Batches are linked by the `sample` of their first record. */
static memsys_store_ref spare_batches;

memsys_status memsys_tracker_start(void)
{
    memsys_recorder_prepare();
    if (!memsys_live_start() || !memsys_store_open())
        return memsys_store_no_memory();
    memsys_live_track_from(MEMSYS_TRACKER_MARK);
    return MEMSYS_OK;
}

void memsys_tracker_restart(void)
{
    for (size_t group = 0; group < sizeof group_is_used; group++)
        if (group_is_used[group])
            memset(&memsys_shadow_regions[group * REGIONS_IN_GROUP], 0,
                   REGIONS_IN_GROUP * sizeof(void *));
    spare_batches = 0;
}

static memsys_store_ref take_table(memsys_store *store, unsigned from_bit, unsigned to_bit)
{
    return memsys_store_take(store, sizeof(memsys_store_ref) << (to_bit - from_bit));
}

static void extend_map(memsys_store *store, uintptr_t address)
{
    size_t region = address >> MEMSYS_SHADOW_REGION_BITS;
    if (region >= MEMSYS_SHADOW_REGIONS || address % (1 << MEMSYS_SHADOW_GRAIN_BITS))
        return;
    memsys_spin_lock(&memsys_spinlocks.tracker);
    memsys_store_ref *pages = memsys_shadow_regions[region];
    memsys_store_ref ref;
    if (!pages && (ref = take_table(store, MEMSYS_SHADOW_PAGE_BITS, MEMSYS_SHADOW_REGION_BITS))) {
        pages = memsys_store_at(store, ref);
        group_is_used[region / REGIONS_IN_GROUP] = true;
        __atomic_store_n(&memsys_shadow_regions[region], pages, __ATOMIC_RELEASE);
    }
    size_t page = memsys_shadow_index(address, MEMSYS_SHADOW_PAGE_BITS, MEMSYS_SHADOW_REGION_BITS);
    if (pages && !pages[page])
        __atomic_store_n(&pages[page],
                         take_table(store, MEMSYS_SHADOW_GRAIN_BITS, MEMSYS_SHADOW_PAGE_BITS),
                         __ATOMIC_RELEASE);
    memsys_spin_unlock(&memsys_spinlocks.tracker);
}

static void add_slab(memsys_store *store, memsys_recorder_state *state)
{
    memsys_store_ref ref = memsys_store_take(store, sizeof(memsys_slab));
    if (!ref)
        return;
    memsys_slab *slab = memsys_store_at(store, ref);
    for (uint32_t i = MEMSYS_SLAB_BLOCKS; i-- > 0;) {
        slab->blocks[i].mark = MEMSYS_TRACKER_MARK;
        slab->blocks[i].next = state->vacant;
        state->vacant = ref + 1 + i;
    }
    state->vacant_count = MEMSYS_SLAB_BLOCKS;
    slab->next = store->slabs[MEMSYS_SHARDS];
    __atomic_store_n(&store->slabs[MEMSYS_SHARDS], ref, __ATOMIC_RELEASE);
}

static void refill(memsys_store *store, memsys_recorder_state *state)
{
    assert(!state->vacant_count);
    memsys_spin_lock(&memsys_spinlocks.tracker);
    if (spare_batches) {
        memsys_stored_block *first = memsys_store_at(store, state->vacant = spare_batches);
        state->vacant_count = MEMSYS_TRACKER_BATCH;
        spare_batches = first->sample;
        first->sample = 0;
    } else {
        add_slab(store, state);
    }
    memsys_spin_unlock(&memsys_spinlocks.tracker);
}

/* Without this, a thread that frees what another allocates would hoard the records. */
static void give_back(memsys_store *store, memsys_recorder_state *state)
{
    memsys_store_ref batch = state->vacant;
    memsys_stored_block *first = memsys_store_at(store, batch);
    memsys_stored_block *last = first;
    for (size_t i = 1; i < MEMSYS_TRACKER_BATCH; i++)
        last = memsys_store_at(store, last->next);
    assert(last->next);
    state->vacant = last->next;
    state->vacant_count -= MEMSYS_TRACKER_BATCH;
    last->next = 0;
    memsys_spin_lock(&memsys_spinlocks.tracker);
    first->sample = spare_batches;
    spare_batches = batch;
    memsys_spin_unlock(&memsys_spinlocks.tracker);
}

/* Returns the stack, so that its caller can end in a tail call and leave no frame. */
static __attribute__((noinline)) memsys_store_ref put(const void *block, size_t size,
                                                      memsys_store_ref stack)
{
    memsys_store *store = memsys_own_store;
    memsys_thread *thread = memsys_thread_enter();
    memsys_recorder_state *state = memsys_recorder_state_of(thread);
    uint32_t owner = (uint32_t)(thread->is_spare ? memsys_thread_id() : thread->owner);
    memsys_store_ref *slot = NULL;
    if (size <= MEMSYS_SHADOW_LARGEST && !(slot = memsys_shadow_slot(store, (uintptr_t)block))) {
        extend_map(store, (uintptr_t)block);
        slot = memsys_shadow_slot(store, (uintptr_t)block);
    }
    if (slot && !state->vacant)
        refill(store, state);
    memsys_allocation allocation = {
        .address = (uintptr_t)block, .size = size, .stack = stack, .thread = owner};
    if (slot && state->vacant)
        memsys_tracker_fill(store, state, slot, allocation);
    else
        memsys_live_add(store, &allocation, MEMSYS_TRACKER_MARK, 0);
    memsys_thread_leave(thread);
    return stack;
}

void memsys_tracker_put_back(const memsys_allocation *allocation)
{
    bool was_inside = memsys_recorder_is_inside;
    memsys_recorder_set_inside(true);
    put((const void *)allocation->address, allocation->size, allocation->stack);
    memsys_recorder_set_inside(was_inside);
}

typedef struct stack_request {
    memsys_origin origin;
    memsys_store_ref stack;
} stack_request;

static void learn(void *argument)
{
    stack_request *wanted = argument;
    int saved_errno = errno;
    memsys_store *store = memsys_store_open();
    errno = saved_errno;
    memsys_thread *thread = memsys_thread_enter();
    wanted->stack = store ? memsys_recorder_learn(thread, store, wanted->origin) : 0;
    memsys_thread_leave(thread);
}

memsys_store_ref memsys_tracker_learn(memsys_origin origin)
{
    stack_request wanted = {.origin = origin};
    memsys_call_with_room(learn, &wanted);
    return wanted.stack;
}

memsys_store_ref memsys_tracker_add_slowly(const void *block, size_t size, memsys_origin origin,
                                           memsys_store_ref stack)
{
    if (!stack)
        stack = memsys_tracker_learn(origin);
    return __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE) ? put(block, size, stack) : 0;
}

static bool remove_from_table(const void *block, memsys_allocation *removed)
{
    memsys_stored_block record;
    if (!memsys_live_may_hold(block) || !memsys_live_remove(block, &record))
        return false;
    *removed = record.allocation;
    return true;
}

bool memsys_tracker_remove_slowly(const void *block, memsys_allocation *removed)
{
    memsys_store *store = memsys_own_store;
    memsys_store_ref *slot = memsys_shadow_slot(store, (uintptr_t)block);
    if (!slot || !*slot)
        return remove_from_table(block, removed);
    if (memsys_recorder_is_inside) {
        /* A signal handler must leave the thread's list alone, so this record is not used again. */
        memsys_tracker_vacate(store, &(memsys_recorder_state){0}, slot, *slot, removed);
        return true;
    }
    memsys_thread *thread = memsys_thread_enter();
    memsys_recorder_state *state = memsys_recorder_state_of(thread);
    memsys_recorder_set_inside(true);
    memsys_tracker_vacate(store, state, slot, *slot, removed);
    if (state->vacant_count > 2 * MEMSYS_TRACKER_BATCH)
        give_back(store, state);
    memsys_recorder_set_inside(false);
    memsys_thread_leave(thread);
    return true;
}

memsys_stored_block *memsys_tracker_find(const void *block)
{
    const memsys_store_ref *slot = memsys_shadow_slot(memsys_own_store, (uintptr_t)block);
    if (slot && *slot)
        return memsys_store_at(memsys_own_store, *slot);
    return memsys_live_may_hold(block) && !memsys_recorder_is_inside ? memsys_live_find(block)
                                                                     : NULL;
}

void memsys_tracker_note_usable(const void *block, size_t usable)
{
    memsys_stored_block *record = memsys_tracker_find(block);
    uint64_t slack = record ? usable - record->allocation.size : 0;
    if (!slack)
        return;
    __atomic_store_n(&record->allocation.slack, slack < UINT16_MAX ? (uint16_t)slack : UINT16_MAX,
                     __ATOMIC_RELAXED);
    memsys_store_note_extent(memsys_own_store, record);
}
