/* Writes a trace as its calls come, in memory that is bounded by the live blocks. */
#pragma once

#include "trace/trace.h"

#include <stdio.h>

typedef struct trace_writer trace_writer;

/* NULL if memory ran out. */
trace_writer *trace_writer_open(FILE *stream);
/* Takes the kind, the lane, and the size, alignment and slot where they apply. Fills in the
 * rest, and returns the block's slot. After a fault, calls are ignored. */
uint32_t trace_write(trace_writer *writer, trace_call *call);
/* These two may come after the last call. There is an extent for each large call, in order. */
void trace_write_extent(trace_writer *writer, trace_extent touched);
void trace_write_time(trace_writer *writer, uint64_t program_ns);
/* Ends the trace and frees the writer. Returns NULL, or the first fault. */
const char *trace_writer_close(trace_writer *writer, trace_totals *totals);
