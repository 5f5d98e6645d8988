/* The words for a comparison's cells and checks, which its claims and its tables share. */
#pragma once

#include "benchmark/analysis/judgement.h"

/* "churn x2", with the pass if it is no timing. */
const char *changes_workload(const judgement *item);
/* "jemalloc/on". */
const char *changes_subject(const judgement *item);
/* The change in the figure itself: that of a metric where higher is better falls as it gets worse.
 */
estimate changes_shown(const check *result);
/* "+12.3%". */
const char *changes_percent(double change);
/* "+21.2% to +28.9%", or "" if there is no interval. */
const char *changes_interval(const check *result);
/* In the check's unit. */
const char *changes_figure(const check *result, double figure);
/* "97.7 KiB to 146 KiB", or "" if neither side has a figure. */
const char *changes_figures(const check *result);
/* The reason, or else the figures behind the change. A check of exec has both. */
const char *changes_detail(const comparison *whole, const check *result);
/* "worse", or "worse (advice)". */
const char *changes_verdict(const check *result);
/* "time worse: +25.0% (+21.2% to +28.9%)". */
const char *changes_describe(const comparison *whole, const check *result);
