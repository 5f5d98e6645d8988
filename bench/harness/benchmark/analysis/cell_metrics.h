/* The metrics of cells. Where samples have any, the first stands in for their time. */
#pragma once

#include "benchmark/analysis/cells.h"
#include "benchmark/rows/metrics.h"

/* Those of the first sample that has any. Their values mean nothing. */
metric_list cell_metrics_of(const cell *samples);
metric_list cell_metrics_of_group(const cell_group *group);
/* NaN if no sample has it. */
double cell_metrics_median(const cell *samples, const metric *which);
/* How many times worse a is than b, round by round. A value of 0 has no ratio, and leaving out such
 * rounds alone would mislead, so then there are none. */
series cell_metrics_costs(const cell *a, const cell *b, const metric *which);
/* How many times better the samples are than `other`, which may be NULL. */
estimate cell_metrics_speed(const cell *samples, const cell *other, const metric *which);
/* From a ratio in which more is better, to that of the metric's own values. */
estimate cell_metrics_as_value(estimate speed, const metric *which);
