/* A set of blocks, as a bit for each address. It is inline for the route of a forked child. */
#pragma once

#include "preload/shim.h"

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

#pragma GCC visibility push(hidden)
/* owned.c: the blocks that a forked child has allocated itself. */
extern address_set shim_owned;
/* NULL if there is no room. */
uint64_t *address_set_add_leaf(address_set *set, uint64_t **place);
#pragma GCC visibility pop

static inline uint64_t **leaf_of(address_set *set, const void *block)
{
    return &set->leaves[((uintptr_t)block >> LEAF_BITS) % LEAVES];
}

static inline uint64_t *word_of(uint64_t *leaf, const void *block)
{
    return &leaf[((uintptr_t)block >> GRAIN_BITS) / 64 % (LEAF_SIZE / sizeof *leaf)];
}

static inline uint64_t bit_of(const void *block)
{
    return UINT64_C(1) << ((uintptr_t)block >> GRAIN_BITS) % 64;
}

static inline void address_set_add(address_set *set, const void *block)
{
    uint64_t *leaf = __atomic_load_n(leaf_of(set, block), __ATOMIC_ACQUIRE);
    if (!leaf && !(leaf = address_set_add_leaf(set, leaf_of(set, block))))
        return;
    if (__libc_single_threaded)
        *word_of(leaf, block) |= bit_of(block);
    else
        __atomic_fetch_or(word_of(leaf, block), bit_of(block), __ATOMIC_RELAXED);
}

static inline bool address_set_has(address_set *set, const void *block)
{
    uint64_t *leaf = __atomic_load_n(leaf_of(set, block), __ATOMIC_ACQUIRE);
    return leaf && (__atomic_load_n(word_of(leaf, block), __ATOMIC_RELAXED) & bit_of(block));
}

/* Returns whether it was there. */
static inline bool address_set_take(address_set *set, const void *block)
{
    if (!address_set_has(set, block))
        return false;
    uint64_t *leaf = *leaf_of(set, block);
    if (__libc_single_threaded)
        *word_of(leaf, block) &= ~bit_of(block);
    else
        __atomic_fetch_and(word_of(leaf, block), ~bit_of(block), __ATOMIC_RELAXED);
    return true;
}
