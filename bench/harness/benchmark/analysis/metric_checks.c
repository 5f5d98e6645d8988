/* The checks of a program's metrics. They stand in for its time, which a load may have fixed. Each
 * is tested as a cost, so that a rise is worse whichever way the metric points. */
#include "benchmark/analysis/judging.h"

#include "benchmark/analysis/cell_metrics.h"

#include <math.h>

static series values_of(const cell *samples, const metric *which, bool *has_zero)
{
    series found = {arena_alloc(samples->count, sizeof(double)), samples->count};
    for (size_t i = 0; i < samples->count; i++) {
        found.values[i] = metrics_value(samples->rows[i], which);
        *has_zero |= found.values[i] == 0;
    }
    return found;
}

static measurement logarithm_of(series ratios)
{
    return statistics_measure_logarithms(ratios.values, ratios.count);
}

static measurement as_cost(measurement change, const metric *which)
{
    change.centre *= which->higher_is_better ? -1 : 1;
    return change;
}

static check new_check(const judgement *item, aspect kind, const metric *which)
{
    check result = judging_new_check(kind);
    result.metric = which;
    result.unit = UNIT_OF_METRIC;
    result.advice = judging_other_machine(item, false);
    result.lacks_figure = isnan(cell_metrics_median(item->after, which));
    return result;
}

static void test_cost(check *result, measurement logarithm, double threshold)
{
    if (logarithm.count >= COMPARISON_FEWEST_ROUNDS)
        judging_test_ratio(result, logarithm, threshold);
    else
        result->reason = arena_format("a side has it in %zu rounds, and a test needs %d",
                                      logarithm.count, COMPARISON_FEWEST_ROUNDS);
}

/* As a ratio to the reference, like a workload's time. */
static void check_relative(judgement *item, const metric *which, double threshold)
{
    const cell *then = cells_reference(item->before_group),
               *now = cells_reference(item->after_group);
    if (!then || !now || row_is_reference(item->first))
        return;
    check result = new_check(item, ASPECT_METRIC, which);
    test_cost(&result,
              statistics_difference(logarithm_of(cell_metrics_costs(item->after, now, which)),
                                    logarithm_of(cell_metrics_costs(item->before, then, which))),
              threshold);
    judging_add(item, result);
}

static void check_metric(const comparison_rules *rules, judgement *item, const metric *which,
                         double threshold)
{
    bool has_zero = false, direct = judging_needs_no_reference(rules);
    series then = values_of(item->before, which, &has_zero),
           now = values_of(item->after, which, &has_zero);
    measurement before = statistics_measure(then.values, then.count);
    measurement after = statistics_measure(now.values, now.count);
    check result = new_check(item, direct ? ASPECT_METRIC : ASPECT_OWN_METRIC, which);
    result.before = before.centre;
    result.after = after.centre;
    if (has_zero && statistics_difference(after, before).count >= COMPARISON_FEWEST_ROUNDS) {
        /* A count of errors, say, has no ratio. */
        result.difference = as_cost(statistics_difference(after, before), which);
        result.tolerance = threshold * before.centre;
    } else if (rules->paired) {
        test_cost(&result, logarithm_of(cell_metrics_costs(item->after, item->before, which)),
                  threshold);
    } else {
        test_cost(&result,
                  as_cost(statistics_difference(logarithm_of(now), logarithm_of(then)), which),
                  threshold);
        if (!direct) {
            judging_allow_any_drift(&result);
            check_relative(item, which, threshold);
        }
    }
    judging_add(item, result);
}

bool judging_check_metrics(const comparison_rules *rules, judgement *item)
{
    metric_list all =
        row_is_program(item->first) ? cell_metrics_of(item->before) : (metric_list){0};
    for (size_t i = 0; i < all.count; i++) {
        const metric *which = memcpy(arena_alloc(1, sizeof *which), &all.items[i], sizeof *which);
        bool is_latency = i > 0 && text_equal(which->unit, "ns");
        check_metric(rules, item, which, is_latency ? rules->latency_threshold : rules->threshold);
    }
    return all.count > 0;
}
