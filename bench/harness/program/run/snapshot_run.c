#include "program/run/snapshot_run.h"

#include "base/quantity.h"
#include "process/control_socket.h"
#include "process/process.h"
#include "program/collect/invocation.h"
#include "program/collect/outside.h"
#include "program/collect/parts.h"
#include "program/present/document.h"
#include "program/present/report_text.h"
#include "program/report/report_json.h"
#include "program/run/watch_steps.h"
#include "render/terminal.h"

#include <math.h>
#include <sys/param.h>
#include <time.h>

#define LONGEST_PAUSE (100 * MILLISECOND) /* as a signal can come just before it */

typedef struct snapshot_job {
    const snapshot_settings *settings;
    pid_t id;
    output *json, *junit, *html;
    int64_t start_ns;
    const char *exec;       /* the name at which it answers; NULL if we look from outside */
    program_report *latest; /* from the exec; or else the start of each of our own reports */
    outside processes;
    history past;
    worker_list workers;
    watch_task look, report;
    problem end; /* why the watch could not go on, or "" */
} snapshot_job;

static int64_t elapsed_ns(const snapshot_job *job)
{
    return process_now_ns() - job->start_ns;
}

static program_report *ask_exec(const snapshot_job *job, bool is_last, problem *error)
{
    control_request asked = {job->json || job->html ? DETAIL_GRAPHS : DETAIL_SITES,
                             (uint32_t)job->settings->top, is_last && job->settings->lost};
    FILE *reply = control_socket_ask(job->exec, asked, error);
    if (!reply)
        return NULL;
    program_report *report = report_read_json(reply, "the answer of its exec", error);
    fclose(reply);
    return report;
}

static void observe_worker(const stack_totals_process_state *process, void *context)
{
    snapshot_job *job = context;
    workers_note(&job->workers, process, job->processes.seconds,
                 watch_rules(job->settings->watch_ns));
}

static void add_to_history(snapshot_job *job)
{
    const outside *all = &job->processes;
    const double *parts = all->parts.of;
    growth_point point = {.seconds = all->seconds,
                          .resident = report_parts_sum(&all->parts),
                          .anonymous = parts[RESIDENT_HEAP] + parts[RESIDENT_ANONYMOUS] +
                                       parts[RESIDENT_STACKS] + parts[RESIDENT_SHARED] +
                                       all->swapped,
                          .cpu_seconds = all->cpu_seconds,
                          .files = parts[RESIDENT_FILES],
                          .has_parts = true,
                          .processes = (double)all->processes.count};
    memcpy(point.parts, parts, sizeof point.parts);
    history_add(&job->past, point);
}

/* `asked` is the report of an exec that has the process, or NULL. */
static void open_outside(snapshot_job *job, const program_report *asked)
{
    problem error;
    job->exec = NULL;
    job->start_ns = process_now_ns();
    job->processes.observer = job->settings->watch_ns ? observe_worker : NULL;
    job->processes.observer_context = job;
    if (!outside_open(&job->processes, job->id, &error))
        give_up("no snapshot of process %d: %s", (int)job->id, error.text);
    add_to_history(job);
    job->latest = arena_alloc(1, sizeof *job->latest);
    *job->latest = (program_report){
        REPORT_FORMAT,
        memsys_version(),
        asked ? asked->command : invocation_arguments(job->id),
        .exit_status = NAN,
        .signal = NAN,
        .seconds = NAN,
        .is_running = true,
        .is_from_outside = true,
        .exec_command = invocation_line(asked ? asked->command : invocation_command(job->id)),
        .top = job->settings->top};
}

/* An exec that has no --watch, or is gone, has no verdict to pass on. */
static void open_source(snapshot_job *job)
{
    problem error;
    job->exec = shim_name_in(job->id);
    job->latest = job->exec ? ask_exec(job, !job->settings->watch_ns, &error) : NULL;
    if (job->exec && !job->latest && (!job->settings->watch_ns || job->settings->lost))
        give_up("no snapshot of process %d: %s", (int)job->id, error.text);
    if (job->latest && (!job->settings->watch_ns || job->latest->growth.is_measured))
        return;
    if (job->settings->lost && job->exec)
        give_up("the exec of process %d has no --watch; give --lost alone", (int)job->id);
    if (job->exec)
        complain("watching from outside, without stacks, since %s",
                 job->latest ? "its exec has no --watch" : error.text);
    open_outside(job, job->latest);
    if (job->settings->lost)
        give_up("--lost needs a record of each block, and process %d does not run under exec; "
                "start it as: %s",
                (int)job->id, job->latest->exec_command);
}

static void look(snapshot_job *job, bool is_last)
{
    int64_t began_ns = elapsed_ns(job), began_cpu_ns = process_thread_cpu_ns();
    double seconds = (double)began_ns / SECOND;
    if (!outside_look(&job->processes, seconds))
        problem_set(&job->end,
                    "the process ended after %s of the watch, and its status is not known",
                    show_duration((double)began_ns));
    else if (is_last || seconds >= history_next_seconds(&job->past))
        add_to_history(job);
    job->look.due_ns =
        watch_next_look_ns(&job->past, &job->workers, job->settings->watch_ns, began_ns,
                           watch_usual_cost(&job->look, process_thread_cpu_ns() - began_cpu_ns));
}

