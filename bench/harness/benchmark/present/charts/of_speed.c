/* The charts of a run that are about throughput. */
#include "benchmark/present/charts/source.h"

#include "base/quantity.h"
#include "benchmark/analysis/stats_cost.h"
#include "benchmark/present/changes.h"
#include "benchmark/present/summary_format.h"

#include <inttypes.h>
#include <stdlib.h>

static const axis ratio_axis = {.show = source_show_times, .has_mark = true, .mark = 1};

static const char *show_figure(double ratio)
{
    return isfinite(ratio) ? arena_format("%s\u00d7", show_three_digits(ratio)) : "no figure";
}

static const char *show_whole(double count)
{
    return arena_format("%.0f", count);
}

static const char *tick_rate(double rate)
{
    return source_tidy(show_rate(rate));
}

chart chart_of_ranking(source *from)
{
    static const char *const titles[] = {"Speed (more is better)", "Peak RSS (less is better)"};
    chart drawing = {.title = "Ranking", .columns = 2};
    drawing.caption = arena_format(
        "Over %s in the same round: the geometric mean of %zu workload and thread count pair%s, "
        "with its 95%% interval. Allocators that noise cannot tell apart share a place (=).",
        from->baseline, from->ranks.groups, from->ranks.groups == 1 ? "" : "s");
    for (ranking_measure by = 0; from->ranks.count > 0 && by < RANK_MEASURES; by++) {
        if (isnan(from->ranks.allocators[0].by[by].ratio.centre))
            continue;
        panel *bars = chart_add_panel(&drawing, (panel){PANEL_BARS, titles[by], .x = ratio_axis});
        for (size_t place = 0; place <= from->ranks.count; place++) {
            for (size_t i = 0; i < from->ranks.count; i++) {
                const char *label = from->ranks.allocators[i].label;
                const standing *own = &from->ranks.allocators[i].by[by];
                if (own->place == place)
                    chart_add_row(&drawing, bars,
                                  (chart_row){arena_format("%zu%s %s", place, own->tied ? "=" : ".",
                                                           from->ranks.allocators[i].name),
                                              show_figure(own->ratio.centre), own->ratio,
                                              .ink = source_ink(from, label)});
            }
        }
    }
    return drawing;
}

static void add_speeds(source *from, chart *drawing, panel *bars, const cell_group *group)
{
    chart_add_row(drawing, bars, (chart_row){.label = source_threads(group->first)});
    for (const cell *each = NULL; (each = baseline_next_main_cell(group, each));) {
        estimate speed = speed_time_ratio(baseline_of(group, each, from->against), each);
        chart_add_row(drawing, bars,
                      (chart_row){summary_cell_name(each), show_figure(speed.centre), speed,
                                  .ink = source_ink(from, each->first->allocator)});
    }
}

chart chart_of_workloads(source *from)
{
    chart drawing = {.title = "Speed on each workload", .columns = 3};
    drawing.caption = arena_format("Over %s in the same round, with the 95%% interval, at the "
                                   "fewest and the most threads. Longer is faster.",
                                   from->baseline);
    const cell_group *end = from->cells->groups + from->cells->count;
    for (const cell_group *group = from->cells->groups; group < end; group++) {
        const cell_group *first = group->with_fewest_threads;
        if (!group->has_most_threads || !cells_is_timing(first))
            continue;
        panel *bars = chart_add_panel(&drawing, (panel){PANEL_BARS, first->title, .x = ratio_axis});
        if (bars)
            add_speeds(from, &drawing, bars, first);
        if (bars && group > first)
            add_speeds(from, &drawing, bars, group);
    }
    return drawing;
}

chart chart_of_scaling(source *from)
{
    chart drawing = {.title = "Scaling by threads", .columns = 3};
    drawing.caption = "Operations a second, of all threads together. These are raw medians, and "
                      "so move with the machine's load more than ratios do.";
    const cell_group *end = from->cells->groups + from->cells->count;
    for (const cell_group *last = from->cells->groups; last < end; last++) {
        const cell_group *first = last->with_fewest_threads;
        if (!last->has_most_threads || last == first || !cells_is_timing(first))
            continue;
        panel *lines =
            chart_add_panel(&drawing, (panel){PANEL_LINES,
                                              first->title,
                                              {"threads", show_whole, .kind = AXIS_DOUBLING},
                                              .y = {"ops/s", .show = tick_rate}});
        /* One line too many has the chart say so, and more would only cost time. */
        size_t room = lines ? CHART_MOST_LINES + 1 : 0;
        for (const cell *each = NULL; room-- && (each = baseline_next_main_cell(first, each));) {
            chart_line line = source_line(from, each);
            for (const cell_group *group = first; group <= last; group++) {
                const cell *own = cells_find(group, each->first->allocator, each->first->mode);
                if (own)
                    ARENA_APPEND(line.points, line.count,
                                 (chart_point){exactly(row_number(group->first->threads)),
                                               .y = exactly(speed_ops_per_second(own))});
            }
            chart_add_line(&drawing, lines, line);
        }
    }
    return drawing;
}

