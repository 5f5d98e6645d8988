/* From what a worker reported, and how it ended, to the sample's row. */
#include "benchmark/measure/sample.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

_Static_assert(WORKLOAD_MAX_SLICES <= ROW_MOST_SLICES, "the analysis takes them all");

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

static void record_time(const plan_case *job, const sample_reply *reply, row *result)
{
    const team_result *timed = &reply->timed;
    /* What the allocator's own threads take from the workload's is its cost, and no disturbance.
     * The workload's threads cannot be told from them, so with both, all that time counts as
     * theirs. */
    int64_t background =
        reply->has_own_threads && timed->other_cpu_ns > 0 ? timed->other_cpu_ns : 0;
    result->background_cpu_ns = background;
    result->ops = (int64_t)timed->ops;
    result->wall_ns = timed->wall_ns;
    result->cpu_ns = timed->cpu_ns;
    result->user_ns = timed->user_ns;
    result->system_ns = timed->system_ns;
    result->minor_faults = timed->minor_faults;
    result->major_faults = timed->major_faults;
    result->context_switches = timed->context_switches;
    result->shared_lines = measured(timed->shared_lines);
    /* Otherwise the threads take the CPU from each other, or from their own threads, by design. */
    if (result->threads <= result->cpu_count && !job->spec->workload->starts_threads &&
        job->pass != PASS_TIMELINE)
        result->lost_cpu_ns = timed->lost_cpu_ns > background ? timed->lost_cpu_ns - background : 0;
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

static void record_memory(sample_pass pass, const sample_reply *reply, row *result)
{
    result->idle_rss_bytes = measured(reply->idle_rss);
    result->peak_rss_bytes = above_idle(reply, reply->peak_rss);
    result->huge_page_bytes = measured(reply->huge_page_bytes);
    result->freed_rss_bytes = above_idle(reply, reply->freed_rss);
    result->released_rss_bytes = above_idle(reply, reply->released_rss);
    /* Where the plan does not know the peak, the counters' figure serves if its error is small. */
    bool counted_well =
        result->counted_peak_bytes != NOT_MEASURED &&
        result->counted_peak_bytes >= 10 * MEMSYS_PEAK_ERROR_BYTES * result->threads;
    if (pass == PASS_LIVE_BYTES)
        result->peak_live_bytes = reply->peak_live_bytes;
    else if (result->peak_live_bytes == NOT_MEASURED && counted_well)
        result->peak_live_bytes = result->counted_peak_bytes;
    if (result->peak_live_bytes > 0 && result->peak_rss_bytes != NOT_MEASURED)
        result->rss_per_live =
            round(1000 * (double)result->peak_rss_bytes / (double)result->peak_live_bytes) / 1000;

    text_list points = {0};
    for (const timeline_point *point = reply->timeline.points;
         point < reply->timeline.points + reply->timeline.count; point++)
        text_list_format(&points, "%" PRId64 "/%" PRId64 "/%" PRId64, point->microseconds,
                         point->rss_bytes, point->live_bytes);
    result->timeline = points.count ? text_join(points, " ") : "";
}

static void record_rest(const rest_figures *rest, row *result)
{
    result->peak_live_bytes = measured(rest->steady_live);
    result->steady_rss_bytes = measured(rest->steady_rss);
    result->rested_rss_bytes = measured(rest->rested_rss);
    result->return_ns = measured(rest->return_ns);
    result->watched_ns = measured(rest->watched_ns);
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
    else if (!reply->timed.ops || !reply->timed.wall_ns)
        set_status(result, "failed",
                   "the workload measured nothing; its body must run WORK_SLICES and set ops");
    else if (reply->live_blocks == NOT_MEASURED)
        set_status(result, ROW_UNJUDGED,
                   "the workload made no counted allocation, so the allocator was not tried; "
                   "allocate with the work_ calls");
    else
        set_status(result, "ok", "");
}

static void judge_unfinished(const sample_reply *reply, const process_outcome *outcome, row *result)
{
    set_status(result, reply->ending == REPLY_NO_RESOURCES ? "oom" : ending_status(outcome),
               reply->ending > REPLY_DONE ? arena_format("%s", reply->message)
                                          : ending_explain(outcome));
}

static void record_slices(const team_result *timed, row *result)
{
    char words[WORKLOAD_MAX_SLICES * 21 + 1] = "";
    char *end = words;
    for (size_t i = 0; i < timed->slices; i++)
        end += sprintf(end, "%s%" PRId64, i ? " " : "", timed->slice_ns[i]);
    result->slices = (int64_t)timed->slices;
    result->slice_ns = arena_format("%s", words);
}

void sample_fill_row(const plan_case *job, const exchange *shared, const process_outcome *outcome,
                     row *result)
{
    const sample_request *request = &shared->request;
    const sample_reply *reply = &shared->reply;
    result->timer = "internal";
    result->code_layout = (int64_t)(request->layout % WORKLOAD_CODE_LAYOUTS) + 1;
    result->inject = request->fault.kind == FAULT_LEAK
                         ? arena_format("leak:%" PRId64, request->fault.blocks)
                         : fault_names[request->fault.kind];
    if (!ending_is_clean(outcome) || reply->ending != REPLY_DONE) {
        result->peak_live_bytes = NOT_MEASURED;
        judge_unfinished(reply, outcome, result);
        return;
    }
    result->workload_version = reply->workload_version;
    record_time(job, reply, result);
    result->slices = 1;
    if (request->slices)
        record_slices(&reply->timed, result);
    record_counts(request->mode, reply, result);
    if (reply->has_kernel_calls) {
        result->mmap_calls = reply->timed.kernel_calls[KERNEL_MMAP];
        result->munmap_calls = reply->timed.kernel_calls[KERNEL_MUNMAP];
        result->madvise_calls = reply->timed.kernel_calls[KERNEL_MADVISE];
    }
    if (request->rests && request->pass == PASS_THROUGHPUT)
        record_rest(&reply->rest, result);
    record_memory(request->pass, reply, result);
    if (request->pass == PASS_LATENCY)
        record_latency(reply, result);
    if (*reply->stacks && (request->wants_leaks || reply->profile_written))
        result->stacks = text_printable(text_join(text_split(reply->stacks, '\n'), ROW_LINE_BREAK));
    judge_finished(reply, result);
    if (request->is_counted && reply->has_own_threads && !row_is_finding(result))
        set_status(result, ROW_UNJUDGED,
                   "the allocator runs threads of its own, so its count would not repeat; turn "
                   "them off, or use --timer=internal");
}
