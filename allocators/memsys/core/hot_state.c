#include "memsys/core/hot_state.h"

#include "memsys/core/path.h"

#ifdef __LP64__
_Static_assert(offsetof(memsys_hot_state, taken) == 16 &&
                   offsetof(memsys_hot_state, inline_frees) == 24 &&
                   offsetof(memsys_hot_state, counted_from) == 32 &&
                   offsetof(memsys_hot_state, alloc_budget) == 40 &&
                   offsetof(memsys_hot_state, free_budget) == 48 &&
                   offsetof(memsys_hot_state, small_allocs) == 72,
               "programs were built with this layout: another needs another soname");
#endif

/* A diverted `alloc` answers NULL, so that the hot path has one rare branch for both cases. */
static __thread bool was_diverted MEMSYS_TLS_MODEL;

void *memsys_hot_diverted_alloc(size_t size)
{
    (void)size;
    was_diverted = true;
    return NULL;
}

void *memsys_hot_alloc_slowly(size_t size)
{
    memsys_guard_take_back(memsys_own_thread());
    /* A malloc may answer 0 bytes with NULL. The slow path asks for 1. */
    if (!was_diverted && size)
        return memsys_path_fail(ENOMEM);
    was_diverted = false;
    return memsys_path_alloc((memsys_request){.size = size});
}

void *memsys_hot_alloc_over_budget(size_t size, void *block)
{
    assert(memsys_own_hot_state->counted_from == 0);
    memsys_path_count(memsys_own_thread(), block,
                      (memsys_request){.size = size, .spent_inline = true}, size);
    return block;
}

void memsys_hot_diverted_free(void *block, size_t size)
{
    memsys_path_free(block,
                     (memsys_request){.size = size,
                                      .counted_inline = true,
                                      .spent_inline = memsys_own_hot_state->counted_from == 0});
}

/* A budget that means nothing can run out too, and is left to wrap. */
void memsys_hot_free_over_budget(void *block, size_t size)
{
    bool was_counting = memsys_own_hot_state->counted_from == 0;
    if (was_counting)
        memsys_ledger_settle(memsys_own_thread());
    memsys_path_free(block, (memsys_request){.size = size, .spent_inline = was_counting});
}

/* The sampler turns a number of allocations into a budget, which 0 bytes would not draw on. */
static __attribute__((aligned(32))) void *alloc_for_sampler(size_t size)
{
    return MEMSYS_UNLIKELY(size == 0) ? NULL : MEMSYS_LOAD(memsys_entry.alloc)(size);
}

static void point(memsys_hot_state *hot, memsys_hot_alloc *alloc, memsys_hot_free *free_block,
                  memsys_route route)
{
    __atomic_store_n(&hot->alloc, alloc, __ATOMIC_RELEASE);
    __atomic_store_n(&hot->free, free_block, __ATOMIC_RELEASE);
    __atomic_store_n(&hot->route, (uint8_t)route, __ATOMIC_RELAXED);
}

void memsys_hot_divert(memsys_hot_state *hot)
{
    point(hot, memsys_hot_diverted_alloc, memsys_hot_diverted_free, MEMSYS_ROUTE_SLOW);
}

void memsys_hot_route(memsys_hot_state *hot, unsigned switches)
{
    assert(memsys_turnstile); /* or the route would lead round a swap */
    bool counting = switches & MEMSYS_SWITCHES_COUNTING;
    bool is_slow = (switches & MEMSYS_SWITCHES_SLOW) || (counting && !MEMSYS_HAS_STATS);
    hot->counted_from = counting && !is_slow ? 0 : SIZE_MAX;
    if (is_slow)
        memsys_hot_divert(hot);
    else
        point(hot, switches & MEMSYS_SWITCH_SAMPLING ? alloc_for_sampler : memsys_entry.alloc,
              (memsys_hot_free *)(memsys_symbol)memsys_entry.free,
              counting ? MEMSYS_ROUTE_ON : MEMSYS_ROUTE_OFF);
}
