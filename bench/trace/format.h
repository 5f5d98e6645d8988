/* The bytes of a trace file, for its writer and its reader. */
#pragma once

#include "trace/trace.h"

#include <zstd.h>

#define TRACE_MAGIC "MEMSYSTR"
#define TRACE_CHECKSUM_START UINT64_C(0xcbf29ce484222325)

enum {
    TRACE_MAGIC_BYTES = 8,
    TRACE_CHUNK_SEGMENT = 1,
    TRACE_CHUNK_END = 2,
    TRACE_FIRST_OPTIONAL_CHUNK = 256, /* a reader passes over those that it does not know */
    TRACE_LANE_CODE = 7,              /* beside the kinds: the calls that follow are this lane's */
    TRACE_SEGMENT_BYTES = 512 * 1024,
    TRACE_CHUNK_BYTES = ZSTD_COMPRESSBOUND(TRACE_SEGMENT_BYTES),
    TRACE_END_BYTES = 24 /* calls, allocs and bytes */
};

/* FNV-1a, which no change of a single byte gets past. */
static inline uint64_t trace_checksum(uint64_t sum, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sum = (sum ^ bytes[i]) * UINT64_C(0x100000001b3);
    return sum;
}
