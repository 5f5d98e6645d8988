/* The noisy checks that need no reference: memory, the CPUs kept busy, and tail latency. */
#include "benchmark/analysis/judging.h"

#include <math.h>

/* A call is timed with two readings of the clock, which vary by about this much. */
#define LATENCY_FLOOR_NS 50.0
/* Threads that wait for each other spin or sleep as it happens. */
#define LEAST_CPU_THRESHOLD 0.25

/* One process differs from the next by about the spread of BASE's samples, so a change of less than
 * so many of those is none that a user would notice. */
#define MEMORY_SPREADS 2.0
/* An allocator that touches its heap as it loads can have a peak of 0. If BASE's peak is above
 * this, a 0 in NEW is rather a figure that was lost. */
#define UNMISSABLE_BYTES (4 << 20)

/* Kernels map more or less of a library's code at each fault, and count resident pages in batches
 * that grow with the CPUs. */
#define OTHER_KERNEL_BYTES (2 << 20)

/* RSS is read 128 times in a rest, and an allocator that purges by the clock does so in steps. */
#define RETURN_FLOOR_SHARE (1 / 32.0)

typedef struct watched_column {
    aspect aspect;
    size_t field;
} watched_column;

/* What queues up between threads depends on when they run, so disturbed samples are left out. */
static measurement bytes_of(const comparison_rules *rules, const cell *samples, size_t field,
                            size_t *measured)
{
    series sizes = {arena_alloc(samples->count, sizeof(double)), 0};
    for (size_t i = 0; i < samples->count; i++) {
        double size = cells_value(samples->rows[i], field);
        *measured += isnan(size) ? 0 : 1;
        if (samples->first->threads == 1 || !judging_is_disturbed(rules, samples->rows[i]))
            sizes.values[sizes.count++] = size;
    }
    return statistics_measure(sizes.values, sizes.count);
}

static const char *shortage(size_t in_before, size_t in_after)
{
    return in_before >= COMPARISON_FEWEST_ROUNDS && in_after >= COMPARISON_FEWEST_ROUNDS
               ? NULL
               : arena_format("measured in %zu of BASE's samples and %zu of NEW's; a test needs %d",
                              in_before, in_after, COMPARISON_FEWEST_ROUNDS);
}

/* Noise never raises the bound beyond a doubling. */
static double memory_tolerance(const comparison_rules *rules, measurement before)
{
    double spread = before.error * sqrt((double)before.count);
    double noise = fmin(MEMORY_SPREADS * spread, before.centre / COMPARISON_BOUND);
    return fmax(rules->threshold * before.centre, fmax(noise, rules->memory_floor));
}

static bool counts_pages_alike(const row *a, const row *b)
{
    return !*a->kernel || !*b->kernel ||
           (text_equal(a->kernel, b->kernel) && a->cpu_count == b->cpu_count);
}

static void check_memory(const comparison_rules *rules, judgement *item, watched_column column)
{
    size_t in_before = 0, in_after = 0;
    measurement then = bytes_of(rules, item->before, column.field, &in_before);
    measurement now = bytes_of(rules, item->after, column.field, &in_after);
    if (in_before == 0 && in_after == 0)
        return;
    check result = judging_new_check(column.aspect);
    result.before = then.centre;
    result.after = now.centre;
    result.unit = UNIT_BYTES;
    bool is_alike = counts_pages_alike(item->before->first, item->after->first);
    /* Idle RSS is mostly code. */
    result.advice =
        judging_other_machine(item, true) || (!is_alike && column.aspect == ASPECT_IDLE_MEMORY);
    result.lacks_figure = in_after == 0;
    if (shortage(then.count, now.count)) {
        result.reason = shortage(in_before, in_after);
        result.reason = result.reason ? result.reason : "too many samples lost their CPU";
    } else if (column.aspect == ASPECT_MEMORY && now.centre == 0 &&
               then.centre > UNMISSABLE_BYTES) {
        result.reason = "0 in NEW, so it seems not to have been measured";
        result.lacks_figure = true;
    } else {
        result.difference = statistics_difference(now, then);
        result.tolerance = fmax(memory_tolerance(rules, then), is_alike ? 0 : OTHER_KERNEL_BYTES);
        if (then.centre > 0)
            result.change.centre = result.difference.centre / then.centre;
    }
    judging_add(item, result);
}

/* Where the memory did not go back, the time for which it was watched stands in. That is too
 * short, so a rise is real; one that it hides shows in the rested RSS. */
static measurement return_time_of(const cell *samples)
{
    series times = {arena_alloc(samples->count, sizeof(double)), samples->count};
    for (size_t i = 0; i < samples->count; i++)
        times.values[i] = fmin(cells_value(samples->rows[i], ROW_FIELD(return_ns)),
                               cells_value(samples->rows[i], ROW_FIELD(watched_ns)));
    return statistics_measure(times.values, times.count);
}

static void check_return_time(const comparison_rules *rules, judgement *item)
{
    size_t returns_before = cells_values(item->before, ROW_FIELD(return_ns)).count;
    size_t returns_after = cells_values(item->after, ROW_FIELD(return_ns)).count;
    if (returns_before == 0 && returns_after == 0)
        return;
    measurement then = return_time_of(item->before), now = return_time_of(item->after);
    check result = judging_new_check(ASPECT_RETURN_TIME);
    result.before = then.centre;
    result.after = now.centre;
    result.unit = UNIT_NS;
    result.advice = judging_other_machine(item, false);
    result.lacks_figure = now.count == 0;
    result.reason = shortage(then.count, now.count);
    if (!result.reason) {
        result.difference = statistics_difference(now, then);
        result.change.centre = result.difference.centre / then.centre;
        result.tolerance =
            fmax(rules->latency_threshold * then.centre,
                 RETURN_FLOOR_SHARE * cells_median(item->before, ROW_FIELD(watched_ns)));
        if (returns_before < then.count || returns_after < now.count)
            result.reason =
                arena_format("half went back in %zu of %zu rounds in BASE, and %zu of %zu in NEW",
                             returns_before, then.count, returns_after, now.count);
    }
    judging_add(item, result);
}

