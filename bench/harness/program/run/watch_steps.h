/* What the watches of `exec` and of `snapshot` have in common: when they look, by which rules they
 * judge, and what they write at each interval. Times are from the start of the watch. */
#pragma once

#include "base/output.h"
#include "program/collect/workers.h"
#include "program/report/report.h"

/* The harness rests so many times the CPU time that the work took, if it can. */
enum { WATCH_REST_AFTER_LOOK = 100 };

typedef struct watch_task {
    int64_t due_ns, cost_ns;
} watch_task;

/* The cheaper of the last two turns, since one that meets many new stacks is no measure of the
 * next. */
int64_t watch_usual_cost(watch_task *work, int64_t cost_ns);
int64_t watch_next_look_ns(const history *past, const worker_list *workers, int64_t interval_ns,
                           int64_t began_ns, int64_t cost_ns);
/* Sets when the next is due, after one that cost so much. */
void watch_plan_report(watch_task *report, int64_t interval_ns, int64_t now_ns, int64_t cost_ns);
growth_rules watch_rules(int64_t interval_ns);

/* Either file may be NULL. */
void watch_renew_files(const output *json, const output *html, const program_report *report);
void watch_print_line(const program_report *report, int64_t now_ns, size_t processes);
