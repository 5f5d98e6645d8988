#include "benchmark/measure/server.h"

#include "base/quantity.h"
#include "benchmark/analysis/warnings.h"
#include "benchmark/measure/load_report.h"
#include "benchmark/measure/rivals.h"
#include "process/capture.h"
#include "process/tree.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

enum {
    PAUSE_NS = 50 * MILLISECOND,
    /* A look walks the server's page tables, so looks soon take at most a 50th of the time. */
    REST_PER_LOOK = 50,
    /* A server that never rests is taken as it is after so long. */
    MOST_SETTLING_MS = 500,
    MOST_STARTING_MS = 5000
};

#define FIRST_LOOK_NS (100 * MILLISECOND) /* into a load, at the latest */

typedef struct serving {
    const server_plan *plan;
    process_request request;
    kept_program server;
    const kept_program *command; /* the load or the test of readiness, while it runs */
    int64_t next_look_ns, load_began_ns, resident, peak, processes;
    bool is_hidden, is_under_load;
    rivals others;
    const char *doubt; /* why the load did not measure this server; or NULL */
} serving;

typedef struct command_run {
    program_run run;
    char *output;
} command_run;

/* On a loaded machine a look mostly waits for a CPU, which costs the server nothing. */
static int64_t own_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND + used.tv_nsec;
}

static void look(serving *now)
{
    int64_t start = process_now_ns(), used = own_cpu_ns();
    tree all = tree_look(now->server.launcher.id);
    tree_memory memory = tree_measure_memory(&all);
    free(all.members);
    now->is_hidden |= memory.resident < 0;
    now->resident = memory.resident;
    now->peak = memory.resident > now->peak ? memory.resident : now->peak;
    now->peak = memory.largest_peak > now->peak ? memory.largest_peak : now->peak;
    now->processes = (int64_t)all.count > now->processes ? (int64_t)all.count : now->processes;
    if (now->is_under_load && now->command)
        rivals_watch_load(&now->others, now->command->launcher.id);
    int64_t rest_ns = (own_cpu_ns() - used) * REST_PER_LOOK;
    /* However costly a look is, one must fall in the second half of a load. */
    if (now->is_under_load)
        rest_ns = MIN(rest_ns, MAX(start - now->load_began_ns, FIRST_LOOK_NS));
    now->next_look_ns = start + rest_ns;
}

static void tick(void *context)
{
    serving *now = context;
    now->request.tick(now->request.context);
    if (now->command && launcher_has_ended(&now->server))
        launcher_dismiss(now->command);
    else if (process_now_ns() >= now->next_look_ns)
        look(now);
}

static bool goes_on(const serving *now)
{
    return !process_interrupted() && !launcher_has_ended(&now->server);
}

static void pause_briefly(serving *now)
{
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    tick(now);
}

/* `now` is NULL if there is no server. */
static command_run run_command(serving *now, const char *line, int64_t timeout_ns)
{
    process_request request = {text_list_of((const char *[]){"/bin/sh", "-c", line, NULL}),
                               .timeout_ns = timeout_ns, .tick = now ? tick : NULL, .context = now};
    capture *said = capture_open(&request);
    kept_program kept = launcher_keep(&request, (launcher_options){0}, KEEP_COMMAND);
    if (now)
        now->command = &kept;
    process_wait(&kept.launcher);
    if (now)
        now->command = NULL;
    program_run run = launcher_stop(&kept);
    launcher_require_resources(&run, line);
    return (command_run){run, capture_close(said, NULL)};
}

void server_check_absent(server_plan *plan)
{
    if (!plan->ready)
        return;
    command_run test = run_command(NULL, plan->ready, SECOND);
    plan->is_ready_without_us = ending_is_clean(&test.run.outcome);
    free(test.output);
}

static bool are_alike(const tree *before, const tree *after)
{
    bool alike = before->count == after->count;
    for (size_t i = 0; alike && i < after->count; i++)
        alike = before->members[i].id == after->members[i].id;
    return alike;
}

/* A process that is reaped during a look may be counted twice or never, so two must agree. */
static tree steady_look(const serving *now)
{
    enum { MOST_LOOKS = 10 };
    tree earlier = tree_look(now->server.launcher.id);
    for (int looks = 2;; looks++) {
        tree later = tree_look(now->server.launcher.id);
        bool alike = are_alike(&earlier, &later);
        free(earlier.members);
        if (alike || looks == MOST_LOOKS)
            return later;
        earlier = later;
    }
}

