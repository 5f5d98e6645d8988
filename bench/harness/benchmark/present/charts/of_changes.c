/* What the charts of a comparison show: a panel for each allocator and mode, worst cell first. */
#include "benchmark/present/charts/charts.h"

#include "base/intern_table.h"
#include "benchmark/present/changes.h"

#include <math.h>

static chart_row row_of(const judgement *item, const check *result)
{
    static const size_t inks[VERDICT_COUNT] = {[VERDICT_WORSE] = INK_BAD,
                                               [VERDICT_BETTER] = INK_GOOD,
                                               [VERDICT_INCONCLUSIVE] = INK_UNSURE,
                                               [VERDICT_BOUNDED] = INK_NEUTRAL,
                                               [VERDICT_SAME] = INK_NEUTRAL};
    const char *word = result->verdict == VERDICT_SAME ? "" : verdict_name(result->verdict);
    double tolerance = result->aspect == ASPECT_MEMORY ? result->tolerance / result->before
                                                       : expm1(result->tolerance);
    return (chart_row){result->metric ? result->metric->name : changes_workload(item),
                       arena_format("%s %s", word, changes_percent(changes_shown(result).centre)),
                       result->change, inks[result->verdict], isfinite(tolerance) ? tolerance : 0};
}

static void add_rows(chart *drawing, intern_table *panels, const judgement *items, size_t count,
                     aspect which)
{
    for (const judgement *item = items; item < items + count; item++) {
        for (const check *each = item->checks; each < item->checks + item->check_count; each++) {
            /* Most peaks do not move, and a chart of those would hide the others. */
            if (each->aspect != which ||
                (which == ASPECT_MEMORY &&
                 (each->verdict == VERDICT_SAME || each->verdict == VERDICT_BOUNDED ||
                  isnan(each->change.centre))))
                continue;
            size_t number = intern_add_text(panels, changes_subject(item));
            if (number >= drawing->count)
                chart_add_panel(drawing,
                                (panel){PANEL_INTERVALS, changes_subject(item),
                                        .x = {.show = chart_show_change, .has_mark = true}});
            chart_add_row(drawing, number < drawing->count ? &drawing->panels[number] : NULL,
                          row_of(item, each));
        }
    }
}

chart_list charts_of_changes(const comparison *whole)
{
    static const struct {
        aspect aspect;
        const char *name, *title;
    } kinds[] = {{ASPECT_TIME, "time", "Time"},
                 {ASPECT_OWN_TIME, "program", "The program's own time"},
                 {ASPECT_METRIC, "metrics", "Metrics"},
                 {ASPECT_OWN_METRIC, "own-metrics", "The program's own metrics"},
                 {ASPECT_ALLOC_P999, "alloc-tail", "p99.9 of an allocation"},
                 {ASPECT_FREE_P999, "free-tail", "p99.9 of a free"},
                 {ASPECT_MEMORY, "memory", "Peak RSS, where it may have moved"},
                 {ASPECT_STATS_COST, "stats", "The cost of stats"}};
    chart_list charts = {0};
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        chart drawing = {kinds[i].name, kinds[i].title, .columns = 2};
        drawing.caption = arena_format(
            "NEW against BASE, with the 90%% interval; right is worse. The shaded band is the "
            "threshold, and a row without a word is the same.%s",
            whole->timings.advice && kinds[i].aspect != ASPECT_MEMORY
                ? " The machines differ, so this is advice."
                : "");
        intern_table panels = {0};
        add_rows(&drawing, &panels, whole->overall, whole->overall_count, kinds[i].aspect);
        add_rows(&drawing, &panels, whole->cells, whole->count, kinds[i].aspect);
        ARENA_APPEND(charts.items, charts.count, drawing);
    }
    return charts;
}
