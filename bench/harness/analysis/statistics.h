/* Arithmetic on samples. Nothing here knows of rows or of the machine. */
#ifndef HARNESS_STATISTICS_H
#define HARNESS_STATISTICS_H

#include <stddef.h>

/* A centre with its 95% interval. With no values all three are NaN; with too few, the two ends. */
typedef struct estimate {
    double centre, low, high;
    size_t count;
} estimate;

/* These pass over values that are not finite, and leave the array as it was. */
double statistics_median(const double *values, size_t count);
/* A robust mean of the values. */
estimate statistics_location(const double *values, size_t count);
/* The same on the logarithms of positive values, turned back: a robust geometric mean. */
estimate statistics_ratio(const double *ratios, size_t count);
/* A robust standard deviation of the logarithms: 0.1 is a spread of about 10%. */
double statistics_spread(const double *ratios, size_t count);

#endif
