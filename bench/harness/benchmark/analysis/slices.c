#include "benchmark/analysis/slices.h"

#include "base/problem.h"
#include "benchmark/analysis/cell_metrics.h"
#include "statistics/strata.h"

#include <math.h>
#include <stdlib.h>

/* The totals overrule the slices by chance in one comparison of a hundred. */
static const double OVERRULING_TAIL = 0.005;

static double *allocate(size_t count)
{
    double *memory = calloc(count + 1, sizeof *memory);
    if (!memory)
        give_up("out of memory; raise the limit (ulimit -v) or give the command less to do");
    return memory;
}

static double sum_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* Returns the logarithm of the ratio. Each round's share in it goes to `by_round`: the mean of its
 * slices' winsorized logarithms, weighted as they are in the result. */
static double weigh_slices(sliced_times times, double *column, double *by_round)
{
    double usual_a = 0;
    double usual_b = 0;
    for (size_t k = 0; k < times.slices; k++) {
        for (size_t r = 0; r < times.rounds; r++)
            column[r] = log(times.a[r * times.slices + k] * times.b[r * times.slices + k]) / 2;
        double middle = statistics_measure(column, times.rounds).centre;
        for (size_t r = 0; r < times.rounds; r++)
            column[r] = log(times.a[r * times.slices + k] / times.b[r * times.slices + k]);
        double half = strata_winsorize(column, times.layouts, times.rounds) / 2;
        usual_a += exp(middle + half);
        usual_b += exp(middle - half);
        for (size_t r = 0; r < times.rounds; r++)
            by_round[r] += exp(middle) * cosh(half) * column[r];
    }
    for (size_t r = 0; r < times.rounds; r++)
        by_round[r] /= (usual_a + usual_b) / 2;
    return log(usual_a / usual_b);
}

time_ratio slices_ratio(sliced_times times)
{
    size_t rounds = times.rounds;
    double *column = allocate(3 * rounds);
    double *by_round = column + rounds;
    double *totals = by_round + rounds;
    double centre = weigh_slices(times, column, by_round);
    time_ratio result = {.logarithm = statistics_of_winsorized(centre, by_round, rounds)};

    double mean = strata_mean(by_round, times.layouts, rounds);
    for (size_t r = 0; r < rounds; r++) {
        totals[r] = log((sum_of(times.a + r * times.slices, times.slices) - times.lost_a[r]) /
                        (sum_of(times.b + r * times.slices, times.slices) - times.lost_b[r]));
        column[r] = totals[r] - (by_round[r] - mean + centre);
        /* Winsorizing a round's only slice would hide how far the rounds spread. */
        by_round[r] = exp(times.slices > 1 ? by_round[r] : totals[r]);
    }
    measurement excess = statistics_measure(column, rounds);
    result.has_wandering_stalls =
        times.slices > 1 &&
        fmin(statistics_p_above(excess, 0), statistics_p_below(excess, 0)) < OVERRULING_TAIL;
    if (result.has_wandering_stalls)
        result.logarithm = statistics_of_winsorized(strata_winsorize(totals, times.layouts, rounds),
                                                    totals, rounds);
    result.spread = statistics_spread(by_round, rounds);
    free(column);
    return result;
}

bool slices_took_turns(const row *sample)
{
    return *sample->slice_ns;
}

/* False unless there are so many, and they add up: a file may have been edited. One slice is the
 * total. */
static bool read_slices(const row *sample, size_t count, double *times, double *lost)
{
    if (count == 1)
        return (*times = (double)sample->wall_ns) > 0;
    const char *at = sample->slice_ns;
    for (size_t k = 0; k < count; k++) {
        char *end;
        times[k] = (double)strtoll(at, &end, 10);
        at = end;
        if (times[k] <= 0)
            return false;
    }
    *lost = sample->lost_cpu_ns > 0 ? (double)sample->lost_cpu_ns : 0;
    return !*at && sum_of(times, count) == (double)sample->wall_ns;
}

/* Returns false if a pair of samples does not have the slices that there is room for. */
static bool gather(const cell *a, const cell *b, sliced_times *times)
{
    const cell *shorter = a->count <= b->count ? a : b;
    for (size_t i = 0; i < shorter->count; i++) {
        const row *of_a = cells_partner(a, shorter, i);
        const row *of_b = cells_partner(b, shorter, i);
        if (!of_a || !of_b ||
            isnan(cells_value(of_a, ROW_FIELD(wall_ns)) + cells_value(of_b, ROW_FIELD(wall_ns))))
            continue;
        size_t r = times->rounds++;
        times->layouts[r] = row_number(of_a->code_layout);
        if (!read_slices(of_a, times->slices, times->a + r * times->slices, &times->lost_a[r]) ||
            !read_slices(of_b, times->slices, times->b + r * times->slices, &times->lost_b[r]))
            return false;
    }
    return times->rounds > 0;
}

static bool compare_in(size_t slices, const cell *a, const cell *b, time_ratio *result)
{
    size_t rounds = a->count <= b->count ? a->count : b->count;
    size_t each = rounds * slices;
    double *memory = allocate(2 * each + 3 * rounds);
    double *lost = memory + 2 * each;
    sliced_times times = {memory,        memory + each,     lost,
                          lost + rounds, lost + 2 * rounds, .slices = slices};
    bool whole = gather(a, b, &times);
    if (whole)
        *result = slices_ratio(times);
    free(memory);
    return whole;
}

time_ratio slices_compare(const cell *a, const cell *b)
{
    const cell *shorter = a->count <= b->count ? a : b;
    int64_t slices = 0;
    for (size_t i = 0; slices <= 0 && i < shorter->count; i++)
        slices = shorter->rows[i]->slices;
    time_ratio result;
    if (slices > 1 && slices <= ROW_MOST_SLICES && compare_in((size_t)slices, a, b, &result))
        return result;
    if (!row_is_program(a->first) && compare_in(1, a, b, &result))
        return result;
    series ratios = cell_metrics_cost_ratios(a, b);
    return (time_ratio){statistics_measure_logarithms(ratios.values, ratios.count),
                        .spread = statistics_spread(ratios.values, ratios.count)};
}
