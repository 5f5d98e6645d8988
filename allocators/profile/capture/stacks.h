/* Call stacks in the store, each distinct one once. */
#pragma once

#include "profile/capture/store.h"

/* Returns 0 if the store is full. A known stack is found without a lock or a write. */
memsys_store_ref memsys_words_intern(memsys_store *store, memsys_store_ref *buckets,
                                     const uint64_t *returns, size_t depth);

static inline memsys_store_ref memsys_stacks_intern(memsys_store *store, const uint64_t *returns,
                                                    size_t depth)
{
    return memsys_words_intern(store, store->stacks, returns, depth);
}
