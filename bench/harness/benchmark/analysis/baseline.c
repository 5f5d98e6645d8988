#include "benchmark/analysis/baseline.h"

#include "base/text.h"

/* The reference comes with every run, so it does not show that `direct` was asked for. */
static bool others_ran_direct(const cell_group *group)
{
    for (const cell *each = group->cells; each < group->cells + group->count; each++)
        if (text_equal(each->first->mode, "direct") && !row_is_reference(each->first))
            return true;
    return false;
}

const char *baseline_label(const cell_group *group)
{
    return cells_reference(group) ? cells_reference(group)->first->allocator : "system";
}

const cell *baseline_main_cell(const cell_group *group, const char *allocator)
{
    const cell *direct = cells_find(group, allocator, "direct");
    const cell *off = cells_find(group, allocator, "off");
    if (direct && row_is_program(group->first))
        return direct; /* as it would be deployed */
    if (off)
        return off;
    if (direct && (!row_is_reference(direct->first) || others_ran_direct(group)))
        return direct;
    for (const cell *each = group->cells; each < group->cells + group->count; each++)
        if (each != direct && text_equal(each->first->allocator, allocator))
            return each;
    return direct;
}

const cell *baseline_next_main_cell(const cell_group *group, const cell *previous)
{
    const cell *next = previous ? previous : group->cells, *end = group->cells + group->count;
    while (previous && next < end && text_equal(next->first->allocator, previous->first->allocator))
        next++;
    return next < end ? baseline_main_cell(group, next->first->allocator) : NULL;
}

const char *baseline_main_name(const cell *samples)
{
    const row *first = samples->first;
    return text_equal(first->mode, "off") || row_is_reference(first) ||
                   (row_is_program(first) && text_equal(first->mode, "direct"))
               ? first->allocator
               : arena_format("%s/%s", first->allocator, first->mode);
}

const cell *baseline_of(const cell_group *group, const cell *samples, const char *against)
{
    const char *allocator = against ? against : baseline_label(group);
    const cell *same_mode = cells_find(group, allocator, samples->first->mode);
    return same_mode ? same_mode : baseline_main_cell(group, allocator);
}

const char *baseline_name(const cell_set *cells, const char *against)
{
    for (const cell_group *group = cells->groups; !against && group < cells->groups + cells->count;
         group++) {
        const cell *system = baseline_main_cell(group, "system");
        against = system && !row_is_reference(system->first) ? "system" : NULL;
    }
    if (against)
        return against;
    const char *label = cells->count ? baseline_label(cells->groups) : "system";
    for (size_t i = 1; i < cells->count; i++)
        if (!text_equal(baseline_label(&cells->groups[i]), label))
            return "each program's own allocator";
    return arena_format("%s/direct", label);
}
