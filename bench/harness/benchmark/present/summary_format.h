/* How the sections of a report write their tables, names and numbers. */
#pragma once

#include "benchmark/analysis/ranking.h"
#include "render/page.h"

/* With its sign, and short even when it is huge, as an interval of two or three rounds is. */
const char *summary_signed(double value, int decimals);
/* A ratio of 1.05 is "+5.0%". */
const char *summary_percent(double ratio);
/* Adds the workload and the thread count, or two empty cells below the row that had them. */
void summary_add_group(table *rows, const cell_group *group, const cell_group **latest);
/* The allocator, with its mode unless that is `off`. */
const char *summary_cell_name(const cell *samples);
const char *summary_ratio(double ratio);
const char *summary_interval(estimate ratio);
/* Adds a ratio and its interval. The tone is that of the `speed` which the ratio stands for. */
void summary_add_speed(table *rows, estimate ratio, estimate speed, bool is_baseline);
/* Of one that may be NULL. */
const char *summary_place(const standing *result);
const char *summary_count(double count);
