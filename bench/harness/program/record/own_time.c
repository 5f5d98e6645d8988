/* It is CPU time, so neither the waits for the recorder's thread nor that thread's work are in it.
 * What is left of the recorder's cost is found by running one loop both plain and recorded. */
#include "program/record/own_time.h"

#include "base/command.h"
#include "process/channel.h"
#include "statistics/statistics.h"
#include "subjects/deploy.h"

#include <memsys/inline.h>
#include <stdlib.h>
#include <sys/resource.h>

/* Enough calls to go round the recorder's ring several times, in a few milliseconds. */
enum { LOOP_CALLS = 8 * RECORD_RING_ENTRIES, LOOP_BLOCKS = 256, TRIES = 3 };
/* Where the recorder's cost is over so many times the rest, its error would be most of the rest. */
enum { MOST_COST_FACTOR = 5 };

typedef struct loop_time {
    int64_t of_calls_ns, of_process_ns;
} loop_time;

static const channel_layout layout = {"loop-worker", 1, sizeof(loop_time), {{0}}};

static int run_worker(const void *settings, text_list operands)
{
    (void)settings;
    loop_time *reply = channel_attach(&layout, operands, NULL);
    static void *volatile blocks[LOOP_BLOCKS];
    int64_t started = process_thread_cpu_ns();
    for (size_t i = 0; i < LOOP_CALLS / 2; i++) {
        free(blocks[i % LOOP_BLOCKS]);
        blocks[i % LOOP_BLOCKS] = malloc(16 + i % 7 * 24);
    }
    reply->of_calls_ns = process_thread_cpu_ns() - started;
    _exit(EXIT_WELL);
}

const command loop_worker_command = {
    .name = "loop-worker", .operands = "CHANNEL", .run = run_worker};

int64_t own_time_of_children(void)
{
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * SECOND +
           (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000;
}

static loop_time time_loop(text_list environment)
{
    loop_time took = {0};
    int64_t before = own_time_of_children();
    /* A worker that cannot start must cost only the time, and not the recording. */
    process_request request = {.environment = environment, .timeout_ns = 30 * SECOND};
    channel open = channel_open(&layout, NULL, &took, (text_list){0}, &request);
    process_outcome outcome = process_run(&request);
    channel_close(&open, &outcome, &took);
    took.of_process_ns = own_time_of_children() - before - took.of_calls_ns;
    return took;
}

static loop_time time_recorded_loop(const allocator *which, const shim_request *request)
{
    shim_session *shim = shim_open(which, request);
    recording *session = recording_start(shim_recording_region(shim), NULL);
    loop_time took = time_loop(shim_environment(shim));
    took.of_process_ns -= recording_charged_ns(session);
    recording_abandon(session);
    shim_close(shim);
    return took;
}

/* Negative if the loop did not run. */
static double cost_of_recording(const allocator *which, const shim_request *request,
                                const shim_counts *counts)
{
    double calls = (double)(counts->total.allocs + counts->total.frees + counts->total.reallocs);
    double started = 0, costs[TRIES];
    for (size_t i = 0; i < counts->process_count; i++)
        started += !counts->processes[i].is_forked;
    for (size_t i = 0; i < TRIES; i++) {
        loop_time plain = time_loop(deploy_environment(which));
        loop_time recorded = time_recorded_loop(which, request);
        if (plain.of_calls_ns <= 0 || recorded.of_calls_ns <= 0)
            return -1;
        costs[i] = calls * (double)(recorded.of_calls_ns - plain.of_calls_ns) / LOOP_CALLS +
                   started * (double)(recorded.of_process_ns - plain.of_process_ns);
    }
    double cost = statistics_median(costs, TRIES);
    return cost > 0 ? cost : 0;
}

/* What a stack costs depends on the program, so no loop can stand in for that. */
static bool can_measure_cost(const shim_request *request)
{
#ifdef MEMSYS_SANITIZED /* the shim cannot be preloaded into this build */
    (void)request;
    return false;
#else
    return !request->leaks && !request->sample_bytes && !(request->sample_rate > 0);
#endif
}

recording_usage own_time_measure(const recording *session, int64_t cpu_before_ns,
                                 const allocator *which, const shim_request *request,
                                 const shim_counts *counts)
{
    for (size_t i = 0; i < counts->process_count; i++)
        if (counts->processes[i].ending == SHIM_RUNNING)
            return (recording_usage){0};
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    recording_usage usage = {.peak_rss_bytes = (uint64_t)used.ru_maxrss * 1024};
    int64_t all_ns = own_time_of_children() - cpu_before_ns - recording_charged_ns(session);
    double cost_ns = can_measure_cost(request) ? cost_of_recording(which, request, counts) : -1;
    double own_ns = (double)all_ns - cost_ns;
    if (cost_ns >= 0 && own_ns * MOST_COST_FACTOR > cost_ns)
        usage.cpu_ns = (uint64_t)own_ns;
    return usage;
}
