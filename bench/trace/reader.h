/* Reads a trace a segment at a time, and trusts nothing in it. glibc may be the allocator under
 * test, so only the first reader of a process calls malloc, and a replay has had that one before it
 * starts. For one thread at a time. */
#pragma once

#include "trace/format.h"
#include "trace/ledger.h"

/* Memory, or if `bytes` is NULL a file, which is read from its start and left open. */
typedef struct trace_source {
    const void *bytes;
    size_t size;
    int descriptor;
} trace_source;

typedef struct trace_fault {
    char text[256]; /* the cause and the remedy; "" if there is none */
} trace_fault;

/* Too large for a stack. Callers may read `fault` and `book.totals`. */
typedef struct trace_reader {
    trace_fault fault;
    ledger book;
    trace_source source;
    uint64_t version, offset, checksum;
    size_t at, length, calls; /* in the segment */
    uint8_t lane;
    uint32_t last_slot[TRACE_MAX_LANES];
    uint8_t segment[TRACE_SEGMENT_BYTES];
    uint8_t chunk[TRACE_CHUNK_BYTES];
} trace_reader;

/* The slots are as for ledger_open. Close the reader even if this fails. */
bool trace_reader_open(trace_reader *reader, trace_source source, ledger_slot *slots,
                       size_t capacity);
/* Moves on, once all calls of a segment are read. False at the end of the trace, or on a fault. */
bool trace_read_segment(trace_reader *reader);
/* False at the end of the segment, or on a fault. */
bool trace_read_call(trace_reader *reader, trace_call *call);
void trace_reader_close(trace_reader *reader);

/* Of the nth large call of a trace that was checked, and has extents. False if it cannot be read.
 */
bool trace_read_extent(trace_source source, const trace_totals *totals, uint64_t nth,
                       trace_extent *touched);

/* Reads all of a trace. */
bool trace_check(trace_source source, trace_totals *totals, trace_fault *fault);
