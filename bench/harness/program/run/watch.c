#include "program/run/watch.h"

#include "base/quantity.h"
#include "process/control_socket.h"
#include "process/foreground.h"
#include "program/inspect/inspect.h"
#include "program/report/report_json.h"
#include "program/run/watch_steps.h"

#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

enum { SHORTEST_REST_AFTER_SPLIT = 20 };
#define LONGEST_PAUSE (100 * MILLISECOND) /* for which `snapshot` may have to wait */
#define GRACE (5 * SECOND)                /* between SIGTERM and SIGKILL */

struct watch {
    watch_plan plan;
    shim_session *session;
    program_report *program;
    int listener;
    int64_t start_ns;
    bool has_begun, is_ending, was_cut_short;
    watch_task look, split, report;
    int64_t rest_after_split_ns;
    resident_split shown;                /* the split for the last report */
    double split_seconds, shown_seconds; /* at which the latest was made, and that one */
    double end_bytes;                    /* of the latest split at the end of a process */
    stack_totals stacks;
    memsys_profile *frames; /* of the stacks, once those are closed */
    history past;
    worker_list workers;
    shim_scan scan; /* for the snapshot that is being answered */
};

static int64_t elapsed_ns(const watch *state)
{
    return process_now_ns() - state->start_ns;
}

static growth_rules rules_of(const watch *state)
{
    growth_rules rules = watch_rules(state->plan.interval_ns);
    rules.sample_bytes = stack_totals_sample_bytes(&state->stacks);
    rules.parts_overlap = true;
    return rules;
}

static void observe_worker(const stack_totals_process_state *process, void *context)
{
    watch *state = context;
    workers_adopt_first(&state->workers, process->slot, &state->past);
    workers_note(&state->workers, process, (double)elapsed_ns(state) / SECOND, rules_of(state));
}

static void add_to_history(watch *state, double seconds, bool is_split)
{
    const stack_totals *stacks = &state->stacks;
    history_add(&state->past,
                (growth_point){.seconds = seconds,
                               .live_bytes = stacks->total.of[STACK_TOTALS_LIVE_BYTES],
                               .live_blocks = stacks->total.of[STACK_TOTALS_LIVE_BLOCKS],
                               .resident = (double)stacks->resident,
                               .anonymous = (double)stacks->anonymous,
                               .files = (double)stacks->files,
                               .allocs = stacks->total.of[STACK_TOTALS_ALLOCS],
                               .cpu_seconds = stacks->cpu_seconds,
                               .processes = (double)stacks->running});
    for (size_t i = 0; i < stacks->amounts.count; i++)
        history_set_stack(&state->past, i, stacks->amounts.items[i].of[STACK_TOTALS_LIVE_BYTES],
                          stacks->amounts.items[i].of[STACK_TOTALS_LIVE_BLOCKS]);
    if (is_split && stacks->split.is_made)
        history_set_split(&state->past, &stacks->split);
}

/* A process on its way out is of no interest, nor is what its wrapper then holds. So only another
 * end or a clearly larger split takes the place of an end in the report. */
static void show_split(watch *state, bool is_end)
{
    const resident_split *latest = &state->stacks.split;
    if (!latest->is_made || (!is_end && latest->bytes < state->end_bytes + state->end_bytes / 8))
        return;
    resident_split_empty(&state->shown);
    resident_split_add(&state->shown, latest);
    state->shown_seconds = state->split_seconds;
    if (is_end)
        state->end_bytes = latest->bytes;
}

static void take(watch *state, bool splits)
{
    if (splits)
        state->split_seconds = (double)elapsed_ns(state) / SECOND;
    if (state->plan.has_stacks)
        stack_totals_take(&state->stacks, splits);
}

/* While the history takes its points faster than we can split, each split is saved for a point. */
static bool is_split_due(const watch *state, int64_t now_ns, bool adds_point)
{
    bool is_due = now_ns >= state->split.due_ns;
    return state->past.step_seconds * SECOND >= (double)state->rest_after_split_ns
               ? is_due || adds_point
               : is_due && adds_point;
}

