/* Go's benchmark format, as benchstat, Bencher and github-action-benchmark read it. */
#pragma once

#include "benchmark/analysis/cells.h"

#include <stdio.h>

/* A line for each timing that is ok. Returns their number. */
size_t benchfmt_write(FILE *stream, const cell_set *cells);
