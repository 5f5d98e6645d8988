/* A program must do the same on every allocator, or its speed there means nothing. */
#pragma once

#include "benchmark/rows/row.h"

/* What a program wrote in every run on untuned glibc, if there were at least two, each run of that
 * build must write, or it becomes `failed`. Standard output and error are compared apart: whole, or
 * by their stable lines where they vary. `not_compared` gets what that leaves out. A run fails too
 * if more processes ended with an error, or with some signal, than the number that every such run
 * had. */
void outputs_compare(row_list rows);
/* Rows from files have no lines, so only streams that do not vary are compared. */
void outputs_compare_saved(row_list rows);
