/* The sections that say what counting costs. */
#include "benchmark/present/summary_sections.h"

#include "base/quantity.h"
#include "benchmark/analysis/stats_cost.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_NAMED = 3 };

static const char *percent_interval(estimate ratio)
{
    return isnan(ratio.low) ? "-"
                            : arena_format("%s..%s", summary_signed((ratio.low - 1) * 100, 1),
                                           summary_percent(ratio.high));
}

static const char *nanoseconds(double value)
{
    if (fabs(value) >= 9999.5 && fabs(value) < 999.5e6)
        return fabs(value) < 999.5e3 ? arena_format("%+.0fk", value / 1e3)
                                     : arena_format("%+.1fM", value / 1e6);
    return summary_signed(value, fabs(value) >= 9.995 ? 1 : 2);
}

/* An interval that lies below zero and is no fault is one of those that miss by chance. */
static const char *noise_remark(estimate ratio)
{
    return isnan(ratio.low) ? "too few rounds" : ratio.low > 1 ? "" : "within noise";
}

static void add_stats_cost(table *rows, const stats_cost *cost)
{
    estimate extra = speed_extra_ns_per_op(cost->on, cost->off);
    bool per_op = !row_is_program(cost->on->first);
    table_add(rows, cost->on->first->allocator);
    table_add_toned(rows, cost->ratio.low > 1 ? TONE_PLAIN : TONE_FAINT,
                    summary_percent(cost->ratio.centre));
    table_add_toned(rows, TONE_FAINT, percent_interval(cost->ratio));
    table_add(rows, per_op ? nanoseconds(extra.centre) : "-");
    table_add_toned(rows, TONE_FAINT,
                    !per_op || isnan(extra.low)
                        ? "-"
                        : arena_format("%s..%s", nanoseconds(extra.low), nanoseconds(extra.high)));
    table_add_toned(rows, cost->is_fault ? TONE_WARNING : TONE_FAINT,
                    cost->is_fault ? "fault" : noise_remark(cost->ratio));
}

const char *summary_overall_cost(const cell_set *cells)
{
    overall_cost overall = stats_cost_overall(stats_cost_find(cells), NULL);
    estimate mean = overall.ratio;
    if (overall.is_fault || (mean.count == 0 && overall.faults))
        return "Stats cost an unknown amount: they measured as clearly negative, which is a fault "
               "of measurement.";
    if (mean.count == 0)
        return NULL;
    text_list remarks = {0};
    if (!isnan(mean.low))
        text_list_add(&remarks, percent_interval(mean));
    if (*noise_remark(mean))
        text_list_add(&remarks, noise_remark(mean));
    return arena_format(
        "Stats cost %s (%s)%s%s.", summary_percent(mean.centre), text_join(remarks, ", "),
        mean.count > 1 ? arena_format(", as the geometric mean of %zu", mean.count) : "",
        overall.faults ? arena_format(", leaving out %zu fault%s of measurement", overall.faults,
                                      overall.faults == 1 ? "" : "s")
                       : "");
}

const char *summary_cost_faults(const cell_set *cells)
{
    stats_cost_list costs = stats_cost_find(cells);
    text_list named = {0};
    size_t count = 0;
    for (size_t i = 0; i < costs.count; i++) {
        const stats_cost *each = &costs.items[i];
        if (each->is_fault && count++ < MOST_NAMED)
            text_list_format(&named, "%s on %s (%s)", each->on->first->allocator,
                             ranking_case_name(each->group), summary_percent(each->ratio.centre));
    }
    if (count > MOST_NAMED)
        text_list_format(&named, "and %zu more that --details shows", count - MOST_NAMED);
    return count ? arena_format("Stats cannot make the work faster, so a clearly negative cost is "
                                "a fault of measurement, and is in no mean: %s.",
                                text_join(named, ", "))
                 : NULL;
}

void summary_stats_cost(const page *to, const cell_set *cells)
{
    table rows = table_new("lrlrrrrl", "workload", "threads", "allocator", "cost", "95% interval",
                           "ns/op", "95% interval", "");
    const cell_group *latest = NULL;
    stats_cost_list costs = stats_cost_find(cells);
    for (size_t i = 0; i < costs.count; i++) {
        summary_add_group(&rows, costs.items[i].group, &latest);
        add_stats_cost(&rows, &costs.items[i]);
    }
    if (page_section(to, "Cost of stats: time on over time off", &rows))
        to->paragraph(to, TONE_FAINT,
                      "\"Within noise\": these samples cannot tell the cost from zero.");
}

