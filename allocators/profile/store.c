#include "profile/store.h"

#include "profile/latch.h"

memsys_store *memsys_own_store;
static bool is_shared;

static size_t whole_units(size_t size)
{
    return (size + MEMSYS_STORE_UNIT - 1) / MEMSYS_STORE_UNIT * MEMSYS_STORE_UNIT;
}

memsys_store *memsys_store_open(void)
{
    memsys_store *store = __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE);
    if (store)
        return store;
    memsys_latch_take(&memsys_latches.store);
    size_t size;
    if (!(store = memsys_own_store) && (store = memsys_store_map(&size, &is_shared))) {
        const uint64_t reach = (uint64_t)UINT32_MAX * MEMSYS_STORE_UNIT;
        store->size = size < reach ? size : reach;
        store->used = whole_units(sizeof *store);
        __atomic_store_n(&memsys_own_store, store, __ATOMIC_RELEASE);
    }
    memsys_latch_drop(&memsys_latches.store);
    return store;
}

memsys_store_ref memsys_store_take(memsys_store *store, size_t size)
{
    size = whole_units(size);
    uint64_t used = __atomic_load_n(&store->used, __ATOMIC_RELAXED);
    do {
        if (size > store->size - used)
            return 0;
    } while (!__atomic_compare_exchange_n(&store->used, &used, used + size, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    return (memsys_store_ref)(used / MEMSYS_STORE_UNIT);
}

void memsys_store_leave_if_shared(void)
{
    if (is_shared)
        memsys_own_store = NULL;
}
