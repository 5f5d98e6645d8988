/* Merges the rings of a region into one order of calls that the programs could have made, and
 * turns addresses into slots. Each ring becomes a lane. For one thread. */
#pragma once

#include "preload/record_region.h"
#include "trace/writer.h"

typedef struct merge_lane {
    struct merge_process *process; /* of the thread whose entries come next; may be NULL */
    uint32_t read;
    uint32_t end; /* when finishing: where its entries end */
    bool resizing;
    uint32_t resized_slot, resized_large;
} merge_lane;

/* Set the first two, and zero the rest. */
typedef struct merge {
    record_region *region;
    trace_writer *writer;
    const char *fault; /* once set, entries are dropped */
    bool finishing;
    uint64_t passes;
    struct merge_process *processes;
    struct merge_large *large; /* one for each large call so far */
    size_t large_count, large_capacity;
    merge_lane lanes[RECORD_RINGS];
} merge;

/* Takes a few entries from each ring. Returns whether there were any to take. */
bool merge_pass(merge *state);
/* Takes all that has been written so far. */
void merge_finish(merge *state);
/* Then writes the extents, and frees the merge's memory. A process that was killed could not say
 * how much it had touched, and its blocks get no more than that peak, unless it is 0. */
void merge_close(merge *state, uint64_t peak_rss_bytes);
