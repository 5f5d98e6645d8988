/* The sections that say what counting costs. */
#include "benchmark/present/summary.h"

#include "base/quantity.h"
#include "benchmark/analysis/ranking.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_DEAREST = 3 };

/* Short even when it is huge, as an interval of two or three rounds is. */
static const char *signed_figure(double value, int decimals)
{
    return isnan(value)         ? "-"
           : fabs(value) >= 1e5 ? arena_format("%+.0e", value)
                                : arena_format("%+.*f", fabs(value) >= 99.95 ? 0 : decimals, value);
}

const char *summary_percent(double ratio)
{
    return isnan(ratio) ? "-" : arena_format("%s%%", signed_figure((ratio - 1) * 100, 1));
}

static const char *percent_interval(estimate ratio)
{
    return isnan(ratio.low) ? "-"
                            : arena_format("%s..%s", signed_figure((ratio.low - 1) * 100, 1),
                                           summary_percent(ratio.high));
}

static const char *nanoseconds(double value)
{
    if (fabs(value) >= 9999.5 && fabs(value) < 999.5e6)
        return fabs(value) < 999.5e3 ? arena_format("%+.0fk", value / 1e3)
                                     : arena_format("%+.1fM", value / 1e6);
    return signed_figure(value, fabs(value) >= 9.995 ? 1 : 2);
}

static const char *noise_remark(estimate ratio)
{
    return isnan(ratio.low) ? "too few rounds" : figures_differs(ratio) ? "" : "within noise";
}

static void add_stats_cost(table *rows, const cell *on, const cell *off, estimate ratio)
{
    estimate extra = figures_extra_ns_per_op(on, off);
    bool per_op = !row_is_program(on->first);
    table_add(rows, on->first->allocator);
    table_add_toned(rows, figures_differs(ratio) ? TONE_PLAIN : TONE_FAINT,
                    summary_percent(ratio.centre));
    table_add_toned(rows, TONE_FAINT, percent_interval(ratio));
    table_add(rows, per_op ? nanoseconds(extra.centre) : "-");
    table_add_toned(rows, TONE_FAINT,
                    !per_op || isnan(extra.low)
                        ? "-"
                        : arena_format("%s..%s", nanoseconds(extra.low), nanoseconds(extra.high)));
    table_add_toned(rows, TONE_FAINT, noise_remark(ratio));
}

typedef struct stats_cost {
    const cell_group *group;
    const cell *on, *off;
    estimate ratio;
} stats_cost;

typedef struct cost_list {
    stats_cost *items;
    size_t count;
} cost_list;

/* `ranked` leaves out the cross-checks. */
static cost_list find_costs(const cell_set *cells, bool ranked)
{
    cost_list found = {0};
    bool internal_only = ranked && ranking_has_internal_times(cells);
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        for (const cell *on = group->cells;
             ranking_takes(group, internal_only) && on < group->cells + group->count; on++) {
            const cell *off = text_equal(on->first->mode, "on")
                                  ? cells_find(group, on->first->allocator, "off")
                                  : NULL;
            if (off)
                ARENA_APPEND(found.items, found.count,
                             (stats_cost){group, on, off, figures_time_ratio(on, off)});
        }
    }
    return found;
}

/* Of one allocator, or of all for NULL. */
static estimate overall_cost(cost_list costs, const char *label)
{
    estimate *ratios = arena_alloc(costs.count, sizeof *ratios);
    size_t count = 0;
    for (size_t i = 0; i < costs.count; i++)
        if (!label || text_equal(costs.items[i].on->first->allocator, label))
            ratios[count++] = costs.items[i].ratio;
    return figures_geometric_mean(ratios, count);
}

const char *summary_overall_cost(const cell_set *cells)
{
    estimate overall = overall_cost(find_costs(cells, true), NULL);
    if (overall.count == 0)
        return NULL;
    return arena_format(
        "Stats cost %s (%s%s)%s.", summary_percent(overall.centre),
        isnan(overall.low)
            ? ""
            : arena_format("%s%s", percent_interval(overall), figures_differs(overall) ? "" : ", "),
        noise_remark(overall),
        overall.count > 1 ? arena_format(", as the geometric mean of %zu", overall.count) : "");
}

