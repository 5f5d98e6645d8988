#include "profile/analyse/groups.h"

#include <stdlib.h>

static uint32_t number_of(const memsys_profile *profile, memsys_grouping grouping,
                          const memsys_record *record, memsys_dictionary *keys)
{
    const memsys_stack *stack = &profile->stacks.items[record->stack];
    uint64_t key[4] = {[3] = grouping == MEMSYS_BY_ROUTE_TAG_AND_TASK ? record->task : 0};
    if (grouping == MEMSYS_BY_TAG) {
        key[0] = (uintptr_t)record->tag;
    } else if (grouping != MEMSYS_BY_SITE) {
        key[0] = stack->route;
        key[1] = (uintptr_t)record->tag;
        key[2] = record->kind;
    } else if (memsys_stack_site(profile, stack)) {
        memsys_frame_place(memsys_stack_site(profile, stack), key);
    }
    return memsys_dictionary_number(keys, key, sizeof key);
}

/* In every grouping. Neighbours mostly are, which saves looking them up. */
static bool are_alike(const memsys_record *a, const memsys_record *b)
{
    return a->stack == b->stack && a->tag == b->tag && a->kind == b->kind && a->task == b->task;
}

void memsys_amount_add(memsys_amount *amount, const memsys_record *record)
{
    amount->blocks += record->weight;
    amount->bytes += record->weight * (double)record->size;
}

static int largest_first(const void *one, const void *other)
{
    const memsys_group *a = one;
    const memsys_group *b = other;
    if (a->allocated.bytes != b->allocated.bytes)
        return a->allocated.bytes > b->allocated.bytes ? -1 : 1;
    if (a->allocated.blocks != b->allocated.blocks)
        return a->allocated.blocks > b->allocated.blocks ? -1 : 1;
    return (a->first->time_ns > b->first->time_ns) - (a->first->time_ns < b->first->time_ns);
}

static int urgency_of(const memsys_group *group)
{
    static const int urgencies[] = {[MEMSYS_KIND_LOST] = 3,
                                    [MEMSYS_KIND_INDIRECT] = 2,
                                    [MEMSYS_KIND_UNKNOWN] = 1,
                                    [MEMSYS_KIND_REACHABLE] = 0};
    return urgencies[group->first->kind];
}

static int lost_first(const void *one, const void *other)
{
    return urgency_of(other) - urgency_of(one) ?: largest_first(one, other);
}

void memsys_groups_make(const memsys_profile *profile, memsys_grouping grouping, bool live_only,
                        memsys_groups *groups)
{
    memsys_dictionary keys = {0};
    const memsys_record *latest = NULL;
    uint32_t number = 0;
    for (size_t i = 0; i < profile->records.count; i++) {
        const memsys_record *record = &profile->records.items[i];
        if (live_only && !record->live)
            continue;
        if (!latest || !are_alike(latest, record))
            number = number_of(profile, grouping, record, &keys);
        latest = record;
        if (number == groups->count)
            memsys_list_push(groups, &(memsys_group){.first = record});
        if ((groups->failed |= keys.failed))
            break;
        memsys_group *group = &groups->items[number];
        group->records += i < profile->record_counts.count ? profile->record_counts.items[i] : 1;
        group->many_threads |= record->thread != group->first->thread;
        if (record->time_ns < group->first->time_ns)
            group->first = record;
        memsys_amount_add(&group->allocated, record);
        if (record->live)
            memsys_amount_add(&group->live, record);
    }
    memsys_dictionary_free(&keys);
    if (groups->count)
        qsort(groups->items, groups->count, sizeof *groups->items,
              grouping == MEMSYS_BY_SITE ? largest_first : lost_first);
}
