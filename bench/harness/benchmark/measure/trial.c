#include "benchmark/measure/trial.h"

#include "benchmark/analysis/warnings.h"
#include "benchmark/measure/printed_lines.h"
#include "process/launcher.h"
#include "subjects/deploy.h"
#include "subjects/recipe.h"
#include "subjects/shim/shim.h"
#include "trace/format.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PROGRAM_WORKLOAD_VERSION = 1, LONGEST_PARAMS = 1000, LONGEST_COMMAND = 64 << 10 };

/* As it would be typed. */
static const char *command_line_of(const trial *wanted)
{
    text_list words = {0};
    for (size_t i = 0; i < wanted->arguments.count; i++)
        text_list_add(&words, text_shell_word(wanted->arguments.items[i]));
    /* The shell would take it for a variable. */
    if (words.count && *words.items[0] != '\'' && strchr(words.items[0], '='))
        words.items[0] = arena_format("'%s'", words.items[0]);
    if (wanted->input)
        text_list_format(&words, "< %s", text_shell_word(wanted->input));
    return text_join(words, " ");
}

/* Rows are matched on it, so what cannot be shown whole gets a checksum of the whole. */
static const char *params_of(const trial *wanted)
{
    const char *whole = command_line_of(wanted);
    if (wanted->server.load)
        whole = arena_format("%s # under %s", whole, wanted->server.load);
    if (wanted->metrics->wanted.count)
        whole = arena_format("%s # by %s", whole, wanted->metrics->wanted.items->name);
    size_t length = strlen(whole);
    const char *shown =
        text_printable(arena_copy(whole, length < LONGEST_PARAMS ? length : LONGEST_PARAMS));
    return text_equal(shown, whole)
               ? whole
               : arena_format("%s # %016" PRIx64, shown,
                              trace_checksum(TRACE_CHECKSUM_START, (const uint8_t *)whole, length));
}

static row common_columns(const trial *wanted)
{
    row common = row_new_run();
    common.workload = wanted->name ? arena_format(ROW_IN_SUITE "%s", wanted->name) : "program";
    common.workload_version = PROGRAM_WORKLOAD_VERSION;
    common.params = params_of(wanted);
    const char *exact = text_escaped(command_line_of(wanted));
    common.command = strlen(exact) <= LONGEST_COMMAND ? exact : "";
    common.threads = 1;
    common.scale = 1;
    common.timer = wanted->server.load ? "internal" : "hyperfine";
    common.pass = pass_names[PASS_THROUGHPUT];
    common.verify = 0;
    common.seed = wanted->seed;
    const char *preloaded = getenv("LD_PRELOAD");
    if (preloaded && *preloaded)
        warnings_add(&common, WARNING_PRELOAD_DROPPED);
    return common;
}

/* The time of a run that failed says nothing of the allocator, and is left empty. */
static void judge(const program_run *run, row *result)
{
    if (!ending_is_clean(&run->outcome) || !run->peak_rss_bytes) {
        result->status = ending_status_of_program(&run->outcome);
        result->detail = ending_explain(&run->outcome);
        return;
    }
    if (*run->traced.crashed) {
        process_outcome ending = tracer_crash(&run->traced);
        result->status = ending_status(&ending);
        result->detail = arena_format("the program went on, but its process '%s' crashed: %s",
                                      text_printable(run->traced.crashed), ending_explain(&ending));
        return;
    }
    if (*run->straggler) {
        result->status = ROW_UNJUDGED;
        result->detail = arena_format(
            "its process '%s' still ran %d s after the program, and was stopped; have the program "
            "wait for it, or give --load if it is a server",
            text_printable(run->straggler), LAUNCHER_STRAGGLER_SECONDS);
        return;
    }
    result->status = "ok";
    result->ops = 1;
    result->wall_ns = run->timing.wall_ns;
    result->user_ns = run->timing.user_ns;
    result->system_ns = run->timing.system_ns;
    result->cpu_ns = result->user_ns + result->system_ns;
    result->peak_rss_bytes = run->peak_rss_bytes;
}

/* live_blocks stays empty: in a row it means a leak, and a program may keep blocks on purpose. */
static void read_counts(shim_session *session, sample_mode mode, row *result)
{
    shim_counts counts;
    problem error;
    if (!shim_read(session, &counts, &error))
        give_up("--stats: %s", error.text);
    for (size_t i = 0; i < counts.process_count; i++)
        if (*counts.processes[i].allocator)
            give_up("--stats: the program links %s, and the shim counts on no other; use exec",
                    counts.processes[i].allocator);
    if (mode != MODE_on)
        return;
    result->allocs = (int64_t)counts.total.allocs;
    result->frees = (int64_t)counts.total.frees;
    result->reallocs = (int64_t)counts.total.reallocs;
    result->bytes_allocated = (int64_t)counts.total.bytes_requested;
}

/* The end of each stream, and all of it. A load has only the first end. */
typedef struct printout {
    char *ends[ROW_STREAMS];
    capture_whole wholes[ROW_STREAMS];
} printout;

