/* A cell's speed, alone and against that of another in the same rounds. */
#pragma once

#include "benchmark/analysis/cells.h"
#include "statistics/statistics.h"

/* A busy neighbour on the core slows one allocator more than another. jemalloc's ratio on churn
 * moves against the reference's own time, by 0.45 to 0.65 of its logarithm. */
#define SHARE_OF_REFERENCE_SHIFT 0.5

double speed_ops_per_second(const cell *samples);
/* One thread's time for one operation. */
double speed_ns_per_op(const cell *samples);

/* The time of `samples` over that of `other`, which may be NULL. Swap them for a speed. */
estimate speed_time_ratio(const cell *samples, const cell *other);
/* How much longer an operation takes in `samples` than in `other`, in nanoseconds. */
estimate speed_extra_ns_per_op(const cell *samples, const cell *other);

/* These two are NaN for a cell that was not counted. */
double speed_instructions_per_op(const cell *samples);
/* What a cell in the mode `on` has more of than its allocator has in `off`; else NaN. */
double speed_instructions_of_stats(const cell_group *group, const cell *samples);
