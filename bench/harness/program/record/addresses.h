/* The slots of one process's live blocks, by address: a hash table with linear probing, inline
 * because the recorded program waits for it. A zeroed table is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { ADDRESSES_CACHED = 32768 };

typedef struct address_entry {
    uint64_t address; /* 0 if the entry is empty */
    uint32_t slot;
    uint32_t large; /* 1 + its place among the merge's large blocks; 0 for a small one */
} address_entry;

typedef struct address_table {
    address_entry *entries;
    size_t capacity, count;
} address_table;

static inline size_t addresses_home(const address_table *table, uint64_t address)
{
    return (size_t)(address * UINT64_C(0x9e3779b97f4a7c15) >>
                    (64 - __builtin_ctzll(table->capacity)));
}

/* The address's entry, or the empty one where it belongs. The table must have room. */
static inline address_entry *addresses_find(const address_table *table, uint64_t address)
{
    size_t at = addresses_home(table, address);
    while (table->entries[at].address && table->entries[at].address != address)
        at = (at + 1) & (table->capacity - 1);
    return &table->entries[at];
}

/* For one more. Returns false if memory ran out. */
static inline bool addresses_make_room(address_table *table)
{
    /* While the table fits in a cache, each collision's mispredicted branch is its main cost. */
    size_t spread = table->capacity < ADDRESSES_CACHED ? 16 : 2;
    if (spread * table->count < table->capacity)
        return true;
    address_table larger = {.capacity = table->capacity ? 2 * table->capacity : 1024,
                            .count = table->count};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].address)
            *addresses_find(&larger, table->entries[i].address) = table->entries[i];
    free(table->entries);
    *table = larger;
    return true;
}

/* Closes the gap, so that a long recording leaves no trail of dead entries. */
static inline void addresses_remove(address_table *table, address_entry *entry)
{
    size_t mask = table->capacity - 1;
    size_t gap = (size_t)(entry - table->entries);
    for (size_t at = (gap + 1) & mask; table->entries[at].address; at = (at + 1) & mask) {
        size_t home = addresses_home(table, table->entries[at].address);
        if (((at - home) & mask) >= ((at - gap) & mask)) {
            table->entries[gap] = table->entries[at];
            gap = at;
        }
    }
    table->entries[gap].address = 0;
    table->count--;
}
