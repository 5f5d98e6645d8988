/* A chart is a grid of panels, described as data and drawn as SVG. Colour is never the only sign:
 * a series also has its own marker, and a row its own label. */
#pragma once

#include "base/text.h"
#include "statistics/statistics.h"

#include <stdio.h>

/* The first inks tell allocators apart, and repeat after INK_SERIES of them. */
enum { INK_SERIES = 8, INK_BAD = INK_SERIES, INK_GOOD, INK_UNSURE, INK_NEUTRAL, INK_PLAIN };
enum { CHART_MOST_LINES = 2 * INK_SERIES }; /* in one panel */

typedef struct axis {
    const char *label;                 /* may be NULL */
    const char *(*show)(double value); /* for the ticks */
    enum {
        AXIS_LINEAR, /* from 0 */
        AXIS_BYTES,  /* the same, in steps of powers of two */
        AXIS_TIGHT,  /* linear, and it ends with the data and not at the next tick */
        AXIS_LOGARITHMIC,
        AXIS_DOUBLING, /* thread counts */
        AXIS_STEPS     /* the whole numbers from 0, for names */
    } kind;
    bool has_mark;
    double mark; /* the value that means "no difference", drawn as a line */
} axis;

typedef struct chart_row {
    const char *label;
    const char *figure; /* NULL makes the row a heading */
    estimate value;
    size_t ink;
    double tolerance; /* for PANEL_INTERVALS: shaded on either side of 0 */
} chart_row;

typedef struct chart_point {
    estimate x, y;
    const char *name; /* for its tooltip; may be NULL */
} chart_point;

typedef struct chart_line {
    const char *label;
    size_t ink;
    bool dotted;
    chart_point *points;
    size_t count;
    bool filled; /* down to 0, over the lines before it */
} chart_line;

typedef struct panel {
    /* A scatter has one labelled point for each line, and a cloud many without labels. */
    enum { PANEL_BARS, PANEL_INTERVALS, PANEL_LINES, PANEL_SCATTER, PANEL_CLOUD } kind;
    const char *title;
    axis x, y;
    chart_row *rows; /* for bars and intervals */
    size_t row_count;
    chart_line *lines; /* for the other kinds */
    size_t line_count;
} panel;

typedef struct chart {
    const char *name; /* for --chart, and as an anchor */
    const char *title, *caption;
    int columns; /* of panels, on a wide screen */
    panel *panels;
    size_t count;
    size_t left_out; /* panels, rows and lines beyond what can be read */
} chart;

typedef struct chart_list {
    chart *items;
    size_t count;
} chart_list;

/* As part of an HTML page that has chart_style. */
void chart_write_html(FILE *stream, const chart *drawing);
/* As a file of its own. */
void chart_write_svg(FILE *stream, const chart *drawing);
extern const char chart_style[]; /* chart.css */

/* For building. Beyond the limits of what can be read, these count what they leave out. */
panel *chart_add_panel(chart *drawing, panel added);
void chart_add_row(chart *drawing, panel *to, chart_row added);
void chart_add_line(chart *drawing, panel *to, chart_line added);
/* 0.1 as "+10%". */
const char *chart_show_change(double change);
