#include "measure/schedule.h"

#include "analysis/trust.h"
#include "process/process.h"
#include "render/progress.h"
#include "results/write.h"

#include <inttypes.h>

typedef struct runner {
    const schedule *planned;
    uint64_t random;
    row_list rows;
    progress bar;
    char activity[160];
} runner;

row schedule_row(const sample_order *order)
{
    const allocator *which = order->who.allocator;
    row result = order->group->common;
    result.allocator = which->label;
    result.allocator_name = which->name;
    result.allocator_version = which->version;
    result.allocator_file = which->file;
    result.allocator_env = which->tuned_by;
    result.mode = mode_names[order->who.mode];
    result.round = order->round;
    return result;
}

int64_t schedule_samples(const schedule *planned)
{
    int64_t samples = 0;
    for (const schedule_group *group = planned->groups; group < planned->groups + planned->count;
         group++)
        samples += (int64_t)group->count * (group->once ? 1 : planned->rounds);
    return samples;
}

/* Fills `order` with 0 to count - 1, shuffled. */
static void shuffle(size_t *order, size_t count, uint64_t *random)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = work_below(work_random(random), i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

/* An allocator's modes stay next to each other, as they are what is compared most closely. */
static void shuffle_contenders(const schedule_group *group, size_t *order, uint64_t *random)
{
    size_t starts[ALLOCATORS_MOST + 2] = {0};
    size_t blocks = 0;
    for (size_t i = 0; i < group->count; i++)
        if (i == 0 || group->contenders[i].allocator != group->contenders[i - 1].allocator)
            starts[blocks++] = i;
    starts[blocks] = group->count;

    size_t block_order[ALLOCATORS_MOST + 1] = {0};
    shuffle(block_order, blocks, random);
    for (size_t b = 0; b < blocks; b++) {
        size_t start = starts[block_order[b]];
        size_t length = starts[block_order[b] + 1] - start;
        shuffle(order, length, random);
        for (size_t i = 0; i < length; i++)
            *order++ += start;
    }
}

static void show_progress(void *context)
{
    runner *running = context;
    progress_show(&running->bar,
                  (double)running->rows.count / (double)schedule_samples(running->planned),
                  running->activity);
}

/* A retake is chosen by lost CPU time and never by speed, and a finding is never retaken away. */
static bool take_undisturbed(const schedule *planned, const sample_order *order, row *best)
{
    *best = schedule_row(order);
    if (!planned->executor->take(order, best))
        return false;
    int64_t retakes = 0;
    for (; retakes < planned->retakes && !row_is_finding(best) && trust_lost_cpu(best); retakes++) {
        row again = schedule_row(order);
        if (!planned->executor->take(order, &again))
            break;
        if (row_is_finding(&again) || again.lost_cpu_ns < best->lost_cpu_ns)
            *best = again;
    }
    if (best->retakes != NOT_MEASURED)
        best->retakes = retakes;
    return true;
}

static void run_group(runner *running, schedule_group *group, int64_t round)
{
    sample_order order = {group, group->contenders[0], round, show_progress, running};
    snprintf(running->activity, sizeof running->activity, "round %" PRId64 " of %" PRId64 ": %s",
             round, running->planned->rounds, group->name);
    if (round == 1)
        running->planned->executor->prepare(group, &order);
    size_t turns[(ALLOCATORS_MOST + 1) * MODE_COUNT];
    shuffle_contenders(group, turns, &running->random);
    for (size_t i = 0; i < group->count && !process_interrupted(); i++) {
        order.who = group->contenders[turns[i]];
        row result;
        if (take_undisturbed(running->planned, &order, &result))
            ARENA_APPEND(running->rows.items, running->rows.count, result);
    }
}

static __attribute__((noreturn)) void end_interrupted(output *csv, row_list rows, int64_t planned)
{
    const char *kept_as = NULL;
    if (csv && rows.count) {
        results_write_csv(csv->stream, rows);
        kept_as = output_finish_beside(csv, &kept_as) ? kept_as : NULL;
    }
    complain("interrupted after %s of %s samples%s", show_count((int64_t)rows.count),
             show_count(planned), kept_as ? arena_format("; they are in %s", kept_as) : "");
    process_end_interrupted();
}

row_list schedule_run(const schedule *planned, output *csv)
{
    runner running = {planned, work_seed((uint64_t)planned->seed, 0), .bar = progress_begin()};
    size_t *groups = arena_alloc(planned->count, sizeof *groups);
    for (int64_t round = 1; round <= planned->rounds; round++) {
        shuffle(groups, planned->count, &running.random);
        for (size_t i = 0; i < planned->count && !process_interrupted(); i++)
            if (round == 1 || !planned->groups[groups[i]].once)
                run_group(&running, &planned->groups[groups[i]], round);
    }
    progress_clear(&running.bar);
    trust_annotate(running.rows);
    rows_seal(running.rows);
    if ((int64_t)running.rows.count < schedule_samples(planned))
        end_interrupted(csv, running.rows, schedule_samples(planned));
    return running.rows;
}
