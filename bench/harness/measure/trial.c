#include "measure/trial.h"

#include "measure/launch.h"
#include "measure/plan.h"
#include "process/starter.h"
#include "render/progress.h"
#include "subjects/deploy.h"
#include "subjects/machine.h"
#include "subjects/shim/shim.h"
#include "trace/format.h"

#include <inttypes.h>
#include <signal.h>

enum { PROGRAM_WORKLOAD_VERSION = 1, LONGEST_PARAMS = 1000 };

static const sample_mode modes[] = {MODE_direct, MODE_off, MODE_on};

typedef struct runner {
    const trial *wanted;
    row common;
    row_list rows;
    progress bar;
    const char *activity;
} runner;

const char *trial_command(const trial *wanted)
{
    text_list words = {0};
    for (size_t i = 0; i < wanted->arguments.count; i++)
        text_list_add(&words, text_shell_word(wanted->arguments.items[i]));
    if (wanted->input)
        text_list_add(&words, arena_format("< %s", text_shell_word(wanted->input)));
    return text_join(words, " ");
}

static size_t mode_count(const trial *wanted)
{
    return wanted->with_shim ? LENGTH(modes) : 1;
}

int64_t trial_samples(const trial *wanted)
{
    return wanted->rounds * (int64_t)(wanted->allocators.count * mode_count(wanted));
}

/* Rows are matched on it, so what cannot be shown whole gets a checksum of the whole. */
static const char *params_of(const trial *wanted)
{
    const char *whole = trial_command(wanted);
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
    common.workload = "program";
    common.workload_version = PROGRAM_WORKLOAD_VERSION;
    common.params = params_of(wanted);
    common.threads = 1;
    common.scale = 1;
    common.timer = "hyperfine";
    common.pass = pass_names[PASS_THROUGHPUT];
    common.verify = 0;
    common.seed = wanted->seed;
    return common;
}

static void show_progress(void *context)
{
    runner *running = context;
    progress_show(&running->bar,
                  (double)running->rows.count / (double)trial_samples(running->wanted),
                  running->activity);
}

static program_run run_once(runner *running, text_list environment, bool timed)
{
    const trial *wanted = running->wanted;
    show_progress(running);
    program_run run = starter_run(&(process_request){wanted->arguments, environment,
                                                     wanted->timeout_ns, show_progress, running},
                                  wanted->input, timed);
    starter_require_resources(&run, wanted->arguments.items[0]);
    return run;
}

/* The time of a run that failed says nothing of the allocator, and is left empty. */
static void judge(const trial *wanted, const program_run *run, row *result)
{
    const process_outcome *outcome = &run->outcome;
    if (outcome->ending == PROCESS_TIMED_OUT) {
        result->status = "timeout";
        result->detail =
            arena_format("no end after %s; raise --timeout if the program is that long",
                         quantity_spell((double)wanted->timeout_ns, QUANTITY_DURATION));
    } else if (outcome->ending != PROCESS_EXITED || outcome->code != 0 || !run->peak_rss_bytes) {
        bool killed = outcome->ending == PROCESS_SIGNALLED && outcome->code == SIGKILL;
        result->status = killed ? "oom" : "crash";
        result->detail = text_printable(launch_describe_failure(outcome));
    } else {
        result->status = "ok";
        result->ops = 1;
        result->wall_ns = run->timing.wall_ns;
        result->user_ns = run->timing.user_ns;
        result->system_ns = run->timing.system_ns;
        result->cpu_ns = result->user_ns + result->system_ns;
        result->peak_rss_bytes = run->peak_rss_bytes;
    }
}

/* live_blocks stays empty: in a row it means a leak, and a program may keep blocks on purpose. */
static void read_counts(runner *running, shim_session *session, sample_mode mode, row *result)
{
    shim_counts counts;
    problem error;
    if (!shim_read(session, &counts, &error)) {
        progress_clear(&running->bar);
        give_up("--stats: %s", error.text);
    }
    if (mode != MODE_on)
        return;
    result->allocs = (int64_t)counts.total.allocs;
    result->frees = (int64_t)counts.total.frees;
    result->reallocs = (int64_t)counts.total.reallocs;
    result->bytes_allocated = (int64_t)counts.total.bytes_requested;
}

static void take_sample(runner *running, const allocator *which, sample_mode mode, int64_t round)
{
    row result = running->common;
    result.allocator = which->label;
    result.allocator_name = which->name;
    result.allocator_version = which->version;
    result.allocator_file = which->file;
    result.allocator_env = which->tuned_by;
    result.mode = mode_names[mode];
    result.round = round;
    running->activity = arena_format("round %" PRId64 " of %" PRId64 ": %s", round,
                                     running->wanted->rounds, which->label);

    shim_session *session =
        mode == MODE_direct ? NULL : shim_open(which, &(shim_request){.stats = mode == MODE_on});
    program_run run =
        run_once(running, session ? shim_environment(session) : deploy_environment(which), true);
    judge(running->wanted, &run, &result);
    if (session && row_is_ok(&result))
        read_counts(running, session, mode, &result);
    if (session)
        shim_close(session);
    if (run.outcome.ending != PROCESS_INTERRUPTED)
        ARENA_APPEND(running->rows.items, running->rows.count, result);
}

/* An allocator's modes stay next to each other, as they are what is compared most closely. */
static void run_round(runner *running, int64_t round, uint64_t *random)
{
    const allocator_list *allocators = &running->wanted->allocators;
    size_t *order = arena_alloc(allocators->count, sizeof *order);
    plan_shuffle(order, allocators->count, random);
    for (size_t i = 0; i < allocators->count; i++) {
        size_t mode_order[LENGTH(modes)] = {0};
        plan_shuffle(mode_order, mode_count(running->wanted), random);
        for (size_t m = 0; m < mode_count(running->wanted) && !process_interrupted(); m++)
            take_sample(running, &allocators->items[order[i]], modes[mode_order[m]], round);
    }
}

row_list trial_run(const trial *wanted)
{
    runner running = {.wanted = wanted,
                      .common = common_columns(wanted),
                      .bar = progress_begin(),
                      .activity = "warming up"};
    for (int64_t i = 0; i < wanted->warm_ups && !process_interrupted(); i++)
        run_once(&running, deploy_environment(wanted->allocators.items), false);
    uint64_t random = (uint64_t)wanted->seed;
    for (int64_t round = 1; round <= wanted->rounds && !process_interrupted(); round++)
        run_round(&running, round, &random);
    progress_clear(&running.bar);
    return running.rows;
}
