/* The sections on memory and latency. */
#include "benchmark/present/summary_sections.h"

#include "base/quantity.h"

#include <math.h>

static void add_memory(table *rows, const cell_group *group, const cell *samples)
{
    /* Where only the counters know the peak of live bytes, it is that of the mode `on`. */
    const cell *on = cells_find(group, samples->first->allocator, "on");
    const cell *knows_live =
        on && isnan(cells_median(samples, ROW_FIELD(peak_live_bytes))) ? on : samples;
    double live = cells_median(knows_live, ROW_FIELD(peak_live_bytes));
    table_add(rows, baseline_main_name(samples));
    table_add(rows, show_bytes(live));
    table_add(rows,
              summary_ratio(live > 0 ? cells_median(knows_live, ROW_FIELD(peak_rss_bytes)) / live
                                     : (double)NAN));
    table_add(rows, show_bytes(cells_median(samples, ROW_FIELD(freed_rss_bytes))));
    table_add(rows, show_bytes(cells_median(samples, ROW_FIELD(released_rss_bytes))));
    table_add(rows, summary_count(cells_median(samples, ROW_FIELD(minor_faults)) +
                                  cells_median(samples, ROW_FIELD(major_faults))));
}

void summary_memory(const page *to, const cell_set *cells)
{
    table rows = table_new("lrlrrrrr", "workload", "threads", "allocator", "peak live", "RSS/live",
                           "all freed", "released", "faults");
    table lines = table_new("lrlr", "workload", "threads", "allocator", "shared lines");
    const cell_group *latest = NULL;
    const cell_group *latest_lines = NULL;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        if (!cells_is_timing(group) || !group->has_most_threads)
            continue;
        for (const cell *each = NULL; (each = baseline_next_main_cell(group, each));) {
            if (isnan(cells_median(each, ROW_FIELD(freed_rss_bytes))))
                continue;
            summary_add_group(&rows, group, &latest);
            add_memory(&rows, group, each);
            double shared = cells_median(each, ROW_FIELD(shared_lines));
            if (isnan(shared))
                continue;
            summary_add_group(&lines, group, &latest_lines);
            table_add(&lines, baseline_main_name(each));
            table_add(&lines, summary_count(shared));
        }
    }
    if (page_section(to, "Memory, at the most threads", &rows))
        to->paragraph(
            to, TONE_FAINT,
            "RSS is above the worker's idle level: at its peak, once all is freed, and once the "
            "allocator was asked to release memory. Faults are those of the timed part.");
    page_section(to, "Cache lines that held blocks of two threads", &lines);
}

static void add_latencies(table *rows, const cell *samples, const char *call,
                          const size_t fields[static 4])
{
    table_add(rows, call);
    for (size_t i = 0; i < 3; i++)
        table_add(rows, show_duration(round(cells_median(samples, fields[i]))));
    series longest = cells_values(samples, fields[3]);
    double maximum = NAN;
    for (size_t i = 0; i < longest.count; i++)
        maximum = fmax(maximum, longest.values[i]);
    table_add(rows, show_duration(maximum));
}

void summary_latency(const page *to, const cell_set *cells)
{
    static const size_t allocs[] = {ROW_FIELD(alloc_p50_ns), ROW_FIELD(alloc_p99_ns),
                                    ROW_FIELD(alloc_p999_ns), ROW_FIELD(alloc_max_ns)};
    static const size_t frees[] = {ROW_FIELD(free_p50_ns), ROW_FIELD(free_p99_ns),
                                   ROW_FIELD(free_p999_ns), ROW_FIELD(free_max_ns)};
    table rows = table_new("lrllrrrr", "workload", "threads", "allocator", "call", "p50", "p99",
                           "p99.9", "maximum");
    const cell_group *latest = NULL;
    series clocks = {0};
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        for (const cell *each = group->cells;
             text_equal(group->first->pass, "latency") && each < group->cells + group->count;
             each++) {
            summary_add_group(&rows, group, &latest);
            table_add(&rows, summary_cell_name(each));
            add_latencies(&rows, each, "alloc", allocs);
            summary_add_group(&rows, group, &latest);
            table_add(&rows, "");
            add_latencies(&rows, each, "free", frees);
            ARENA_APPEND(clocks.values, clocks.count, cells_median(each, ROW_FIELD(clock_ns)));
        }
    }
    if (page_section(to, "Latency of one call", &rows))
        page_format(to, TONE_FAINT,
                    "Each figure includes the clock's own cost, %s. Percentiles are medians of "
                    "the rounds; the maximum is of all rounds, and includes any time that the "
                    "thread was off its CPU.",
                    show_duration(round(statistics_median(clocks.values, clocks.count))));
}
