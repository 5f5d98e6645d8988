#include "benchmark/present/summary_format.h"

#include "base/quantity.h"

#include <math.h>

void summary_add_group(table *rows, const cell_group *group, const cell_group **latest)
{
    table_add(rows, group == *latest ? "" : group->title);
    table_add(rows, group == *latest ? "" : summary_count(row_number(group->first->threads)));
    *latest = group;
}

const char *summary_cell_name(const cell *samples)
{
    const row *first = samples->first;
    return text_equal(first->mode, "off") ? first->allocator
                                          : arena_format("%s/%s", first->allocator, first->mode);
}

const char *summary_ratio(double ratio)
{
    return isnan(ratio) ? "-"
                        : arena_format("%sx", ratio < 0.1 ? arena_format("%.2g", ratio)
                                                          : show_three_digits(ratio));
}

const char *summary_interval(estimate ratio)
{
    if (isnan(ratio.low))
        return "-";
    return ratio.low < 0.1
               ? arena_format("%.2g-%.2g", ratio.low, ratio.high)
               : arena_format("%s-%s", show_three_digits(ratio.low), show_three_digits(ratio.high));
}

const char *summary_count(double count)
{
    return fabs(count) < 9e18 ? show_count(llround(count)) : "-";
}

const char *summary_signed(double value, int decimals)
{
    return isnan(value)         ? "-"
           : fabs(value) >= 1e5 ? arena_format("%+.0e", value)
                                : arena_format("%+.*f", fabs(value) >= 99.95 ? 0 : decimals, value);
}

const char *summary_percent(double ratio)
{
    return isnan(ratio) ? "-" : arena_format("%s%%", summary_signed((ratio - 1) * 100, 1));
}

/* With no interval, there is neither an order nor a tie to report. */
const char *summary_place(const standing *result)
{
    return !result || isnan(result->ratio.low)
               ? "-"
               : arena_format("%zu%s", result->place, result->tied ? " (tie)" : "");
}

void summary_add_speed(table *rows, estimate ratio, estimate speed, bool is_baseline)
{
    tone emphasis = speed.low > 1 ? TONE_GOOD : speed.high < 1 ? TONE_WARNING : TONE_PLAIN;
    table_add_toned(rows, is_baseline ? TONE_FAINT : emphasis, summary_ratio(ratio.centre));
    table_add_toned(rows, TONE_FAINT, is_baseline ? "" : summary_interval(ratio));
}
