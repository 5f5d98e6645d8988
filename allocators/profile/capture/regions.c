/* The regions never overlap, and are ordered by address in a treap. Nothing here is recursive,
 * since mmap can be called on a small stack. */
#include "profile/capture/regions.h"

#include "profile/capture/spinlock.h"

enum { SPINS = 1000, SLEEPS = 1 << 16 };

bool memsys_regions_lock(memsys_store *store, bool is_patient)
{
    memsys_region_table *table = &store->regions;
    for (unsigned tries = 0; !__atomic_load_n(&table->is_abandoned, __ATOMIC_RELAXED); tries++) {
        if (!__atomic_exchange_n(&table->is_locked, true, __ATOMIC_ACQUIRE))
            return true;
        if (tries >= SPINS && !is_patient)
            break;
        if (tries >= SPINS + SLEEPS) /* a signal handler has jumped out of the holder */
            __atomic_store_n(&table->is_abandoned, true, __ATOMIC_RELAXED);
        else if (tries >= SPINS)
            memsys_let_others_run();
    }
    return false;
}

void memsys_regions_unlock(memsys_store *store)
{
    __atomic_store_n(&store->regions.is_locked, false, __ATOMIC_RELEASE);
}

static uint32_t priority_of(memsys_store_ref ref)
{
    uint64_t mixed = ref * UINT64_C(0x9E3779B97F4A7C15);
    return (uint32_t)((mixed ^ mixed >> 29) * UINT64_C(0xBF58476D1CE4E5B9) >> 32);
}

static memsys_store_ref take_vacant(memsys_store *store)
{
    memsys_region_table *table = &store->regions;
    memsys_store_ref ref = table->vacant;
    if (ref) {
        table->vacant = ((memsys_stored_region *)memsys_store_at(store, ref))->lower;
    } else if ((ref = memsys_store_take(store, sizeof(memsys_stored_region)))) {
        ((memsys_stored_region *)memsys_store_at(store, ref))->older = table->newest;
        __atomic_store_n(&table->newest, ref, __ATOMIC_RELEASE);
    }
    return ref;
}

static void insert(memsys_store *store, memsys_region region)
{
    memsys_store_ref ref = take_vacant(store), *link = &store->regions.root;
    if (!ref) {
        __atomic_store_n(&store->regions.is_abandoned, true, __ATOMIC_RELAXED);
        return;
    }
    while (*link && priority_of(*link) > priority_of(ref)) {
        memsys_stored_region *node = memsys_store_at(store, *link);
        link = region.start < node->region.start ? &node->lower : &node->higher;
    }
    memsys_stored_region *added = memsys_store_at(store, ref);
    memsys_store_ref *lower = &added->lower, *higher = &added->higher;
    for (memsys_store_ref rest = *link; rest;) {
        memsys_stored_region *node = memsys_store_at(store, rest);
        if (node->region.start < region.start) {
            *lower = rest;
            rest = *(lower = &node->higher);
        } else {
            *higher = rest;
            rest = *(higher = &node->lower);
        }
    }
    *lower = *higher = 0;
    *link = ref;
    added->region = (memsys_region){region.start, region.end, .stack = region.stack, region.time};
    __atomic_store_n(&added->region.owner, region.owner, __ATOMIC_RELEASE);
}

static void vacate(memsys_store *store, memsys_store_ref *link)
{
    memsys_store_ref ref = *link;
    memsys_stored_region *gone = memsys_store_at(store, ref);
    memsys_store_ref lower = gone->lower, higher = gone->higher;
    while (lower && higher) {
        bool is_lower = priority_of(lower) > priority_of(higher);
        memsys_stored_region *node = memsys_store_at(store, *link = is_lower ? lower : higher);
        if (is_lower)
            lower = *(link = &node->higher);
        else
            higher = *(link = &node->lower);
    }
    *link = lower ? lower : higher;
    __atomic_store_n(&gone->region.owner, MEMSYS_REGION_NOBODY, __ATOMIC_RELEASE);
    gone->lower = store->regions.vacant;
    store->regions.vacant = ref;
}

/* The link to some region that overlaps this one, which is 0 if none does. */
static memsys_store_ref *find_overlap(memsys_store *store, memsys_region region)
{
    memsys_store_ref *link = &store->regions.root;
    while (*link) {
        memsys_stored_region *node = memsys_store_at(store, *link);
        if (node->region.end <= region.start)
            link = &node->higher;
        else if (node->region.start >= region.end)
            link = &node->lower;
        else
            break;
    }
    return link;
}

memsys_region_owner memsys_regions_set(memsys_store *store, memsys_region region)
{
    memsys_region_owner replaced = MEMSYS_REGION_NOBODY;
    if (region.start >= region.end)
        return replaced;
    for (memsys_store_ref *link; *(link = find_overlap(store, region));) {
        memsys_region *old = &((memsys_stored_region *)memsys_store_at(store, *link))->region;
        memsys_region above = *old;
        replaced = old->owner;
        if (old->start < region.start)
            old->end = region.start;
        else
            vacate(store, link);
        if ((above.start = region.end) < above.end)
            insert(store, above);
    }
    if (region.owner != MEMSYS_REGION_NOBODY)
        insert(store, region);
    return replaced;
}
