/* What the charts of a run are made from. Their figures are those of the tables. */
#pragma once

#include "base/intern_table.h"
#include "benchmark/analysis/ranking.h"
#include "benchmark/present/charts/charts.h"

#include <math.h>

typedef struct source {
    const cell_set *cells;
    const char *against, *baseline;
    ranking ranks;
    intern_table allocators; /* an allocator has one ink in every chart */
} source;

static inline estimate exactly(double value)
{
    return (estimate){value, NAN, NAN, 1};
}

size_t source_ink(source *from, const char *allocator);
/* A line without points, with the cell's name and ink. */
chart_line source_line(source *from, const cell *samples);

const char *source_threads(const row *sample);
const char *source_show_times(double ratio);
/* "2.00 ms" as "2 ms": ticks are round numbers. */
const char *source_tidy(const char *text);
const char *source_tick_bytes(double bytes);
const char *source_tick_duration(double nanoseconds);

chart chart_of_ranking(source *from);
chart chart_of_metrics(source *from);
chart chart_of_workloads(source *from);
chart chart_of_scaling(source *from);
chart chart_of_modes(source *from);
chart chart_of_tradeoff(source *from);
chart chart_of_latency(source *from);
chart chart_of_timeline(source *from);