/* One mode's cost on one allocator and thread count, for each workload. */
typedef struct mode_cost {
    const row *first;
    const char *title;
    estimate *ratios;
    size_t count;
} mode_cost;

static int by_mode_and_threads(const void *left, const void *right)
{
    const mode_cost *a = left, *b = right;
    /* The cost of stats comes first, and system before the other allocators. */
    int order = text_equal(b->first->mode, "on") - text_equal(a->first->mode, "on");
    order = order ? order : strcmp(a->title, b->title);
    order = order ? order : ORDER(a->first->threads, b->first->threads);
    order = order ? order
                  : text_equal(b->first->allocator, "system") -
                        text_equal(a->first->allocator, "system");
    return order ? order : strcmp(a->first->allocator, b->first->allocator);
}

static size_t gather_mode_costs(const cell_set *cells, mode_cost **costs)
{
    intern_table names = {0};
    stats_cost_list of_stats = stats_cost_find(cells);
    size_t count = 0;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        for (size_t i = 0; cells_is_ranked(group) && i < group->count; i++) {
            const cell *each = &group->cells[i];
            const row *first = each->first;
            const cell *below = cells_find(group, first->allocator, "off");
            below = below && below != each ? below : cells_find(group, first->allocator, "direct");
            const stats_cost *stats = stats_cost_of(of_stats, group, each);
            if (!below || text_equal(first->mode, "direct") || (stats && stats->is_fault))
                continue;
            const char *title = arena_format("%s over %s", first->mode, below->first->mode);
            size_t number = intern_add_text(&names, arena_format("%s\n%" PRId64 "\n%s", title,
                                                                 first->threads, first->allocator));
            if (number >= count)
                ARENA_APPEND(*costs, count, (mode_cost){first, .title = title});
            mode_cost *cost = &(*costs)[number];
            ARENA_APPEND(cost->ratios, cost->count, speed_time_ratio(each, below));
        }
    }
    if (count > 0)
        qsort(*costs, count, sizeof **costs, by_mode_and_threads);
    return count;
}

chart chart_of_modes(source *from)
{
    chart drawing = {.title = "The cost of each mode", .columns = 3};
    drawing.caption =
        "The time that a mode adds, on the same allocator in the same round: the "
        "geometric mean over the workloads, with its 95% interval. Shorter is "
        "cheaper; on over off is the cost of stats, without any that is clearly negative.";
    mode_cost *costs = NULL;
    size_t count = gather_mode_costs(from->cells, &costs);
    panel *bars = NULL;
    for (size_t i = 0; i < count; i++) {
        const row *first = costs[i].first;
        bool new_panel = i == 0 || !text_equal(costs[i].title, costs[i - 1].title);
        if (new_panel)
            bars = chart_add_panel(&drawing,
                                   (panel){PANEL_BARS, costs[i].title,
                                           .x = {.show = chart_show_change, .has_mark = true}});
        if (new_panel || first->threads != costs[i - 1].first->threads)
            chart_add_row(&drawing, bars, (chart_row){.label = source_threads(first)});
        estimate ratio = statistics_geometric_mean(costs[i].ratios, costs[i].count);
        bool is_fault = text_equal(costs[i].title, "on over off") && ratio.high < 1;
        if (is_fault)
            ratio = (estimate){NAN, NAN, NAN, 0};
        estimate added = {ratio.centre - 1, ratio.low - 1, ratio.high - 1, ratio.count};
        chart_add_row(&drawing, bars,
                      (chart_row){first->allocator,
                                  is_fault      ? "fault"
                                  : ratio.count ? changes_percent(added.centre)
                                                : "no figure",
                                  added, .ink = source_ink(from, first->allocator)});
    }
    return drawing;
}
