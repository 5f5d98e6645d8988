/* A forked child is charged only for its own blocks. Were its free of an inherited block counted,
 * it would hide a leak. So the child keeps a bit for each address at which it has allocated. */
#include "preload/shim.h"
#include "profile/capture/recorder.h"
#include "profile/scan/scan.h"

#include <errno.h>
#include <sys/single_threaded.h>

enum {
    GRAIN_BITS = 3, /* no two blocks start within 8 bytes */
    LEAF_BITS = 30,
    ADDRESS_BITS = 48,
    LEAF_SIZE = 1 << (LEAF_BITS - GRAIN_BITS - 3),
    LEAVES = 1 << (ADDRESS_BITS - LEAF_BITS)
};

typedef struct address_set {
    uint64_t *leaves[LEAVES];
    bool has_leaves;
} address_set;

static address_set owned, freed, inherited;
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
    empty(&owned);
    empty(&freed);
    empty(&inherited);
    inherited_state = UNLISTED;
}

static uint64_t **leaf_of(address_set *set, const void *block)
{
    return &set->leaves[((uintptr_t)block >> LEAF_BITS) % LEAVES];
}

static uint64_t *word_of(uint64_t *leaf, const void *block)
{
    return &leaf[((uintptr_t)block >> GRAIN_BITS) / 64 % (LEAF_SIZE / sizeof *leaf)];
}

static uint64_t bit_of(const void *block)
{
    return UINT64_C(1) << ((uintptr_t)block >> GRAIN_BITS) % 64;
}

static __attribute__((noinline, cold)) uint64_t *add_leaf(address_set *set, uint64_t **place)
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

static inline void add(address_set *set, const void *block)
{
    uint64_t *leaf = __atomic_load_n(leaf_of(set, block), __ATOMIC_ACQUIRE);
    if (!leaf && !(leaf = add_leaf(set, leaf_of(set, block))))
        return;
    if (__libc_single_threaded)
        *word_of(leaf, block) |= bit_of(block);
    else
        __atomic_fetch_or(word_of(leaf, block), bit_of(block), __ATOMIC_RELAXED);
}

static inline bool has(address_set *set, const void *block)
{
    uint64_t *leaf = __atomic_load_n(leaf_of(set, block), __ATOMIC_ACQUIRE);
    return leaf && (__atomic_load_n(word_of(leaf, block), __ATOMIC_RELAXED) & bit_of(block));
}

static inline bool take(address_set *set, const void *block)
{
    if (!has(set, block))
        return false;
    uint64_t *leaf = *leaf_of(set, block);
    if (__libc_single_threaded)
        *word_of(leaf, block) &= ~bit_of(block);
    else
        __atomic_fetch_and(word_of(leaf, block), ~bit_of(block), __ATOMIC_RELAXED);
    return true;
}

void shim_owned_add(const void *block)
{
    add(&owned, block);
}

bool shim_owned_has(const void *block)
{
    return has(&owned, block);
}

bool shim_owned_remove(const void *block)
{
    return take(&owned, block);
}

void shim_owned_set_freed(const void *block)
{
    if (!memsys_is_sandboxed() || *leaf_of(&freed, block))
        add(&freed, block);
}

bool shim_owned_was_freed(const void *block)
{
    return has(&freed, block);
}

static __attribute__((noinline, cold)) void list_inherited(void)
{
    for (const memsys_ancestor *each = (const void *)memsys_own_guide.ancestor; each;
         each = (const void *)each->earlier) {
        const memsys_extent *extents = (const void *)each->extents;
        for (size_t i = 0; i < each->count; i++)
            if (extents[i].inverse)
                add(&inherited, (const void *)~extents[i].inverse);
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
    return state != LISTED || ((uintptr_t)block % (1 << GRAIN_BITS) == 0 && has(&inherited, block));
}

__attribute__((flatten)) void *shim_alloc_owned(size_t size, size_t alignment)
{
    void *block = NULL;
    if (MEMSYS_UNLIKELY(memsys_recorder_is_inside ||
                        (alignment && !(block = shim_try_aligned(size, alignment)))))
        return shim_alloc(size, alignment, false);
    if (MEMSYS_LIKELY(block || (block = memsys_inline_alloc(size))))
        shim_owned_add(block);
    return block;
}

__attribute__((flatten)) void shim_free_owned(void *block)
{
    if (MEMSYS_LIKELY(shim_owned_remove(block)))
        shim_count_and_free(block);
    else
        shim_free(block, SHIM_BY_MALLOC);
}
