/* What a set of rows claims: that each cell is sound, and that each run is whole. It sees only
 * rows, so a saved CSV gets the verdict that its run got. */
#pragma once

#include "benchmark/analysis/cells.h"
#include "benchmark/rows/read.h"
#include "outcome/claims.h"

/* A claim for each cell, in the order of the set, and then those of row_claims_add_runs. */
claim_list row_claims(const char *command_name, const cell_set *cells);
/* Those of the searches alone, whose figures no comparison looks at. */
void row_claims_add_searches(claim_list *claims, const cell_set *cells);
/* That every row which a run planned is here. `side` is the claims' group, and may be NULL. */
void row_claims_add_runs(claim_list *claims, const char *side, row_list rows);
/* That saved results have every shard of their plans, and no empty file. A job that is given
 * --shard was asked for its own part alone, and so does not make these claims. */
void row_claims_add_files(claim_list *claims, const char *side, const results *saved,
                          bool allow_missing);
