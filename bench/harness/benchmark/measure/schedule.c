#include "benchmark/measure/schedule.h"

#include "benchmark/analysis/outputs.h"
#include "benchmark/analysis/warnings.h"
#include "benchmark/measure/round.h"
#include "benchmark/rows/write.h"
#include "process/process.h"
#include "render/progress.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

enum { GROWTH_PART = 6 };

typedef struct runner {
    const schedule *planned;
    uint64_t random;
    int64_t spent_ns;
    row_list rows;
    progress bar;
    char activity[160];
} runner;

int64_t schedule_samples(const schedule *planned)
{
    int64_t samples = 0;
    for (const schedule_group *group = planned->groups; group < planned->groups + planned->count;
         group++) {
        int64_t to_come = (group->once ? 1 : planned->rounds) - group->rounds;
        samples += group->samples + (int64_t)group->count * (to_come > 0 ? to_come : 0);
    }
    return samples;
}

const cell_group *schedule_cells(const cell_set *cells, const schedule_group *group)
{
    const row *wanted = &group->common;
    const cell_group *found = cells->groups;
    while (!text_equal(found->first->workload, wanted->workload) ||
           !text_equal(found->first->params, wanted->params) ||
           !text_equal(found->first->pass, wanted->pass) ||
           found->first->threads != wanted->threads)
        found++;
    return found;
}

/* With a review, the budget is the best guess at when it will end. */
static void show_progress(void *context)
{
    runner *running = context;
    const schedule *planned = running->planned;
    double done = (double)running->rows.count / (double)schedule_samples(planned);
    if (planned->review)
        done = fmin(done, (double)running->spent_ns / (double)planned->budget_ns);
    progress_show(&running->bar, done, running->activity);
}

static void run_round(runner *running, schedule_group *group)
{
    assert(group->count > 0 && !group->is_settled && !(group->once && group->rounds));
    int64_t started = process_now_ns();
    group->samples += (int64_t)group->count;
    sample_order order = {group, group->contenders[0], ++group->rounds, show_progress, running};
    char of[32] = "";
    if (!running->planned->review)
        snprintf(of, sizeof of, " of %" PRId64, running->planned->rounds);
    snprintf(running->activity, sizeof running->activity, "round %" PRId64 "%s: %s", order.round,
             of, group->name);
    if (order.round == 1)
        running->planned->executor->prepare(group, &order);
    round_take(running->planned, group, order, &running->random, &running->rows);
    int64_t spent = process_now_ns() - started;
    group->spent_ns += spent;
    running->spent_ns += spent;
}

static bool can_go_on(const runner *running, const schedule_group *group)
{
    int64_t round_ns = group->rounds ? group->spent_ns / group->rounds : 0;
    return !group->is_settled && !group->once && !process_interrupted() &&
           (running->planned->review_keeps_budget ||
            running->spent_ns + round_ns <= running->planned->budget_ns) &&
           running->rows.count + group->count <= SCHEDULE_MOST_SAMPLES;
}

static double time_for_weight(const schedule_group *group)
{
    return (double)group->spent_ns / (group->weight > 0 ? group->weight : 1);
}

/* Time is shared out, and not rounds: a slow case that will never settle must not use up the budget
 * of many quick ones. */
bool schedule_comes_before(const schedule *planned, const schedule_group *a,
                           const schedule_group *b)
{
    bool a_has_few = a->rounds < planned->fewest_rounds;
    bool b_has_few = b->rounds < planned->fewest_rounds;
    return a_has_few != b_has_few ? a_has_few : time_for_weight(a) < time_for_weight(b);
}

static schedule_group *neediest(const runner *running)
{
    const schedule *planned = running->planned;
    schedule_group *found = NULL;
    for (schedule_group *group = planned->groups; group < planned->groups + planned->count; group++)
        if (can_go_on(running, group) && (!found || schedule_comes_before(planned, group, found)))
            found = group;
    return found;
}

/* A group is reviewed before it has grown by more than a part, and the reviews stay few. */
static void run_further_rounds(runner *running)
{
    const schedule *planned = running->planned;
    int64_t *reviewed_at = arena_alloc(planned->count, sizeof *reviewed_at);
    for (schedule_group *group; (group = neediest(running));) {
        int64_t reviewed = reviewed_at[group - planned->groups];
        if (group->rounds <=
            reviewed + (planned->review_keeps_budget ? 0 : reviewed / GROWTH_PART)) {
            run_round(running, group);
            continue;
        }
        int64_t started = process_now_ns();
        planned->review(planned, running->rows);
        running->spent_ns += process_now_ns() - started;
        for (size_t i = 0; i < planned->count; i++)
            reviewed_at[i] = planned->groups[i].rounds;
    }
}

static __attribute__((noreturn)) void end_interrupted(output *csv, row_list rows, int64_t planned)
{
    const char *kept_as = NULL;
    if (csv && rows.count) {
        results_write_csv(csv->stream, rows);
        kept_as = output_finish_beside(csv, &kept_as) ? kept_as : NULL;
    }
    complain("interrupted after %s%s samples%s", show_count((int64_t)rows.count),
             (int64_t)rows.count < planned ? arena_format(" of %s", show_count(planned)) : "",
             kept_as ? arena_format("; they are in %s", kept_as) : "");
    process_end_interrupted();
}

row_list schedule_run(const schedule *planned, output *csv)
{
    runner running = {planned, work_seed((uint64_t)planned->seed, 0), .bar = progress_begin()};
    size_t *groups = arena_alloc(planned->count, sizeof *groups);
    for (schedule_group *each = planned->groups; each < planned->groups + planned->count; each++) {
        each->rounds = each->samples = each->spent_ns = 0;
        each->is_settled = false;
    }
    for (int64_t round = 1; round <= planned->rounds; round++) {
        round_shuffle(groups, planned->count, &running.random);
        for (size_t i = 0; i < planned->count && !process_interrupted(); i++)
            if (round == 1 || !planned->groups[groups[i]].once)
                run_round(&running, &planned->groups[groups[i]]);
    }
    if (planned->review && !process_interrupted())
        run_further_rounds(&running);
    progress_clear(&running.bar);
    outputs_compare(running.rows);
    warnings_annotate(running.rows);
    rows_seal(running.rows);
    int64_t samples = schedule_samples(planned);
    assert((int64_t)running.rows.count == samples || process_interrupted());
    for (size_t i = 0; i < running.rows.count; i++)
        running.rows.items[i].planned_rows = samples;
    if (process_interrupted())
        end_interrupted(csv, running.rows, samples);
    return running.rows;
}
