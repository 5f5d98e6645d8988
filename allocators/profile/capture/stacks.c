#include "profile/capture/stacks.h"

#include <string.h>

/* The multiplications do not wait for each other. */
static uint64_t hash_of(const uint64_t *returns, size_t depth)
{
    uint64_t hash = depth;
    for (size_t i = 0; i < depth; i++)
        hash = (hash << 7 | hash >> 57) + returns[i] * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

static memsys_store_ref find(memsys_store *store, memsys_store_ref ref, uint64_t hash,
                             const uint64_t *returns, size_t depth)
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

memsys_store_ref memsys_words_intern(memsys_store *store, memsys_store_ref *buckets,
                                     const uint64_t *returns, size_t depth)
{
    uint64_t hash = hash_of(returns, depth);
    memsys_store_ref *bucket = &buckets[hash % MEMSYS_STACK_BUCKETS];
    memsys_store_ref first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    memsys_store_ref known = find(store, first, hash, returns, depth);
    if (known)
        return known;

    memsys_store_ref ref =
        memsys_store_take(store, sizeof(memsys_stored_stack) + depth * sizeof *returns);
    if (!ref)
        return 0;
    memsys_stored_stack *stack = memsys_store_at(store, ref);
    stack->hash = hash;
    stack->depth = (uint16_t)depth;
    memcpy(stack->returns, returns, depth * sizeof *returns);
    do {
        stack->next = first;
        if (__atomic_compare_exchange_n(bucket, &first, ref, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            return ref;
    } while (!(known = find(store, first, hash, returns, depth)));
    return known;
}
