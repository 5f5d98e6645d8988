/* Results files, as the harness wrote them or as a spreadsheet or an editor saved them again.
 * They are UTF-8, and docs/results.md lists what is accepted. What could mean two things is
 * refused, and the problem names the file, the line and the column. Time and memory are linear in
 * the size. */
#pragma once

#include "base/text.h"
#include "benchmark/rows/row.h"

#include <stdio.h>

#define RESULTS_MOST_BYTES (INT64_C(2) << 30) /* of one file */
enum {
    RESULTS_MOST_ROWS = 5000000, /* of all the files that are read as one */
    RESULTS_LONGEST_ROW = 1 << 20,
    RESULTS_MOST_COLUMNS = 16384,
    RESULTS_DEEPEST_FOLDER = 8
};

typedef struct results {
    FILE *exec;    /* if the one file is JSON, it is open here and unread, and there are no rows */
    row_list rows; /* otherwise never empty; a row that was there twice is here once */
    /* The largest share by which a count such as 1.2E+07 may be off; 0 if all were in full. */
    double rounding;
    text_list empty_files; /* among several; their rows may be what is lost */
    text_list notes;       /* of the files that were skipped */
} results;

/* Each path is a file, "-" for standard input, or a folder, of which every *.csv is read
 * unless it is no results file. */
bool results_read(text_list paths, results *read, problem *error);
/* Adds the files that it would read, for a caller that takes one at a time. */
bool results_list_files(text_list paths, text_list *files, problem *error);
/* As results_read, for one CSV file's bytes, which the rows do not point into. It never exits on
 * bad input. */
bool results_parse(const char *name, const char *bytes, size_t length, results *read,
                   problem *error);
