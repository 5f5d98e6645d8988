/* One self-contained page: it has no script, and its own policy forbids it to load anything. */
#ifndef HARNESS_HTML_H
#define HARNESS_HTML_H

#include "analysis/comparison.h"
#include "render/page.h"

/* Headings, paragraphs and tables, for the inside of a document. */
page html_page(FILE *stream);

/* Whole documents. `against` may be NULL. */
void html_write_results(FILE *stream, const cell_set *cells, const char *against);
void html_write_changes(FILE *stream, const comparison *whole, const char *base_name,
                        const char *new_name);

#endif
