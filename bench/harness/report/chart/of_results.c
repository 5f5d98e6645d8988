/* What the charts of a run show. Their figures are those of the tables (analysis/figures.h). */
#include "report/chart/chart.h"

#include "analysis/ranking.h"
#include "report/changes.h"
#include "report/summary.h"
#include "support/numbering.h"
#include "support/quantity.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

const char *const chart_names[] = {"ranking",  "workloads", "scaling",  "modes",
                                   "tradeoff", "latency",   "timeline", NULL};

/* Of one group. More than fit a panel, so what is left out is noticed. */
enum { MOST_CELLS = 512 };

typedef struct source {
    const cell_set *cells;
    const char *against, *baseline;
    ranking ranks;
    numbering allocators; /* an allocator has one ink in every chart */
} source;

static size_t ink_of(source *from, const char *allocator)
{
    return numbering_add_text(&from->allocators, allocator) % INK_SERIES;
}

static estimate exactly(double value)
{
    return (estimate){value, NAN, NAN, 1};
}

static const char *show_times(double ratio)
{
    return kept_format(fabs(ratio) < 1000 ? "%.3g\u00d7" : "%.0f\u00d7", ratio);
}

static const char *show_figure(double ratio)
{
    return isfinite(ratio) ? kept_format("%s\u00d7", show_three_digits(ratio)) : "no figure";
}

static const char *show_whole(double count)
{
    return kept_format("%.0f", count);
}

/* "2.00 ms" as "2 ms": ticks are round numbers. */
static const char *tidy(const char *text)
{
    size_t end = strspn(text, "-0123456789."), kept = end;
    while (memchr(text, '.', kept) && (text[kept - 1] == '0' || text[kept - 1] == '.'))
        kept--;
    return kept == 1 && text[0] == '0' ? "0" : kept_format("%.*s%s", (int)kept, text, text + end);
}

static const char *tick_rate(double rate)
{
    return tidy(show_rate(rate));
}

static const char *tick_bytes(double bytes)
{
    return tidy(show_bytes(bytes));
}

static const char *tick_duration(double nanoseconds)
{
    return tidy(show_duration(nanoseconds));
}

static const char *threads_of(const row *sample)
{
    return kept_format("%" PRId64 " thread%s", sample->threads, sample->threads == 1 ? "" : "s");
}

static const axis ratio_axis = {.show = show_times, .has_mark = true, .mark = 1};

/* Steps through a group's allocators, giving the cell that stands for each. Start *at from 0. */
static const cell *next_main_cell(const cell_group *group, size_t *at)
{
    if (*at == group->count)
        return NULL;
    cell_group own = {.cells = &group->cells[*at]};
    const char *allocator = own.cells->first->allocator;
    for (; *at < group->count && text_equal(group->cells[*at].first->allocator, allocator); ++*at)
        own.count++;
    return figures_main_cell(&own, allocator);
}

/* The groups from `first` that differ only in their thread count end here. */
static const cell_group *end_of_work(const source *from, const cell_group *first)
{
    while (!summary_has_most_threads(from->cells, first))
        first++;
    return first + 1;
}

#define FOR_EACH_WORK(from, first, end)                                                            \
    for (const cell_group *first = (from)->cells->groups, *end;                                    \
         first < (from)->cells->groups + (from)->cells->count && (end = end_of_work(from, first)); \
         first = end)

static chart ranking_chart(source *from)
{
    static const char *const titles[] = {"Speed (more is better)", "Peak RSS (less is better)"};
    chart drawing = {.title = "Ranking", .columns = 2};
    drawing.caption = kept_format(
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
                    chart_add_row(
                        &drawing, bars,
                        (chart_row){kept_format("%zu%s %s", place, own->tied ? "=" : ".", label),
                                    show_figure(own->ratio.centre), own->ratio,
                                    .ink = ink_of(from, label)});
            }
        }
    }
    return drawing;
}

static void add_speeds(source *from, chart *drawing, panel *bars, const cell_group *group)
{
    chart_add_row(drawing, bars, (chart_row){.label = threads_of(group->first)});
    const cell *each;
    for (size_t at = 0; at < MOST_CELLS && (each = next_main_cell(group, &at));) {
        estimate speed = figures_time_ratio(figures_baseline(group, each, from->against), each);
        chart_add_row(drawing, bars,
                      (chart_row){summary_cell_name(each), show_figure(speed.centre), speed,
                                  .ink = ink_of(from, each->first->allocator)});
    }
}

static chart workloads_chart(source *from)
{
    chart drawing = {.title = "Speed on each workload", .columns = 3};
    drawing.caption = kept_format("Over %s in the same round, with the 95%% interval, at the "
                                  "fewest and the most threads. Longer is faster.",
                                  from->baseline);
    FOR_EACH_WORK(from, first, end)
    {
        if (!cells_is_timing(first))
            continue;
        panel *bars = chart_add_panel(&drawing, (panel){PANEL_BARS, first->title, .x = ratio_axis});
        if (bars)
            add_speeds(from, &drawing, bars, first);
        if (bars && end - 1 > first)
            add_speeds(from, &drawing, bars, end - 1);
    }
    return drawing;
}

