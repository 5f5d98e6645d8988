/* Timings on a shared machine have heavy tails on both sides once they are divided by a reference,
 * so a fifth is trimmed from each end: as robust as a median, with a usable standard error. */
#include "statistics/statistics.h"

#include "base/arena.h"

#include <math.h>
#include <stdlib.h>

typedef struct sorted {
    double *values;
    size_t count;
} sorted;

static int by_value(const void *a, const void *b)
{
    return ORDER(*(const double *)a, *(const double *)b);
}

void statistics_sort(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
}

/* The copy is in the arena. Simulations and reviews measure often, so callers give it back. */
static sorted sort_finite(const double *values, size_t count, bool logarithms)
{
    sorted copy = {arena_alloc(count, sizeof *values), 0};
    for (size_t i = 0; i < count; i++) {
        double value = logarithms ? log(values[i]) : values[i];
        if (isfinite(value))
            copy.values[copy.count++] = value;
    }
    statistics_sort(copy.values, copy.count);
    return copy;
}

double statistics_median(const double *values, size_t count)
{
    arena_mark mark = arena_set_mark();
    sorted copy = sort_finite(values, count, false);
    double median = copy.count
                        ? copy.values[(copy.count - 1) / 2] / 2 + copy.values[copy.count / 2] / 2
                        : (double)NAN;
    arena_release_to(mark);
    return median;
}

double statistics_spread(const double *ratios, size_t count)
{
    const double deviations_per_median_deviation = 1.482602218505602; /* for a normal curve */
    arena_mark mark = arena_set_mark();
    sorted copy = sort_finite(ratios, count, true);
    double median = statistics_median(copy.values, copy.count);
    for (size_t i = 0; i < copy.count; i++)
        copy.values[i] = fabs(copy.values[i] - median);
    double deviation = copy.count > 1 ? statistics_median(copy.values, copy.count) : (double)NAN;
    arena_release_to(mark);
    return deviations_per_median_deviation * deviation;
}

/* Returns the trimmed mean, and pulls what it leaves out of `values` in to its ends. */
static double winsorize(sorted copy, double *values)
{
    if (copy.count == 0)
        return NAN;
    size_t cut = copy.count / STATISTICS_TRIMMED_PART;
    double lowest = copy.values[cut], highest = copy.values[copy.count - 1 - cut];
    double sum = 0; /* from the lowest, so that equal values give exactly that */
    for (size_t i = cut; i < copy.count - cut; i++)
        sum += copy.values[i] - lowest;
    for (size_t i = 0; i < copy.count; i++)
        values[i] = fmin(fmax(values[i], lowest), highest);
    return lowest + sum / (double)(copy.count - 2 * cut);
}

double statistics_winsorize(double *values, size_t count)
{
    arena_mark mark = arena_set_mark();
    double centre = winsorize(sort_finite(values, count, false), values);
    arena_release_to(mark);
    return centre;
}

measurement statistics_of_winsorized(double centre, const double *values, size_t count)
{
    if (count < 2)
        return (measurement){centre, NAN, NAN, count};
    size_t cut = count / STATISTICS_TRIMMED_PART;
    double inner = (double)(count - 2 * cut);
    /* From the first, so that equal values give an error of exactly 0. */
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i] - values[0];
    for (size_t i = 0; i < count; i++)
        squares += pow(values[i] - values[0] - sum / (double)count, 2);
    return (measurement){centre, sqrt(squares / (inner * (inner - 1))), inner - 1, count};
}

static measurement measure(const double *values, size_t count, bool logarithms)
{
    arena_mark mark = arena_set_mark();
    sorted copy = sort_finite(values, count, logarithms);
    double centre = winsorize(copy, copy.values);
    measurement result = statistics_of_winsorized(centre, copy.values, copy.count);
    arena_release_to(mark);
    return result;
}

measurement statistics_measure(const double *values, size_t count)
{
    return measure(values, count, false);
}

measurement statistics_measure_logarithms(const double *ratios, size_t count)
{
    return measure(ratios, count, true);
}

measurement statistics_difference(measurement a, measurement b)
{
    double of_a = a.error * a.error, of_b = b.error * b.error, variance = of_a + of_b;
    double freedom = variance > 0
                         ? variance * variance / (of_a * of_a / a.freedom + of_b * of_b / b.freedom)
                         : a.freedom + b.freedom;
    return (measurement){a.centre - b.centre, sqrt(variance), freedom,
                         a.count < b.count ? a.count : b.count};
}

