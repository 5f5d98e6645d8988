/* The charts of a run that are about memory and latency. */
#include "benchmark/present/charts/source.h"

#include <stdlib.h>

static chart_line cases_of(source *from, const ranked_allocator *ranked)
{
    enum { MOST_CASES = 200 };
    const char *allocator = ranked->label;
    chart_line line = {ranked->name, .ink = source_ink(from, allocator)};
    for (size_t g = 0; g < from->cells->count && line.count < MOST_CASES; g++) {
        const cell_group *group = &from->cells->groups[g];
        const cell *own = cells_is_ranked(group) ? baseline_main_cell(group, allocator) : NULL;
        const cell *baseline = own ? baseline_of(group, own, from->against) : NULL;
        double peak = baseline ? cells_median(own, ROW_FIELD(peak_rss_bytes)) : (double)NAN;
        if (isnan(peak))
            continue;
        double usual = cells_median(baseline, ROW_FIELD(peak_rss_bytes));
        ARENA_APPEND(
            line.points, line.count,
            (chart_point){exactly(fmax(peak, RANKING_RSS_FLOOR) / fmax(usual, RANKING_RSS_FLOOR)),
                          exactly(speed_time_ratio(baseline, own).centre),
                          arena_format("%s, %s", group->title, source_threads(group->first))});
    }
    return line;
}

chart chart_of_tradeoff(source *from)
{
    chart drawing = {.title = "Speed against memory"};
    drawing.caption = arena_format("Both over %s. Up is faster and left is smaller, so the best "
                                   "corner is the top left. A peak below 1 MiB counts as that.",
                                   from->baseline);
    if (from->ranks.count < 2 || isnan(from->ranks.allocators[0].by[RANK_BY_MEMORY].ratio.centre))
        return drawing;
    panel blank = {PANEL_SCATTER,
                   "Speed, overall",
                   {"peak RSS", source_show_times, AXIS_LOGARITHMIC, true, 1},
                   .y = {NULL, source_show_times, AXIS_LOGARITHMIC, true, 1}};
    chart_add_panel(&drawing, blank);
    blank.kind = PANEL_CLOUD;
    blank.title = "Speed, for each workload and thread count";
    bool has_cases = from->ranks.groups > 1;
    if (has_cases)
        chart_add_panel(&drawing, blank);
    drawing.columns = (int)drawing.count;
    for (size_t i = 0; i < from->ranks.count; i++) {
        const ranked_allocator *each = &from->ranks.allocators[i];
        chart_line line = {each->name, .ink = source_ink(from, each->label)};
        ARENA_APPEND(
            line.points, line.count,
            (chart_point){each->by[RANK_BY_MEMORY].ratio, .y = each->by[RANK_BY_SPEED].ratio});
        chart_add_line(&drawing, &drawing.panels[0], line);
        if (has_cases)
            chart_add_line(&drawing, &drawing.panels[1], cases_of(from, each));
    }
    return drawing;
}

static const char *show_percentile(double step)
{
    static const char *const names[] = {"p50", "p99", "p99.9"};
    return names[(size_t)step % LENGTH(names)];
}

chart chart_of_latency(source *from)
{
    static const struct {
        const char *name;
        size_t fields[3];
    } calls[] = {
        {"alloc", {ROW_FIELD(alloc_p50_ns), ROW_FIELD(alloc_p99_ns), ROW_FIELD(alloc_p999_ns)}},
        {"free", {ROW_FIELD(free_p50_ns), ROW_FIELD(free_p99_ns), ROW_FIELD(free_p999_ns)}}};
    chart drawing = {.title = "Latency", .columns = 4};
    drawing.caption = "The time of single calls at the most threads, on a logarithmic scale: the "
                      "median of each percentile over the samples. Lower is better. The tables "
                      "also have the slowest call.";
    const cell_group *end = from->cells->groups + from->cells->count;
    for (const cell_group *group = from->cells->groups; group < end; group++) {
        bool is_drawn = group->has_most_threads && text_equal(group->first->pass, "latency");
        for (size_t c = 0; is_drawn && c < LENGTH(calls); c++) {
            panel *lines = chart_add_panel(
                &drawing,
                (panel){PANEL_LINES,
                        group->title,
                        {arena_format("%s, %s", calls[c].name, source_threads(group->first)),
                         show_percentile, .kind = AXIS_STEPS},
                        .y = {.show = source_tick_duration, .kind = AXIS_LOGARITHMIC}});
            for (const cell *each = NULL; lines && (each = baseline_next_main_cell(group, each));) {
                chart_line line = source_line(from, each);
                for (size_t p = 0; p < LENGTH(calls[c].fields); p++)
                    ARENA_APPEND(line.points, line.count,
                                 (chart_point){exactly((double)p), .y = exactly(cells_median(
                                                                       each, calls[c].fields[p]))});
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
        ARENA_APPEND(line->points, line->count, point);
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
    chart_line resident = source_line(from, samples), live = resident;
    live.dotted = true;
    live.label = arena_format("%s: live bytes", resident.label);
    text_list words = text_split(samples->first->timeline, ' ');
    size_t stride = words.count / MOST_POINTS + 1;
    for (size_t i = 0; i < words.count; i++) {
        text_list parts = text_split(words.items[i], '/');
        estimate time = exactly(1000 * number_in(parts, 0));
        add_timeline_point(&resident, i, stride,
                           (chart_point){time, .y = exactly(number_in(parts, 1))});
        add_timeline_point(&live, i, stride,
                           (chart_point){time, .y = exactly(number_in(parts, 2))});
    }
    chart_add_line(drawing, lines, live);
    chart_add_line(drawing, lines, resident);
}

chart chart_of_timeline(source *from)
{
    chart drawing = {.title = "Memory over time", .columns = 3};
    drawing.caption = "RSS (solid) and the bytes that were live (dotted) in one sample, at the "
                      "most threads. The gap between the two is what the allocator holds on to.";
    const cell_group *end = from->cells->groups + from->cells->count;
    for (const cell_group *group = from->cells->groups; group < end; group++) {
        bool soak = text_equal(group->first->pass, "soak"), started = false;
        panel *lines = NULL;
        for (const cell *each = NULL; (each = baseline_next_main_cell(group, each));) {
            if (!group->has_most_threads || !*each->first->timeline)
                continue;
            if (!started)
                lines = chart_add_panel(
                    &drawing, (panel){PANEL_LINES,
                                      arena_format("%s%s", group->title, soak ? " (soak)" : ""),
                                      {.show = source_tick_duration},
                                      .y = {source_threads(group->first), source_tick_bytes,
                                            .kind = AXIS_BYTES}});
            started = true;
            add_timeline(from, &drawing, lines, each);
        }
    }
    return drawing;
}
