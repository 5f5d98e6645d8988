/* The recorder's half in the harness: a thread that turns what programs put in the shared region
 * into a trace file. */
#pragma once

#include "preload/record_region.h"
#include "trace/trace.h"

typedef struct recording recording;

/* Call it before the program starts, with RECORD_REGION_BYTES of zeroed shared memory. It gives up
 * if the file cannot be written. Its thread takes no signals. */
recording *recording_start(void *region, const char *path);
/* After the program has ended, in whatever way. If the trace is not whole, it complains, returns
 * false and leaves no file. */
bool recording_finish(recording *session, trace_totals *totals);
/* Stops, and leaves no file. */
void recording_abandon(recording *session);
