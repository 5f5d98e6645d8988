#include "benchmark/measure/server.h"

#include "base/quantity.h"
#include "benchmark/analysis/trust.h"
#include "process/capture.h"
#include "process/starter.h"
#include "process/tree.h"
#include "subjects/deploy.h"

#include <stdlib.h>
#include <time.h>

enum {
    PAUSE_NS = 50 * MILLISECOND,
    /* A look walks the server's page tables, so looks take at most a 50th of the time. */
    REST_PER_LOOK = 50,
    /* A server that never rests is taken as it is after so long. */
    MOST_SETTLING_MS = 500,
    MOST_STARTING_MS = 5000
};

typedef struct serving {
    const server_plan *plan;
    process_request request;
    kept_program server;
    const kept_program *command; /* the load or the test of readiness, while it runs */
    int64_t next_look_ns, resident, peak, processes;
    bool is_hidden;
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
    tree all = tree_look(now->server.starter.id);
    tree_memory memory = tree_measure_memory(&all);
    free(all.members);
    now->is_hidden |= memory.resident < 0;
    now->resident = memory.resident;
    now->peak = memory.resident > now->peak ? memory.resident : now->peak;
    now->peak = memory.largest_peak > now->peak ? memory.largest_peak : now->peak;
    now->processes = (int64_t)all.count > now->processes ? (int64_t)all.count : now->processes;
    now->next_look_ns = start + (own_cpu_ns() - used) * REST_PER_LOOK;
}

static void tick(void *context)
{
    serving *now = context;
    now->request.tick(now->request.context);
    if (now->command && starter_has_ended(&now->server))
        starter_dismiss(now->command);
    else if (process_now_ns() >= now->next_look_ns)
        look(now);
}

static bool goes_on(const serving *now)
{
    return !process_interrupted() && !starter_has_ended(&now->server);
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
    kept_program kept = starter_keep(&request, NULL, KEEP_COMMAND);
    if (now)
        now->command = &kept;
    process_wait(&kept.starter);
    if (now)
        now->command = NULL;
    program_run run = starter_stop(&kept);
    starter_require_resources(&run, line);
    return (command_run){run, capture_close(said)};
}

void server_check_absent(const server_plan *plan)
{
    if (!plan->ready)
        return;
    command_run test = run_command(NULL, plan->ready, SECOND);
    if (ending_is_clean(&test.run.outcome))
        complain("--ready succeeds before the server is started. If another server answers there, "
                 "the load will measure that one");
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
    tree earlier = tree_look(now->server.starter.id);
    for (int looks = 2;; looks++) {
        tree later = tree_look(now->server.starter.id);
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

/* A wrapper such as sudo or `env -i` passes the loader's check, and then drops the allocator. */
static bool uses_allocator(const tree *all, const allocator *which)
{
    const tree_member *busiest = NULL;
    for (const tree_member *each = all->members; each < all->members + all->count; each++)
        if (each->state != 'Z' && (!busiest || each->own.user_ns + each->own.system_ns >=
                                                   busiest->own.user_ns + busiest->own.system_ns))
            busiest = each;
    return !busiest || !deploy_is_absent_from(which, busiest->id);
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
        trust_warn(result, WARNING_PROCESS_ENDED);
}

/* Fills in the figures, which stand only if the server then turns out to have lasted. */
static command_run run_load(serving *now, const allocator *which, row *figures, bool *is_deployed)
{
    tree before =
        await_rest(now, (now->plan->ready ? MOST_SETTLING_MS : MOST_STARTING_MS) * MILLISECOND);
    command_run load = {0};
    if (goes_on(now)) {
        load = run_command(now, now->plan->load, now->request.timeout_ns);
        tree after = await_rest(now, MOST_SETTLING_MS * MILLISECOND);
        look(now);
        figures->wall_ns = load.run.timing.wall_ns;
        record(now, &before, &after, figures);
        *is_deployed = uses_allocator(&after, which);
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

static void judge_failure(const server_plan *plan, const process_outcome *server,
                          const command_run *ready, const command_run *load, row *result)
{
    if (server->ending != PROCESS_INTERRUPTED) {
        result->status = ending_status(server);
        result->detail = arena_format("the server ended %s: %s",
                                      load->output ? "under the load" : "before the load",
                                      ending_explain(server));
    } else if (!load->output) {
        result->status = "timeout";
        result->detail = arena_format(
            "the server was not ready after %s (--ready: %s); check it, or raise --ready-timeout",
            quantity_spell((double)plan->ready_timeout_ns, QUANTITY_DURATION),
            ending_describe(&ready->run.outcome));
        quote(result, "--ready", ready->output);
    } else {
        result->status = load->run.outcome.ending == PROCESS_TIMED_OUT ? "timeout" : "failed";
        result->detail = arena_format("the load failed: %s%s", ending_explain(&load->run.outcome),
                                      plan->ready ? "" : "; if it began too early, give --ready");
    }
    quote(result, "load", load->output);
}

char *server_sample(const server_plan *plan, process_request request, const char *input,
                    const allocator *which, row *result)
{
    capture *said = capture_open(&request);
    serving now = {plan, request, .server = starter_keep(&request, input, KEEP_SERVER)};
    command_run ready = await_ready(&now);
    command_run load = {0};
    row figures = *result;
    bool is_deployed = true;
    if (ending_is_clean(&ready.run.outcome))
        load = run_load(&now, which, &figures, &is_deployed);
    program_run server = starter_stop(&now.server);
    char *log = capture_close(said);
    starter_require_resources(&server, request.arguments.items[0]);

    if (server.outcome.ending != PROCESS_INTERRUPTED || !ending_is_clean(&load.run.outcome)) {
        judge_failure(plan, &server.outcome, &ready, &load, result);
    } else if (!is_deployed) {
        give_up("'%s' did not take effect: the server's busiest process has not loaded it. Start "
                "the server directly, not through a program that clears the environment",
                which->label);
    } else {
        *result = figures;
        result->status = "ok";
    }
    if (!row_is_ok(result) || trust_has_warning(result, WARNING_PROCESS_ENDED))
        quote(result, "server", log);
    free(ready.output);
    free(log);
    return load.output;
}
