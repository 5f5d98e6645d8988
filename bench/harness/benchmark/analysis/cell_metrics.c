#include "benchmark/analysis/cell_metrics.h"

#include <math.h>

metric_list cell_metrics_of(const cell *samples)
{
    metric_list found = {0};
    for (size_t i = 0; found.count == 0 && i < samples->count; i++)
        metrics_parse(samples->rows[i]->metrics, &found);
    return found;
}

metric_list cell_metrics_of_group(const cell_group *group)
{
    metric_list found = {0};
    for (size_t i = 0; found.count == 0 && row_is_program(group->first) && i < group->count; i++)
        found = cell_metrics_of(&group->cells[i]);
    return found;
}

double cell_metrics_median(const cell *samples, const metric *which)
{
    double *values = arena_alloc(samples->count, sizeof *values);
    for (size_t i = 0; i < samples->count; i++)
        values[i] = metrics_value(samples->rows[i], which);
    return statistics_median(values, samples->count);
}

series cell_metrics_costs(const cell *a, const cell *b, const metric *which)
{
    row_pairs pairs = cells_pair(a, b);
    series ratios = {arena_alloc(pairs.count, sizeof(double)), 0};
    for (const row_pair *each = pairs.items; each < pairs.items + pairs.count; each++) {
        double above = metrics_value(each->a, which), below = metrics_value(each->b, which);
        if (above == 0 || below == 0)
            return (series){ratios.values, 0};
        if (!isnan(above / below))
            ratios.values[ratios.count++] = which->higher_is_better ? below / above : above / below;
    }
    return ratios;
}

estimate cell_metrics_speed(const cell *samples, const cell *other, const metric *which)
{
    series ratios = other ? cell_metrics_costs(other, samples, which) : (series){0};
    return statistics_ratio(ratios.values, ratios.count);
}

estimate cell_metrics_as_value(estimate speed, const metric *which)
{
    return which->higher_is_better
               ? speed
               : (estimate){1 / speed.centre, 1 / speed.high, 1 / speed.low, speed.count};
}
