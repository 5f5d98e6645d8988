/* The figures that reports give for a cell. Every comparison is of samples from the same round. */
#pragma once

#include "benchmark/analysis/cells.h"
#include "statistics/statistics.h"

/* The median of an INTEGER column, or NaN. */
double figures_median(const cell *samples, size_t field);
double figures_ops_per_second(const cell *samples);
/* One thread's time for one operation. */
double figures_ns_per_op(const cell *samples);

/* The cell that stands for an allocator in a group: `off` if it was run, else its first mode. It is
 * the same mode for all allocators of one run. */
const cell *figures_main_cell(const cell_group *group, const char *allocator);
/* Such a cell's label, with its mode unless that is the usual one. */
const char *figures_main_name(const cell *samples);
/* What a cell's speed is a ratio to: the allocator `against`, or system if that is NULL. It is in
 * the cell's own mode, so that both sides pay for memsys or neither does. Where the results have no
 * such cell, it is that allocator's main one. */
const cell *figures_baseline(const cell_group *group, const cell *samples, const char *against);
/* For a heading. It is "system/direct" if system ran in no other mode. */
const char *figures_baseline_name(const cell_set *cells, const char *against);
/* The time of `samples` over that of `other`, which may be NULL. Swap them for a speed. */
estimate figures_time_ratio(const cell *samples, const cell *other);
/* How much longer an operation takes in `samples` than in `other`, in nanoseconds. */
estimate figures_extra_ns_per_op(const cell *samples, const cell *other);

/* The geometric mean of independent ratios, with the interval that theirs imply. */
estimate figures_geometric_mean(const estimate *ratios, size_t count);
/* Whether the interval leaves out 1. Without an interval, it does not. */
bool figures_differs(estimate ratio);