static void look(watch *state, bool is_last)
{
    int64_t began_ns = elapsed_ns(state), began_cpu_ns = process_thread_cpu_ns();
    bool adds_point = is_last || began_ns >= (int64_t)(history_next_seconds(&state->past) * SECOND);
    bool splits = is_last || is_split_due(state, began_ns, adds_point);
    take(state, splits);
    if (state->stacks.running && adds_point)
        add_to_history(state, (double)began_ns / SECOND, splits);
    int64_t cost_ns = process_thread_cpu_ns() - began_cpu_ns;
    if (splits) {
        show_split(state, is_last);
        cost_ns = watch_usual_cost(&state->split, cost_ns);
        state->rest_after_split_ns =
            MAX(SHORTEST_REST_AFTER_SPLIT * cost_ns, MIN(WATCH_REST_AFTER_LOOK * cost_ns, SECOND));
        state->split.due_ns = began_ns + state->rest_after_split_ns;
    }
    state->look.due_ns = watch_next_look_ns(
        &state->past, &state->workers, state->plan.interval_ns, began_ns,
        splits ? MIN(state->look.cost_ns, cost_ns) : watch_usual_cost(&state->look, cost_ns));
}

/* What it has freed on its way out is no part of the history. */
static void look_at_ending_process(watch *state)
{
    double seconds = (double)elapsed_ns(state) / SECOND;
    if (!stack_totals_take_last_look(&state->stacks) || state->is_ending)
        return;
    state->split_seconds = seconds;
    show_split(state, true);
}

static void add_parts(watch *state, program_report *report, report_detail detail)
{
    if (state->plan.has_stacks) {
        bool runs = report->is_running;
        parts_add_memory(report, &state->stacks, &state->past, detail);
        parts_add_resident(report, &state->stacks, runs ? &state->stacks.split : &state->shown,
                           runs ? state->split_seconds : state->shown_seconds, detail);
        report->resident.has_quarantine =
            (state->plan.judges_leaks || report->is_debugged) && !state->plan.interval_ns;
    }
    if (state->plan.interval_ns) {
        growth found = growth_judge(history_series(&state->past), rules_of(state));
        workers_judge(&state->workers, rules_of(state), &found);
        parts_add_growth(report, &state->stacks, &found, state->was_cut_short);
    }
}

/* The report has its start from the caller. */
static bool report_now(watch *state, program_report *report, report_detail detail, problem *error)
{
    report->is_running = true;
    report->seconds = (double)elapsed_ns(state) / SECOND;
    add_parts(state, report, detail);
    if (!shim_read(state->session, &report->counts, error))
        return false;
    parts_add_allocator(report);
    parts_add_warnings(report);
    return true;
}

static void scan_if_asked(control_request asked, void *context)
{
    watch *state = context;
    if (asked.scans)
        state->scan = shim_scan_running(state->session, false);
}

static void answer(control_request asked, FILE *reply, void *context)
{
    watch *state = context;
    program_report report = *state->program;
    problem error;
    report.top = asked.top;
    state->stacks.discards = false; /* this is a copy, and the original has yet to read those */
    take(state, true);
    if (!report_now(state, &report, MIN(asked.detail, DETAIL_GRAPHS), &error))
        give_up("%s", error.text);
    if (asked.scans && !state->scan.counts.is_of_scan)
        give_up("it keeps no record of each block, which a scan needs; start it with --lost, or "
                "with --watch and no --profile");
    if (asked.scans)
        leaks_add_running(&report, state->session, state->scan, state->plan.rules);
    require_memory(report_write_json(reply, &report));
}

static void replace_outputs(watch *state, const program_report *report)
{
    watch_renew_files(state->plan.json, state->plan.html, report);
    output *draft = output_open_draft(state->plan.profile);
    if (draft) {
        if (memsys_profile_write(stack_totals_as_profile(&state->stacks),
                                 state->plan.profile_format, 0, draft->stream) == MEMSYS_NO_MEMORY)
            give_up("%s", memsys_last_error());
        output_finish_draft(draft);
    }
}

static void report_interval(watch *state)
{
    int64_t began_ns = elapsed_ns(state), interval_ns = state->plan.interval_ns,
            began_cpu_ns = process_thread_cpu_ns();
    program_report report = *state->program;
    problem error;
    report_detail detail = state->plan.html   ? DETAIL_GRAPHS
                           : state->plan.json ? DETAIL_STACKS
                                              : DETAIL_TOTALS;
    take(state, false);
    if (report_now(state, &report, detail, &error)) {
        replace_outputs(state, &report);
        watch_print_line(&report, began_ns, state->stacks.running);
    } else {
        complain("no snapshot, because %s", error.text);
    }
    watch_plan_report(&state->report, interval_ns, elapsed_ns(state),
                      process_thread_cpu_ns() - began_cpu_ns);
}