static bool has_rested(const tree *before, const tree *after)
{
    bool rests = after->count > 0 && are_alike(before, after) &&
                 memcmp(&before->usage, &after->usage, sizeof after->usage) == 0;
    for (size_t i = 0; rests && i < after->count; i++)
        rests = after->members[i].state != 'R' && after->members[i].state != 'D';
    return rests;
}

/* Returns the server as it is then. */
static tree await_rest(serving *now, int64_t most_ns)
{
    tree earlier = steady_look(now);
    int64_t end = process_now_ns() + most_ns;
    for (bool rests = false; !rests && goes_on(now) && process_now_ns() < end;) {
        pause_briefly(now);
        tree later = steady_look(now);
        rests = has_rested(&earlier, &later);
        free(earlier.members);
        earlier = later;
    }
    return earlier;
}

/* Returns the last test, which is clean if there is none to make. */
static command_run await_ready(serving *now)
{
    command_run test = {.run.outcome.ending = PROCESS_EXITED};
    int64_t left = now->plan->ready_timeout_ns;
    for (int64_t end = process_now_ns() + left; now->plan->ready && left > 0;) {
        free(test.output);
        /* The last test too must have time to say why it fails. */
        test = run_command(now, now->plan->ready, left > SECOND ? left : SECOND);
        if (ending_is_clean(&test.run.outcome) || !goes_on(now))
            break;
        pause_briefly(now);
        left = end - process_now_ns();
    }
    return test;
}

/* Exactly, where /proc counts in steps of 10 ms. */
static int64_t cpu_ns_of(const tree *all)
{
    int64_t sum = 0;
    for (size_t i = 0; i < all->count; i++)
        sum += tree_cpu_ns(all->members[i].id);
    return sum;
}

static bool has_lost_a_process(const tree *before, const tree *after)
{
    for (const tree_member *each = before->members; each < before->members + before->count; each++)
        if (each->state != 'Z' && !tree_has(after, each->id))
            return true;
    return false;
}

static void record(const serving *now, const tree *before, const tree *after, row *result)
{
    result->ops = 1;
    result->user_ns = after->usage.user_ns - before->usage.user_ns;
    result->system_ns = after->usage.system_ns - before->usage.system_ns;
    result->cpu_ns = result->user_ns + result->system_ns;
    result->minor_faults = after->usage.minor_faults - before->usage.minor_faults;
    result->major_faults = after->usage.major_faults - before->usage.major_faults;
    /* A parent that ignores SIGCHLD takes its children's figures out of the sum. */
    if (result->user_ns < 0 || result->system_ns < 0 || result->minor_faults < 0 ||
        result->major_faults < 0)
        result->user_ns = result->system_ns = result->cpu_ns = result->minor_faults =
            result->major_faults = NOT_MEASURED;
    result->processes = now->processes;
    result->peak_rss_bytes = now->is_hidden ? NOT_MEASURED : now->peak;
    result->after_load_rss_bytes = now->is_hidden ? NOT_MEASURED : now->resident;
    if (has_lost_a_process(before, after))
        warnings_add(result, WARNING_PROCESS_ENDED);
}

/* Fills in the figures, which stand only if the server then turns out to have lasted. */
static command_run run_load(serving *now, row *figures)
{
    const server_plan *plan = now->plan;
    tree before =
        await_rest(now, (plan->ready ? MOST_SETTLING_MS : MOST_STARTING_MS) * MILLISECOND);
    command_run load = {0};
    if (goes_on(now)) {
        launcher_begin_load(&now->server);
        now->others = rivals_find(&before);
        int64_t idle_ns = cpu_ns_of(&before);
        now->is_under_load = true;
        now->load_began_ns = process_now_ns();
        now->next_look_ns = MIN(now->next_look_ns, now->load_began_ns + FIRST_LOOK_NS);
        load = run_command(now, plan->load, now->request.timeout_ns);
        tree after = await_rest(now, MOST_SETTLING_MS * MILLISECOND);
        look(now);
        figures->wall_ns = load.run.timing.wall_ns;
        record(now, &before, &after, figures);
        /* The exact figure lacks the processes that have ended, and the coarse one has them. */
        int64_t worked_ns = llabs(cpu_ns_of(&after) - idle_ns);
        now->doubt = rivals_doubt(&now->others, plan->load,
                                  figures->cpu_ns > worked_ns ? figures->cpu_ns : worked_ns,
                                  figures->wall_ns);
        free(after.members);
    }
    free(before.members);
    return load;
}

