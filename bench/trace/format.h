/* The bytes of a trace file, version 2, for its writer and its reader.
 *
 * Fixed-size numbers are little-endian. The file starts with the 8 bytes of TRACE_MAGIC and a
 * 4-byte version, and chunks follow. A chunk has 4 bytes for its type, 4 for the length of its
 * payload, the payload, and 8 for the checksum of every byte of the file before that field.
 *
 * The payload of a segment is one zstd frame, of at most TRACE_SEGMENT_BYTES and
 * TRACE_SEGMENT_CALLS. The end must be the last chunk. It has the totals of calls, allocs and bytes
 * allocated, and the program's own CPU time in nanoseconds or 0, in 8 bytes each. A reader ignores
 * any further bytes of it.
 *
 * Chunks of extents come just before the end, and all but the last have TRACE_CHUNK_EXTENTS. An
 * extent is the two numbers of a trace_extent, in 4 bytes each. There is one for each alloc and
 * realloc of TRACE_LARGE_BYTES or more, in their order, or there are none.
 *
 * Version 1 has no extents and no time, and is otherwise the same.
 *
 * A call is one byte for its trace_kind, and then its fields. Sizes and slots are unsigned LEB128.
 *
 *   TRACE_ALLOC, TRACE_ALLOC_ZEROED  the size
 *   TRACE_ALLOC_ALIGNED              one byte for the alignment's base-2 logarithm, and the size
 *   TRACE_REALLOC                    the slot, and the new size, which is at least 1
 *   TRACE_FREE, TRACE_DISCARD        the slot
 *   TRACE_THREAD                     nothing
 *   TRACE_LANE_CODE                  one byte for the lane; a segment starts in lane 0
 *
 * A slot is written as its difference d from the slot of the lane's previous call, which is 0 at
 * the start of the file: as 2d, or as -2d - 1 if d is negative.
 *
 * An allocation's slot is not written. Each lane has a stack of the slots that it freed, and there
 * is a common stack. An allocation takes the top of its lane's stack, or else the top of the common
 * one, or else the lowest slot that was never used. Between segments, in the order of the lanes,
 * each stack of more than 1,024 slots is put whole on top of the common one. */
#pragma once

#include "trace/trace.h"

#include <zstd.h>

#define TRACE_MAGIC "MEMSYSTR"
#define TRACE_CHECKSUM_START UINT64_C(0xcbf29ce484222325)

enum {
    TRACE_MAGIC_BYTES = 8,
    TRACE_CHUNK_SEGMENT = 1,
    TRACE_CHUNK_END = 2,
    TRACE_CHUNK_OF_EXTENTS = 3,
    TRACE_CHUNK_EXTENTS = 4096,
    TRACE_FIRST_OPTIONAL_CHUNK = 256, /* a reader passes over those that it does not know */
    TRACE_LANE_CODE = 7,              /* beside the kinds: the calls that follow are this lane's */
    TRACE_SEGMENT_BYTES = 512 * 1024,
    TRACE_CHUNK_BYTES = ZSTD_COMPRESSBOUND(TRACE_SEGMENT_BYTES),
    TRACE_END_BYTES = 24 /* calls, allocs and bytes */
};

/* Where the nth lies in the file, from the first. A chunk has 16 bytes besides its payload. */
static inline uint64_t trace_extent_place(uint64_t nth)
{
    return nth * sizeof(trace_extent) + nth / TRACE_CHUNK_EXTENTS * 16;
}

/* FNV-1a, which no change of a single byte gets past. */
static inline uint64_t trace_checksum(uint64_t sum, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sum = (sum ^ bytes[i]) * UINT64_C(0x100000001b3);
    return sum;
}
