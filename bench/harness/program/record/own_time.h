/* What a recorded program would have used without the recorder. */
#pragma once

#include "program/record/recording.h"
#include "subjects/shim/shim.h"

/* The CPU time of the children that we have waited for so far, with that of theirs. */
int64_t own_time_of_children(void);
/* Call it once the program has been waited for, with own_time_of_children from before its start.
 * It measures what the shim and the recorder add to a call and to a process on this machine, and
 * takes that off. Whatever cannot be known is 0. */
recording_usage own_time_measure(const recording *session, int64_t cpu_before_ns,
                                 const allocator *which, const shim_request *request,
                                 const shim_counts *counts);
