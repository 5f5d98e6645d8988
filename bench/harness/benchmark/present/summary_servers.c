/* The sections on metrics, and on what a server used. */
#include "benchmark/present/summary_sections.h"

#include "base/quantity.h"
#include "benchmark/analysis/cell_metrics.h"

#include <math.h>

/* A title tells a group from its namesakes, and a lone one needs none. */
static const char *titled(const cell_set *cells, const cell_group *group, const char *heading)
{
    return cells->count <= 1 ? heading : arena_format("%s, for %s", heading, group->title);
}

static void add_metric(table *rows, const cell_group *group, const metric *which,
                       const char *against)
{
    ranking order = ranking_of_group(group, which, against);
    const char *name =
        arena_format("%s (%s is better)", which->name, which->higher_is_better ? "more" : "less");
    for (const cell *each = NULL; (each = baseline_next_main_cell(group, each));) {
        const cell *baseline = baseline_of(group, each, against);
        estimate speed = cell_metrics_speed(each, baseline, which);
        table_add(rows, name);
        table_add(rows, baseline_main_name(each));
        table_add(rows, metrics_show(cell_metrics_median(each, which), which));
        summary_add_speed(rows, cell_metrics_as_value(speed, which), speed, each == baseline);
        table_add(rows, summary_place(ranking_find(&order, each->first->allocator)));
        name = "";
    }
}

void summary_metrics(const page *to, const cell_set *cells, const char *against)
{
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        metric_list metrics = cell_metrics_of_group(group);
        table rows =
            table_new("llrrrl", "metric", "allocator", "median", "ratio", "95% interval", "place");
        for (size_t i = 0; i < metrics.count; i++)
            add_metric(&rows, group, &metrics.items[i], against);
        const char *heading = arena_format("Metrics against %s", baseline_name(cells, against));
        if (page_section(to, titled(cells, group, heading), &rows))
            page_format(to, TONE_FAINT,
                        "A ratio pairs the samples of each round, so it need not be that of "
                        "the medians. Speed, elsewhere in this report, goes by %s.",
                        metrics.items->name);
    }
}

void summary_servers(const page *to, const cell_set *cells)
{
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        table rows = table_new("lrrrrr", "allocator", "processes", "CPU time", "faults", "peak RSS",
                               "after the load");
        bool is_hidden = false;
        for (const cell *each = NULL; (each = baseline_next_main_cell(group, each));) {
            double processes = cells_median(each, ROW_FIELD(processes));
            if (!row_is_program(group->first) || isnan(processes))
                continue;
            double peak = cells_median(each, ROW_FIELD(peak_rss_bytes));
            is_hidden |= isnan(peak);
            table_add(&rows, baseline_main_name(each));
            table_add(&rows, summary_count(processes));
            table_add(&rows, show_duration(cells_median(each, ROW_FIELD(cpu_ns))));
            table_add(&rows, summary_count(cells_median(each, ROW_FIELD(minor_faults)) +
                                           cells_median(each, ROW_FIELD(major_faults))));
            table_add(&rows, show_bytes(peak));
            table_add(&rows, show_bytes(cells_median(each, ROW_FIELD(after_load_rss_bytes))));
        }
        if (!page_section(to, titled(cells, group, "The server's own processes"), &rows))
            continue;
        to->paragraph(to, TONE_FAINT,
                      "CPU time and faults are those under the load. A shared page counts once.");
        if (is_hidden)
            to->paragraph(to, TONE_WARNING,
                          "A process kept its memory map from us. Measure as the user that the "
                          "server runs as.");
    }
}

void summary_outputs(const page *to, const cell_set *cells, bool of_findings)
{
    enum { MOST_SHOWN = 4 };
    size_t shown = 0;
    for (const cell_group *group = cells->groups; group < cells_end(cells); group++) {
        for (const cell *each = group->cells; each < group->cells + group->count; each++) {
            const row **sample = each->rows;
            while (sample < each->rows + each->count &&
                   (!*(*sample)->output || row_is_ok(*sample) == of_findings))
                sample++;
            if (sample == each->rows + each->count || shown++ >= MOST_SHOWN)
                continue;
            to->heading(
                to, titled(cells, group,
                           arena_format("The end of the output on %s, in round %s",
                                        baseline_main_name(each), show_count((*sample)->round))));
            to->verbatim(to, text_unescaped((*sample)->output));
        }
    }
}
