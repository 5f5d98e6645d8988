#include "measure/sample.h"

#include "measure/launch.h"
#include "process/hyperfine.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>

static int64_t measured(int64_t figure)
{
    return figure < 0 ? NOT_MEASURED : figure;
}

static int64_t above_idle(const sample_reply *reply, int64_t rss)
{
    return rss < 0 || reply->idle_rss < 0 ? NOT_MEASURED
           : rss > reply->idle_rss        ? rss - reply->idle_rss
                                          : 0;
}

static bool uses_hyperfine(const sample_order *order)
{
    return order->plan->wishes->use_hyperfine && order->pass == PASS_THROUGHPUT &&
           !order->timeout_factor;
}

static row identify(const sample_order *order)
{
    const plan_wishes *wishes = order->plan->wishes;
    const allocator *which = order->cell.allocator;
    row result = order->plan->common;
    result.workload = order->group->spec->workload->name;
    result.workload_version = order->group->spec->workload->version;
    result.params = order->group->params;
    result.allocator = which->label;
    result.allocator_name = which->name;
    result.allocator_version = which->version;
    result.allocator_file = which->file;
    result.allocator_env = which->tuned_by;
    result.mode = mode_names[order->cell.mode];
    result.threads = (int64_t)order->group->threads;
    result.round = order->round;
    result.scale = wishes->scale;
    result.timer = uses_hyperfine(order) ? "hyperfine" : "internal";
    result.pass = pass_names[order->pass];
    result.verify = wishes->verify;
    result.seed = wishes->seed;
    result.inject = order->fault.kind == FAULT_LEAK
                        ? arena_format("leak:%" PRId64, order->fault.blocks)
                        : fault_names[order->fault.kind];
    return result;
}

static void record_time(const sample_order *order, const team_result *timed, row *result)
{
    result->ops = (int64_t)timed->ops;
    result->wall_ns = timed->wall_ns;
    result->cpu_ns = timed->cpu_ns;
    result->user_ns = timed->user_ns;
    result->system_ns = timed->system_ns;
    result->minor_faults = timed->minor_faults;
    result->major_faults = timed->major_faults;
    result->shared_lines = measured(timed->shared_lines);
    /* Otherwise the lanes take the CPU from each other, or from their own threads, by design. */
    if (result->threads <= result->cpu_count && !order->group->spec->workload->starts_threads &&
        order->pass != PASS_TIMELINE)
        result->lost_cpu_ns = timed->lost_cpu_ns;
}

static void record_counts(sample_mode mode, const sample_reply *reply, row *result)
{
    const memsys_stats *stats = &reply->stats;
    if (mode != MODE_direct)
        result->live_blocks = reply->live_blocks;
    if (mode_access(mode) == ACCESS_MEMSYS)
        result->swap_guard = reply->guard_held ? "held" : "broken";
    if (mode_has_stats(mode) || mode == MODE_atomic) {
        result->allocs = (int64_t)stats->allocs;
        result->frees = (int64_t)stats->frees;
    }
    if (!mode_has_stats(mode))
        return;
    result->reallocs = (int64_t)stats->reallocs;
    result->failed = (int64_t)stats->failed;
    result->bytes_allocated = (int64_t)stats->bytes_allocated;
    result->bytes_freed = (int64_t)stats->bytes_freed;
    result->counted_peak_bytes = stats->peak_live_bytes;
    result->tags = *reply->tags ? arena_format("%s", reply->tags) : "";
    char sizes[MEMSYS_SIZE_BUCKETS * 44] = "";
    char *end = sizes;
    for (unsigned bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++)
        if (stats->sizes[bucket])
            end += sprintf(end, "%s%" PRIu64 "=%" PRIu64, end == sizes ? "" : " ",
                           UINT64_C(1) << bucket, stats->sizes[bucket]);
    result->sizes = arena_format("%s", sizes);
}

static void record_memory(const sample_order *order, const sample_reply *reply, row *result)
{
    result->idle_rss_bytes = measured(reply->idle_rss);
    result->peak_rss_bytes = above_idle(reply, reply->peak_rss);
    result->freed_rss_bytes = above_idle(reply, reply->freed_rss);
    result->released_rss_bytes = above_idle(reply, reply->released_rss);
    /* Where the plan does not know the peak, the counters' figure serves if its error is small. */
    bool counted_well =
        result->counted_peak_bytes != NOT_MEASURED &&
        result->counted_peak_bytes >= 10 * MEMSYS_PEAK_ERROR_BYTES * result->threads;
    result->peak_live_bytes = order->pass == PASS_CENSUS ? reply->peak_live_bytes
                              : order->peak_live_bytes == NOT_MEASURED && counted_well
                                  ? result->counted_peak_bytes
                                  : order->peak_live_bytes;
    if (result->peak_live_bytes > 0 && result->peak_rss_bytes != NOT_MEASURED)
        result->rss_per_live =
            round(1000 * (double)result->peak_rss_bytes / (double)result->peak_live_bytes) / 1000;

    text_list points = {0};
    for (const timeline_point *point = reply->timeline.points;
         point < reply->timeline.points + reply->timeline.count; point++)
        text_list_add(&points, arena_format("%" PRId64 "/%" PRId64 "/%" PRId64, point->microseconds,
                                            point->rss_bytes, point->live_bytes));
    result->timeline = points.count ? text_join(points, " ") : "";
}

