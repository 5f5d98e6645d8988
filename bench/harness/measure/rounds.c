#include "measure/rounds.h"

#include "analysis/trust.h"
#include "measure/sample.h"
#include "render/progress.h"
#include "results/write.h"

#include <inttypes.h>

typedef struct runner {
    const plan *plan;
    row_list rows;
    progress bar;
    char activity[160];
    bool has_hung;
} runner;

static void show_progress(void *context)
{
    runner *running = context;
    progress_show(&running->bar, (double)running->rows.count / (double)running->plan->samples,
                  running->activity);
}

/* The reference is spared, unless it is all there is. A hang costs a whole timeout, so it strikes
 * once. */
static fault fault_for(runner *running, const plan_group *group, const plan_cell *which)
{
    fault asked = running->plan->wishes->fault;
    bool spared = (plan_is_reference(which) && group->count > 1) ||
                  (asked.kind == FAULT_HANG && running->has_hung) ||
                  !fault_can_strike(asked, which->mode);
    running->has_hung |= !spared;
    return spared ? (fault){FAULT_NONE, 0} : asked;
}

/* A retake is chosen by lost CPU time and never by speed, and a finding is never retaken away. */
static bool take_undisturbed(const sample_order *order, row *best)
{
    if (!sample_take(order, best))
        return false;
    int64_t retakes = 0;
    for (; retakes < order->plan->wishes->retakes && !row_is_finding(best) && trust_lost_cpu(best);
         retakes++) {
        row again;
        if (!sample_take(order, &again))
            break;
        if (row_is_finding(&again) || again.lost_cpu_ns < best->lost_cpu_ns)
            *best = again;
    }
    best->retakes = retakes;
    return true;
}

static int64_t take_census(sample_order order)
{
    row census;
    order.cell = (plan_cell){&order.plan->wishes->reference, MODE_direct};
    order.pass = PASS_CENSUS;
    return order.group->peak_is_known && sample_take(&order, &census) && row_is_ok(&census)
               ? census.peak_live_bytes
               : NOT_MEASURED;
}

static void run_group(runner *running, const plan_group *group, int64_t round,
                      int64_t *peak_live_bytes, uint64_t *random)
{
    sample_order order = {.plan = running->plan,
                          .group = group,
                          .round = round,
                          .tick = show_progress,
                          .context = running};
    snprintf(running->activity, sizeof running->activity,
             "round %" PRId64 " of %" PRId64 ": %s, %zu thread%s", round,
             running->plan->wishes->rounds, group->spec->workload->name, group->threads,
             group->threads == 1 ? "" : "s");
    if (round == 1)
        *peak_live_bytes = take_census(order);
    order.peak_live_bytes = *peak_live_bytes;
    order.pass = group->pass;

    size_t cells[(ALLOCATORS_MOST + 1) * MODE_COUNT];
    plan_shuffle_cells(group, cells, random);
    for (size_t i = 0; i < group->count && !process_interrupted(); i++) {
        order.cell = group->cells[cells[i]];
        order.fault = fault_for(running, group, &order.cell);
        show_progress(running);
        row result;
        if (take_undisturbed(&order, &result))
            ARENA_APPEND(running->rows.items, running->rows.count, result);
    }
}

row_list rounds_run(const plan *planned)
{
    runner running = {.plan = planned, .bar = progress_begin()};
    size_t *groups = arena_alloc(planned->count, sizeof *groups);
    int64_t *peaks = arena_alloc(planned->count, sizeof *peaks);
    uint64_t random = work_seed((uint64_t)planned->wishes->seed, 0);
    for (int64_t round = 1; round <= planned->wishes->rounds; round++) {
        plan_shuffle(groups, planned->count, &random);
        for (size_t i = 0; i < planned->count && !process_interrupted(); i++)
            if (round <= plan_rounds(planned, &planned->groups[groups[i]]))
                run_group(&running, &planned->groups[groups[i]], round, &peaks[groups[i]], &random);
    }
    progress_clear(&running.bar);
    return running.rows;
}

void rounds_end_interrupted(output *csv, row_list rows, int64_t planned)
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
