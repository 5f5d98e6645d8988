/* A program must do the same on every allocator, or its speed there means nothing. */
#pragma once

#include "benchmark/rows/row.h"

/* Where a program wrote the same in every run on untuned glibc, and there were at least two, each
 * run of that build which wrote something else becomes `failed`. Standard output and error are
 * compared apart, so that times on one do not suppress the other. So does a run in which more
 * processes ended with an error, or with some signal, than the number that every such run had. */
void outputs_compare(row_list rows);
