#include "benchmark/analysis/timer_agreement.h"

#include "base/intern_table.h"
#include "base/text.h"
#include "benchmark/analysis/baseline.h"
#include "benchmark/analysis/slices.h"

#include <math.h>

/* In results without `startup_ns`, a sample's time has the start of its process in it. */
static bool is_second_opinion(const cell_group *group)
{
    return cells_is_timing(group) && text_equal(group->first->timer, "hyperfine") &&
           !isnan(cells_median(group->cells, ROW_FIELD(startup_ns)));
}

static const cell *counterpart(const cell_group *internal, const cell *samples)
{
    return samples ? cells_find(internal, samples->first->allocator, samples->first->mode) : NULL;
}

/* The time of one of hyperfine's cells over that of another, beside the internal timer's. */
static void add_pair(timer_agreement *found, const cell_group *internal, const cell *above,
                     const cell *below, bool is_cost)
{
    const cell *our_above = counterpart(internal, above), *our_below = counterpart(internal, below);
    if (!our_above || !our_below || above == below)
        return;
    measurement theirs = slices_compare(above, below).logarithm;
    measurement ours = slices_compare(our_above, our_below).logarithm;
    ARENA_APPEND(found->pairs, found->count,
                 (timer_pair){internal, below->first->allocator, is_cost,
                              statistics_ratio_interval(ours), statistics_ratio_interval(theirs),
                              .difference = statistics_difference(theirs, ours)});
}

static void add_case(timer_agreement *found, const cell_group *internal, const cell_group *group,
                     const char *against)
{
    for (const cell *each = NULL; (each = baseline_next_main_cell(group, each));) {
        const char *label = each->first->allocator;
        add_pair(found, internal, baseline_of(group, each, against), each, false);
        add_pair(found, internal, cells_find(group, label, "on"), cells_find(group, label, "off"),
                 true);
    }
}

static agreement judge(measurement difference, size_t pairs)
{
    double limit = 1 + TIMERS_TOLERANCE_PERCENT / 100.0;
    estimate alone = statistics_ratio_interval(difference);
    if (alone.low >= 1 / limit && alone.high <= limit)
        return TIMERS_AGREE;
    return fabs(difference.centre) > log(limit) &&
                   statistics_ratio_differs(statistics_ratio_interval_among(difference, pairs))
               ? TIMERS_DISAGREE
               : TIMERS_UNDECIDED;
}

/* The same for two groups that differ only in their timer. */
static size_t number_of_case(intern_table *cases, row sample)
{
    key name = {0};
    sample.timer = "";
    cells_add_group_key(&name, &sample);
    return intern_add(cases, name.bytes, name.length);
}

timer_agreement timer_agreement_find(const cell_set *cells, const char *against)
{
    timer_agreement found = {0};
    intern_table cases = {0};
    const cell_group **internal = arena_alloc(cells->count, sizeof *internal);
    const cell_group *end = cells->groups + cells->count;
    for (const cell_group *group = cells->groups; group < end; group++)
        if (cells_is_timing(group) && text_equal(group->first->timer, "internal"))
            internal[number_of_case(&cases, *group->first)] = group;
    for (const cell_group *group = cells->groups; group < end; group++) {
        const cell_group *ours =
            is_second_opinion(group) ? internal[number_of_case(&cases, *group->first)] : NULL;
        if (ours)
            add_case(&found, ours, group, against);
    }
    for (size_t i = 0; i < found.count; i++) {
        agreement verdict = found.pairs[i].verdict = judge(found.pairs[i].difference, found.count);
        found.counts[verdict]++;
        found.verdict = verdict > found.verdict ? verdict : found.verdict;
    }
    return found;
}

const char *timer_agreement_name(agreement verdict)
{
    static const char *const names[] = {"agree", "undecided", "disagree"};
    return names[verdict];
}
