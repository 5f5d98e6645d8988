/* Linear probing, at most five eighths full. At a half, the records of one full queue of the
 * quarantine would just double the table, and push it out of the cache. */
#include "memsys/debug/table.h"

#include "memsys/core/control.h"

enum { FIRST_CAPACITY = 256 };

static memsys_debug_record *empty_slot_for(const memsys_debug_table *table, const void *block)
{
    size_t mask = table->capacity - 1;
    size_t index = memsys_debug_hash(block) & mask;
    while (table->slots[index].block)
        index = (index + 1) & mask;
    return &table->slots[index];
}

memsys_debug_record *memsys_debug_table_find(const memsys_debug_table *table, const void *block,
                                             const memsys_allocator *external)
{
    memsys_debug_record *any = NULL;
    size_t mask = table->capacity - 1;
    for (size_t index = memsys_debug_hash(block) & mask; table->count && table->slots[index].block;
         index = (index + 1) & mask) {
        memsys_debug_record *slot = &table->slots[index];
        if (slot->block == block && slot->request.external == external)
            return slot;
        any = slot->block == block ? slot : any;
    }
    return any;
}

static bool grow(memsys_debug_table *table)
{
    memsys_debug_table larger = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY,
                                 .count = table->count};
    if (!(larger.slots = memsys_pages_map(larger.capacity * sizeof *larger.slots)))
        return false;
    for (size_t index = 0; index < table->capacity; index++)
        if (table->slots[index].block)
            *empty_slot_for(&larger, table->slots[index].block) = table->slots[index];
    if (table->capacity)
        memsys_pages_unmap(table->slots, table->capacity * sizeof *table->slots);
    *table = larger;
    return true;
}

bool memsys_debug_table_put(memsys_debug_table *table, const memsys_debug_record *record)
{
    if (8 * table->count >= 5 * table->capacity && !grow(table))
        return false;
    *empty_slot_for(table, record->block) = *record;
    table->count++;
    return true;
}

/* Moves back each later record whose search would otherwise stop at the gap. */
void memsys_debug_table_remove(memsys_debug_table *table, memsys_debug_record *record)
{
    size_t mask = table->capacity - 1;
    size_t gap = (size_t)(record - table->slots);
    for (size_t next = (gap + 1) & mask; table->slots[next].block; next = (next + 1) & mask) {
        size_t from_home = (next - memsys_debug_hash(table->slots[next].block)) & mask;
        if (from_home >= ((next - gap) & mask)) {
            table->slots[gap] = table->slots[next];
            gap = next;
        }
    }
    table->slots[gap].block = NULL;
    table->count--;
}
