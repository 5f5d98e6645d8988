/* When to stop taking rounds. An ordinary 95% interval is for one look at the samples: looked at
 * after every round, it misses the truth sooner or later. The interval here is a confidence
 * sequence. It holds at all looks together, so the caller may look as often as it likes, and stop
 * for any reason.
 *
 * Each function takes the measurement of all samples so far, as statistics.h makes it from an
 * array, and keeps no state. For a ratio, measure logarithms, and give the logarithm of the
 * threshold. `error_rate` is the chance that any look ever misses; for N claims that must all hold,
 * divide it by N. */
#pragma once

#include "statistics/statistics.h"

#include <stdbool.h>

/* Its ends are infinite while the samples are too few to rule anything out. */
estimate stop_rule_interval(measurement value, double error_rate);
/* Whether the truth is known to lie within so much of the centre. */
bool stop_rule_is_precise(measurement value, double half_width, double error_rate);
/* The least error rate at which the interval leaves that value out; it may be above 1. */
double stop_rule_p_value(measurement value, double from);
