/* The pages of a run, and of a comparison. */
#pragma once

#include "benchmark/analysis/comparison.h"
#include "render/html.h"

/* Whole documents, without a script. `against` may be NULL. */
void html_write_results(FILE *stream, const cell_set *cells, const char *against,
                        const claim_list *claims);
/* The top of any comparison's page. `counts` has how many of its `things` got each verdict. */
page html_begin_changes(FILE *stream, const char *const sides[2], const claim_list *claims,
                        const char *summary, const size_t *counts, const char *things);
void html_write_changes(FILE *stream, const comparison *whole, const char *base_name,
                        const char *new_name);
