/* The recorder's half in the harness: a thread that turns what programs put in the shared region
 * into a trace file. */
#pragma once

#include "preload/record_region.h"
#include "trace/trace.h"

typedef struct recording recording;

/* Of the program. Each is 0 if it is not known. */
typedef struct recording_usage {
    uint64_t cpu_ns, peak_rss_bytes;
} recording_usage;

/* Call it before the program starts, with RECORD_REGION_BYTES of zeroed shared memory. It gives up
 * if the file cannot be written. Without a path, the trace is dropped. Its thread takes no signals.
 */
recording *recording_start(void *region, const char *path);
/* The CPU time of the shim's own work in the program, as far as it was timed there. */
int64_t recording_charged_ns(const recording *session);
/* After the program has ended, in whatever way. If the trace is not whole, it complains, returns
 * false and leaves no file. */
bool recording_finish(recording *session, recording_usage usage, trace_totals *totals);
/* Stops, and leaves no file. */
void recording_abandon(recording *session);