/* Output goes to a pipe, because some programs do less for /dev/null. */
static printout run_program(process_request request, launcher_options options, bool timed,
                            row *result, tracer_report *traced)
{
    capture *streams[] = {capture_open_whole(&request.output), capture_open_whole(&request.errors)};
    program_run run = launcher_run(&request, options, timed);
    printout printed;
    for (size_t i = 0; i < ROW_STREAMS; i++)
        printed.ends[i] = capture_close(streams[i], &printed.wholes[i]);
    launcher_require_resources(&run, request.arguments.items[0]);
    const char *complaints = printed.ends[ROW_STDERR];
    if (*complaints)
        snprintf(run.outcome.errors, sizeof run.outcome.errors, "%s", complaints);
    judge(&run, result);
    if (!row_is_ok(result))
        result->output =
            text_escaped(capture_end_of(*complaints ? complaints : printed.ends[ROW_STDOUT]));
    *traced = run.traced;
    return printed;
}

static void read_joined(metric_reader *reader, const char *first, const char *second, row *result)
{
    char *both;
    bool is_open = *first && *second && first[strlen(first) - 1] != '\n';
    if (asprintf(&both, "%s%s%s", first, is_open ? "\n" : "", second) < 0)
        give_up("no memory for a program's output; raise the limit (ulimit -v)");
    metric_list found;
    problem error;
    if (metric_reader_read(reader, both, &found, &error)) {
        result->metrics = metrics_spell(&found);
    } else {
        result->status = "failed";
        result->detail = arena_format("%s", error.text);
        result->output = text_escaped(capture_end_of(both));
    }
    free(both);
}

/* A metric may be on either stream. Two pipes do not tell which match came last, so both orders
 * must give the same figures. */
static void read_metrics(metric_reader *reader, const printout *printed, row *result)
{
    const char *said = printed->ends[ROW_STDOUT];
    const char *errors = printed->ends[ROW_STDERR] ? printed->ends[ROW_STDERR] : "";
    read_joined(reader, said, errors, result);
    const char *figures = result->metrics;
    if (row_is_ok(result) && *said && *errors)
        read_joined(reader, errors, said, result);
    if (row_is_ok(result) && !text_equal(figures, result->metrics)) {
        result->status = "failed";
        result->detail = "a metric has one figure in the output and another in standard error; "
                         "narrow its pattern, or join the streams with sh -c '... 2>&1'";
    }
    if (!row_is_ok(result))
        result->metrics = "";
}

static void keep_printed(trial *wanted, const printout *printed, row *result)
{
    const char **digests[] = {&result->stdout_digest, &result->stderr_digest};
    for (size_t i = 0; i < ROW_STREAMS; i++) {
        *digests[i] =
            printed_lines_reduce(wanted->metrics, printed->wholes[i], &wanted->last_printed[i]);
        result->printed[i] = wanted->last_printed[i];
    }
}

static const char *spell_endings(const tracer_report *traced)
{
    text_list words = {0};
    text_list_format(&words, "error=%" PRId64, traced->error_exits);
    for (int number = 1; number < NSIG; number++) {
        const char *name = sigabbrev_np(number);
        if (traced->signalled[number])
            text_list_format(&words, "SIG%s=%" PRId64, name ? name : arena_format("%d", number),
                             traced->signalled[number]);
    }
    return text_join(words, " ");
}

/* Nothing of a run that another allocator may have served is kept under this one's label. */
static void judge_tracing(const sample_order *order, launcher_options options,
                          const tracer_report *traced, row *result)
{
    const char *doubt = deploy_doubt(traced);
    if (doubt && !row_is_unjudged(result)) {
        const char *said = result->output;
        *result = schedule_row(order);
        result->status = ROW_UNJUDGED;
        result->detail = doubt;
        result->output = said;
    } else if (row_is_ok(result)) {
        result->served_by = options.allocator;
        trial *wanted = order->group->work;
        if (!wanted->server.load)
            result->child_endings = spell_endings(traced);
        wanted->is_timed_apart |= tracer_was_costly(traced, result->wall_ns);
    }
}

typedef enum run_kind { RUN_WARM_UP, RUN_TRACED, RUN_UNTRACED } run_kind;

