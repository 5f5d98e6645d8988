#include "benchmark/analysis/figures.h"

#include "base/text.h"
#include "benchmark/analysis/slices.h"

#include <math.h>

double figures_median(const cell *samples, size_t field)
{
    series values = cells_values(samples, field);
    return statistics_median(values.values, values.count);
}

double figures_ops_per_second(const cell *samples)
{
    double rate =
        figures_median(samples, ROW_FIELD(ops)) / figures_median(samples, ROW_FIELD(wall_ns)) * 1e9;
    return isfinite(rate) ? rate : (double)NAN;
}

/* Threads beyond the CPUs take turns, and add no time of their own. */
static double busy_threads(const cell *samples)
{
    return fmin(row_number(samples->first->threads), row_number(samples->first->cpu_count));
}

double figures_ns_per_op(const cell *samples)
{
    return busy_threads(samples) * 1e9 / figures_ops_per_second(samples);
}

/* The reference comes with every run, so it does not show that `direct` was asked for. */
static bool others_ran_direct(const cell_group *group)
{
    for (const cell *each = group->cells; each < group->cells + group->count; each++)
        if (text_equal(each->first->mode, "direct") && !row_is_reference(each->first))
            return true;
    return false;
}

const cell *figures_main_cell(const cell_group *group, const char *allocator)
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

const char *figures_main_name(const cell *samples)
{
    const row *first = samples->first;
    return text_equal(first->mode, "off") || row_is_reference(first) ||
                   (row_is_program(first) && text_equal(first->mode, "direct"))
               ? first->allocator
               : arena_format("%s/%s", first->allocator, first->mode);
}

const cell *figures_baseline(const cell_group *group, const cell *samples, const char *against)
{
    const char *allocator = against ? against : "system";
    const cell *same_mode = cells_find(group, allocator, samples->first->mode);
    return same_mode ? same_mode : figures_main_cell(group, allocator);
}

const char *figures_baseline_name(const cell_set *cells, const char *against)
{
    for (const cell_group *group = cells->groups; !against && group < cells->groups + cells->count;
         group++) {
        const cell *system = figures_main_cell(group, "system");
        against = system && !row_is_reference(system->first) ? "system" : NULL;
    }
    return against ? against : "system/direct";
}

estimate figures_time_ratio(const cell *samples, const cell *other)
{
    return samples && other ? statistics_ratio_interval(slices_compare(samples, other).logarithm)
                            : (estimate){NAN, NAN, NAN, 0};
}

/* From the ratio, so that the two ways of giving one cost always agree. */
estimate figures_extra_ns_per_op(const cell *samples, const cell *other)
{
    estimate ratio = figures_time_ratio(samples, other);
    double base = figures_ns_per_op(other);
    return (estimate){(ratio.centre - 1) * base, (ratio.low - 1) * base, (ratio.high - 1) * base,
                      ratio.count};
}

estimate figures_geometric_mean(const estimate *ratios, size_t count)
{
    double sum = 0;
    double squared_widths = 0;
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(ratios[i].centre))
            continue;
        sum += log(ratios[i].centre);
        squared_widths += pow(log(ratios[i].high / ratios[i].low) / 2, 2);
        used++;
    }
    if (used == 0)
        return (estimate){NAN, NAN, NAN, 0};
    double mean = sum / (double)used;
    double width = sqrt(squared_widths) / (double)used;
    return (estimate){exp(mean), exp(mean - width), exp(mean + width), used};
}

bool figures_differs(estimate ratio)
{
    return ratio.low > 1 || ratio.high < 1;
}
