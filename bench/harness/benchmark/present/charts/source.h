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
/* Steps through a group's allocators, giving the cell that stands for each. Start *at from 0. */
const cell *source_next_cell(const cell_group *group, size_t *at);
/* The groups from `first` that differ only in their thread count end here. */
const cell_group *source_end_of_work(const source *from, const cell_group *first);

#define FOR_EACH_WORK(from, first, end)                                                            \
    for (const cell_group *first = (from)->cells->groups, *end;                                    \
         first < (from)->cells->groups + (from)->cells->count &&                                   \
         (end = source_end_of_work(from, first));                                                  \
         first = end)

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
