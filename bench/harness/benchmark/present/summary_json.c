#include "benchmark/present/summary.h"

#include "base/output.h"
#include "benchmark/analysis/cell_metrics.h"
#include "benchmark/analysis/ranking.h"
#include "benchmark/analysis/stats_cost.h"
#include "benchmark/analysis/timer_agreement.h"
#include "benchmark/rows/write.h"
#include "outcome/outcome.h"

#include <math.h>

static json_t *with_interval(estimate figure)
{
    return isnan(figure.centre)
               ? json_null()
               : json_pack("{s:o,s:o,s:o}", "value", json_number_or_null(figure.centre), "low",
                           json_number_or_null(figure.low), "high",
                           json_number_or_null(figure.high));
}

static json_t *metrics_to_json(const cell_group *group, const cell *samples, const char *against)
{
    json_t *array = json_array();
    metric_list all = cell_metrics_of_group(group);
    for (const metric *each = all.items; each < all.items + all.count; each++) {
        estimate speed = cell_metrics_speed(samples, baseline_of(group, samples, against), each);
        json_array_append_new(
            array, json_pack("{s:s,s:s,s:s,s:o,s:o}", "name", each->name, "better",
                             each->higher_is_better ? "higher" : "lower", "unit", each->unit,
                             "median", json_number_or_null(cell_metrics_median(samples, each)),
                             "ratio", with_interval(cell_metrics_as_value(speed, each))));
    }
    return array;
}

static json_t *rest_to_json(const cell *samples)
{
    estimate steady = summary_bytes(samples, ROW_FIELD(steady_rss_bytes));
    if (steady.count == 0)
        return json_null();
    return_times returns = summary_return_times(samples);
    return json_pack("{s:o,s:o,s:o,s:o,s:I}", "steady_rss_bytes", with_interval(steady),
                     "rested_rss_bytes",
                     with_interval(summary_bytes(samples, ROW_FIELD(rested_rss_bytes))),
                     "return_ns", with_interval(returns.time), "watched_ns",
                     json_number_or_null(cells_median(samples, ROW_FIELD(watched_ns))),
                     "samples_returned", (json_int_t)returns.time.count);
}

/* What tells one case from another, to which the caller adds its figures. */
static json_t *case_to_json(const cell_group *group)
{
    return json_pack("{s:o,s:o,s:I,s:o}", "workload", output_json_text(group->first->workload),
                     "params", output_json_text(group->first->params), "threads",
                     (json_int_t)group->first->threads, "placement",
                     json_text_or_null(group->first->placement));
}

static json_t *joined(json_t *object, json_t *more)
{
    json_object_update_new(object, more);
    return object;
}

static json_t *cell_to_json(const cell_group *group, const cell *samples, const char *against,
                            const stats_cost *cost)
{
    const row *first = samples->first;
    const cell *baseline = baseline_of(group, samples, against);
    return joined(
        case_to_json(group),
        json_pack(
            "{s:o,s:o,s:o,s:I,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o}", "allocator",
            output_json_text(first->allocator), "mode", output_json_text(first->mode), "timer",
            output_json_text(first->timer), "samples", (json_int_t)samples->count, "ops_per_second",
            json_number_or_null(speed_ops_per_second(samples)), "speed",
            with_interval(speed_time_ratio(baseline, samples)), "baseline",
            baseline ? output_json_text(row_subject(baseline->first)) : json_null(),
            "peak_rss_bytes", json_number_or_null(cells_median(samples, ROW_FIELD(peak_rss_bytes))),
            "on_over_off", cost ? with_interval(cost->ratio) : json_null(), "stats_ns_per_op",
            cost ? with_interval(speed_extra_ns_per_op(samples, cost->off)) : json_null(),
            "metrics", metrics_to_json(group, samples, against), "rest", rest_to_json(samples)));
}

static json_t *counts_to_json(const cell_set *cells)
{
    json_t *array = json_array();
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        for (size_t i = 0; row_is_counted(group->first) && i < group->count; i++) {
            const cell *each = &group->cells[i];
            json_t *figures = json_pack(
                "{s:o,s:o,s:o,s:o,s:o}", "allocator", output_json_text(each->first->allocator),
                "mode", output_json_text(each->first->mode), "instructions_per_op",
                json_number_or_null(speed_instructions_per_op(each)), "system_calls",
                json_number_or_null(cells_median(each, ROW_FIELD(system_calls))),
                "stats_instructions_per_op",
                json_number_or_null(speed_instructions_of_stats(group, each)));
            json_array_append_new(array, joined(case_to_json(group), figures));
        }
    }
    return array;
}

