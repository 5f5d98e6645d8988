#include "measure/trial.h"

#include "process/starter.h"
#include "subjects/deploy.h"
#include "subjects/shim/shim.h"
#include "trace/format.h"

#include <inttypes.h>

enum { PROGRAM_WORKLOAD_VERSION = 1, LONGEST_PARAMS = 1000 };

const char *trial_command(const trial *wanted)
{
    text_list words = {0};
    for (size_t i = 0; i < wanted->arguments.count; i++)
        text_list_add(&words, text_shell_word(wanted->arguments.items[i]));
    if (wanted->input)
        text_list_add(&words, arena_format("< %s", text_shell_word(wanted->input)));
    return text_join(words, " ");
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

static program_run run_once(const sample_order *order, text_list environment, bool timed)
{
    const trial *wanted = order->group->work;
    text_list words = {0};
    for (size_t i = 0; i < wanted->arguments.count; i++)
        text_list_add(&words,
                      i == 0 && order->who.build ? order->who.build : wanted->arguments.items[i]);
    program_run run =
        starter_run(&(process_request){words, environment, wanted->timeout_ns, .tick = order->tick,
                                       .context = order->context},
                    wanted->input, timed);
    starter_require_resources(&run, wanted->arguments.items[0]);
    return run;
}

/* The time of a run that failed says nothing of the allocator, and is left empty. */
static void judge(const program_run *run, row *result)
{
    if (!ending_is_clean(&run->outcome) || !run->peak_rss_bytes) {
        result->status = ending_status(&run->outcome);
        result->detail = ending_explain(&run->outcome);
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
    if (mode != MODE_on)
        return;
    result->allocs = (int64_t)counts.total.allocs;
    result->frees = (int64_t)counts.total.frees;
    result->reallocs = (int64_t)counts.total.reallocs;
    result->bytes_allocated = (int64_t)counts.total.bytes_requested;
}

static bool take(const sample_order *order, row *result)
{
    const allocator *which = order->who.allocator;
    sample_mode mode = order->who.mode;
    shim_session *session =
        mode == MODE_direct ? NULL : shim_open(which, &(shim_request){.stats = mode == MODE_on});
    program_run run =
        run_once(order, session ? shim_environment(session) : deploy_environment(which), true);
    judge(&run, result);
    if (session && row_is_ok(result))
        read_counts(session, mode, result);
    if (session)
        shim_close(session);
    return run.outcome.ending != PROCESS_INTERRUPTED;
}

static void warm_up(schedule_group *group, const sample_order *order)
{
    const trial *wanted = group->work;
    for (int64_t i = 0; i < wanted->warm_ups && !process_interrupted(); i++)
        run_once(order, deploy_environment(order->who.allocator), false);
}

schedule trial_schedule(trial *wanted)
{
    static const executor program_executor = {.prepare = warm_up, .take = take};
    schedule_group *group = arena_alloc(1, sizeof *group);
    *group = (schedule_group){wanted->arguments.items[0], common_columns(wanted), .work = wanted};
    for (size_t i = 0; i < wanted->allocators.count; i++)
        for (sample_mode mode = MODE_direct; mode <= (wanted->with_shim ? MODE_on : MODE_direct);
             mode++)
            ARENA_APPEND(group->contenders, group->count,
                         (contender){&wanted->allocators.items[i], .mode = mode});
    return (schedule){&program_executor, group, 1, .rounds = wanted->rounds, .seed = wanted->seed};
}
