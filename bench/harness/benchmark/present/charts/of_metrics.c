/* The chart of what programs and loads printed. */
#include "benchmark/present/charts/source.h"

#include "benchmark/analysis/cell_metrics.h"

static void add_panel(source *from, chart *drawing, const cell_group *group, const metric *which)
{
    const char *title = arena_format(
        "%s (%s is better)%s%s", which->name, which->higher_is_better ? "more" : "less",
        from->cells->count > 1 ? ", for " : "", from->cells->count > 1 ? group->title : "");
    panel *bars = chart_add_panel(
        drawing,
        (panel){PANEL_BARS, title, .x = {.show = source_show_times, .has_mark = true, .mark = 1}});
    for (const cell *each = NULL; bars && (each = baseline_next_main_cell(group, each));) {
        estimate speed = cell_metrics_speed(each, baseline_of(group, each, from->against), which);
        chart_add_row(drawing, bars,
                      (chart_row){baseline_main_name(each),
                                  metrics_show(cell_metrics_median(each, which), which),
                                  cell_metrics_as_value(speed, which),
                                  .ink = source_ink(from, each->first->allocator)});
    }
}

chart chart_of_metrics(source *from)
{
    chart drawing = {.title = "Metrics", .columns = 2};
    drawing.caption = arena_format("A bar is the ratio to %s in the same round, with its 95%% "
                                   "interval, and its figure is the median. The first metric is "
                                   "the speed of the other charts.",
                                   from->baseline);
    for (size_t g = 0; g < from->cells->count; g++) {
        metric_list metrics = cell_metrics_of_group(&from->cells->groups[g]);
        for (size_t i = 0; i < metrics.count; i++)
            add_panel(from, &drawing, &from->cells->groups[g], &metrics.items[i]);
    }
    return drawing;
}
