/* --precision: further rounds for the groups whose intervals are still too wide, and most of
 * them for those where they narrow the overall figure most. */
#pragma once

#include "benchmark/measure/schedule.h"

/* A schedule's review. Its context points to the wanted half-width, a double: 0.01 is one point. */
void precision_review(const schedule *planned, row_list rows);
