#include "benchmark/measure/sample.h"

#include "benchmark/measure/callgrind.h"
#include "benchmark/measure/hyperfine_timer.h"
#include "benchmark/measure/turns.h"

#include <math.h>
#include <stdlib.h>

/* Under Valgrind a sample takes longer, by more than this, but its work is smaller too. */
enum { COUNTED_TIMEOUTS = 10 };
static const double VALGRIND_BYTES = 200 * MIB;
static const double SPOT_CHECK_SHARE = 0.1;

typedef struct sample {
    const plan_case *job;
    exchange shared;
    channel open;
    process_request request;
    process_handle worker;
    callgrind_files counts;
} sample;

/* All samples of a round share a layout, so that they stay comparable. */
static uint64_t layout_of(const sample_order *order)
{
    return order->round > 1 ? (uint64_t)order->round - 1 : 0;
}

static void open_sample(sample *taking, const sample_order *order, sample_extras extras,
                        int64_t slices)
{
    const plan_case *job = taking->job = order->group->work;
    const plan_options *options = job->options;
    taking->shared = (exchange){
        .request = {.mode = order->who.mode,
                    .pass = extras.pass,
                    .threads = (size_t)order->group->common.threads,
                    .placement = options->placement,
                    .scale = options->scale * (extras.is_spot_check ? SPOT_CHECK_SHARE : 1),
                    .added_scale = extras.added_scale,
                    .seed = (uint64_t)options->seed,
                    .layout = extras.is_counted ? 0 : layout_of(order),
                    .verify =
                        extras.is_spot_check || (options->verify && extras.pass != PASS_LIVE_BYTES),
                    .fault = extras.fault,
                    .sample_bytes = (uint64_t)options->sample_bytes,
                    .slices = (uint64_t)slices,
                    .wants_kernel_calls = extras.wants_kernel_calls,
                    .rests = job->rest_ns > 0,
                    .wants_leaks = extras.wants_leaks,
                    .is_counted = extras.is_counted}};
    const char *words[] = {order->who.allocator->source, job->text, extras.pprof_path,
                           extras.folded_path, NULL};
    taking->request =
        (process_request){.environment = order->who.allocator->environment,
                          .timeout_ns = options->timeout_ns * extras.timeout_factor + job->rest_ns,
                          .tick = order->tick,
                          .context = order->context};
    taking->open = channel_open(&exchange_layout, order->who.build, &taking->shared,
                                text_list_of(words), &taking->request);
    if (extras.is_counted)
        taking->counts = callgrind_wrap(&taking->request);
}

static bool close_sample(sample *taking, process_outcome outcome, row *result)
{
    sample_request asked = taking->shared.request;
    channel_close(&taking->open, &outcome, &taking->shared);
    taking->shared.request = asked;
    sample_fill_row(taking->job, &taking->shared, &outcome, result);
    if (asked.is_counted)
        callgrind_fill_row(taking->counts, &outcome, result);
    return outcome.ending != PROCESS_INTERRUPTED;
}

bool sample_take_extra(const sample_order *order, sample_extras extras, row *result)
{
    sample taking;
    open_sample(&taking, order, extras, 0);
    *result = schedule_row(order);
    process_outcome outcome;
    problem error;
    if (!extras.by_hyperfine)
        outcome = process_run(&taking.request);
    else if (!hyperfine_time(&taking.request, &outcome, extras.by_hyperfine, &error))
        give_up("%s", error.text);
    bool taken = close_sample(&taking, outcome, result);
    if (extras.by_hyperfine)
        result->timer = "hyperfine";
    return taken;
}

bool sample_build_can_work(const char *harness)
{
    exchange shared = {0};
    process_request request = {.timeout_ns = 30 * SECOND};
    channel open = channel_open(&exchange_layout, harness, &shared, text_split(",", ','), &request);
    process_outcome outcome = process_run(&request);
    return channel_close(&open, &outcome, &shared);
}

static bool take_aside(const sample_order *first, contender who, sample_pass pass, row *result)
{
    sample_order order = *first;
    order.who = who;
    return sample_take_extra(&order, (sample_extras){pass, .timeout_factor = 1}, result) &&
           row_is_ok(result);
}

