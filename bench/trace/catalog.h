/* The trace files that this process has checked from end to end. Each stays open, so a replay reads
 * the file that was checked even if another takes its name. For one thread. */
#pragma once

#include "trace/reader.h"

typedef struct checked_trace {
    trace_source source;
    trace_totals totals;
} checked_trace;

/* Checks the file, unless it is unchanged since it was. Returns NULL, with the fault. */
const checked_trace *catalog_check(const char *path, trace_fault *fault);
/* What catalog_check last gave for the path, or NULL. */
const checked_trace *catalog_find(const char *path);
