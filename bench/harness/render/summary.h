/* The report of a run. It sees only rows, so a saved CSV gives the report that its run gave. */
#ifndef HARNESS_SUMMARY_H
#define HARNESS_SUMMARY_H

#include "analysis/figures.h"
#include "render/page.h"

#include <jansson.h>

/* `against` is an allocator's label, or NULL for the reference. */
void summary_write(const page *to, const cell_set *cells, const char *against);
/* The samples, and each cell's figures. */
json_t *summary_to_json(const cell_set *cells, const char *against);

/* Its sections, in order. Each writes nothing if it has nothing to say. */
void summary_findings(const page *to, const cell_set *cells);
void summary_speed(const page *to, const cell_set *cells, const char *against);
void summary_stats_cost(const page *to, const cell_set *cells);
void summary_mode_costs(const page *to, const cell_set *cells);
void summary_counters(const page *to, const cell_set *cells);
/* The stacks of leaks, which are part of the findings, or else a profile's top sites. */
void summary_stacks(const page *to, const cell_set *cells, bool of_leaks);
void summary_memory(const page *to, const cell_set *cells);
void summary_latency(const page *to, const cell_set *cells);
void summary_setting(const page *to, const cell_set *cells);
void summary_warnings(const page *to, const cell_set *cells);
void summary_ranking(const page *to, const cell_set *cells, const char *against);
void summary_verdict(const page *to, const cell_set *cells);
/* For rows of `time`: which allocator to deploy, and the line that does it. */
void summary_advice(const page *to, const cell_set *cells);

/* For the sections. */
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
const char *summary_count(double count);

#endif
