/* The records of a resolved profile, summed by where they came from. */
#pragma once

#include "profile/analyse/snapshot.h"

typedef enum memsys_grouping {
    MEMSYS_BY_ROUTE_AND_TAG, /* and by kind, the lost first */
    MEMSYS_BY_ROUTE_TAG_AND_TASK,
    MEMSYS_BY_TAG,
    MEMSYS_BY_SITE /* the function and line of memsys_stack_site */
} memsys_grouping;

void memsys_amount_add(memsys_amount *amount, const memsys_record *record);

typedef struct memsys_group {
    const memsys_record *first; /* the earliest */
    memsys_amount allocated, live;
    uint64_t records;
    bool many_threads;
} memsys_group;

typedef MEMSYS_LIST(memsys_group) memsys_groups;

/* Fills a zeroed list, largest first; sets its `failed` if memory ran out. With `live_only`, the
 * records of freed blocks are left out. */
void memsys_groups_make(const memsys_profile *profile, memsys_grouping grouping, bool live_only,
                        memsys_groups *groups);