/* A whole sample on each allocator: the fastest limits the slices, and the largest the company. */
static void take_pilots(schedule_group *group, const sample_order *order)
{
    const plan_case *job = group->work;
    int64_t slices = WORKLOAD_MAX_SLICES;
    double needed = job->needed_bytes;
    for (size_t i = 0; i < group->count; i++) {
        row pilot;
        if ((i > 0 && group->contenders[i].allocator == group->contenders[i - 1].allocator) ||
            !take_aside(order, group->contenders[i], PASS_THROUGHPUT, &pilot))
            continue;
        int64_t working_set =
            job->working_set_bytes ? job->working_set_bytes : pilot.peak_rss_bytes / pilot.threads;
        int64_t its_own = turns_slices(pilot.wall_ns, working_set,
                                       job->spec->workload->shortest_slice_ms * MILLISECOND,
                                       job->options->fewest_slices);
        slices = its_own < slices ? its_own : slices;
        needed = fmax(needed, row_number(pilot.peak_rss_bytes));
        group->together = turns_together(needed, job->available_bytes, pilot.threads);
    }
    group->slices = job->options->slices ? job->options->slices : slices;
    /* The wait for a single turn would only cost the caches that the set-up has filled. */
    if (group->slices == 1)
        group->together = 1;
}

static void prepare(schedule_group *group, const sample_order *order)
{
    const plan_case *job = group->work;
    const plan_options *options = job->options;
    if (job->is_counted) {
        /* Counts do not disturb each other, so these run side by side, and take no turns. */
        size_t fit = turns_together(job->needed_bytes + VALGRIND_BYTES, job->available_bytes, 1);
        group->together = (size_t)fmin((double)fit, 4 * (double)group->common.cpu_count);
        return;
    }
    row followed;
    if (job->peak_is_known &&
        take_aside(order, (contender){&options->reference, .mode = MODE_direct}, PASS_LIVE_BYTES,
                   &followed))
        group->common.peak_live_bytes = followed.peak_live_bytes;
    if (options->slices != 1 && !options->use_hyperfine && job->pass == PASS_THROUGHPUT &&
        group->count > 1 && !job->rest_ns)
        take_pilots(group, order);
}

/* The reference is spared, unless it is all there is. A hang costs a whole timeout, so it strikes
 * once. */
static fault fault_for(const sample_order *order, fault asked)
{
    static bool has_struck;
    bool spared = (plan_is_reference(order->who) && order->group->count > 1) ||
                  (asked.kind == FAULT_HANG && has_struck) ||
                  !fault_can_strike(asked, order->who.mode);
    has_struck |= !spared;
    return spared ? (fault){FAULT_NONE, 0} : asked;
}

static sample_extras usual(const sample_order *order)
{
    const plan_case *job = order->group->work;
    return (sample_extras){job->pass, fault_for(order, job->options->fault),
                           .timeout_factor = job->is_counted ? COUNTED_TIMEOUTS : 1,
                           .is_counted = job->is_counted};
}

static bool take(const sample_order *order, row *result)
{
    const plan_case *job = order->group->work;
    return job->options->use_hyperfine && job->pass == PASS_THROUGHPUT
               ? hyperfine_timer_take(order, usual(order), sample_take_extra, result)
               : sample_take_extra(order, usual(order), result);
}

static bool turn(void *handle)
{
    sample *taking = handle;
    return !taking->job->is_counted && channel_give_turn(&taking->open, &taking->worker);
}

static void *begin(const sample_order *order)
{
    sample *taking = malloc(sizeof *taking);
    if (!taking)
        give_up("out of memory; raise the limit (ulimit -v)");
    open_sample(taking, order, usual(order), order->group->slices);
    taking->worker = process_start(&taking->request);
    return taking;
}

static bool end(void *handle, row *result)
{
    sample *taking = handle;
    process_wait(&taking->worker);
    bool taken = close_sample(taking, process_finish(&taking->worker), result);
    free(taking);
    return taken;
}

const executor sample_executor = {prepare, take, begin, turn, end};
