/* A comparison, for people and for programs. */
#pragma once

#include "benchmark/analysis/changes_text.h"
#include "benchmark/analysis/comparison.h"
#include "render/page.h"

#include <jansson.h>

/* The tables and notes. Unless `every_cell`, those with nothing to say are only counted, and long
 * lists are cut, so that the whole fits a pull request's comment. */
void changes_write(const page *to, const comparison *whole, bool every_cell);
/* Only what fails the comparison, if anything does. */
void changes_write_failures(const page *to, const comparison *whole);
/* For the last line: how many cells were really judged. */
const char *changes_summary(const comparison *whole);
json_t *changes_to_json(const comparison *whole, bool every_cell);

/* What every kind of comparison has. */
/* "judged 8 of 10 cells (4 worse, 4 same, 2 added)", from a count for each verdict. */
const char *changes_count_verdicts(const size_t *counts, const char *things);
/* The table for two reports of exec, with a line for each check. */
void changes_write_checks(const page *to, const comparison *whole);
void changes_write_notes(const page *to, text_list notes);
json_t *changes_json_head(const comparison *whole, const char *summary);
json_t *changes_check_to_json(const check *result);
/* A whole number is written as one, and what is not finite as null. */
json_t *changes_json_number(double value);
/* "peak RSS" is peak_rss, and "alloc p99.9" is alloc_p999. */
const char *changes_identifier(const char *name);
