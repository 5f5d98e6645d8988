/* The observer: turns the core's hooks into records. The hooks are safe inside a malloc hook. */
#ifndef MEMSYS_PROFILE_RECORDER_H
#define MEMSYS_PROFILE_RECORDER_H

#include <stdbool.h>
#include <stdint.h>

/* The mark that newly tracked blocks get. Never 0. */
extern uint64_t memsys_recorder_mark;

/* Loads the unwinder, once. Not under the control lock. */
void memsys_recorder_prepare(void);
/* Under the control lock: installs the hooks, with or without the filter on the hot path's free. */
void memsys_recorder_install(bool watch_frees);

/* control/ defines this hook. With tracking on, it prints the live blocks to standard error. */
void memsys_recorder_explain_refusal(void);

/* Whether the calling thread is inside the profiler. What the loader allocates for the unwinder
 * then is not recorded, and a malloc hook need not charge it to the program. */
bool memsys_recorder_is_inside(void);
/* Makes the tables usable if this process is a forked child that has not yet done so. A fork
 * handler does the same; this is for a malloc hook that can run before that handler. */
void memsys_recorder_notice_fork(void);

#endif