static void add_standing(json_t *entry, const char *measure, const standing *result)
{
    bool has_counts = result->worst_case && !isnan(result->ratio.low);
    json_object_set_new(entry, arena_format("%s_place", measure),
                        json_integer((json_int_t)result->place));
    json_object_set_new(entry, measure, with_interval(result->ratio));
    json_object_set_new(entry, arena_format("%s_wins", measure),
                        has_counts ? json_integer((json_int_t)result->wins) : json_null());
    json_object_set_new(entry, arena_format("%s_losses", measure),
                        has_counts ? json_integer((json_int_t)result->losses) : json_null());
    json_object_set_new(
        entry, arena_format("%s_worst_case", measure),
        result->worst_case ? joined(case_to_json(result->worst_case),
                                    json_pack("{s:o}", "ratio", with_interval(result->worst_ratio)))
                           : json_null());
}

static json_t *ranking_to_json(const cell_set *cells, const char *against)
{
    json_t *array = json_array();
    ranking order = ranking_make(cells, against);
    for (size_t i = 0; i < order.count; i++) {
        const ranked_allocator *each = &order.allocators[i];
        json_t *entry = json_pack("{s:o}", "allocator", output_json_text(each->label));
        add_standing(entry, "speed", &each->by[RANK_BY_SPEED]);
        add_standing(entry, "memory", &each->by[RANK_BY_MEMORY]);
        json_array_append_new(array, entry);
    }
    return array;
}

static json_t *overall_to_json(stats_cost_list costs, const char *allocator)
{
    overall_cost overall = stats_cost_overall(costs, allocator);
    return json_pack("{s:o,s:I,s:b}", "on_over_off",
                     overall.is_fault ? json_null() : with_interval(overall.ratio), "cases",
                     (json_int_t)overall.ratio.count, "is_fault", overall.is_fault);
}

static json_t *costs_to_json(stats_cost_list costs)
{
    if (costs.count == 0)
        return json_null();
    json_t *allocators = json_array();
    text_list labels = stats_cost_allocators(costs);
    for (size_t i = 0; i < labels.count; i++)
        json_array_append_new(
            allocators, joined(json_pack("{s:o}", "allocator", output_json_text(labels.items[i])),
                               overall_to_json(costs, labels.items[i])));
    json_t *faults = json_array();
    for (const stats_cost *each = costs.items; each < costs.items + costs.count; each++)
        if (each->is_fault)
            json_array_append_new(
                faults, joined(case_to_json(each->group),
                               json_pack("{s:o,s:o,s:o}", "allocator",
                                         output_json_text(each->on->first->allocator), "timer",
                                         output_json_text(each->on->first->timer), "on_over_off",
                                         with_interval(each->ratio))));
    return joined(overall_to_json(costs, NULL),
                  json_pack("{s:o,s:o}", "allocators", allocators, "faults", faults));
}

static json_t *timers_to_json(const cell_set *cells, const char *against)
{
    timer_agreement timers = timer_agreement_find(cells, against);
    if (timers.count == 0)
        return json_null();
    json_t *ratios = json_array();
    for (const timer_pair *each = timers.pairs; each < timers.pairs + timers.count; each++)
        json_array_append_new(ratios,
                              joined(case_to_json(each->group),
                                     json_pack("{s:o,s:s,s:o,s:o,s:s}", "allocator",
                                               output_json_text(each->allocator), "figure",
                                               each->is_cost ? "on_over_off" : "speed", "internal",
                                               with_interval(each->internal), "hyperfine",
                                               with_interval(each->hyperfine), "verdict",
                                               timer_agreement_name(each->verdict))));
    return json_pack("{s:s,s:o}", "verdict", timer_agreement_name(timers.verdict), "ratios",
                     ratios);
}

json_t *summary_to_json(const cell_set *cells, const char *against)
{
    json_t *figures = json_array();
    stats_cost_list costs = stats_cost_find(cells);
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++)
        for (const cell *each = group->cells;
             cells_is_timing(group) && each < group->cells + group->count; each++)
            json_array_append_new(
                figures, cell_to_json(group, each, against, stats_cost_of(costs, group, each)));
    return json_pack("{s:i,s:o,s:o,s:o,s:o,s:o,s:o,s:o}", "format", ROW_FORMAT, "against",
                     against ? output_json_text(against) : json_null(), "ranking",
                     ranking_to_json(cells, against), "stats_cost", costs_to_json(costs), "timers",
                     timers_to_json(cells, against), "cells", figures, "instructions",
                     counts_to_json(cells), "samples", results_to_json(cells->rows));
}

void summary_write_json(output *file, const cell_set *cells, const char *against,
                        const claim_list *claims)
{
    if (!file)
        return;
    json_t *document = summary_to_json(cells, against);
    json_object_set_new(document, "deploy", summary_deploy_to_json(cells));
    json_object_set_new(document, "outcome", outcome_to_json(claims));
    output_write_json(file, document);
}
