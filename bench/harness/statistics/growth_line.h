/* One measure of a program's memory, at the points that are judged. For growth.h's own use. */
#pragma once

#include "statistics/pauses.h"

typedef struct growth_line {
    const double *seconds;
    double *bytes;         /* the caller's to fill */
    const size_t *indices; /* of those points, among all */
    size_t count;
    size_t first; /* after the warm-up, or else the last but one */
    double warm_up_seconds;
    bool is_in_mid_work;
    /* With too few points for the windows, it is then judged by its points and their slope. */
    bool may_be_sparse;
} growth_line;

/* The rules must have their warm-up. */
growth_line growth_line_over(point_selection kept, growth_rules rules);
/* Without an outlier: one look can come in the middle of a realloc, or of a burst. */
double growth_line_at(const growth_line *line, size_t i);
double growth_line_largest_fall(const growth_line *line);
trend growth_line_judge(const growth_line *line, double floor_bytes);
/* Bytes an hour after the warm-up, by least squares, or between the last two points if there are no
 * more. It says how fast, and never whether. The line needs two points. */
double growth_line_slope(const growth_line *line);
