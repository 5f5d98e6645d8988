#include "benchmark/present/summary.h"

#include "base/output.h"
#include "benchmark/analysis/ranking.h"
#include "benchmark/analysis/scores.h"
#include "benchmark/rows/write.h"
#include "outcome/outcome.h"

#include <math.h>

static json_t *number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *with_interval(estimate figure)
{
    return isnan(figure.centre) ? json_null()
                                : json_pack("{s:o,s:o,s:o}", "value", number(figure.centre), "low",
                                            number(figure.low), "high", number(figure.high));
}

static json_t *metrics_to_json(const cell_group *group, const cell *samples, const char *against)
{
    json_t *array = json_array();
    metric_list all = scores_of_group(group);
    for (const metric *each = all.items; each < all.items + all.count; each++) {
        estimate speed = scores_speed(samples, figures_baseline(group, samples, against), each);
        json_array_append_new(array,
                              json_pack("{s:s,s:s,s:s,s:o,s:o}", "name", each->name, "better",
                                        each->higher_is_better ? "higher" : "lower", "unit",
                                        each->unit, "median", number(scores_median(samples, each)),
                                        "ratio", with_interval(scores_as_value(speed, each))));
    }
    return array;
}

static json_t *cell_to_json(const cell_group *group, const cell *samples, const char *against)
{
    const row *first = samples->first;
    const cell *off =
        text_equal(first->mode, "on") ? cells_find(group, first->allocator, "off") : NULL;
    return json_pack(
        "{s:o,s:o,s:o,s:o,s:I,s:o,s:I,s:o,s:o,s:o,s:o,s:o,s:o}", "workload",
        output_json_text(first->workload), "params", output_json_text(first->params), "allocator",
        output_json_text(first->allocator), "mode", output_json_text(first->mode), "threads",
        (json_int_t)first->threads, "timer", output_json_text(first->timer), "samples",
        (json_int_t)samples->count, "ops_per_second", number(figures_ops_per_second(samples)),
        "speed",
        with_interval(figures_time_ratio(figures_baseline(group, samples, against), samples)),
        "peak_rss_bytes", number(figures_median(samples, ROW_FIELD(peak_rss_bytes))), "on_over_off",
        with_interval(figures_time_ratio(samples, off)), "stats_ns_per_op",
        off ? with_interval(figures_extra_ns_per_op(samples, off)) : json_null(), "metrics",
        metrics_to_json(group, samples, against));
}

static json_t *ranking_to_json(const cell_set *cells, const char *against)
{
    json_t *array = json_array();
    ranking order = ranking_make(cells, against);
    for (const ranked_allocator *each = order.allocators;
         order.count && each < order.allocators + order.count; each++)
        json_array_append_new(
            array, json_pack("{s:o,s:I,s:o,s:I,s:o}", "allocator", output_json_text(each->label),
                             "speed_place", (json_int_t)each->by[RANK_BY_SPEED].place, "speed",
                             with_interval(each->by[RANK_BY_SPEED].ratio), "memory_place",
                             (json_int_t)each->by[RANK_BY_MEMORY].place, "memory",
                             with_interval(each->by[RANK_BY_MEMORY].ratio)));
    return array;
}

json_t *summary_to_json(const cell_set *cells, const char *against)
{
    json_t *figures = json_array();
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++)
        for (size_t c = 0; cells_is_timing(group) && c < group->count; c++)
            json_array_append_new(figures, cell_to_json(group, &group->cells[c], against));
    return json_pack("{s:i,s:o,s:o,s:o,s:o}", "format", ROW_FORMAT, "against",
                     against ? output_json_text(against) : json_null(), "ranking",
                     ranking_to_json(cells, against), "cells", figures, "samples",
                     results_to_json(cells->rows));
}

void summary_write_json(output *file, const cell_set *cells, const char *against,
                        const claim_list *claims)
{
    if (!file)
        return;
    json_t *document = summary_to_json(cells, against);
    json_object_set_new(document, "outcome", outcome_to_json(claims));
    output_write_json(file, document);
}
