/* The report of a run. It sees only rows, so a saved CSV gives the report that its run gave. */
#pragma once

#include "base/output.h"
#include "benchmark/present/summary_sections.h"
#include "outcome/claims.h"

#include <jansson.h>

/* `against` is an allocator's label, or NULL for system. */
void summary_write(const page *to, const cell_set *cells, const char *against);
/* For a terminal: one screen, unless details are asked for or there are few workloads. */
void summary_show(const page *to, const cell_set *cells, const char *against, bool details);
/* The samples, and each cell's figures. */
json_t *summary_to_json(const cell_set *cells, const char *against);
/* How to deploy the winner on one program; null for a tie, and for any other results. */
json_t *summary_deploy_to_json(const cell_set *cells);
/* Those, and the outcome. The file may be NULL. */
void summary_write_json(output *file, const cell_set *cells, const char *against,
                        const claim_list *claims);
