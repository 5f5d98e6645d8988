#include "benchmark/analysis/changes_text.h"

#include "base/quantity.h"

#include <math.h>

const char *changes_workload(const judgement *item)
{
    return item->pooled ? item->title : row_case_name(item->first, item->title);
}

const char *changes_subject(const judgement *item)
{
    return row_subject(item->first);
}

const char *changes_percent(double change)
{
    if (!isfinite(change))
        return "";
    if (fabs(change) < 0.0005)
        return change == 0 ? "0.0%" : change > 0 ? "+0.0%" : "-0.0%";
    return arena_format(fabs(change) < 1 ? "%+.1f%%" : "%+.0f%%", 100 * change);
}

estimate changes_shown(const check *result)
{
    estimate cost = result->change;
    if (!result->metric || !result->metric->higher_is_better)
        return cost;
    return (estimate){1 / (1 + cost.centre) - 1, 1 / (1 + cost.high) - 1, 1 / (1 + cost.low) - 1,
                      cost.count};
}

const char *changes_interval(const check *result)
{
    if (!isfinite(changes_shown(result).low) || !isfinite(changes_shown(result).high))
        return "";
    return arena_format("%s to %s", changes_percent(changes_shown(result).low),
                        changes_percent(changes_shown(result).high));
}

const char *changes_figure(const check *result, double figure)
{
    switch (result->unit) {
    case UNIT_COUNT:
        return isnan(figure) ? "-" : show_count((int64_t)fmin(figure, 0x1p62));
    case UNIT_RATIO:
        return arena_format("%sx", show_three_digits(figure));
    case UNIT_BYTES:
        return show_bytes(figure);
    case UNIT_OF_METRIC:
        return metrics_show(figure, result->metric);
    default:
        return show_duration(figure);
    }
}

const char *changes_figures(const check *result)
{
    if (isnan(result->before) && isnan(result->after))
        return "";
    return arena_format("%s to %s%s", changes_figure(result, result->before),
                        changes_figure(result, result->after),
                        result->unit == UNIT_NS_PER_OP ? " an op" : "");
}

const char *changes_detail(const comparison *whole, const check *result)
{
    /* In a comparison of rows, a reason has the figures that matter. */
    if (whole->new_report) {
        const char *figures = changes_figures(result), *reason = result->reason ?: "";
        return arena_format("%s%s%s", figures, *figures && *reason ? ", " : "", reason);
    }
    if (result->reason)
        return result->reason;
    if (result->aspect == ASPECT_BUDGET)
        return arena_format("%g%% allowed", 100 * whole->rules.budget);
    return result->unit == UNIT_COUNT || isnan(result->before) || isnan(result->after)
               ? ""
               : changes_figures(result);
}

const char *changes_verdict(const check *result)
{
    return arena_format("%s%s", verdict_name(result->verdict), result->advice ? " (advice)" : "");
}

const char *changes_describe(const comparison *whole, const check *result)
{
    const char *interval = changes_interval(result),
               *change = changes_percent(changes_shown(result).centre);
    const char *detail = changes_detail(whole, result);
    text_list parts = {0};
    if (*change)
        text_list_add(&parts, *interval ? arena_format("%s (%s)", change, interval) : change);
    if (*detail)
        text_list_add(&parts, detail);
    return arena_format("%s %s%s%s", check_name(result), changes_verdict(result),
                        parts.count ? ": " : "", text_join(parts, ", "));
}