static estimate interval_among(measurement value, size_t comparisons)
{
    double tail = 0.025 / (double)(comparisons ? comparisons : 1);
    double margin =
        value.error > 0 ? value.error * statistics_t_critical(tail, value.freedom) : value.error;
    return (estimate){value.centre, value.centre - margin, value.centre + margin, value.count};
}

estimate statistics_interval(measurement value)
{
    return interval_among(value, 1);
}

estimate statistics_ratio_interval(measurement logarithm)
{
    return statistics_ratio_interval_among(logarithm, 1);
}

estimate statistics_ratio_interval_among(measurement logarithm, size_t comparisons)
{
    estimate found = interval_among(logarithm, comparisons);
    return (estimate){exp(found.centre), exp(found.low), exp(found.high), found.count};
}

estimate statistics_ratio(const double *ratios, size_t count)
{
    return statistics_ratio_interval(statistics_measure_logarithms(ratios, count));
}

estimate statistics_geometric_mean(const estimate *ratios, size_t count)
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

bool statistics_ratio_differs(estimate ratio)
{
    return ratio.low > 1 || ratio.high < 1;
}

static double p_of_excess(double excess, measurement value)
{
    if (isnan(excess) || isnan(value.error))
        return 1;
    if (value.error == 0)
        return excess > 0 ? 0 : 1;
    return statistics_t_tail(excess / value.error, value.freedom);
}

double statistics_p_above(measurement value, double bound)
{
    return p_of_excess(value.centre - bound, value);
}

double statistics_p_below(measurement value, double bound)
{
    return p_of_excess(bound - value.centre, value);
}

static double log_beta(double a, double b)
{
    return lgamma(a) + lgamma(b) - lgamma(a + b);
}

/* The regularised incomplete beta function by its hypergeometric series, whose terms are all
 * positive. It converges quickly for x below about the mean, a / (a + b). */
static double beta_series(double x, double rest, double a, double b)
{
    double sum = 1, term = 1;
    for (int n = 0; term > 1e-16 * sum; n++) {
        term *= x * (a + b + n) / (a + 1 + n);
        sum += term;
    }
    return sum * exp(a * log(x) + b * log(rest) - log_beta(a, b)) / a;
}

/* Beyond this, t is the normal curve to three digits, and the series would only get longer. */
#define MOST_FREEDOM 2000.0

double statistics_t_tail(double t, double freedom)
{
    if (isnan(t) || !(freedom > 0))
        return NAN;
    freedom = fmin(freedom, MOST_FREEDOM);
    double square = fmin(t * t, 1e300);
    double x = freedom / (freedom + square), rest = square / (freedom + square);
    /* The second form loses small tails to rounding, so it is kept to where they are large. */
    double both_tails = square > fmin(freedom, 16) ? beta_series(x, rest, freedom / 2, 0.5)
                                                   : 1 - beta_series(rest, x, 0.5, freedom / 2);
    return t > 0 ? both_tails / 2 : 1 - both_tails / 2;
}

double statistics_t_critical(double tail, double freedom)
{
    if (!(freedom > 0))
        return NAN;
    freedom = fmin(freedom, MOST_FREEDOM);
    double density_at_zero = exp(-log_beta(freedom / 2, 0.5)) / sqrt(freedom);
    double t = 0;
    /* The tail is convex, so Newton's steps approach from below and never overshoot. */
    for (int i = 0; i < 200; i++) {
        double density = density_at_zero * pow(1 + t * t / freedom, -(freedom + 1) / 2);
        double step = (statistics_t_tail(t, freedom) - tail) / density;
        t += step;
        if (step < 1e-7 * t)
            break;
    }
    return t;
}

static int by_target(const void *a, const void *b)
{
    return by_value(*(double *const *)a, *(double *const *)b);
}

void statistics_holm(double *p_values, size_t count)
{
    arena_mark mark = arena_set_mark();
    double **order = arena_alloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = &p_values[i];
    qsort(order, count, sizeof *order, by_target);
    double highest = 0;
    for (size_t i = 0; i < count; i++) {
        highest = fmax(highest, fmin(1, *order[i] * (double)(count - i)));
        *order[i] = highest;
    }
    arena_release_to(mark);
}
