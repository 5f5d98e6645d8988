/* Puts memsys in a sample's mode, and reads what that mode found. */
#pragma once

#include "benchmark/measure/worker/exchange.h"

/* Before the warm-up. Misuse that debug mode sees is reported as damage through `thread`. */
bool mode_enter(const sample_request *request, const memsys_backend *backend,
                workload_thread *thread, problem *error);
/* After the warm-up, which is no part of the counts. */
void mode_restart_counts(const sample_request *request);
/* At the end of the timed part, while the workload's blocks are live. */
void mode_note_live_blocks(void);
/* After the teardown. It ends tracking and sampling. */
void mode_leave(const sample_request *request, const char *const *profile_paths,
                sample_reply *reply);
