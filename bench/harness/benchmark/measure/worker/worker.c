/* The process that takes one sample. It is fresh each time, because an allocator remembers: glibc,
 * for one, moves its mmap threshold. */
#include "base/command.h"
#include "benchmark/measure/worker/counting.h"
#include "benchmark/measure/worker/faults.h"
#include "benchmark/measure/worker/guard_check.h"
#include "benchmark/measure/worker/inspection.h"
#include "benchmark/measure/worker/modes.h"
#include "benchmark/measure/worker/own_clock.h"
#include "benchmark/measure/worker/resident.h"
#include "benchmark/measure/worker/rest.h"
#include "benchmark/measure/worker/timeline.h"
#include "benchmark/measure/worker/usage.h"
#include "process/process.h"
#include "subjects/specs.h"

#include <stdio.h>
#include <unistd.h>

static const double WARM_UP_SHARE = 0.1;
/* Counted threads run one at a time, and change at least so often. */
enum { COUNTED_SLICES = 8 };

typedef struct sample {
    const sample_request *request;
    const char *workload;
    const char *const *profile_paths; /* or NULL */
    sample_reply *reply;
    const memsys_backend *backend;
    team *pool;
    work_access access;
    bool through_memsys;
    guard_check guard;
} sample;

static void raise_peak_rss(sample_reply *reply, int64_t rss)
{
    reply->peak_rss = rss > reply->peak_rss ? rss : reply->peak_rss;
}

static void at_stop(void *context)
{
    sample *taking = context;
    /* The kernel's own mark can lag behind pages that go back. */
    raise_peak_rss(taking->reply, resident_peak());
    int64_t huge = resident_in_huge_pages();
    taking->reply->huge_page_bytes =
        huge > taking->reply->huge_page_bytes ? huge : taking->reply->huge_page_bytes;
    /* With tracking, a refusal would report every live block, and so change the peak. */
    if (taking->through_memsys && taking->request->mode != MODE_track)
        guard_check_live(&taking->guard);
    if (taking->profile_paths)
        mode_note_live_blocks();
}

static bool set_up(sample *taking, problem *error)
{
    const sample_request *request = taking->request;
    spec parsed;
    if (!spec_parse(taking->workload, &parsed, error))
        return false;
    taking->reply->workload_version = parsed.workload->version;
    parsed.config.threads = request->threads;
    parsed.config.scale = request->scale;
    parsed.config.seed = request->seed;
    parsed.config.layout = request->layout;
    taking->through_memsys = mode_access(request->mode) == ACCESS_MEMSYS;
    taking->access = request->verify || request->pass != PASS_THROUGHPUT
                         ? ACCESS_INSPECTED
                         : mode_access(request->mode);
    if (request->slices)
        own_clock_give(taking->backend);
    /* Started after the threads, memsys would add milliseconds to the time of the whole process. */
    memsys_get_backend();
    taking->pool = team_create(parsed.workload, &parsed.config, error);
    if (!taking->pool || !mode_enter(request, taking->backend, team_threads(taking->pool), error))
        return false;
    if (request->placement != PLACEMENT_PACK)
        team_place(taking->pool, request->placement);
    return (guard_check_begin(&taking->guard, taking->backend) &&
            (request->pass == PASS_THROUGHPUT ||
             inspection_attach(team_threads(taking->pool), request->threads,
                               request->pass == PASS_LATENCY))) ||
           problem_set(error, "no memory for the worker itself; raise the limit (ulimit -v)");
}

static void read_inspection(const sample *taking)
{
    static const double shares[LATENCY_FIGURES] = {0.5, 0.99, 0.999, 1};
    static latency_histogram allocs;
    static latency_histogram frees;
    sample_reply *reply = taking->reply;
    for (size_t i = 0; i < taking->request->threads; i++) {
        const inspection *record = team_threads(taking->pool)[i].inspection;
        reply->peak_live_bytes += record->peak_bytes;
        latency_merge(&allocs, &record->allocs);
        latency_merge(&frees, &record->frees);
    }
    for (size_t i = 0; i < LATENCY_FIGURES; i++) {
        reply->alloc_ns[i] = latency_quantile(&allocs, shares[i]);
        reply->free_ns[i] = latency_quantile(&frees, shares[i]);
    }
    reply->clock_ns = inspection_clock_cost();
}

static void await_turn(void)
{
    own_clock_stop();
    channel_await_turn();
    own_clock_resume();
}

