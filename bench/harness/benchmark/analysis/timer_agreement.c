#include "benchmark/analysis/timer_agreement.h"

#include "base/intern_table.h"
#include "base/text.h"
#include "benchmark/analysis/baseline.h"
#include "benchmark/analysis/slices.h"

#include <math.h>

typedef struct search {
    timer_agreement found;
    measurement *differences; /* of each pair's logarithms */
    const cell_group *internal, *hyperfine;
} search;

/* In older results, which have no `startup_ns`, a sample's time has the start of its process in it.
 */
static bool is_second_opinion(const cell_group *group)
{
    return cells_is_timing(group) && text_equal(group->first->timer, "hyperfine") &&
           !isnan(cells_median(group->cells, ROW_FIELD(startup_ns)));
}

static const cell *counterpart(const search *state, const cell *samples)
{
    return cells_find(state->internal, samples->first->allocator, samples->first->mode);
}

/* The time of one of hyperfine's cells over that of another, beside the internal timer's. */
static void add_pair(search *state, const cell *above, const cell *below, bool is_cost)
{
    if (!above || !below || above == below || !counterpart(state, above) ||
        !counterpart(state, below))
        return;
    measurement theirs = slices_compare(above, below).logarithm;
    measurement ours =
        slices_compare(counterpart(state, above), counterpart(state, below)).logarithm;
    size_t count = state->found.count;
    ARENA_APPEND(state->differences, count, statistics_difference(theirs, ours));
    ARENA_APPEND(state->found.pairs, state->found.count,
                 (timer_pair){state->internal, below->first->allocator, is_cost,
                              statistics_ratio_interval(ours),
                              .hyperfine = statistics_ratio_interval(theirs)});
}

static void add_case(search *state, const char *against)
{
    const cell_group *group = state->hyperfine;
    for (const cell *each = group->cells; each < group->cells + group->count; each++) {
        const char *allocator = each->first->allocator;
        if (each == baseline_main_cell(group, allocator))
            add_pair(state, baseline_of(group, each, against), each, false);
        if (text_equal(each->first->mode, "off"))
            add_pair(state, cells_find(group, allocator, "on"), each, true);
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
static size_t number_of_case(intern_table *cases, const row *sample)
{
    return intern_add_text(cases,
                           arena_format("%s\n%s\n%s %.17g %.0f %.0f %.0f", sample->workload,
                                        sample->params, row_placement(sample), sample->scale,
                                        row_number(sample->workload_version),
                                        row_number(sample->threads), row_number(sample->verify)));
}

timer_agreement timer_agreement_find(const cell_set *cells, const char *against)
{
    search state = {0};
    intern_table cases = {0};
    const cell_group **internal = arena_alloc(cells->count, sizeof *internal);
    const cell_group *end = cells->groups + cells->count;
    for (const cell_group *group = cells->groups; group < end; group++)
        if (cells_is_timing(group) && text_equal(group->first->timer, "internal"))
            internal[number_of_case(&cases, group->first)] = group;
    for (state.hyperfine = cells->groups; state.hyperfine < end; state.hyperfine++) {
        state.internal = is_second_opinion(state.hyperfine)
                             ? internal[number_of_case(&cases, state.hyperfine->first)]
                             : NULL;
        if (state.internal)
            add_case(&state, against);
    }
    timer_agreement *found = &state.found;
    for (size_t i = 0; i < found->count; i++) {
        agreement verdict = found->pairs[i].verdict = judge(state.differences[i], found->count);
        found->counts[verdict]++;
        found->verdict = verdict > found->verdict ? verdict : found->verdict;
    }
    return *found;
}

const char *timer_agreement_name(agreement verdict)
{
    static const char *const names[] = {"agree", "undecided", "disagree"};
    return names[verdict];
}
