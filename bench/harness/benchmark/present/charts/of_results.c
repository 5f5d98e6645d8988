#include "benchmark/present/charts/source.h"

#include "benchmark/present/summary_format.h"

#include <inttypes.h>

const char *const chart_names[] = {"ranking",  "metrics", "workloads", "scaling", "modes",
                                   "tradeoff", "latency", "timeline",  NULL};

size_t source_ink(source *from, const char *allocator)
{
    return numbering_add_text(&from->allocators, allocator) % INK_SERIES;
}

const char *source_show_times(double ratio)
{
    return arena_format(fabs(ratio) < 1000 ? "%.3g\u00d7" : "%.0f\u00d7", ratio);
}

const char *source_tidy(const char *text)
{
    size_t end = strspn(text, "-0123456789."), kept = end;
    while (memchr(text, '.', kept) && (text[kept - 1] == '0' || text[kept - 1] == '.'))
        kept--;
    return kept == 1 && text[0] == '0' ? "0" : arena_format("%.*s%s", (int)kept, text, text + end);
}

const char *source_threads(const row *sample)
{
    return arena_format("%" PRId64 " thread%s", sample->threads, sample->threads == 1 ? "" : "s");
}

const cell *source_next_cell(const cell_group *group, size_t *at)
{
    if (*at == group->count)
        return NULL;
    const char *allocator = group->cells[*at].first->allocator;
    while (*at < group->count && text_equal(group->cells[*at].first->allocator, allocator))
        ++*at;
    return figures_main_cell(group, allocator);
}

const cell_group *source_end_of_work(const source *from, const cell_group *first)
{
    while (!summary_has_most_threads(from->cells, first))
        first++;
    return first + 1;
}

chart_line source_line(source *from, const cell *samples)
{
    return (chart_line){summary_cell_name(samples),
                        .ink = source_ink(from, samples->first->allocator)};
}

chart_list charts_of_results(const cell_set *cells, const char *against)
{
    static chart (*const makers[])(source *) = {
        chart_of_ranking, chart_of_metrics,  chart_of_workloads, chart_of_scaling,
        chart_of_modes,   chart_of_tradeoff, chart_of_latency,   chart_of_timeline};
    source from = {cells, against, figures_baseline_name(cells, against),
                   .ranks = ranking_make(cells, against)};
    /* Inks follow the labels and not the ranking, so that two runs' pages look alike. */
    for (size_t g = 0; g < cells->count; g++)
        for (size_t i = 0; i < cells->groups[g].count; i++)
            source_ink(&from, cells->groups[g].cells[i].first->allocator);
    chart_list charts = {0};
    for (size_t i = 0; i < LENGTH(makers); i++) {
        ARENA_APPEND(charts.items, charts.count, makers[i](&from));
        charts.items[i].name = chart_names[i];
    }
    return charts;
}