static chart_line line_for(source *from, const cell *samples)
{
    return (chart_line){summary_cell_name(samples), .ink = ink_of(from, samples->first->allocator)};
}

static chart scaling_chart(source *from)
{
    chart drawing = {.title = "Scaling by threads", .columns = 3};
    drawing.caption = "Operations a second, of all threads together. These are raw medians, and "
                      "so move with the machine's load more than ratios do.";
    FOR_EACH_WORK(from, first, end)
    {
        if (!cells_is_timing(first) || end - first < 2)
            continue;
        panel *lines =
            chart_add_panel(&drawing, (panel){PANEL_LINES,
                                              first->title,
                                              {"threads", show_whole, .kind = AXIS_DOUBLING},
                                              .y = {"ops/s", .show = tick_rate}});
        const cell *each;
        for (size_t at = 0; lines && at < MOST_CELLS && (each = next_main_cell(first, &at));) {
            chart_line line = line_for(from, each);
            for (const cell_group *group = first; group < end; group++) {
                const cell *own = cells_find(group, each->first->allocator, each->first->mode);
                if (own)
                    KEPT_APPEND(line.points, line.count,
                                (chart_point){exactly(row_number(group->first->threads)),
                                              exactly(figures_ops_per_second(own))});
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
    order = order
                ? order
                : (a->first->threads > b->first->threads) - (a->first->threads < b->first->threads);
    order = order ? order
                  : text_equal(b->first->allocator, "system") -
                        text_equal(a->first->allocator, "system");
    return order ? order : strcmp(a->first->allocator, b->first->allocator);
}

static size_t gather_mode_costs(const cell_set *cells, mode_cost **costs)
{
    numbering names = {0};
    size_t count = 0;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        for (size_t i = 0; cells_is_timing(group) && i < group->count; i++) {
            const cell *each = &group->cells[i];
            const row *first = each->first;
            const cell *below = cells_find(group, first->allocator, "off");
            below = below && below != each ? below : cells_find(group, first->allocator, "direct");
            if (!below || text_equal(first->mode, "direct"))
                continue;
            const char *title = kept_format("%s over %s", first->mode, below->first->mode);
            size_t number =
                numbering_add_text(&names, kept_format("%s\n%" PRId64 "\n%s", title, first->threads,
                                                       first->allocator));
            if (number >= count)
                KEPT_APPEND(*costs, count, (mode_cost){first, .title = title});
            mode_cost *cost = &(*costs)[number];
            KEPT_APPEND(cost->ratios, cost->count, figures_time_ratio(each, below));
        }
    }
    if (count > 0)
        qsort(*costs, count, sizeof **costs, by_mode_and_threads);
    return count;
}

static chart modes_chart(source *from)
{
    chart drawing = {.title = "The cost of each mode", .columns = 3};
    drawing.caption = "The time that a mode adds, on the same allocator in the same round: the "
                      "geometric mean over the workloads, with its 95% interval. Shorter is "
                      "cheaper; on over off is the cost of stats.";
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
            chart_add_row(&drawing, bars, (chart_row){.label = threads_of(first)});
        estimate ratio = figures_geometric_mean(costs[i].ratios, costs[i].count);
        estimate added = {ratio.centre - 1, ratio.low - 1, ratio.high - 1, ratio.count};
        chart_add_row(&drawing, bars,
                      (chart_row){first->allocator,
                                  ratio.count ? changes_percent(added.centre) : "no figure", added,
                                  .ink = ink_of(from, first->allocator)});
    }
    return drawing;
}

static chart tradeoff_chart(source *from)
{
    chart drawing = {.title = "Speed against memory", .columns = 2};
    drawing.caption = kept_format("The ranking's two figures, over %s. Up is faster and left is "
                                  "smaller, so the best corner is the top left.",
                                  from->baseline);
    if (from->ranks.count < 2 || isnan(from->ranks.allocators[0].by[RANK_BY_MEMORY].ratio.centre))
        return drawing;
    panel *points =
        chart_add_panel(&drawing, (panel){PANEL_SCATTER,
                                          "Speed",
                                          {"peak RSS", show_times, AXIS_LOGARITHMIC, true, 1},
                                          .y = {NULL, show_times, AXIS_LOGARITHMIC, true, 1}});
    for (size_t i = 0; i < from->ranks.count; i++) {
        const ranked_allocator *each = &from->ranks.allocators[i];
        chart_line line = {each->label, .ink = ink_of(from, each->label)};
        KEPT_APPEND(line.points, line.count,
                    (chart_point){each->by[RANK_BY_MEMORY].ratio, each->by[RANK_BY_SPEED].ratio});
        chart_add_line(&drawing, points, line);
    }
    return drawing;
}

static const char *show_percentile(double step)
{
    static const char *const names[] = {"p50", "p99", "p99.9", "max"};
    return names[(size_t)step % LENGTH(names)];
}

static chart latency_chart(source *from)
{
    static const struct {
        const char *name;
        size_t fields[4];
    } calls[] = {{"alloc",
                  {ROW_FIELD(alloc_p50_ns), ROW_FIELD(alloc_p99_ns), ROW_FIELD(alloc_p999_ns),
                   ROW_FIELD(alloc_max_ns)}},
                 {"free",
                  {ROW_FIELD(free_p50_ns), ROW_FIELD(free_p99_ns), ROW_FIELD(free_p999_ns),
                   ROW_FIELD(free_max_ns)}}};
    chart drawing = {.title = "Latency", .columns = 3};
    drawing.caption = "The time of single calls at the most threads, on a logarithmic scale: the "
                      "median of each percentile over the samples. Lower is better.";
    FOR_EACH_WORK(from, first, end)
    {
        const cell_group *group = end - 1;
        for (size_t c = 0; text_equal(first->first->pass, "latency") && c < LENGTH(calls); c++) {
            panel *lines = chart_add_panel(
                &drawing,
                (panel){PANEL_LINES,
                        kept_format("%s: %s", group->title, calls[c].name),
                        {.show = show_percentile, .kind = AXIS_STEPS},
                        .y = {threads_of(group->first), tick_duration, .kind = AXIS_LOGARITHMIC}});
            const cell *each;
            for (size_t at = 0; lines && (each = next_main_cell(group, &at));) {
                chart_line line = line_for(from, each);
                for (size_t p = 0; p < LENGTH(calls[c].fields); p++)
                    KEPT_APPEND(line.points, line.count,
                                (chart_point){exactly((double)p),
                                              exactly(figures_median(each, calls[c].fields[p]))});
                chart_add_line(&drawing, lines, line);
            }
        }
    }
    return drawing;
}

/* Of each stretch of a long timeline the highest point is kept, so that no peak is lost. */
static void add_timeline_point(chart_line *line, size_t index, size_t stride, chart_point point)
{
    if (index % stride == 0 || line->count == 0)
        KEPT_APPEND(line->points, line->count, point);
    else if (point.y.centre > line->points[line->count - 1].y.centre)
        line->points[line->count - 1] = point;
}

static double number_in(text_list parts, size_t index)
{
    char *end = NULL;
    double value = index < parts.count ? strtod(parts.items[index], &end) : 0;
    return end && end > parts.items[index] && !*end ? value : (double)NAN;
}

static void add_timeline(source *from, chart *drawing, panel *lines, const cell *samples)
{
    enum { MOST_POINTS = 160 };
    chart_line resident = line_for(from, samples), live = resident;
    live.dotted = true;
    live.label = kept_format("%s: live bytes", resident.label);
    text_list words = text_split(samples->first->timeline, ' ');
    size_t stride = words.count / MOST_POINTS + 1;
    for (size_t i = 0; i < words.count; i++) {
        text_list parts = text_split(words.items[i], '/');
        estimate time = exactly(1000 * number_in(parts, 0));
        add_timeline_point(&resident, i, stride, (chart_point){time, exactly(number_in(parts, 1))});
        add_timeline_point(&live, i, stride, (chart_point){time, exactly(number_in(parts, 2))});
    }
    chart_add_line(drawing, lines, live);
    chart_add_line(drawing, lines, resident);
}

static chart timeline_chart(source *from)
{
    chart drawing = {.title = "Memory over time", .columns = 3};
    drawing.caption = "RSS (solid) and the bytes that were live (dotted) in one sample, at the "
                      "most threads. The gap between the two is what the allocator holds on to.";
    FOR_EACH_WORK(from, first, end)
    {
        const cell_group *group = end - 1;
        bool soak = text_equal(group->first->pass, "soak"), started = false;
        panel *lines = NULL;
        const cell *each;
        for (size_t at = 0; (each = next_main_cell(group, &at));) {
            if (!*each->first->timeline)
                continue;
            if (!started)
                lines = chart_add_panel(
                    &drawing,
                    (panel){PANEL_LINES,
                            kept_format("%s%s", group->title, soak ? " (soak)" : ""),
                            {.show = tick_duration},
                            .y = {threads_of(group->first), tick_bytes, .kind = AXIS_BYTES}});
            started = true;
            add_timeline(from, &drawing, lines, each);
        }
    }
    return drawing;
}

chart_list charts_of_results(const cell_set *cells, const char *against)
{
    static chart (*const makers[])(source *) = {ranking_chart, workloads_chart, scaling_chart,
                                                modes_chart,   tradeoff_chart,  latency_chart,
                                                timeline_chart};
    source from = {cells, against, against ? against : "plain glibc (system/direct)",
                   .ranks = ranking_make(cells, against)};
    /* Inks follow the labels and not the ranking, so that two runs' pages look alike. */
    for (size_t g = 0; g < cells->count; g++)
        for (size_t i = 0; i < cells->groups[g].count; i++)
            ink_of(&from, cells->groups[g].cells[i].first->allocator);
    chart_list charts = {0};
    for (size_t i = 0; i < LENGTH(makers); i++) {
        KEPT_APPEND(charts.items, charts.count, makers[i](&from));
        charts.items[i].name = chart_names[i];
    }
    return charts;
}
