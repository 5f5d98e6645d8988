#include "profile/capture/thread_totals.h"

/* A thread publishes every new peak until it has done so this often, which keeps a small program's
 * peak accurate. */
enum { EAGER_PUBLICATIONS = 1024, FIRST_SLOTS = 64 };

void memsys_thread_totals_publish(memsys_store *store, memsys_thread_totals *own)
{
    int64_t live = __atomic_add_fetch(&store->totals_live, own->held_back, __ATOMIC_RELAXED);
    int64_t peak = __atomic_load_n(&store->totals_peak, __ATOMIC_RELAXED);
    while (live > peak && !__atomic_compare_exchange_n(&store->totals_peak, &peak, live, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    if (live > peak)
        __atomic_fetch_add(&store->totals_epoch, 1, __ATOMIC_RELAXED);
    own->publications += own->publications < EAGER_PUBLICATIONS;
    bool is_eager = own->publications < EAGER_PUBLICATIONS ||
                    __atomic_load_n(&store->totals_threads, __ATOMIC_RELAXED) == 1;
    int64_t room = peak > live ? peak - live : 0;
    own->most_held_back =
        is_eager && room < MEMSYS_THREAD_TOTALS_SLACK ? room : MEMSYS_THREAD_TOTALS_SLACK;
    own->held_back = 0;
}

static bool add_slots(memsys_store *store, memsys_thread_totals *own)
{
    size_t count = own->slots ? 2 * ((size_t)own->mask + 1) : FIRST_SLOTS;
    memsys_store_ref ref = memsys_store_take(store, count * sizeof *own->slots);
    if (!ref)
        return false;
    memsys_thread_totals larger = {.slots = memsys_store_at(store, ref),
                                   .mask = (uint32_t)count - 1};
    for (size_t i = 0; own->slots && i <= own->mask; i++)
        if (own->slots[i].row)
            *memsys_thread_totals_slot_of(&larger, own->slots[i].stack) = own->slots[i];
    /* In this order, a signal handler never has a mask beyond its slots. */
    own->slots = larger.slots;
    __atomic_store_n(&own->mask, larger.mask, __ATOMIC_RELEASE);
    return true;
}

static bool add_page(memsys_store *store, memsys_thread_totals *own)
{
    memsys_store_ref ref = memsys_store_take(store, sizeof(memsys_thread_totals_page));
    if (!ref)
        return false;
    memsys_thread_totals_page *page = memsys_store_at(store, own->page = ref);
    page->next = __atomic_load_n(&store->totals_pages, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&store->totals_pages, &page->next, ref, true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return true;
}

static void add_row(memsys_store *store, memsys_thread_totals *own, memsys_store_ref stack)
{
    uint32_t place = own->row_count % MEMSYS_THREAD_TOTALS_PAGE_ROWS;
    if ((own->row_count > own->mask / 2 && !add_slots(store, own)) ||
        (place == 0 && !add_page(store, own)))
        return;
    memsys_thread_totals_page *page = memsys_store_at(store, own->page);
    page->rows[place].stack = stack;
    __atomic_store_n(&page->count, place + 1, __ATOMIC_RELEASE);
    own->row_count++;
    *memsys_thread_totals_slot_of(own, stack) =
        (memsys_thread_totals_slot){stack, own->page + 1 + place};
}

static memsys_thread_totals *totals_of(memsys_store *store, memsys_thread *thread)
{
    memsys_recorder_state *state = memsys_recorder_state_of(thread);
    memsys_store_ref ref = state->totals ? 0 : memsys_store_take(store, sizeof *state->totals);
    if (ref && add_slots(store, memsys_store_at(store, ref))) {
        __atomic_fetch_add(&store->totals_threads, 1, __ATOMIC_RELAXED);
        state->totals = memsys_store_at(store, ref);
    }
    return state->totals;
}

/* NULL if the store is full, or in a signal handler that interrupted this. */
static memsys_thread_totals_row *row_of(memsys_store *store, memsys_thread_totals *own,
                                        memsys_store_ref stack)
{
    if (own && !memsys_thread_totals_slot_of(own, stack)->row &&
        !__atomic_exchange_n(&own->is_growing, true, __ATOMIC_ACQUIRE)) {
        add_row(store, own, stack);
        __atomic_store_n(&own->is_growing, false, __ATOMIC_RELEASE);
    }
    memsys_store_ref row = own ? memsys_thread_totals_slot_of(own, stack)->row : 0;
    if (!row)
        __atomic_fetch_add(&store->totals_dropped, 1, __ATOMIC_RELAXED);
    return row ? memsys_store_at(store, row) : NULL;
}

void memsys_thread_totals_slowly(memsys_store_ref stack, uint64_t block, uint64_t size,
                                 bool is_freed)
{
    memsys_store *store = __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE);
    if (!store)
        return;
    memsys_thread *thread = memsys_thread_enter();
    memsys_thread_totals *own = totals_of(store, thread);
    memsys_thread_totals_row *row = row_of(store, own, stack);
    if (row)
        memsys_thread_totals_count(store, own, own->latest_row = row, block, size, is_freed);
    memsys_thread_leave(thread);
}

void memsys_thread_totals_sample(const memsys_allocation *allocation, double weight, bool is_freed)
{
    memsys_store *store = memsys_own_store;
    memsys_thread *thread = memsys_thread_enter();
    memsys_thread_totals *own = totals_of(store, thread);
    memsys_thread_totals_row *row = row_of(store, own, allocation->stack);
    if (row) {
        memsys_thread_totals_raise(&row->samples, !is_freed);
        memsys_thread_totals_change(store, own, row,
                                    (uint64_t)(weight * MEMSYS_THREAD_TOTALS_PARTS + 0.5),
                                    (uint64_t)(weight * (double)allocation->size + 0.5), is_freed);
    }
    memsys_thread_leave(thread);
}
