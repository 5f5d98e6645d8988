/* The report of a run. It sees only rows, so a saved CSV gives the report that its run gave. */
#ifndef HARNESS_SUMMARY_H
#define HARNESS_SUMMARY_H

#include "base/output.h"
#include "benchmark/analysis/ranking.h"
#include "outcome/claims.h"
#include "render/page.h"

#include <jansson.h>

/* `against` is an allocator's label, or NULL for system. */
void summary_write(const page *to, const cell_set *cells, const char *against);
/* For a terminal: one screen, unless details are asked for or there are few workloads. */
void summary_show(const page *to, const cell_set *cells, const char *against, bool details);
/* The samples, and each cell's figures. */
json_t *summary_to_json(const cell_set *cells, const char *against);
/* Those, and the outcome. The file may be NULL. */
void summary_write_json(output *file, const cell_set *cells, const char *against,
                        const claim_list *claims);

/* Its sections, in order. Each writes nothing if it has nothing to say. */
void summary_findings(const page *to, const cell_set *cells);
void summary_speed(const page *to, const cell_set *cells, const char *against);
void summary_metrics(const page *to, const cell_set *cells, const char *against);
void summary_servers(const page *to, const cell_set *cells);
/* What programs said last: those that failed, which is part of the findings, or those in doubt. */
void summary_outputs(const page *to, const cell_set *cells, bool of_findings);
void summary_stats_cost(const page *to, const cell_set *cells);
void summary_mode_costs(const page *to, const cell_set *cells);
void summary_timers(const page *to, const cell_set *cells, const char *against);
void summary_counters(const page *to, const cell_set *cells);
/* The stacks of leaks, which are part of the findings, or else a profile's top sites. */
void summary_stacks(const page *to, const cell_set *cells, bool of_leaks);
void summary_memory(const page *to, const cell_set *cells);
void summary_latency(const page *to, const cell_set *cells);
void summary_setting(const page *to, const cell_set *cells);
void summary_warnings(const page *to, const cell_set *cells);
void summary_ranking(const page *to, const cell_set *cells, const char *against, bool with_ends);
void summary_verdict(const page *to, const cell_set *cells);
void summary_timers_verdict(const page *to, const cell_set *cells, const char *against);
/* For rows of `time`: which allocator to deploy, and the line that does it. */
void summary_advice(const page *to, const cell_set *cells);

/* The short forms of two of them. */
void summary_stats_overall(const page *to, const cell_set *cells);
void summary_counter_totals(const page *to, const cell_set *cells);

/* For the sections. */
/* A sentence, or NULL if stats were not both off and on. */
const char *summary_overall_cost(const cell_set *cells);
/* A sentence that names the costs which are faults of measurement, or NULL if none is. */
const char *summary_cost_faults(const cell_set *cells);
/* A ratio of 1.05 is "+5.0%". */
const char *summary_percent(double ratio);
/* Writes the heading and the table, and returns true, unless the table is empty. */
bool summary_section(const page *to, const char *heading, const table *rows);
/* No group of the same work and pass has more threads. */
bool summary_has_most_threads(const cell_set *cells, const cell_group *group);
/* Adds the workload and the thread count, or two empty cells below the row that had them. */
void summary_add_group(table *rows, const cell_group *group, const cell_group **latest);
/* The allocator, with its mode unless that is `off`. */
const char *summary_cell_name(const cell *samples);
const char *summary_ratio(double ratio);
const char *summary_interval(estimate ratio);
/* Of one that may be NULL. */
const char *summary_place(const standing *result);
const char *summary_count(double count);

#endif