/* What the program frees as it shuts down is no part of its history. */
static void begin_ending(watch *state, pid_t program)
{
    if (state->plan.has_stacks) {
        stack_totals_offer_last_look(&state->stacks, false);
        look(state, true);
    }
    state->stacks.observer = NULL;
    if (state->plan.scans) {
        shim_stop_following(state->session); /* a thread can have only one tracer */
        shim_scan_running(state->session, true);
    }
    state->is_ending = true;
    state->program->was_ended = program != 0;
    state->plan.duration_ns = elapsed_ns(state) + GRACE;
    state->look.due_ns = state->report.due_ns = INT64_MAX;
}

static bool is_time_up(const watch *state)
{
    return elapsed_ns(state) >= state->plan.duration_ns;
}

int64_t watch_tick(pid_t program, void *context)
{
    watch *state = context;
    if (!state->has_begun)
        shim_expect(state->session, program, state->program->command.items[0]);
    state->has_begun = true;
    arena_mark mark = arena_set_mark();
    if (state->plan.has_stacks)
        look_at_ending_process(state);
    if (elapsed_ns(state) >= state->look.due_ns)
        look(state, false);
    bool reports = elapsed_ns(state) >= state->report.due_ns;
    if (reports)
        report_interval(state);
    control_socket_serve(state->listener, scan_if_asked, answer, state);
    if (!state->is_ending && state->plan.duration_ns && is_time_up(state)) {
        begin_ending(state, program);
    } else if (!state->is_ending && foreground_had_sigterm()) {
        state->was_cut_short = state->plan.duration_ns != 0;
        begin_ending(state, program);
    }
    /* At every tick, for those whom a dying parent leaves behind. */
    if (state->is_ending && is_time_up(state))
        foreground_signal_children(SIGKILL, true);
    else if (state->is_ending)
        foreground_signal_children(SIGTERM, false);
    arena_release_to(mark);
    if (reports)
        malloc_trim(0);
    int64_t now_ns = elapsed_ns(state);
    int64_t next_ns = MIN(MIN(state->look.due_ns, state->report.due_ns),
                          state->plan.duration_ns > now_ns ? state->plan.duration_ns : INT64_MAX);
    return MIN(next_ns - now_ns, LONGEST_PAUSE);
}

watch *watch_start(shim_session *session, program_report *report, watch_plan plan)
{
    watch *state = arena_alloc(1, sizeof *state);
    *state = (watch){.plan = plan,
                     .session = session,
                     .program = report,
                     .listener = control_socket_listen(shim_name(session)),
                     .look.due_ns = plan.has_stacks ? MILLISECOND : INT64_MAX,
                     .report.due_ns = plan.interval_ns ? plan.interval_ns : INT64_MAX};
    if (plan.has_stacks) {
        stack_totals_open(&state->stacks, session, plan.interval_ns && !plan.judges_leaks);
        stack_totals_offer_last_look(&state->stacks, true);
    }
    if (plan.interval_ns) {
        state->stacks.observer = observe_worker;
        state->stacks.observer_context = state;
    }
    state->start_ns = process_now_ns();
    return state;
}

/* The blocks that were not freed are read next, and can take as much memory again. */
static void keep_only_frames(watch *state)
{
    if (state->plan.has_stacks && !state->frames)
        state->frames = stack_totals_close(&state->stacks);
}

static void forget_past(watch *state)
{
    memsys_list_free(&state->shown.holders);
    history_free(&state->past);
    workers_free(&state->workers);
}

stack_totals *watch_finish(watch *state, report_detail detail)
{
    if (state->listener >= 0)
        close(state->listener);
    if (state->plan.has_stacks)
        stack_totals_offer_last_look(&state->stacks, false);
    take(state, false);
    add_parts(state, state->program, detail);
    forget_past(state);
    malloc_trim(0);
    if (!state->plan.profile)
        keep_only_frames(state);
    return &state->stacks;
}

void watch_close(watch *state)
{
    forget_past(state); /* a run without a report was never finished */
    keep_only_frames(state);
    memsys_profile_free(state->frames);
}
