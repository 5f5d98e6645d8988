/* Traces in memory. */
#pragma once

#include "support/unit.h"
#include "trace/reader.h"
#include "trace/writer.h"

#include <stdlib.h>

typedef struct memory_trace {
    FILE *stream;
    trace_writer *writer;
    char *bytes; /* the caller frees them */
    size_t size;
    trace_totals totals;
} memory_trace;

static inline void memory_trace_open(memory_trace *trace)
{
    trace->stream = open_memstream(&trace->bytes, &trace->size);
    trace->writer = trace_writer_open(trace->stream);
    assert_non_null(trace->writer);
}

static inline const char *memory_trace_close(memory_trace *trace)
{
    const char *fault = trace_writer_close(trace->writer, &trace->totals);
    fclose(trace->stream);
    return fault;
}
