/* A forked child is charged only for its own blocks. Were its free of an inherited block counted,
 * it would hide a leak. So the child keeps a bit for each address at which it has allocated. */
#include "preload/address_set.h"
#include "profile/scan/scan.h"

#include <errno.h>

address_set shim_owned;
static address_set freed, inherited;
static enum { UNLISTED, BEING_LISTED, LISTED } inherited_state;

static void empty(address_set *set)
{
    for (size_t i = 0; set->has_leaves && i < LEAVES; i++) {
        if (set->leaves[i]) {
            memsys_pages_unmap(set->leaves[i], LEAF_SIZE);
            set->leaves[i] = NULL;
        }
    }
    set->has_leaves = false;
}

void shim_owned_reset(void)
{
    empty(&shim_owned);
    empty(&freed);
    empty(&inherited);
    inherited_state = UNLISTED;
}

__attribute__((noinline, cold)) uint64_t *address_set_add_leaf(address_set *set, uint64_t **place)
{
    int saved_errno = errno;
    uint64_t *leaf = memsys_pages_map(LEAF_SIZE);
    errno = saved_errno;
    if (!leaf) {
        shim.process->lacked_room = true;
        return NULL;
    }
    __atomic_store_n(&set->has_leaves, true, __ATOMIC_RELAXED);
    uint64_t *earlier = NULL;
    if (__atomic_compare_exchange_n(place, &earlier, leaf, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return leaf;
    memsys_pages_unmap(leaf, LEAF_SIZE);
    return earlier;
}

void shim_owned_set_freed(const void *block)
{
    if (!memsys_is_sandboxed() || *leaf_of(&freed, block))
        address_set_add(&freed, block);
}

bool shim_owned_was_freed(const void *block)
{
    return address_set_has(&freed, block);
}

static __attribute__((noinline, cold)) void list_inherited(void)
{
    for (const memsys_ancestor *each = (const void *)memsys_own_guide.ancestor; each;
         each = (const void *)each->earlier) {
        const memsys_extent *extents = (const void *)each->extents;
        for (size_t i = 0; i < each->count; i++)
            if (extents[i].inverse)
                address_set_add(&inherited, (const void *)~extents[i].inverse);
    }
}

/* Most children free few blocks, so the list is made when one is first in doubt. Nobody waits. */
bool shim_owned_may_be_inherited(const void *block)
{
    if (!memsys_own_guide.ancestor || memsys_own_guide.obstacle || memsys_is_sandboxed())
        return true;
    __auto_type state = __atomic_load_n(&inherited_state, __ATOMIC_ACQUIRE);
    if (state == UNLISTED &&
        __atomic_compare_exchange_n(&inherited_state, &state, BEING_LISTED, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_ACQUIRE)) {
        list_inherited();
        __atomic_store_n(&inherited_state, state = LISTED, __ATOMIC_RELEASE);
    }
    return state != LISTED ||
           ((uintptr_t)block % (1 << GRAIN_BITS) == 0 && address_set_has(&inherited, block));
}
