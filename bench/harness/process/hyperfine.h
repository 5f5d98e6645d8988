/* One run of one command, timed by the real hyperfine. It runs all of one command before the next,
 * so shuffled rounds need a call for each sample. */
#pragma once

#include "process/process.h"

typedef struct hyperfine_timing {
    int64_t wall_ns, user_ns, system_ns;
} hyperfine_timing;

bool hyperfine_require(problem *error);
/* The outcome is the command's, and the timing is set if that ended by itself. The environment
 * reaches hyperfine too. hyperfine gives a signal as a status above 128, so such a status is taken
 * for a signal. Returns false only if hyperfine itself failed. */
bool hyperfine_time(const process_request *request, process_outcome *outcome,
                    hyperfine_timing *timing, problem *error);
