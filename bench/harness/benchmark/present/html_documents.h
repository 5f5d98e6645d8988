/* The pages of a run, and of a comparison. */
#pragma once

#include "benchmark/analysis/comparison.h"
#include "render/html.h"

/* A whole document, without a script. `against` may be NULL. */
void html_write_results(FILE *stream, const cell_set *cells, const char *against,
                        const claim_list *claims);
/* What follows the cards in a comparison of rows. */
void html_write_changes(const page *to, const comparison *whole);
const char *html_describe_machine(const cell_set *cells);
