/* The section on workloads that rest: what they hold under load, and how it goes back. */
#include "benchmark/present/summary_sections.h"

#include "base/quantity.h"

#include <math.h>

return_times summary_return_times(const cell *samples)
{
    series times = cells_values(samples, ROW_FIELD(return_ns));
    return_times found = {{NAN, NAN, NAN, times.count},
                          cells_values(samples, ROW_FIELD(watched_ns)).count};
    if (times.count == 0 || times.count > found.watched)
        return found;
    /* The others took longer than all of these, and count so in the median. */
    statistics_sort(times.values, times.count);
    found.time.low = times.values[0];
    if (found.watched / 2 < times.count)
        found.time.centre =
            (times.values[(found.watched - 1) / 2] + times.values[found.watched / 2]) / 2;
    if (found.watched == times.count)
        found.time.high = times.values[times.count - 1];
    return found;
}

estimate summary_bytes(const cell *samples, size_t field)
{
    estimate bytes = statistics_interval(cells_measure(samples, field));
    bytes.low = bytes.low < 0 ? 0 : bytes.low;
    return bytes;
}

static void add_bytes(table *rows, estimate bytes)
{
    table_add(rows, show_bytes(bytes.centre));
    table_add_toned(
        rows, TONE_FAINT,
        isnan(bytes.high) ? "" : arena_format("\u00b1%s", show_bytes(bytes.high - bytes.centre)));
}

static void add_return(table *rows, const cell *samples)
{
    return_times found = summary_return_times(samples);
    table_add(rows, found.watched == 0 ? "-"
                    : isnan(found.time.centre)
                        ? arena_format("not in %s",
                                       show_duration(cells_median(samples, ROW_FIELD(watched_ns))))
                        : show_duration(found.time.centre));
    table_add_toned(rows, TONE_FAINT,
                    found.time.count == 0 ? ""
                    : isnan(found.time.high)
                        ? arena_format("%zu of %zu did", found.time.count, found.watched)
                        : arena_format("%s to %s", show_duration(found.time.low),
                                       show_duration(found.time.high)));
}

void summary_rest(const page *to, const cell_set *cells)
{
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        table rows = table_new("lrlrlrl", "allocator", "steady RSS", "", "after the rest", "",
                               "half back in", "range");
        for (const cell *each = NULL; (each = baseline_next_main_cell(group, each));) {
            estimate steady = summary_bytes(each, ROW_FIELD(steady_rss_bytes));
            if (steady.count == 0)
                continue;
            table_add(&rows, baseline_main_name(each));
            add_bytes(&rows, steady);
            add_bytes(&rows, summary_bytes(each, ROW_FIELD(rested_rss_bytes)));
            add_return(&rows, each);
        }
        const char *name = row_case_name(group->first, group->title);
        if (page_section(to, arena_format("Load and rest, for %s", name), &rows))
            to->paragraph(to, TONE_FAINT,
                          "RSS is above the idle level, with its 95% interval. The time is the "
                          "median, from the first free until RSS had fallen by half of what was "
                          "freed. Beside it is its range over the rounds, or in how many of them "
                          "RSS fell so far.");
    }
}
