#include "memsys/core/lane.h"

#include "memsys/core/path.h"

#define BUCKET(bucket) [(1 << (bucket)) / 2 + 1 ... 1 << (bucket)] = (bucket)
const uint8_t memsys_bucket_of[MEMSYS_SMALL_SIZE + 1] = {
    BUCKET(1), BUCKET(2),  BUCKET(3),  BUCKET(4),  BUCKET(5),  BUCKET(6),  BUCKET(7),  BUCKET(8),
    BUCKET(9), BUCKET(10), BUCKET(11), BUCKET(12), BUCKET(13), BUCKET(14), BUCKET(15), BUCKET(16)};

/* The hot path cannot tell whose NULL it got: the backend's, or the slow path's. */
static __thread bool failure_is_counted MEMSYS_TLS_MODEL;

/* The slow path starts over, so the hot path's count is taken back. No block stands behind it. */
void *memsys_lane_alloc_slowly(size_t size, memsys_lane *lane)
{
    memsys_counter_add(&lane->taken, (uint64_t)-1);
    void *block = memsys_path_alloc((memsys_request){.size = size});
    failure_is_counted = !block;
    return block;
}

void memsys_lane_free_slowly(void *block, memsys_lane *lane, size_t size)
{
    (void)lane;
    memsys_path_free(block, (memsys_request){.size = size, .counted_inline = true});
}

void *memsys_alloc_failed(size_t size)
{
    if (failure_is_counted) {
        failure_is_counted = false;
        return NULL;
    }
    memsys_thread *thread = memsys_own_thread();
    memsys_guard_return(thread);
    if (memsys_path_counting(thread) && size <= MEMSYS_SMALL_SIZE) {
        memsys_counter_add(&thread->lane.alloc_budget, size);
        memsys_counter_add(&thread->lane.small_allocs[memsys_bucket_of[size]], (uint64_t)-1);
    }
    /* A malloc may answer 0 bytes with NULL. The slow path asks for 1. */
    return size ? memsys_path_fail(ENOMEM) : memsys_request_alloc(&(memsys_request){.size = 0});
}

static __attribute__((cold, noinline)) void *alloc_over_budget(size_t size, memsys_lane *lane)
{
    memsys_counter_add(&lane->alloc_budget, size);
    return memsys_lane_alloc_slowly(size, lane);
}

/* No budget is above MEMSYS_SMALL_SIZE, so one branch checks the table's bound as well. */
static __attribute__((aligned(64))) void *count_alloc(size_t size, memsys_lane *lane)
{
    if (MEMSYS_UNLIKELY(memsys_spend(&lane->alloc_budget, size)))
        return alloc_over_budget(size, lane);
    memsys_count(&lane->small_allocs[memsys_bucket_of[size]]);
    return MEMSYS_LOAD(memsys_entry.alloc)(size);
}

/* The sampler turns a number of allocations into a budget, which 0 bytes would not draw on. */
static __attribute__((aligned(64))) void *count_alloc_for_sampler(size_t size, memsys_lane *lane)
{
    return MEMSYS_UNLIKELY(size == 0) ? memsys_lane_alloc_slowly(size, lane)
                                      : count_alloc(size, lane);
}

__attribute__((noinline)) void memsys_lane_free_over_budget(void *block)
{
    memsys_ledger_settle(memsys_own_thread());
    MEMSYS_LOAD(memsys_entry.free)(block);
}

static __attribute__((aligned(32))) void count_free(void *block, memsys_lane *lane, size_t size)
{
    if (MEMSYS_UNLIKELY(memsys_spend(&lane->free_budget, size)))
        memsys_lane_free_over_budget(block);
    else
        MEMSYS_LOAD(memsys_entry.free)(block);
}

static void point(memsys_lane *lane, memsys_lane_alloc *alloc, memsys_lane_free *free_block,
                  bool is_off, bool is_on)
{
    __atomic_store_n(&lane->alloc, alloc, __ATOMIC_RELEASE);
    __atomic_store_n(&lane->free, free_block, __ATOMIC_RELEASE);
    __atomic_store_n(&lane->is_off, is_off, __ATOMIC_RELAXED);
    __atomic_store_n(&lane->is_on, is_on, __ATOMIC_RELAXED);
}

void memsys_lane_divert(memsys_lane *lane)
{
    point(lane, memsys_lane_alloc_slowly, memsys_lane_free_slowly, false, false);
}

void memsys_lane_route(memsys_lane *lane, unsigned switches)
{
    bool counting = switches & MEMSYS_SWITCHES_COUNTING;
    if ((switches & MEMSYS_SWITCHES_SLOW) || (counting && !MEMSYS_HAS_STATS))
        memsys_lane_divert(lane);
    else if (counting)
        point(lane, switches & MEMSYS_SWITCH_SAMPLING ? count_alloc_for_sampler : count_alloc,
              memsys_observer_counted_free(count_free), false, true);
    else
        point(lane, (memsys_lane_alloc *)(memsys_symbol)memsys_entry.alloc,
              (memsys_lane_free *)(memsys_symbol)memsys_entry.free, true, false);
}