void summary_stats_cost(const page *to, const cell_set *cells)
{
    table rows = table_new("lrlrrrrl", "workload", "threads", "allocator", "cost", "95% interval",
                           "ns/op", "95% interval", "");
    const cell_group *latest = NULL;
    cost_list costs = find_costs(cells, false);
    for (size_t i = 0; i < costs.count; i++) {
        summary_add_group(&rows, costs.items[i].group, &latest);
        add_stats_cost(&rows, costs.items[i].on, costs.items[i].off, costs.items[i].ratio);
    }
    if (!summary_section(to, "Cost of stats: time on over time off", &rows))
        return;
    estimate overall = overall_cost(find_costs(cells, true), NULL);
    if (overall.count > 1)
        to->paragraph(to, TONE_PLAIN,
                      arena_format("Geometric mean of %zu: %s (%s)%s%s.", overall.count,
                                   summary_percent(overall.centre), percent_interval(overall),
                                   *noise_remark(overall) ? ", " : "", noise_remark(overall)));
    to->paragraph(to, TONE_FAINT,
                  "\"Within noise\": these samples cannot tell the cost from zero.");
}

/* By what they surely cost, or a wide interval's luck would lead the list. */
static int dearest_first(const void *left, const void *right)
{
    double a = fmax(((const stats_cost *)left)->ratio.low, 0);
    double b = fmax(((const stats_cost *)right)->ratio.low, 0);
    return (a < b) - (a > b);
}

static const char *dearest_cases(cost_list sorted, const char *label)
{
    text_list cases = {0};
    for (size_t i = 0; i < sorted.count && cases.count < MOST_DEAREST; i++) {
        const stats_cost *each = &sorted.items[i];
        if (text_equal(each->on->first->allocator, label) && each->ratio.low > 1)
            text_list_add(&cases, arena_format("%s/%" PRId64 " %s", each->group->title,
                                               each->group->first->threads,
                                               summary_percent(each->ratio.centre)));
    }
    return cases.count ? text_join(cases, ", ") : "none is clear of the noise";
}

void summary_stats_overall(const page *to, const cell_set *cells)
{
    cost_list costs = find_costs(cells, true);
    text_list labels = {0};
    for (size_t i = 0; i < costs.count; i++)
        if (!text_list_has(labels, costs.items[i].on->first->allocator))
            text_list_add(&labels, costs.items[i].on->first->allocator);
    if (costs.count)
        qsort(costs.items, costs.count, sizeof *costs.items, dearest_first);
    table rows =
        table_new("lrrl", "allocator", "overall", "95% interval", "dearest (workload/threads)");
    for (size_t i = 0; i < labels.count; i++) {
        estimate overall = overall_cost(costs, labels.items[i]);
        table_add(&rows, labels.items[i]);
        table_add(&rows, summary_percent(overall.centre));
        table_add_toned(&rows, TONE_FAINT, percent_interval(overall));
        table_add(&rows, dearest_cases(costs, labels.items[i]));
    }
    summary_section(to, "Cost of stats: time on over time off", &rows);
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
            estimate ratio = figures_time_ratio(each, other);
            summary_add_group(&rows, group, &latest);
            table_add(&rows, each->first->allocator);
            table_add(&rows, arena_format("%s/%s", each->first->mode, other->first->mode));
            table_add(&rows, summary_ratio(ratio.centre));
            table_add_toned(&rows, TONE_FAINT, summary_interval(ratio));
            table_add(&rows, row_is_program(each->first)
                                 ? "-"
                                 : arena_format("%s/%s", show_three_digits(figures_ns_per_op(each)),
                                                show_three_digits(figures_ns_per_op(other))));
        }
    }
    summary_section(to, "Cost of each mode", &rows);
}
