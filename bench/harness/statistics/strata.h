/* A trimmed mean of values that come in strata, such as the rounds of each layout of the code. A
 * plain one would cut off a stratum that differs from the others, as if it were noise. */
#pragma once

#include <stddef.h>

enum { STRATA_MOST = 16 };

/* As statistics_winsorize, but every stratum counts alike, and only what departs from the level of
 * its own stratum is trimmed. The values keep the differences between the strata, so an interval
 * from statistics_of_winsorized covers those too. strata[i] is that of values[i]: a whole number
 * from 1 to STRATA_MOST. If any is not, all values are of one stratum. */
double strata_winsorize(double *values, const double *strata, size_t count);
/* Nothing is trimmed, and every stratum counts alike. */
double strata_mean(const double *values, const double *strata, size_t count);
