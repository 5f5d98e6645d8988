/* What exec does while the program runs: it keeps the history of its memory, answers `snapshot`,
 * reports at each interval of --watch, and ends it after --duration or, under --watch, at SIGTERM.
 */
#pragma once

#include "base/output.h"
#include "program/present/memory.h"
#include "program/present/program.h"

typedef struct watch_plan {
    int64_t interval_ns, duration_ns; /* 0 for none */
    bool has_stacks;
    bool judges_leaks; /* so the records of processes that have ended must stay */
    bool scans;        /* before it ends the program */
    size_t top;
    output *json, *html, *profile; /* may be NULL */
    memsys_report_format profile_format;
} watch_plan;

typedef struct watch watch;

/* Just before foreground_run. It sets the report's `was_ended` and `lacks_stacks`. */
watch *watch_start(shim_session *session, program_report *program, watch_plan plan);
/* Once the program has ended. The result lasts until watch_close. */
memory_report watch_finish(watch *state);
void watch_close(watch *state);