static void run_once(const sample_order *order, text_list environment, run_kind kind, row *result)
{
    trial *wanted = order->group->work;
    text_list words = {0};
    for (size_t i = 0; i < wanted->arguments.count; i++)
        text_list_add(&words,
                      i == 0 && order->who.build ? order->who.build : wanted->arguments.items[i]);
    process_request request = {words, environment, wanted->timeout_ns, .tick = order->tick,
                               .context = order->context};
    /* Under the shim, malloc is the shim's, which says itself whom it served. */
    bool is_direct = order->who.mode == MODE_direct;
    launcher_options options = {wanted->input, .checks_settings = is_direct};
    if (kind != RUN_UNTRACED)
        options.allocator =
            is_direct && !wanted->takes_any_allocator ? deploy_file(order->who.allocator) : "";
    tracer_report traced;
    printout printed = {0};
    if (wanted->server.load)
        printed.ends[ROW_STDOUT] =
            server_sample(&wanted->server, request, options, result, &traced);
    else
        printed = run_program(request, options, kind != RUN_WARM_UP, result, &traced);
    if (kind != RUN_UNTRACED)
        judge_tracing(order, options, &traced, result);
    if (row_is_ok(result) && wanted->metrics->wanted.count)
        read_metrics(wanted->metrics, &printed, result);
    if (row_is_ok(result) && is_direct && !wanted->server.load && kind != RUN_WARM_UP)
        keep_printed(wanted, &printed, result);
    for (size_t i = 0; i < ROW_STREAMS; i++) {
        free(printed.ends[i]);
        free(printed.wholes[i].bytes);
    }
}

static void measure(const sample_order *order, run_kind kind, row *result)
{
    const allocator *which = order->who.allocator;
    sample_mode mode = order->who.mode;
    shim_session *session =
        mode == MODE_direct ? NULL : shim_open(which, &(shim_request){.stats = mode == MODE_on});
    run_once(order, session ? shim_environment(session) : deploy_environment(which), kind, result);
    if (session && row_is_ok(result))
        read_counts(session, mode, result);
    if (session)
        shim_close(session);
}

/* A program that starts thousands of threads can take three times as long when it is traced. So the
 * traced run is kept for its proof alone, and the figures come from another straight after it. */
static void measure_again_untraced(const sample_order *order, row *result)
{
    row proof = *result;
    *result = schedule_row(order);
    measure(order, RUN_UNTRACED, result);
    if (!row_is_ok(result))
        return;
    if (warnings_has(result, WARNING_PROCESS_ENDED) &&
        !warnings_has(&proof, WARNING_PROCESS_ENDED)) {
        result->status = "crash";
        result->detail = "a process of the server ended under the load, which none did in the "
                         "run before it";
    }
    result->served_by = proof.served_by;
    result->child_endings = proof.child_endings;
    warnings_add(result, WARNING_TIMED_APART);
}

static bool take(const sample_order *order, row *result)
{
    const trial *wanted = order->group->work;
    measure(order, RUN_TRACED, result);
    if (row_is_ok(result) && wanted->is_timed_apart)
        measure_again_untraced(order, result);
    if (order->who.mode == MODE_direct)
        result->deploy_env =
            text_escaped(recipe_variables(order->who.allocator, wanted->arguments));
    /* The cause is in the set-up, so more rounds would only repeat it. */
    if (row_is_unjudged(result))
        wanted->group->once = true;
    return row_is_ok(result) || !process_interrupted();
}

/* A mistake in a pattern should not take a quarter of an hour of load to show. */
static void refuse_set_up(const trial *wanted, const row *result)
{
    text_list lines = text_split(text_unescaped(result->output), '\n');
    for (size_t i = 0; *result->output && i < lines.count; i++)
        fprintf(stderr, "  %s\n", text_printable(lines.items[i]));
    problem_set_place(wanted->name);
    give_up("in the warm-up on %s, %s", result->allocator, result->detail);
}

static void warm_up(schedule_group *group, const sample_order *order)
{
    trial *wanted = group->work;
    server_check_absent(&wanted->server);
    for (int64_t i = 0; i < wanted->warm_ups && !process_interrupted(); i++) {
        row result = schedule_row(order);
        run_once(order, deploy_environment(order->who.allocator), RUN_WARM_UP, &result);
        if (row_is_unjudged(&result)) /* the first round puts that on record */
            return;
        /* A program that failed has no time, and is a finding. One with a time lacks a metric. */
        bool is_set_up =
            row_is_ok(&result) || (!wanted->server.load && result.wall_ns == NOT_MEASURED);
        if (!is_set_up && !process_interrupted())
            refuse_set_up(wanted, &result);
    }
}

static void fill_group(schedule_group *group, trial *wanted)
{
    *group = (schedule_group){wanted->name ? wanted->name : wanted->arguments.items[0],
                              common_columns(wanted), .work = wanted};
    wanted->group = group;
    for (size_t i = 0; i < wanted->allocators.count; i++)
        for (sample_mode mode = MODE_direct; mode <= (wanted->with_shim ? MODE_on : MODE_direct);
             mode++)
            ARENA_APPEND(group->contenders, group->count,
                         (contender){&wanted->allocators.items[i], .mode = mode});
}

schedule trial_schedule(trial *trials, size_t count)
{
    static const executor program_executor = {.prepare = warm_up, .take = take};
    schedule_group *groups = arena_alloc(count, sizeof *groups);
    for (size_t i = 0; i < count; i++) {
        fill_group(&groups[i], &trials[i]);
        groups[i].common.run_id = groups->common.run_id;
        groups[i].common.date = groups->common.date;
    }
    return (schedule){&program_executor, groups, count, .rounds = trials->rounds,
                      .seed = trials->seed};
}
