#include "program/run/watch_steps.h"

#include "base/quantity.h"
#include "program/present/document.h"
#include "program/present/sections.h"
#include "program/report/report_json.h"

#include <math.h>
#include <sys/param.h>

/* As WATCH_REST_AFTER_LOOK. */
enum { SHORTEST_REST_AFTER_LOOK = 10, REST_AFTER_REPORT = 4 };
/* In an interval, or in a second if that is less. The earliest verdict needs two and a half. */
enum { MOST_LOOKS = 8, FEWEST_LOOKS = 4 };
enum { INTERVALS_FOR_VERDICT = 10, MOST_SECONDS_FOR_VERDICT = 10 };
#define LOOK_AT_YOUNG_WORKERS (20 * MILLISECOND) /* so that a life of a second has a trend */

int64_t watch_usual_cost(watch_task *work, int64_t cost_ns)
{
    int64_t usual_ns = MIN(work->cost_ns, cost_ns);
    work->cost_ns = cost_ns;
    return usual_ns;
}

/* The history of the whole program wants ever fewer points. A worker that starts late needs its
 * own as often as the program did at first, and one that is soon replaced needs them faster. */
int64_t watch_next_look_ns(const history *past, const worker_list *workers, int64_t interval_ns,
                           int64_t began_ns, int64_t cost_ns)
{
    int64_t rest_ns = WATCH_REST_AFTER_LOOK * cost_ns, span_ns = MIN(interval_ns, SECOND);
    int64_t wanted_ns = (int64_t)(history_next_seconds(past) * SECOND);
    if (!span_ns)
        return MAX(wanted_ns, began_ns + rest_ns);
    double now = (double)began_ns / SECOND;
    int64_t shortest_ns = span_ns / MOST_LOOKS;
    if (workers_are_replaced(workers, now)) {
        shortest_ns = MIN(shortest_ns, LOOK_AT_YOUNG_WORKERS);
        wanted_ns = MIN(wanted_ns, began_ns + rest_ns);
    }
    wanted_ns = MIN(wanted_ns, began_ns + MAX(rest_ns, SECOND));
    double workers_next = workers_next_seconds(workers);
    if (workers_next * SECOND < (double)wanted_ns)
        wanted_ns = (int64_t)(workers_next * SECOND);
    rest_ns = MAX(MIN(rest_ns, span_ns / FEWEST_LOOKS),
                  MAX(shortest_ns, SHORTEST_REST_AFTER_LOOK * cost_ns));
    return MAX(wanted_ns, began_ns + rest_ns);
}

void watch_plan_report(watch_task *report, int64_t interval_ns, int64_t now_ns, int64_t cost_ns)
{
    int64_t rest_ns = REST_AFTER_REPORT * watch_usual_cost(report, cost_ns);
    report->due_ns = ((now_ns + rest_ns) / interval_ns + 1) * interval_ns;
}

growth_rules watch_rules(int64_t interval_ns)
{
    double intervals = INTERVALS_FOR_VERDICT * (double)interval_ns / SECOND;
    /* The latest look can be a step behind. */
    return (growth_rules){.fewest_seconds = 0.95 * fmin(intervals, MOST_SECONDS_FOR_VERDICT),
                          .resident_floor = GROWTH_RESIDENT_FLOOR,
                          .is_in_mid_work = true};
}

void watch_renew_files(const output *json, const output *html, const program_report *report)
{
    output *draft;
    if ((draft = output_open_draft(json))) {
        if (report_write_json(draft->stream, report)) {
            output_finish_draft(draft);
        } else {
            complain("'%s' is not renewed: out of memory; raise the limit (ulimit -v)",
                     draft->path);
            output_discard_draft(draft);
        }
    }
    if ((draft = output_open_draft(html))) {
        document_write(draft->stream, report);
        output_finish_draft(draft);
    }
}

void watch_print_line(const program_report *report, int64_t now_ns, size_t processes)
{
    const char *figures =
        report->is_from_outside
            ? arena_format("RSS %s", show_bytes(report->resident.bytes))
            : arena_format("%s live, RSS %s, %s allocs", show_bytes(report->live.bytes),
                           section_show_resident(report), show_count(report->counts.total.allocs));
    fprintf(stderr, "memsys %7.1f s: %s%s: %s\n", (double)now_ns / SECOND, figures,
            processes > 1 ? arena_format(", %zu processes", processes) : "",
            section_growth_in_brief(&report->growth));
}
