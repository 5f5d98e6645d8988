/* What exec does while the program runs: it keeps the history of its memory, answers `snapshot`,
 * reports at each interval of --watch, and ends it after --duration or, under --watch, at SIGTERM.
 */
#pragma once

#include "base/output.h"
#include "program/collect/leaks_part.h"
#include "program/collect/parts.h"

typedef struct watch_plan {
    int64_t interval_ns, duration_ns; /* 0 for none */
    bool has_stacks;
    bool judges_leaks;             /* so the records of processes that have ended must stay */
    bool scans;                    /* before it ends the program */
    leak_rules rules;              /* for a snapshot's scan */
    output *json, *html, *profile; /* may be NULL */
    memsys_report_format profile_format;
} watch_plan;

typedef struct watch watch;

/* Just before foreground_run. Each report starts as a copy of this one, whose `was_ended` it sets.
 */
watch *watch_start(shim_session *session, program_report *report, watch_plan plan);
/* The tick of foreground_run, with the watch as its context. */
int64_t watch_tick(pid_t program, void *context);
/* Once the program has ended: adds the parts on memory and growth to that report. They last until
 * watch_close. The totals that it returns are there only if the plan has a profile. */
stack_totals *watch_finish(watch *state, report_detail detail);
void watch_close(watch *state);
