#include "benchmark/measure/precision.h"

#include "benchmark/analysis/baseline.h"
#include "benchmark/analysis/slices.h"
#include "benchmark/analysis/warnings.h"
#include "statistics/stop_rule.h"

#include <math.h>

static const double ERROR_RATE = 0.05;

static bool has_costs(const cell_group *cells, const char *label)
{
    return cells_find(cells, label, "on") && cells_find(cells, label, "off");
}

/* Where stats were both off and on, their cost is the question, and otherwise each cell's speed.
 * Returns what the cell is then divided by, or NULL if it is not in question. */
static const cell *divisor_of(const cell_group *cells, const cell *samples, bool asks_for_costs)
{
    if (asks_for_costs)
        return text_equal(samples->first->mode, "on")
                   ? cells_find(cells, samples->first->allocator, "off")
                   : NULL;
    const cell *baseline = baseline_of(cells, samples, NULL);
    baseline = baseline == samples ? cells_reference(cells) : baseline;
    return baseline == samples ? NULL : baseline;
}

/* glibc is often the slowest contender, and others' costs need neither the reference nor the
 * baseline. Speeds do, so it stays for as long as they are noisy. */
static void retire_glibc(schedule_group *group, const cell_group *cells)
{
    contender *others = NULL;
    size_t count = 0;
    for (const contender *each = group->contenders; each < group->contenders + group->count; each++)
        if (!text_equal(each->allocator->label, "system") ||
            (has_costs(cells, "system") && each->mode != MODE_direct))
            ARENA_APPEND(others, count, *each);
    group->contenders = others;
    group->count = count;
}

static double squared_width(measurement logarithm)
{
    estimate interval = statistics_interval(logarithm);
    return pow(interval.high - interval.low, 2);
}

static void review(schedule_group *group, const cell_group *cells, double wanted)
{
    const cell *end = cells->cells + cells->count;
    bool has_finding = false;
    bool asks_for_costs = false;
    for (const cell *each = cells->cells; each < end; each++) {
        asks_for_costs |= has_costs(cells, each->first->allocator);
        for (size_t i = 0; i < each->count; i++)
            has_finding |= row_is_finding(each->rows[i]);
    }
    group->is_settled = has_finding;
    if (has_finding || group->rounds < WARNINGS_FEWEST_ROUNDS)
        return;

    bool is_precise = true;
    bool is_noisy = false;
    double squared_widths = 0;
    for (const cell *each = cells->cells; cells_is_timing(cells) && each < end; each++) {
        if (warnings_is_noisy(cells, each)) {
            measurement speed = slices_compare(each, cells_reference(cells)).logarithm;
            is_noisy |= !stop_rule_is_precise(speed, log1p(wanted), ERROR_RATE);
            squared_widths += squared_width(speed);
        }
        const cell *divisor = divisor_of(cells, each, asks_for_costs);
        if (!divisor)
            continue;
        measurement logarithm = slices_compare(each, divisor).logarithm;
        is_precise &= stop_rule_is_precise(logarithm, log1p(wanted), ERROR_RATE);
        squared_widths += squared_width(logarithm);
    }
    group->is_settled = is_precise && !is_noisy;
    /* A squared width falls as one over the time spent. The sum of all cases' squared widths is the
     * squared width of their mean, and is least when the time is shared out in this proportion
     * (Neyman's allocation). */
    group->weight = sqrt(squared_widths * (double)group->spent_ns);
    if (asks_for_costs && !is_noisy)
        retire_glibc(group, cells);
}

void precision_review(const schedule *planned, row_list rows)
{
    cell_set cells = cells_group(rows);
    for (schedule_group *group = planned->groups; group < planned->groups + planned->count; group++)
        if (!group->is_settled)
            review(group, schedule_cells(&cells, group), *(const double *)planned->context);
}
