/* --timer=hyperfine. hyperfine sees only whole processes, with their start, warm-up, set-up and
 * end. So it times two that differ in nothing but the length of their timed part, and the
 * difference is the time of the added work alone. */
#pragma once

#include "benchmark/measure/sample.h"

typedef bool sample_taker(const sample_order *order, sample_extras extras, row *result);

/* The row is the shorter process's, with the times that its operations take at the rate of the
 * added work. Returns false if it was interrupted. */
bool hyperfine_timer_take(const sample_order *order, sample_extras extras, sample_taker *take,
                          row *result);
