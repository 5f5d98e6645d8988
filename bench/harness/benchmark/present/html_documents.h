/* The pages of a run, and of a comparison. */
#pragma once

#include "benchmark/analysis/comparison.h"
#include "render/html.h"

/* Whole documents, without a script. `against` may be NULL. */
void html_write_results(FILE *stream, const cell_set *cells, const char *against,
                        const claim_list *claims);
void html_write_changes(FILE *stream, const comparison *whole, const char *base_name,
                        const char *new_name);