/* By what they surely cost, or a wide interval's luck would lead the list. */
static int costliest_first(const void *left, const void *right)
{
    double a = fmax(((const stats_cost *)left)->ratio.low, 0);
    double b = fmax(((const stats_cost *)right)->ratio.low, 0);
    return ORDER(b, a);
}

static const char *costliest_cases(stats_cost_list sorted, const char *label)
{
    text_list cases = {0};
    for (size_t i = 0; i < sorted.count && cases.count < MOST_NAMED; i++) {
        const stats_cost *each = &sorted.items[i];
        if (stats_cost_counts(each) && text_equal(each->on->first->allocator, label) &&
            each->ratio.low > 1)
            text_list_format(&cases, "%s %s", ranking_case_name(each->group),
                             summary_percent(each->ratio.centre));
    }
    return cases.count ? text_join(cases, ", ") : "none is clear of the noise";
}

void summary_stats_overall(const page *to, const cell_set *cells)
{
    stats_cost_list costs = stats_cost_find(cells);
    text_list labels = stats_cost_allocators(costs);
    if (costs.count)
        qsort(costs.items, costs.count, sizeof *costs.items, costliest_first);
    table rows =
        table_new("lrrl", "allocator", "overall", "95% interval", "costliest (workload/threads)");
    for (size_t i = 0; i < labels.count; i++) {
        overall_cost overall = stats_cost_overall(costs, labels.items[i]);
        table_add(&rows, labels.items[i]);
        table_add(&rows, overall.is_fault ? "fault" : summary_percent(overall.ratio.centre));
        table_add_toned(&rows, TONE_FAINT,
                        overall.is_fault ? "-" : percent_interval(overall.ratio));
        table_add(&rows, costliest_cases(costs, labels.items[i]));
    }
    page_section(to, "Cost of stats: time on over time off", &rows);
}

/* The mode that shows best what this one adds. */
static const cell *next_cheaper(const cell_group *group, const row *sample)
{
    static const char *const ladder[] = {"on", "off", "direct"};
    bool is_plain = text_equal(sample->mode, "off") || text_equal(sample->mode, "on");
    for (size_t i = is_plain ? LENGTH(ladder) - 1 : 0; i < LENGTH(ladder); i++) {
        const cell *other = cells_find(group, sample->allocator, ladder[i]);
        if (other)
            return text_equal(sample->mode, "direct") ? NULL : other;
    }
    return NULL;
}

static bool compares_modes(const cell_group *group)
{
    for (const cell *each = group->cells; each < group->cells + group->count; each++)
        if (!row_is_reference(each->first) && !text_equal(each->first->mode, "off") &&
            !text_equal(each->first->mode, "on"))
            return cells_is_timing(group);
    return false;
}

void summary_mode_costs(const page *to, const cell_set *cells)
{
    table rows = table_new("lrllrrr", "workload", "threads", "allocator", "modes", "time",
                           "95% interval", "ns/op");
    const cell_group *latest = NULL;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        size_t count = compares_modes(group) ? group->count : 0;
        for (const cell *each = group->cells; each < group->cells + count; each++) {
            const cell *other = next_cheaper(group, each->first);
            if (!other)
                continue;
            estimate ratio = speed_time_ratio(each, other);
            summary_add_group(&rows, group, &latest);
            table_add(&rows, each->first->allocator);
            table_add(&rows, arena_format("%s/%s", each->first->mode, other->first->mode));
            table_add(&rows, summary_ratio(ratio.centre));
            table_add_toned(&rows, TONE_FAINT, summary_interval(ratio));
            table_add(&rows, row_is_program(each->first)
                                 ? "-"
                                 : arena_format("%s/%s", show_three_digits(speed_ns_per_op(each)),
                                                show_three_digits(speed_ns_per_op(other))));
        }
    }
    page_section(to, "Cost of each mode", &rows);
}