static bool measure(sample *taking, problem *error)
{
    const sample_request *request = taking->request;
    sample_reply *reply = taking->reply;
    workload_thread *threads = team_threads(taking->pool);
    /* The workers of a round have started side by side. From here on only one runs at a time. */
    if (request->slices && !request->is_counted)
        await_turn();
    resident_reset_peak();
    reply->idle_rss = resident_now();

    uint64_t failed = 0;
    if (!request->rests && (request->pass == PASS_THROUGHPUT || request->pass == PASS_LATENCY)) {
        failed = team_run(taking->pool, taking->access, request->scale * WARM_UP_SHARE, NULL, NULL)
                     .failed;
        mode_restart_counts(request);
        if (request->pass == PASS_LATENCY)
            inspection_clear(threads, request->threads);
    }
    if (request->pass == PASS_TIMELINE &&
        !timeline_begin(&reply->timeline, threads, request->threads, reply->idle_rss))
        return problem_set(error,
                           "cannot start the timeline's thread; raise the limits (ulimit -u, -v)");
    if (request->slices)
        team_take_turns(taking->pool, request->slices, await_turn);
    if (request->is_counted) {
        team_take_turns(taking->pool, request->threads > 1 ? COUNTED_SLICES : 1, NULL);
        counting_instrument();
    }
    bool follows_rest = request->rests && request->pass == PASS_THROUGHPUT;
    if (follows_rest)
        rest_follow(&reply->timeline, reply->idle_rss);
    reply->huge_page_bytes = -1;
    reply->timed = team_run(taking->pool, taking->access, request->scale + request->added_scale,
                            at_stop, taking);
    if (request->pass == PASS_TIMELINE)
        timeline_end();
    if (follows_rest) {
        reply->rest = rest_conclude();
        /* The kernel's mark misses pages that it took away itself, as by swapping. */
        for (size_t i = 0; i < reply->timeline.count; i++)
            raise_peak_rss(reply, reply->idle_rss + reply->timeline.points[i].rss_bytes);
    }
    raise_peak_rss(reply, resident_peak());
    reply->has_own_threads = usage_has_more_threads(request->threads + 1);

    threads->failed = 0;
    fault_strike(request->fault, mode_access(request->mode), threads);
    reply->timed.failed += failed + threads->failed;
    return true;
}

static void check_and_wind_up(sample *taking)
{
    const sample_request *request = taking->request;
    sample_reply *reply = taking->reply;
    /* With the threads still alive, as in a server that has gone idle. */
    reply->freed_rss = resident_now();
    reply->released_rss =
        memsys_backend_release(taking->backend) == MEMSYS_OK ? resident_now() : -1;

    mode_leave(request, taking->profile_paths, reply);
    if (request->pass != PASS_THROUGHPUT)
        read_inspection(taking);
    if (team_damage(taking->pool))
        snprintf(reply->message, sizeof reply->message, "%s", team_damage(taking->pool));
    if (taking->through_memsys)
        guard_check_drained(&taking->guard, request->fault.kind == FAULT_GUARD);
    reply->guard_held = taking->guard.held;
    team_destroy(taking->pool); /* an allocator can still crash when its threads exit */
}

static int run_worker(const void *settings, text_list operands)
{
    (void)settings;
    text_list words = {0};
    exchange *shared = channel_attach(&exchange_layout, operands, &words);
    const sample_request request = shared->request;
    sample_reply *reply = &shared->reply;
    sample taking = {&request, words.items[1], words.count > 2 ? words.items + 2 : NULL,
                     .reply = reply};
    problem error;
    if (request.is_counted)
        counting_prepare(request.threads);
    reply->has_kernel_calls = request.wants_kernel_calls && kernel_calls_watch();
    if (memsys_backend_open(words.items[0], &taking.backend) != MEMSYS_OK) {
        snprintf(reply->message, sizeof reply->message, "%s", memsys_last_error());
        reply->ending = REPLY_NO_ALLOCATOR;
    } else if (set_up(&taking, &error) && measure(&taking, &error)) {
        check_and_wind_up(&taking);
        reply->ending = REPLY_DONE;
    } else {
        snprintf(reply->message, sizeof reply->message, "%s", error.text);
        reply->ending = REPLY_NO_RESOURCES;
    }
    /* An injected leak is for the harness to report, not for a sanitizer's exit handler. */
    _exit(EXIT_WELL);
}

const command worker_command = {.name = "worker", .operands = "CHANNEL", .run = run_worker};
