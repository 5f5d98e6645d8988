/* Rows as CSV and as JSON. */
#pragma once

#include "benchmark/rows/row.h"

#include <jansson.h>
#include <stdio.h>

/* A spreadsheet runs a cell that starts with one of these as a formula, or drops the apostrophe.
 * Such text is written behind an apostrophe, and a reader takes that one off again. */
#define CSV_GUARDED_STARTS "=+-@\t\r'"

void results_write_csv(FILE *stream, row_list rows);
/* The `timeline` column as a CSV of its own, with a row for each point. */
void results_write_timelines(FILE *stream, row_list rows);
/* An array of objects with the CSV's columns; what was not measured is null. */
json_t *results_to_json(row_list rows);
