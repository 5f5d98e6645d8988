/* The charts of a run, and of a comparison. */
#pragma once

#include "benchmark/analysis/comparison.h"
#include "render/chart/chart.h"

/* Ends with NULL. */
extern const char *const chart_names[];
/* One for each of those names, in order; a chart for which nothing was measured has no panels. */
chart_list charts_of_results(const cell_set *cells, const char *against);
chart_list charts_of_changes(const comparison *whole);
