/* The harness's side of --timer=instructions: a worker under Valgrind's callgrind, and its counts
 * in the row. worker/counting.h is the other side. */
#pragma once

#include "benchmark/rows/row.h"
#include "process/process.h"

typedef struct callgrind_files {
    int counts, log;
} callgrind_files;

bool callgrind_require(problem *error);
/* Makes the request start its program under callgrind. */
callgrind_files callgrind_wrap(process_request *request);
/* Completes a row that sample_fill_row has filled, and closes the files. Times and resident memory
 * would be Valgrind's, so the row has none. */
void callgrind_fill_row(callgrind_files files, const process_outcome *outcome, row *result);