/* Of the column over another, in the undisturbed samples. */
static measurement logarithm_of(const comparison_rules *rules, const cell *samples, size_t field,
                                size_t divisor)
{
    series ratios = {arena_alloc(samples->count, sizeof(double)), 0};
    for (const row **each = samples->rows; each < samples->rows + samples->count; each++)
        if (!judging_is_disturbed(rules, *each))
            ratios.values[ratios.count++] = cells_value(*each, field) / cells_value(*each, divisor);
    return statistics_measure_logarithms(ratios.values, ratios.count);
}

/* A background thread on a spare core costs no wall time here, and does on a full machine. */
static void check_cpu(const comparison_rules *rules, judgement *item)
{
    measurement then = logarithm_of(rules, item->before, ROW_FIELD(cpu_ns), ROW_FIELD(wall_ns));
    measurement now = logarithm_of(rules, item->after, ROW_FIELD(cpu_ns), ROW_FIELD(wall_ns));
    if (shortage(then.count, now.count))
        return;
    check result = judging_new_check(ASPECT_CPU);
    result.before = exp(then.centre);
    result.after = exp(now.centre);
    result.unit = UNIT_RATIO;
    result.advice = judging_other_machine(item, false);
    judging_test_ratio(&result, statistics_difference(now, then),
                       fmax(rules->threshold, LEAST_CPU_THRESHOLD));
    double slower = logarithm_of(rules, item->after, ROW_FIELD(wall_ns), ROW_FIELD(ops)).centre -
                    logarithm_of(rules, item->before, ROW_FIELD(wall_ns), ROW_FIELD(ops)).centre;
    for (const check *each = item->checks; each < item->checks + item->check_count; each++)
        if (each->metric) /* a load of fixed length gets more work out of a faster server */
            slower = fmin(slower, log1p(each->change.centre));
    result.drift_up = fmax(-slower, 0);
    result.drift_down = fmax(slower, 0);
    result.doubt = "the time spent waiting changed, and not the CPU time";
    judging_add(item, result);
}

/* A lost CPU hits one call, which is far beyond these quantiles, so every sample counts. */
static measurement latency_of(const cell *samples, size_t field)
{
    series values = cells_values(samples, field);
    return statistics_measure_logarithms(values.values, values.count);
}

static void check_latency(const comparison_rules *rules, judgement *item, watched_column column)
{
    measurement then = latency_of(item->before, column.field);
    measurement now = latency_of(item->after, column.field);
    if (then.count == 0)
        return;
    check result = judging_new_check(column.aspect);
    result.before = exp(then.centre);
    result.after = exp(now.centre);
    result.unit = UNIT_NS;
    result.advice = judging_other_machine(item, false);
    result.reason = shortage(then.count, now.count);
    result.lacks_figure = now.count == 0;
    if (!result.reason)
        judging_test_ratio(&result, statistics_difference(now, then),
                           fmax(rules->latency_threshold, LATENCY_FLOOR_NS / result.before));
    double shift = judging_reference_shift(rules, item);
    judging_allow_drift(&result, shift, shift);
    judging_add(item, result);
}

void judging_check_resources(const comparison_rules *rules, judgement *item)
{
    static const watched_column memory[] = {
        {ASPECT_MEMORY, ROW_FIELD(peak_rss_bytes)},
        {ASPECT_IDLE_MEMORY, ROW_FIELD(idle_rss_bytes)},
        {ASPECT_FREED_MEMORY, ROW_FIELD(freed_rss_bytes)},
        {ASPECT_RELEASED_MEMORY, ROW_FIELD(released_rss_bytes)},
        {ASPECT_STEADY_MEMORY, ROW_FIELD(steady_rss_bytes)},
        {ASPECT_RESTED_MEMORY, ROW_FIELD(rested_rss_bytes)},
        {ASPECT_LOADED_MEMORY, ROW_FIELD(after_load_rss_bytes)}};
    static const watched_column tails[] = {{ASPECT_ALLOC_P99, ROW_FIELD(alloc_p99_ns)},
                                           {ASPECT_ALLOC_P999, ROW_FIELD(alloc_p999_ns)},
                                           {ASPECT_FREE_P99, ROW_FIELD(free_p99_ns)},
                                           {ASPECT_FREE_P999, ROW_FIELD(free_p999_ns)}};
    /* The reference itself is judged only if it is the program, or if nothing is divided by it. */
    if (!judging_is_comparable(item) ||
        (row_is_reference(item->first) && !row_is_program(item->first) &&
         !judging_needs_no_reference(rules)))
        return;
    if (cells_is_timing(item->after_group)) {
        for (size_t i = 0; i < LENGTH(memory); i++)
            check_memory(rules, item, memory[i]);
        check_return_time(rules, item);
        check_cpu(rules, item);
    } else {
        for (size_t i = 0; i < LENGTH(tails); i++)
            check_latency(rules, item, tails[i]);
    }
}
