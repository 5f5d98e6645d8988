/* What a trace is made of. format.h describes the file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TRACE_VERSION = 2,
    TRACE_MAX_LANES = 256,
    TRACE_SIZE_BITS = 40,
    TRACE_LARGE_BYTES = 16384, /* an alloc or a realloc of at least so many has an extent */
    TRACE_PAGE_BYTES = 4096,
    TRACE_MAX_SLOTS = 1 << 30,
    /* A segment is what a replay decodes at once: enough for a millisecond or more of work. */
    TRACE_SEGMENT_CALLS = 1 << 17
};

/* The numbers are part of the format. */
typedef enum trace_kind {
    TRACE_ALLOC = 0,
    TRACE_ALLOC_ZEROED = 1,
    TRACE_ALLOC_ALIGNED = 2,
    TRACE_REALLOC = 3,
    TRACE_FREE = 4,
    TRACE_DISCARD = 5, /* the block went with its process */
    TRACE_THREAD = 6   /* the lane's thread, if it had one, has ended, and another starts */
} trace_kind;

/* A lane is a row of threads that ran one after another. A slot names a block while it lives. */
typedef struct trace_call {
    uint64_t size;
    uint32_t slot;
    uint8_t kind;
    uint8_t lane;
    uint8_t alignment_log2;
    /* The rest follows from the calls before. */
    bool changes_hands;  /* the block's last call was another lane's */
    uint32_t generation; /* the allocs and reallocs into the slot, this call included */
} trace_call;

/* How many pages of a large block were resident. */
typedef struct trace_extent {
    uint32_t before; /* of the old block, at a realloc */
    uint32_t after;  /* when the block was next resized, or freed, or its process ended */
} trace_extent;

typedef struct trace_totals {
    uint64_t calls; /* of every kind */
    uint64_t allocs, reallocs, frees;
    uint64_t handoffs;
    uint64_t large_calls;
    uint64_t bytes_allocated; /* a realloc adds its growth, as in memsys */
    uint64_t peak_live_bytes;
    uint64_t threads;
    uint64_t largest_alignment;
    uint32_t lanes, slots;
    bool first_thread_allocates[TRACE_MAX_LANES];
    /* Known at the end of the file. */
    uint64_t extents, extents_offset; /* one for each large call, or none */
    uint64_t program_ns;              /* the program's own CPU time, or 0 if it is not known */
    uint64_t file_bytes;
    uint64_t checksum;
} trace_totals;
