/* The figures that `history` follows. */
#include "commands/history/past.h"

#include "base/quantity.h"
#include "benchmark/analysis/cell_metrics.h"
#include "benchmark/analysis/slices.h"
#include "benchmark/analysis/speed.h"

#include <math.h>

/* log(1.5). Nothing in the rows tells a program's own time from its machine's. */
#define DRIFT_OF_A_PROGRAM 0.405

static bool has_ratio(const row *sample)
{
    return !row_is_counted(sample) && !row_is_reference(sample);
}

static bool has_own_cost(const row *sample)
{
    return !row_is_counted(sample) && row_is_program(sample);
}

static bool has_memory(const row *sample)
{
    return has_ratio(sample) || has_own_cost(sample);
}

static bool has_counts(const row *sample)
{
    return row_is_counted(sample) && !row_is_reference(sample);
}

static reading read_ratio(const cell *samples, const cell *reference)
{
    if (!reference)
        return (reading){.value = NAN};
    return (reading){.value = exp(slices_compare(samples, reference).logarithm.centre),
                     .drift = SHARE_OF_REFERENCE_SHIFT * log(speed_ns_per_op(reference))};
}

/* A change to a program moves its reference too, so the ratio cannot show it. */
static reading read_own_cost(const cell *samples, const cell *reference)
{
    (void)reference;
    metric_list metrics = cell_metrics_of(samples);
    if (metrics.count == 0)
        return (reading){.value = cells_median(samples, ROW_FIELD(wall_ns))};
    double value = cell_metrics_median(samples, metrics.items);
    return (reading){.value = metrics.items->higher_is_better ? 1 / value : value};
}

static reading read_peak(const cell *samples, const cell *reference)
{
    (void)reference;
    return (reading){.value = cells_median(samples, ROW_FIELD(peak_rss_bytes))};
}

static reading read_instructions(const cell *samples, const cell *reference)
{
    (void)reference;
    return (reading){.value = cells_median(samples, ROW_FIELD(instructions)) /
                              cells_median(samples, ROW_FIELD(ops))};
}

static reading read_system_calls(const cell *samples, const cell *reference)
{
    (void)reference;
    return (reading){.value = cells_median(samples, ROW_FIELD(system_calls))};
}

static const char *show_per_op(double count)
{
    return arena_format("%.1f/op", count);
}

static const char *show_whole(double count)
{
    return show_count(llround(count));
}

static const char *show_ratio(double ratio)
{
    return arena_format("%sx", show_three_digits(ratio));
}

const figure past_figures[] = {
    {"instructions", "instructions", has_counts, read_instructions, show_per_op, .threshold = 0.005,
     .is_count = true},
    /* One more call among a few, as for one more chunk of memory, is no step. */
    {"system_calls", "system calls", has_counts, read_system_calls, show_whole, .threshold = 0.005,
     .floor = 3, .is_count = true},
    {"time", "time", has_ratio, read_ratio, show_ratio, .threshold = 0.05},
    {"own_time", "own time", has_own_cost, read_own_cost, .threshold = 0.05,
     .allowance = DRIFT_OF_A_PROGRAM},
    /* The kernel counts resident pages in batches. */
    {"peak_rss", "peak RSS", has_memory, read_peak, show_bytes, .threshold = 0.05,
     .floor = 256 << 10},
};
const size_t past_figure_count = LENGTH(past_figures);
