#include "benchmark/present/charts/source.h"

const char *const chart_names[] = {"ranking",  "metrics", "workloads", "scaling", "modes",
                                   "tradeoff", "latency", "timeline",  NULL};

chart_list charts_of_results(const cell_set *cells, const char *against)
{
    static chart (*const makers[])(source *) = {
        chart_of_ranking, chart_of_metrics,  chart_of_workloads, chart_of_scaling,
        chart_of_modes,   chart_of_tradeoff, chart_of_latency,   chart_of_timeline};
    source from = {cells, against, baseline_name(cells, against),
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
