/* Debug mode's records of blocks, by address. They are kept apart from the blocks, so that no
 * stray write can spoil them and no foreign pointer is ever read through. The caller locks. */
#pragma once

#include "memsys/core/request.h"

typedef struct memsys_debug_record {
    unsigned char *block; /* NULL in an empty slot */
    memsys_request request;
    bool freed;
} memsys_debug_record;

/* All zero is empty. */
typedef struct memsys_debug_table {
    memsys_debug_record *slots;
    size_t capacity; /* a power of two */
    size_t count;
} memsys_debug_table;

static inline uint64_t memsys_debug_hash(const void *block)
{
    uint64_t product = (uintptr_t)block * UINT64_C(0x9E3779B97F4A7C15);
    return product ^ (product >> 32);
}

/* An external allocator may carve its blocks from a block of memsys, so records can share an
 * address. This gives the one of that allocator if there is one, or else any. */
memsys_debug_record *memsys_debug_table_find(const memsys_debug_table *table, const void *block,
                                             const memsys_allocator *external);
/* Brings the place where a search for the block starts into the cache. */
static inline void memsys_debug_table_fetch(const memsys_debug_table *table, const void *block)
{
    __builtin_prefetch(&table->slots[memsys_debug_hash(block) & (table->capacity - 1)], 1);
}

/* False if there is no memory. */
bool memsys_debug_table_put(memsys_debug_table *table, const memsys_debug_record *record);
void memsys_debug_table_remove(memsys_debug_table *table, memsys_debug_record *record);
