#include "profile/capture/store.h"

#include "base/host.h"
#include "base/pages.h"
#include "base/status.h"
#include "profile/capture/spinlock.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

enum { SHARE_OF_LIMIT = 8 };

memsys_store *memsys_own_store;
memsys_extent *memsys_own_extents;

static size_t whole_units(size_t size)
{
    return (size + MEMSYS_STORE_UNIT - 1) / MEMSYS_STORE_UNIT * MEMSYS_STORE_UNIT;
}

static memsys_extent *map_extents(size_t store_size)
{
    size_t size = store_size / MEMSYS_STORE_UNIT * sizeof(memsys_extent);
    void *extents = mmap(NULL, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, MEMSYS_PAGES_TAG);
    if (extents == MAP_FAILED)
        return NULL;
    madvise(extents, size, MADV_DONTDUMP);
    madvise(extents, size, MADV_NOHUGEPAGE);
    memsys_allocator_pages_mark(extents, size, true);
    return extents;
}

/* Most of a limit is the program's. That on data counts only private memory, as the extents are. */
size_t memsys_store_room(int resource, uint64_t limit)
{
    if (resource == RLIMIT_DATA && memsys_host.keeps_extents)
        return limit / SHARE_OF_LIMIT * (MEMSYS_STORE_UNIT / sizeof(memsys_extent));
    return resource == RLIMIT_AS ? limit / SHARE_OF_LIMIT : SIZE_MAX;
}

static size_t room_under(int resource)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit((__rlimit_resource_t)resource, &limit);
    return memsys_store_room(resource, limit.rlim_cur);
}

/* Room for about 50 million live blocks. */
static memsys_store *map(void)
{
    if (memsys_is_sandboxed())
        return NULL;
    size_t room = MIN(room_under(RLIMIT_AS), room_under(RLIMIT_DATA));
    for (size_t size = (size_t)4 << 30; size >= MEMSYS_SMALLEST_STORE; size /= 2) {
        memsys_store *store = size <= room ? memsys_host.map_store(size) : NULL;
        if (store) {
            store->size = size;
            store->used = whole_units(sizeof *store);
            memsys_own_extents = memsys_host.keeps_extents ? map_extents(size) : NULL;
            return store;
        }
    }
    return NULL;
}

memsys_store *memsys_store_open(void)
{
    memsys_store *store = __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE);
    if (store)
        return store;
    memsys_spin_lock(&memsys_spinlocks.store);
    if (!(store = memsys_own_store) && (store = map()))
        __atomic_store_n(&memsys_own_store, store, __ATOMIC_RELEASE);
    memsys_spin_unlock(&memsys_spinlocks.store);
    return store;
}

memsys_status memsys_store_no_memory(void)
{
    return memsys_fail(MEMSYS_NO_MEMORY, "no memory for the profiler's tables; raise the "
                                         "limits (ulimit -v, -d)");
}

memsys_store_ref memsys_store_take(memsys_store *store, size_t size)
{
    size = whole_units(size);
    uint64_t used = __atomic_load_n(&store->used, __ATOMIC_ACQUIRE);
    do {
        uint64_t whole = __atomic_load_n(&store->size, __ATOMIC_RELAXED);
        if (used > whole || size > whole - used)
            return 0;
    } while (!__atomic_compare_exchange_n(&store->used, &used, used + size, true, __ATOMIC_ACQUIRE,
                                          __ATOMIC_ACQUIRE));
    return (memsys_store_ref)(used / MEMSYS_STORE_UNIT);
}

/* A thread that is taking room by the old size starts over, because `used` has changed. */
size_t memsys_store_shrink(memsys_store *store, size_t room)
{
    size_t earlier = store->size, size = earlier;
    for (uint64_t used = __atomic_load_n(&store->used, __ATOMIC_RELAXED); used < earlier;) {
        size_t wanted = MAX(MIN(room, earlier - 1), used);
        size = wanted - wanted % MEMSYS_SMALLEST_STORE + MEMSYS_SMALLEST_STORE;
        __atomic_store_n(&store->size, size, __ATOMIC_RELAXED);
        if (__atomic_compare_exchange_n(&store->used, &used, used + MEMSYS_STORE_UNIT, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            break;
        __atomic_store_n(&store->size, size = earlier, __ATOMIC_RELAXED);
    }
    if (memsys_own_extents && size < earlier)
        memsys_pages_unmap(memsys_own_extents + size / MEMSYS_STORE_UNIT,
                           (earlier - size) / MEMSYS_STORE_UNIT * sizeof(memsys_extent));
    return size;
}

void memsys_store_leave_if_shared(void)
{
    if (memsys_host.shares_store) {
        memsys_own_store = NULL;
        memsys_own_extents = NULL;
    }
}