static void record_latency(const sample_reply *reply, row *result)
{
    int64_t *const allocs[] = {&result->alloc_p50_ns, &result->alloc_p99_ns, &result->alloc_p999_ns,
                               &result->alloc_max_ns};
    int64_t *const frees[] = {&result->free_p50_ns, &result->free_p99_ns, &result->free_p999_ns,
                              &result->free_max_ns};
    for (size_t i = 0; i < LATENCY_FIGURES; i++) {
        *allocs[i] = measured(reply->alloc_ns[i]);
        *frees[i] = measured(reply->free_ns[i]);
    }
    result->clock_ns = reply->clock_ns;
}

static void set_status(row *result, const char *status, const char *detail)
{
    result->status = status;
    result->detail = text_printable(detail);
}

static void judge_finished(const sample_reply *reply, row *result)
{
    int64_t live = result->live_blocks == NOT_MEASURED ? 0 : result->live_blocks;
    if (*reply->message)
        set_status(result, "corrupt", arena_format("%s", reply->message));
    else if (reply->timed.failed)
        set_status(result, "oom",
                   arena_format("allocations or thread starts that failed: %" PRIu64,
                                reply->timed.failed));
    else if (live > 0)
        set_status(
            result, "leak",
            arena_format("%" PRId64 " live block%s after teardown", live, live == 1 ? "" : "s"));
    else if (live < 0)
        set_status(result, "corrupt",
                   arena_format("%" PRId64 " more blocks were freed than allocated", -live));
    else
        set_status(result, "ok", "");
}

static void judge_unfinished(const sample_order *order, const sample_reply *reply,
                             const process_outcome *outcome, row *result)
{
    if (outcome->ending == PROCESS_TIMED_OUT)
        set_status(result, "timeout",
                   arena_format(
                       "no end after %s; raise --timeout if the work is that long",
                       quantity_spell((double)order->plan->wishes->timeout_ns, QUANTITY_DURATION)));
    else if (reply->ending == REPLY_NO_RESOURCES)
        set_status(result, "oom", arena_format("%s", reply->message));
    else if (outcome->ending == PROCESS_NOT_STARTED)
        set_status(result, "oom", arena_format("the worker %s", process_describe(outcome)));
    else if (outcome->ending == PROCESS_SIGNALLED && outcome->code == SIGKILL)
        set_status(
            result, "oom",
            "killed by SIGKILL, which is how the kernel ends a process when memory runs out");
    else
        set_status(result, "crash",
                   reply->ending > REPLY_DONE ? arena_format("%s", reply->message)
                                              : launch_describe_failure(outcome));
}

bool sample_take(const sample_order *order, row *result)
{
    const plan_wishes *wishes = order->plan->wishes;
    process_request process = {.timeout_ns = wishes->timeout_ns *
                                             (order->timeout_factor ? order->timeout_factor : 1),
                               .tick = order->tick,
                               .context = order->context};
    exchange *shared = launch_prepare(order->cell.allocator, &process);
    sample_request *request = &shared->request;
    snprintf(request->workload, sizeof request->workload, "%s", order->group->text);
    request->mode = order->cell.mode;
    request->pass = order->pass;
    request->threads = order->group->threads;
    request->scale = wishes->scale;
    request->seed = (uint64_t)wishes->seed;
    request->verify = wishes->verify && order->pass != PASS_CENSUS;
    request->fault = order->fault;
    request->sample_bytes = (uint64_t)wishes->sample_bytes;
    request->wants_leaks = order->wants_leaks;
    request->wants_profile = order->pprof_path != NULL;
    if (request->wants_profile) {
        snprintf(request->pprof_path, sizeof request->pprof_path, "%s", order->pprof_path);
        snprintf(request->folded_path, sizeof request->folded_path, "%s", order->folded_path);
    }

    process_outcome outcome;
    hyperfine_timing whole = {0};
    problem error;
    if (!uses_hyperfine(order))
        process_run(&process, &outcome);
    else if (!hyperfine_time(&process, &outcome, &whole, &error))
        give_up("%s", error.text);
    if (outcome.ending == PROCESS_INTERRUPTED)
        return false;

    const sample_reply *reply = &shared->reply;
    *result = identify(order);
    if (outcome.ending != PROCESS_EXITED || outcome.code != 0 || reply->ending != REPLY_DONE) {
        judge_unfinished(order, reply, &outcome, result);
        return true;
    }
    record_time(order, &reply->timed, result);
    record_counts(order->cell.mode, reply, result);
    record_memory(order, reply, result);
    if (order->pass == PASS_LATENCY)
        record_latency(reply, result);
    if (uses_hyperfine(order)) {
        result->wall_ns = whole.wall_ns;
        result->user_ns = whole.user_ns;
        result->system_ns = whole.system_ns;
        result->cpu_ns = whole.user_ns + whole.system_ns;
    }
    if (*reply->stacks && (order->wants_leaks || reply->profile_written))
        result->stacks = text_printable(text_join(text_split(reply->stacks, '\n'), ROW_LINE_BREAK));
    judge_finished(reply, result);
    return true;
}
