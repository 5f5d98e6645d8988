/* The shapes and scales that panels are drawn with. Lengths are in CSS pixels. */
#pragma once

#include "render/chart/chart.h"

enum { SVG_MOST_TICKS = 12 };

/* An axis fitted to its values, and laid between two places. */
typedef struct scale {
    axis axis;
    double low, high;
    double from, to;
    double ticks[SVG_MOST_TICKS];
    size_t tick_count;
} scale;

scale scale_new(axis kind);
/* Makes room for the centre, and for as much of the interval as leaves the centres readable. */
void scale_include(scale *along, estimate value);
/* Rounds the ends, and chooses about that many ticks. */
void scale_finish(scale *along, double from, double to, int ticks);
bool scale_can_show(const scale *along, double value);
/* A value beyond an end is placed at it. */
double scale_place(const scale *along, double value);

/* The classes are those of chart.css. */
void svg_text(FILE *stream, const char *classes, double x, double y, const char *text);
void svg_line(FILE *stream, const char *classes, double x1, double y1, double x2, double y2);
void svg_box(FILE *stream, const char *classes, double x1, double y1, double x2, double y2);
void svg_marker(FILE *stream, size_t ink, double x, double y);
/* What follows, up to svg_end_group, is in this ink and has this tooltip. */
void svg_begin_group(FILE *stream, size_t ink, const char *tooltip);
void svg_end_group(FILE *stream);
/* A generous guess, since the reader's fonts are not known. */
double svg_text_width(const char *text);
/* With an ellipsis in the middle if it is wider. */
const char *svg_fitted(const char *text, double width);

double panel_height(const panel *drawing, double width);
void panel_draw(FILE *stream, const panel *drawing, double width);
