/* Resident bytes by part and by stack. Nothing of a split is in the arena, and all zeros is one
 * that was not made. */
#pragma once

#include "program/collect/resident_pages.h"

typedef struct resident_holder {
    resident_part part;
    uint32_t stack; /* its number in the totals */
    double bytes;
} resident_holder;

typedef struct resident_split {
    bool is_made;
    double bytes, swapped;                /* as the kernel counts them */
    double parts[RESIDENT_PARTS];         /* NaN for those that are not told apart */
    MEMSYS_LIST(resident_holder) holders; /* a part and a stack can be there more than once */
} resident_split;

void resident_split_empty(resident_split *split);
void resident_split_add(resident_split *sum, const resident_split *more);

typedef uint32_t resident_stack_lookup(size_t generation, memsys_store_ref stack, void *context);
/* Lays the live blocks over one process's pages. Samples tell only which pages are the allocator's.
 */
void resident_split_pages(resident_split *split, resident_pages *pages, const page_sources *sources,
                          bool is_sampled, resident_stack_lookup *number, void *context);
