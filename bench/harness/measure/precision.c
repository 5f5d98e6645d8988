#include "measure/precision.h"

#include "analysis/figures.h"

#include <math.h>

/* To stop at the first narrow interval would be to keep those that are narrow by luck. So an
 * interval is judged without its newest rounds, which are then evidence that chose nothing. */
enum { UNSEEN_ROUNDS = 4 };

static bool is_too_wide(const cell *samples, const cell *other, double wanted)
{
    cell seen = *samples;
    seen.count -= seen.count < UNSEEN_ROUNDS ? seen.count : UNSEEN_ROUNDS;
    estimate ratio = figures_time_ratio(&seen, other);
    /* More rounds would narrow it by so much. */
    double shrinking = sqrt((double)seen.count / (double)samples->count);
    return !(log(ratio.high / ratio.low) / 2 * shrinking <= wanted);
}

/* Where stats were both off and on, their cost is the question; otherwise each cell's speed. */
static bool is_settled(const cell_group *group, double wanted)
{
    const cell *reference = cells_reference(group);
    bool has_costs = false;
    bool wide_cost = false;
    bool wide_speed = false;
    for (const cell *each = group->cells; each < group->cells + group->count; each++) {
        for (size_t i = 0; i < each->count; i++)
            if (row_is_finding(each->rows[i]))
                return true; /* more of it would say nothing new */
        const cell *off = cells_find(group, each->first->allocator, "off");
        if (off && text_equal(each->first->mode, "on")) {
            has_costs = true;
            wide_cost |= is_too_wide(each, off, wanted);
        }
        wide_speed |= reference && each != reference && is_too_wide(each, reference, wanted);
    }
    return !cells_is_timing(group) || !(has_costs ? wide_cost : wide_speed);
}

void precision_review(const schedule *planned, row_list rows)
{
    cell_set cells = cells_group(rows);
    for (schedule_group *group = planned->groups; group < planned->groups + planned->count; group++)
        if (!group->is_settled)
            group->is_settled =
                is_settled(schedule_cells(&cells, group), *(const double *)planned->context);
}
