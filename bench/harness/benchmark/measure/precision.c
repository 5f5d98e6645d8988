#include "benchmark/measure/precision.h"

#include "benchmark/analysis/figures.h"
#include "benchmark/analysis/trust.h"
#include "benchmark/measure/plan.h"

#include <math.h>

/* To stop at the first narrow interval would be to keep those that are narrow by luck. So it must
 * have been foreseen without the newest rounds, which are then evidence that chose little. */
enum { UNSEEN_ROUNDS = 4, FEWEST_ROUNDS = 10 };

/* A cost's is in points, and a speed's is a share of that speed. */
static double half_width(const cell *samples, const cell *other)
{
    estimate ratio = figures_time_ratio(samples, other);
    return (ratio.high - ratio.low) / 2 / (row_is_reference(other->first) ? ratio.centre : 1);
}

static bool is_narrow(const cell *samples, const cell *other, double wanted)
{
    if (samples->count < FEWEST_ROUNDS)
        return false;
    cell seen = *samples;
    seen.count -= UNSEEN_ROUNDS;
    return half_width(&seen, other) * sqrt((double)seen.count / (double)samples->count) <= wanted &&
           half_width(samples, other) <= wanted;
}

/* A cost does not need the reference, which is often the slowest contender. */
static void retire_reference(schedule_group *group)
{
    contender *others = NULL;
    size_t count = 0;
    for (const contender *each = group->contenders; each < group->contenders + group->count; each++)
        if (!plan_is_reference(*each))
            ARENA_APPEND(others, count, *each);
    group->contenders = others;
    group->count = count;
}

/* Where stats were both off and on, their cost is the question; otherwise each cell's speed. */
static void review(schedule_group *group, const cell_group *cells, double wanted)
{
    const cell *reference = cells_reference(cells);
    bool has_finding = false;
    bool has_costs = false;
    bool costs_are_narrow = true;
    bool speeds_are_narrow = true;
    for (const cell *each = cells->cells; each < cells->cells + cells->count; each++) {
        for (size_t i = 0; i < each->count; i++)
            has_finding |= row_is_finding(each->rows[i]);
        const cell *off = cells_find(cells, each->first->allocator, "off");
        if (off && text_equal(each->first->mode, "on")) {
            has_costs = true;
            costs_are_narrow = costs_are_narrow && is_narrow(each, off, wanted);
        }
        if (reference && each != reference)
            speeds_are_narrow = speeds_are_narrow && is_narrow(each, reference, wanted);
    }
    group->is_settled = has_finding || (!cells_is_timing(cells) ? group->rounds >= FEWEST_ROUNDS
                                        : has_costs             ? costs_are_narrow
                                                                : speeds_are_narrow);
    if (has_costs && group->rounds >= TRUST_FEWEST_ROUNDS)
        retire_reference(group);
}

void precision_review(const schedule *planned, row_list rows)
{
    cell_set cells = cells_group(rows);
    for (schedule_group *group = planned->groups; group < planned->groups + planned->count; group++)
        if (!group->is_settled)
            review(group, schedule_cells(&cells, group), *(const double *)planned->context);
}
