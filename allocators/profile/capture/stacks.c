#include "profile/capture/stacks.h"

#include "profile/capture/unwinder.h"

#include <string.h>

/* The multiplications do not wait for each other. */
static uint64_t hash_of(void *const *returns, size_t depth)
{
    uint64_t hash = depth;
    for (size_t i = 0; i < depth; i++)
        hash = (hash << 7 | hash >> 57) + (uintptr_t)returns[i] * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

static memsys_store_ref find(memsys_store *store, memsys_store_ref ref, uint64_t hash,
                             void *const *returns, size_t depth)
{
    while (ref) {
        const memsys_stored_stack *stack = memsys_store_at(store, ref);
        if (stack->hash == hash && stack->depth == depth &&
            memcmp(stack->returns, returns, depth * sizeof *returns) == 0)
            break;
        ref = stack->next;
    }
    return ref;
}

memsys_store_ref memsys_stacks_intern(memsys_store *store, void *const *returns, size_t depth)
{
    _Static_assert(sizeof *returns == sizeof(uint64_t), "addresses are stored as 64 bits");
    uint64_t hash = hash_of(returns, depth);
    memsys_store_ref *bucket = &store->stacks[hash % MEMSYS_STACK_BUCKETS];
    memsys_store_ref first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    memsys_store_ref known = find(store, first, hash, returns, depth);
    if (known)
        return known;

    memsys_store_ref ref =
        memsys_store_take(store, sizeof(memsys_stored_stack) + depth * sizeof *returns);
    if (!ref)
        return 0;
    if (memsys_unwinder_lacks_libunwind)
        __atomic_store_n(&store->lacks_libunwind, 1, __ATOMIC_RELAXED);
    memsys_stored_stack *stack = memsys_store_at(store, ref);
    stack->hash = hash;
    stack->depth = (uint16_t)depth;
    stack->modules = (uint16_t)memsys_modules_refresh(store);
    memcpy(stack->returns, returns, depth * sizeof *returns);
    do {
        stack->next = first;
        if (__atomic_compare_exchange_n(bucket, &first, ref, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            return ref;
    } while (!(known = find(store, first, hash, returns, depth)));
    return known;
}
