#include "benchmark/present/summary.h"

#include "base/quantity.h"

#include <math.h>

void summary_write(const page *to, const cell_set *cells, const char *against)
{
    summary_findings(to, cells);
    summary_speed(to, cells, against);
    summary_metrics(to, cells, against);
    summary_servers(to, cells);
    summary_stats_cost(to, cells);
    summary_mode_costs(to, cells);
    summary_timers(to, cells, against);
    summary_counters(to, cells);
    summary_stacks(to, cells, false);
    summary_memory(to, cells);
    summary_latency(to, cells);
    summary_setting(to, cells);
    summary_warnings(to, cells);
    summary_outputs(to, cells, false);
    summary_ranking(to, cells, against, true);
    summary_verdict(to, cells);
    summary_timers_verdict(to, cells, against);
    summary_advice(to, cells);
}

bool summary_section(const page *to, const char *heading, const table *rows)
{
    if (table_is_empty(rows))
        return false;
    to->heading(to, heading);
    to->table(to, rows);
    return true;
}

bool summary_has_most_threads(const cell_set *cells, const cell_group *group)
{
    const cell_group *next = group + 1;
    return next == cells->groups + cells->count || !text_equal(next->title, group->title) ||
           !text_equal(next->first->pass, group->first->pass);
}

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
