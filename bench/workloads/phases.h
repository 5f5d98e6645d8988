/* How a workload that loads and rests tells the harness where it is, so that RSS can be followed.
 */
#pragma once

#include "workloads/work.h"

typedef enum work_phase {
    PHASE_GROWING,
    PHASE_STEADY,   /* at full load */
    PHASE_DRAINING, /* the first note of it comes before the first free */
    PHASE_RESTING
} work_phase;

enum { PHASE_MOST_NOTES = 256 };

/* Every thread calls it now and then, with the bytes that it holds. It does not wait. */
void work_note_phase(work on, work_phase phase, size_t live_bytes);
