/* The sections of the report of a run. summary.c puts them in order. */
#pragma once

#include "benchmark/present/summary_format.h"

/* Each writes nothing if it has nothing to say. */
void summary_findings(const page *to, const cell_set *cells);
/* If it is brief, traces without a time are passed over among other workloads. */
void summary_replay(const page *to, const cell_set *cells, const char *against, bool is_brief);
void summary_speed(const page *to, const cell_set *cells, const char *against);
void summary_metrics(const page *to, const cell_set *cells, const char *against);
void summary_servers(const page *to, const cell_set *cells);
/* What programs said last: those that failed, which is part of the findings, or those in doubt. */
void summary_outputs(const page *to, const cell_set *cells, bool of_findings);
void summary_stats_cost(const page *to, const cell_set *cells);
void summary_mode_costs(const page *to, const cell_set *cells);
void summary_timers(const page *to, const cell_set *cells, const char *against);
void summary_instructions(const page *to, const cell_set *cells, bool with_system_calls);
void summary_counters(const page *to, const cell_set *cells);
/* The stacks of leaks, which are part of the findings, or else a profile's top sites. */
void summary_stacks(const page *to, const cell_set *cells, bool of_leaks);
void summary_memory(const page *to, const cell_set *cells);
void summary_rest(const page *to, const cell_set *cells);
void summary_latency(const page *to, const cell_set *cells);
void summary_setting(const page *to, const cell_set *cells);
void summary_warnings(const page *to, const cell_set *cells);
void summary_ranking(const page *to, const cell_set *cells, const char *against, bool with_ends);
void summary_verdict(const page *to, const cell_set *cells);
void summary_timers_verdict(const page *to, const cell_set *cells, const char *against);
/* For rows of `time`: speed beside memory where that was the question, and what to deploy. */
void summary_trade(const page *to, const cell_set *cells);
void summary_advice(const page *to, const cell_set *cells);

/* The short forms, for one screen. */
void summary_grid(const page *to, const cell_set *cells, const char *against);
void summary_stats_overall(const page *to, const cell_set *cells);
void summary_counter_totals(const page *to, const cell_set *cells);

/* How soon half of what was freed before a rest had gone back. */
typedef struct return_times {
    /* The median, the least and the most, each NaN if it lies beyond the rest; and the count of the
     * samples in which it did go back. */
    estimate time;
    size_t watched; /* samples */
} return_times;
return_times summary_return_times(const cell *samples);
/* The trimmed mean of a column of bytes. */
estimate summary_bytes(const cell *samples, size_t field);

/* A sentence, or NULL if stats were not both off and on. */
const char *summary_overall_cost(const cell_set *cells);
/* A sentence that names the costs which are faults of measurement, or NULL if none is. */
const char *summary_cost_faults(const cell_set *cells);
