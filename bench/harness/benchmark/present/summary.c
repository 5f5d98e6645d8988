#include "benchmark/present/summary.h"

/* So many workloads have tables that are short enough for a terminal. */
enum { MOST_DETAILED = 2 };

void summary_write(const page *to, const cell_set *cells, const char *against)
{
    summary_findings(to, cells);
    summary_replay(to, cells, against, false);
    summary_speed(to, cells, against);
    summary_metrics(to, cells, against);
    summary_servers(to, cells);
    summary_stats_cost(to, cells);
    summary_mode_costs(to, cells);
    summary_timers(to, cells, against);
    summary_instructions(to, cells, true);
    summary_counters(to, cells);
    summary_stacks(to, cells, false);
    summary_memory(to, cells);
    summary_rest(to, cells);
    summary_latency(to, cells);
    summary_setting(to, cells);
    summary_warnings(to, cells);
    summary_outputs(to, cells, false);
    summary_ranking(to, cells, against, true);
    summary_trade(to, cells);
    summary_verdict(to, cells);
    summary_timers_verdict(to, cells, against);
    summary_advice(to, cells);
}

/* The short form has no place for what is said of programs, so those do not count. */
static bool has_many_workloads(const cell_set *cells)
{
    size_t count = 0;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++)
        count += cells_is_ranked(group) && !row_is_program(group->first) && group->has_most_threads;
    return count > MOST_DETAILED;
}

void summary_show(const page *to, const cell_set *cells, const char *against, bool details)
{
    if (details || !has_many_workloads(cells)) {
        summary_write(to, cells, against);
        return;
    }
    summary_findings(to, cells);
    summary_replay(to, cells, against, true);
    summary_ranking(to, cells, against, false);
    summary_grid(to, cells, against);
    summary_rest(to, cells);
    summary_instructions(to, cells, false);
    summary_stats_overall(to, cells);
    summary_counter_totals(to, cells);
    summary_warnings(to, cells);
    summary_verdict(to, cells);
    summary_timers_verdict(to, cells, against);
}
