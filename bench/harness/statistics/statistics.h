/* Arithmetic on samples. Nothing here knows of rows or of the machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A centre with its 95% interval. With no values all three are NaN; with too few, the two ends. */
typedef struct estimate {
    double centre, low, high;
    size_t count;
} estimate;

/* In place, the least first. */
void statistics_sort(double *values, size_t count);

/* These pass over values that are not finite, and leave the array as it was. */
double statistics_median(const double *values, size_t count);
/* A robust geometric mean of the positive values. */
estimate statistics_ratio(const double *ratios, size_t count);
/* A robust standard deviation of the logarithms: 0.1 is a spread of about 10%. */
double statistics_spread(const double *ratios, size_t count);

/* One value in so many is trimmed from each end. */
enum { STATISTICS_TRIMMED_PART = 5 };

/* A 20% trimmed mean with its standard error, after Tukey and McLaughlin. Error and freedom are NaN
 * with fewer than two values. */
typedef struct measurement {
    double centre, error, freedom;
    size_t count;
} measurement;

measurement statistics_measure(const double *values, size_t count);
measurement statistics_measure_logarithms(const double *ratios, size_t count);
/* The two steps of that, for a weighted sum of trimmed means. The first returns the trimmed mean,
 * and pulls the values that it leaves out in to its ends. */
double statistics_winsorize(double *values, size_t count);
measurement statistics_of_winsorized(double centre, const double *values, size_t count);
/* a minus b, for independent samples: Yuen's test. The count is the smaller one. */
measurement statistics_difference(measurement a, measurement b);
estimate statistics_interval(measurement value);
/* The interval of a measurement of logarithms, turned back. */
estimate statistics_ratio_interval(measurement logarithm);
/* The same, but so wide that those of so many comparisons all hold together (Bonferroni). */
estimate statistics_ratio_interval_among(measurement logarithm, size_t comparisons);
/* The geometric mean of independent ratios, with the interval that theirs imply. */
estimate statistics_geometric_mean(const estimate *ratios, size_t count);
/* Whether the interval leaves out 1. Without an interval, it does not. */
bool statistics_ratio_differs(estimate ratio);
/* The one-sided p-values against "the truth is at most `bound`" and "at least `bound`". Both are 1
 * if the measurement has no error to go by. */
double statistics_p_above(measurement value, double bound);
double statistics_p_below(measurement value, double bound);

/* Student's t: the chance of a value above t, and the t with that chance (at most a half). */
double statistics_t_tail(double t, double freedom);
double statistics_t_critical(double tail, double freedom);

/* Holm's correction, in place: the chance that any true hypothesis of the family ends up at or
 * below a level is at most that level, however they depend on each other. */
void statistics_holm(double *p_values, size_t count);
