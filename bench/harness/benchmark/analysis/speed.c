#include "benchmark/analysis/speed.h"

#include "base/text.h"
#include "benchmark/analysis/slices.h"

#include <math.h>

double speed_ops_per_second(const cell *samples)
{
    double rate =
        cells_median(samples, ROW_FIELD(ops)) / cells_median(samples, ROW_FIELD(wall_ns)) * 1e9;
    return isfinite(rate) ? rate : (double)NAN;
}

/* Threads beyond the CPUs take turns, and add no time of their own. */
static double busy_threads(const cell *samples)
{
    return fmin(row_number(samples->first->threads), row_number(samples->first->cpu_count));
}

double speed_ns_per_op(const cell *samples)
{
    return busy_threads(samples) * 1e9 / speed_ops_per_second(samples);
}

estimate speed_time_ratio(const cell *samples, const cell *other)
{
    return samples && other ? statistics_ratio_interval(slices_compare(samples, other).logarithm)
                            : (estimate){NAN, NAN, NAN, 0};
}

/* From the ratio, so that the two ways of giving one cost always agree. */
estimate speed_extra_ns_per_op(const cell *samples, const cell *other)
{
    estimate ratio = speed_time_ratio(samples, other);
    double base = speed_ns_per_op(other);
    return (estimate){(ratio.centre - 1) * base, (ratio.low - 1) * base, (ratio.high - 1) * base,
                      ratio.count};
}

double speed_instructions_per_op(const cell *samples)
{
    return cells_median(samples, ROW_FIELD(instructions)) / cells_median(samples, ROW_FIELD(ops));
}

double speed_instructions_of_stats(const cell_group *group, const cell *samples)
{
    const cell *off = cells_find(group, samples->first->allocator, "off");
    return off && text_equal(samples->first->mode, "on")
               ? speed_instructions_per_op(samples) - speed_instructions_per_op(off)
               : (double)NAN;
}
