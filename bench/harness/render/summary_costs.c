/* The sections that say what counting costs. */
#include "render/summary.h"

#include "base/quantity.h"

#include <math.h>

/* Short even when it is huge, as an interval of two or three rounds is. */
static const char *signed_figure(double value, int decimals)
{
    return isnan(value)         ? "-"
           : fabs(value) >= 1e5 ? arena_format("%+.0e", value)
                                : arena_format("%+.*f", fabs(value) >= 99.95 ? 0 : decimals, value);
}

static const char *percent(double ratio)
{
    return isnan(ratio) ? "-" : arena_format("%s%%", signed_figure((ratio - 1) * 100, 1));
}

static const char *percent_interval(estimate ratio)
{
    return isnan(ratio.low) ? "-"
                            : arena_format("%s..%s", signed_figure((ratio.low - 1) * 100, 1),
                                           percent(ratio.high));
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
    table_add_toned(rows, figures_differs(ratio) ? TONE_PLAIN : TONE_FAINT, percent(ratio.centre));
    table_add_toned(rows, TONE_FAINT, percent_interval(ratio));
    table_add(rows, per_op ? nanoseconds(extra.centre) : "-");
    table_add_toned(rows, TONE_FAINT,
                    !per_op || isnan(extra.low)
                        ? "-"
                        : arena_format("%s..%s", nanoseconds(extra.low), nanoseconds(extra.high)));
    table_add_toned(rows, TONE_FAINT, noise_remark(ratio));
}

void summary_stats_cost(const page *to, const cell_set *cells)
{
    table rows = table_new("lrlrrrrl", "workload", "threads", "allocator", "cost", "95% interval",
                           "ns/op", "95% interval", "");
    const cell_group *latest = NULL;
    estimate *ratios = NULL;
    size_t count = 0;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        for (const cell *on = group->cells;
             cells_is_timing(group) && on < group->cells + group->count; on++) {
            const cell *off = text_equal(on->first->mode, "on")
                                  ? cells_find(group, on->first->allocator, "off")
                                  : NULL;
            if (!off)
                continue;
            estimate ratio = figures_time_ratio(on, off);
            summary_add_group(&rows, group, &latest);
            add_stats_cost(&rows, on, off, ratio);
            if (!text_equal(group->first->timer, "hyperfine"))
                ARENA_APPEND(ratios, count, ratio);
        }
    }
    if (!summary_section(to, "Cost of stats: time on over time off", &rows))
        return;
    estimate overall = figures_geometric_mean(ratios, count);
    if (overall.count > 1)
        to->paragraph(to, TONE_PLAIN,
                      arena_format("Geometric mean of %zu: %s (%s)%s%s.", overall.count,
                                   percent(overall.centre), percent_interval(overall),
                                   *noise_remark(overall) ? ", " : "", noise_remark(overall)));
    to->paragraph(to, TONE_FAINT,
                  "\"Within noise\": these samples cannot tell the cost from zero.");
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
