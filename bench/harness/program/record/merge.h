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
    uint32_t resized_slot;
} merge_lane;

/* Set the first two, and zero the rest. */
typedef struct merge {
    record_region *region;
    trace_writer *writer;
    const char *fault; /* once set, entries are dropped */
    bool finishing;
    uint64_t passes;
    struct merge_process *processes;
    merge_lane lanes[RECORD_RINGS];
} merge;

/* Takes a few entries from each ring. Returns whether there were any to take. */
bool merge_pass(merge *state);
/* Takes all that has been written so far, and frees the merge's memory. */
void merge_finish(merge *state);