static void quote(row *result, const char *whose, const char *output)
{
    const char *end = output ? capture_end_of(output) : "";
    if (*end)
        result->output = arena_format(
            "%s%s", result->output,
            text_escaped(arena_format("%s[%s]\n%s", *result->output ? "\n" : "", whose, end)));
}

static void set_status(row *result, const char *status, const char *detail)
{
    result->status = status;
    result->detail = detail;
}

static void judge_server_end(const program_run *server, bool had_load, row *result)
{
    const char *when = had_load ? "under the load" : "before the load";
    const char *worker = text_printable(server->traced.crashed);
    process_outcome ending = *worker ? tracer_crash(&server->traced) : server->outcome;
    set_status(result, ending_status_of_program(&ending),
               *worker ? arena_format("the server's process '%s' crashed %s: %s", worker, when,
                                      ending_explain(&ending))
                       : arena_format("the server ended %s: %s", when, ending_explain(&ending)));
}

/* Of a server that has lasted, and a load that has run. */
static void judge_load(const serving *now, const command_run *load, const row *figures, row *result)
{
    const process_outcome *ending = &load->run.outcome;
    const char *failure = load_report_failure(load->output);
    const char *metric =
        now->plan->is_ranked_by_time ? load_report_needed_metric(load->output) : NULL;
    if (!ending_is_clean(ending)) {
        set_status(result, ending->ending == PROCESS_TIMED_OUT ? "timeout" : "failed",
                   arena_format("the load failed: %s%s", ending_explain(ending),
                                now->plan->ready ? "" : "; if it began too early, give --ready"));
    } else if (now->doubt) {
        set_status(result, ROW_UNJUDGED, now->doubt);
    } else if (failure) {
        set_status(result, "failed", arena_format("the load reports failed requests: %s", failure));
    } else if (metric) {
        set_status(result, ROW_UNJUDGED,
                   arena_format("the load runs for a fixed time, so its time ranks nothing; give "
                                "--metric='%s'",
                                metric));
    } else {
        *result = *figures;
        result->status = "ok";
    }
}

char *server_sample(const server_plan *plan, process_request request, launcher_options options,
                    row *result, tracer_report *traced)
{
    capture *said = capture_open(&request);
    serving now = {plan, request, .server = launcher_keep(&request, options, KEEP_SERVER)};
    command_run ready = {0}, load = {0};
    row figures = *result;
    /* The server is started all the same, for what it has to say about its port. */
    if (plan->is_ready_without_us)
        free(await_rest(&now, MOST_STARTING_MS * MILLISECOND).members);
    else
        ready = await_ready(&now);
    if (ending_is_clean(&ready.run.outcome))
        load = run_load(&now, &figures);
    program_run server = launcher_stop(&now.server);
    char *log = capture_close(said, NULL);
    launcher_require_resources(&server, request.arguments.items[0]);
    *traced = server.traced;

    if (plan->is_ready_without_us) {
        set_status(result, ROW_UNJUDGED,
                   "--ready succeeds before the server is started. If another server answers "
                   "there, stop it; otherwise give a test that only ours passes, or none");
    } else if (server.outcome.ending != PROCESS_INTERRUPTED) {
        judge_server_end(&server, load.output != NULL, result);
    } else if (load.output) {
        judge_load(&now, &load, &figures, result);
    } else {
        set_status(
            result, "timeout",
            arena_format("the server was not ready after %s (--ready: %s); check it, or raise "
                         "--ready-timeout",
                         quantity_spell((double)plan->ready_timeout_ns, QUANTITY_DURATION),
                         ending_describe(&ready.run.outcome)));
        quote(result, "--ready", ready.output);
    }
    if (!row_is_ok(result))
        quote(result, "load", load.output);
    if (!row_is_ok(result) || warnings_has(result, WARNING_PROCESS_ENDED))
        quote(result, "server", log);
    rivals_free(&now.others);
    free(ready.output);
    free(log);
    return load.output;
}
