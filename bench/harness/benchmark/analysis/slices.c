#include "benchmark/analysis/slices.h"

#include "benchmark/analysis/cell_metrics.h"
#include "statistics/strata.h"

#include <math.h>
#include <stdlib.h>

/* The totals overrule the slices by chance in about one comparison of a hundred. */
static const double OVERRULING_TAIL = 0.005;

/* Of so many rounds: a[round * slices + k], and the same for b. */
typedef struct sliced_times {
    double *a, *b;
    double *lost_a, *lost_b; /* of each round's total, what other processes took */
    double *layouts;         /* each round's code layout, or NaN if it is not known */
    size_t rounds, slices;
} sliced_times;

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

static bool rules_out(measurement found, double value)
{
    return fmin(statistics_p_above(found, value), statistics_p_below(found, value)) <
           OVERRULING_TAIL;
}

/* Each slice's ratio is a trimmed mean over the rounds, in which every layout of the code counts
 * alike, and is weighted by its usual time. The unit of evidence is the round, since the slices of
 * one process share its addresses and pages. */
static time_ratio ratio_of(sliced_times times)
{
    size_t rounds = times.rounds;
    double *column = arena_alloc(rounds, sizeof *column);
    double *by_round = arena_alloc(rounds, sizeof *by_round);
    double *totals = arena_alloc(rounds, sizeof *totals);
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
    measurement whole =
        statistics_of_winsorized(strata_winsorize(totals, times.layouts, rounds), totals, rounds);
    /* The differences can be noisier than the totals: in few rounds, not every stall is trimmed. */
    result.has_wandering_stalls =
        times.slices > 1 &&
        (rules_out(statistics_measure(column, rounds), 0) || rules_out(whole, centre));
    if (result.has_wandering_stalls)
        result.logarithm = whole;
    result.spread = statistics_spread(by_round, rounds);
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

static double wall_ratio(row_pair pair)
{
    return cells_value(pair.a, ROW_FIELD(wall_ns)) / cells_value(pair.b, ROW_FIELD(wall_ns));
}

/* Of the pairs that ran to their end. It has no rounds unless they all have so many slices. */
static sliced_times gather(row_pairs pairs, size_t slices)
{
    sliced_times times = {.a = arena_alloc(pairs.count * slices, sizeof(double)),
                          .b = arena_alloc(pairs.count * slices, sizeof(double)),
                          .lost_a = arena_alloc(pairs.count, sizeof(double)),
                          .lost_b = arena_alloc(pairs.count, sizeof(double)),
                          .layouts = arena_alloc(pairs.count, sizeof(double)),
                          .slices = slices};
    for (const row_pair *each = pairs.items; each < pairs.items + pairs.count; each++) {
        if (isnan(wall_ratio(*each)))
            continue;
        size_t r = times.rounds++;
        times.layouts[r] = row_number(each->a->code_layout);
        if (!read_slices(each->a, slices, times.a + r * slices, &times.lost_a[r]) ||
            !read_slices(each->b, slices, times.b + r * slices, &times.lost_b[r]))
            return (sliced_times){0};
    }
    return times;
}

series slices_whole_ratios(const cell *a, const cell *b)
{
    metric_list metrics = row_is_program(a->first) ? cell_metrics_of(a) : (metric_list){0};
    if (metrics.count)
        return cell_metrics_costs(a, b, metrics.items);
    row_pairs pairs = cells_pair(a, b);
    series ratios = {arena_alloc(pairs.count, sizeof(double)), pairs.count};
    for (size_t i = 0; i < pairs.count; i++)
        ratios.values[i] = wall_ratio(pairs.items[i]);
    return ratios;
}

static time_ratio compare(const cell *a, const cell *b)
{
    const cell *shorter = a->count <= b->count ? a : b;
    int64_t slices = 0;
    for (size_t i = 0; slices <= 0 && i < shorter->count; i++)
        slices = shorter->rows[i]->slices;
    row_pairs pairs = cells_pair(a, b);
    sliced_times times = {0};
    if (slices > 1 && slices <= ROW_MOST_SLICES)
        times = gather(pairs, (size_t)slices);
    if (times.rounds == 0 && !row_is_program(a->first))
        times = gather(pairs, 1);
    if (times.rounds > 0)
        return ratio_of(times);

    series ratios = slices_whole_ratios(a, b);
    return (time_ratio){statistics_measure_logarithms(ratios.values, ratios.count),
                        .spread = statistics_spread(ratios.values, ratios.count)};
}

time_ratio slices_compare(const cell *a, const cell *b)
{
    arena_mark mark = arena_set_mark();
    time_ratio result = compare(a, b);
    arena_release_to(mark);
    return result;
}