static program_report report_from_outside(snapshot_job *job)
{
    program_report report = *job->latest;
    outside_fill(&job->processes, &report);
    if (job->settings->watch_ns) {
        growth_rules rules = watch_rules(job->settings->watch_ns);
        growth found = growth_judge(history_series(&job->past), rules);
        workers_judge(&job->workers, rules, &found);
        report.seconds = job->processes.seconds;
        parts_add_growth(&report, NULL, &found, false);
        parts_add_timeline(&report, &job->past);
        if (report.counts.unseen_count)
            parts_doubt_growth(&report, "not every process could be read");
    }
    parts_add_warnings(&report);
    return report;
}

/* Replaces the latest answer, which has been in the arena since `kept`, and returns the new mark.
 * If there is no answer, the latest one stays. */
static arena_mark renew_answer(snapshot_job *job, bool is_last, arena_mark kept)
{
    arena_mark end_of_kept = arena_set_mark(), start = arena_set_mark();
    program_report *answer = ask_exec(job, is_last, &job->end);
    if (!answer && !is_last && process_interrupted()) {
        *job->end.text =
            '\0'; /* the signal cut the answer short, and the last one is yet to come */
        return kept;
    }
    if (!answer) {
        problem_prefix(&job->end, "after %s of the watch, ",
                       show_duration((double)elapsed_ns(job)));
        return kept;
    }
    job->latest = answer;
    arena_release_between(kept, end_of_kept);
    return start;
}

static void report_interval(snapshot_job *job)
{
    program_report report = job->exec ? *job->latest : report_from_outside(job);
    watch_renew_files(job->json, job->html, &report);
    size_t running = 0;
    for (size_t i = 0; i < report.counts.process_count; i++)
        running += report.counts.processes[i].ending == SHIM_RUNNING;
    watch_print_line(&report, elapsed_ns(job), running);
}

static void pause_until(const snapshot_job *job, int64_t due_ns)
{
    int64_t pause_ns = MIN(due_ns - elapsed_ns(job), LONGEST_PAUSE);
    if (pause_ns > 0)
        nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
}

static void watch_to_end(snapshot_job *job)
{
    int64_t interval_ns = job->settings->watch_ns, end_ns = job->settings->duration_ns ?: INT64_MAX;
    job->report.due_ns = interval_ns;
    job->look.due_ns = job->exec ? INT64_MAX : MILLISECOND;
    arena_mark kept = arena_set_mark();
    for (bool is_last = false; !is_last && !*job->end.text;) {
        pause_until(job, MIN(MIN(job->look.due_ns, job->report.due_ns), end_ns));
        int64_t began_ns = elapsed_ns(job);
        is_last = began_ns >= end_ns || process_interrupted();
        bool reports = began_ns >= job->report.due_ns;
        if (job->exec && (reports || is_last))
            kept = renew_answer(job, is_last, kept);
        /* The exec's share of the work shows only in how long it took. */
        int64_t asking_ns = elapsed_ns(job) - began_ns;
        arena_mark mark = arena_set_mark();
        if (!job->exec && (is_last || began_ns >= job->look.due_ns))
            look(job, is_last);
        if (reports && !*job->end.text) {
            int64_t began_cpu_ns = process_thread_cpu_ns();
            report_interval(job);
            watch_plan_report(&job->report, interval_ns, elapsed_ns(job),
                              asking_ns + process_thread_cpu_ns() - began_cpu_ns);
        }
        arena_release_to(mark);
    }
    if (!*job->end.text && job->processes.missed_root)
        problem_set(&job->end, "the process could not be read at the end of the watch");
    else if (!*job->end.text && job->settings->duration_ns && elapsed_ns(job) < end_ns)
        problem_set(&job->end, "a signal ended the watch before --duration had passed");
}

int snapshot_run(const snapshot_settings *settings, pid_t id)
{
    snapshot_job *job = arena_alloc(1, sizeof *job);
    *job = (snapshot_job){settings, id, .start_ns = process_now_ns()};
    job->json = output_open(settings->json);
    job->junit = output_open(settings->junit);
    job->html = output_open(settings->html);
    if (settings->watch_ns)
        process_catch_interrupts();
    open_source(job);
    if (settings->watch_ns)
        watch_to_end(job);
    program_report report = job->exec ? *job->latest : report_from_outside(job);
    report.is_concluded = settings->watch_ns;
    if (*job->end.text) {
        text_list_add(&report.warnings, job->end.text);
        parts_doubt_growth(&report, job->end.text);
    }
    outside_close(&job->processes);
    history_free(&job->past);
    workers_free(&job->workers);

    page screen = terminal_page(output_for_people());
    if (!job->json)
        report_write_text(&screen, &report);
    else if (report.is_concluded || report.is_from_outside)
        report_write_findings(&screen, &report);
    if (job->json)
        report_save(job->json, &report);
    if (job->html)
        document_write(job->html->stream, &report);
    return report.is_concluded || settings->lost
               ? report_conclude(&report, screen.stream, job->junit ? job->junit->stream : NULL)
               : EXIT_WELL;
}
