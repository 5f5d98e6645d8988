/* Does a series of sizes grow? What follows the warm-up is cut into equal windows, and each has its
 * median for a level. Resident memory moves in steps, so no single rise counts as growth: a line
 * fitted through one step would look as sure of itself as a line through a leak. */
#pragma once

#include <stddef.h>

enum {
    TREND_WINDOWS = 6,
    TREND_RISES = 4,        /* growing is a rise above the floor into each of the last so many */
    TREND_FEWEST_POINTS = 3 /* in every window */
};

typedef enum trend_verdict {
    TREND_TOO_FEW,   /* too short to tell: a window lacks points */
    TREND_UNSETTLED, /* too short to tell: it rose more than once, and has not levelled off */
    TREND_STEADY,
    TREND_GROWING
} trend_verdict;

/* Rates are in bytes an hour, and NaN where they do not apply. */
typedef struct trend {
    trend_verdict verdict;
    double window_seconds;
    int rises;              /* of the steps between windows, those above the floor */
    double rate, low, high; /* when growing, with a 95% interval */
    double smallest_seen;   /* when steady, unless it rose and levelled off: any even growth above
                               this would have shown */
} trend;

/* TREND_TOO_FEW, with no rate. */
trend trend_unknown(double window_seconds);
/* The points may be in any order. The series ends at the latest of them. */
trend trend_judge(const double *seconds, const double *bytes, size_t count, double warm_up_seconds,
                  double floor_bytes);

/* By how much a growing trend rises from one window to the next. */
double trend_step(trend growth);
/* The most resident memory that so many live bytes and blocks can account for. */
double trend_most_resident(double bytes, double blocks);
/* The rate of a growing trend, with its interval. */
const char *trend_show_rate(trend growth);
