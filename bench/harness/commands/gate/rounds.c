/* What the gate measures once it has seen some rows: further rounds for the cells that need them,
 * and a count of system calls for those that are worse. */
#include "commands/gate/gate.h"

#include "benchmark/analysis/row_claims.h"
#include "benchmark/measure/sample.h"
#include "outcome/outcome.h"

/* The rest of the budget is kept for cells that have no verdict, so most gates end with this. */
static const double SHARE_FOR_DETAIL = 0.4;
/* Until then, such cells get so many times the time of the others. */
static const double WEIGHT_OF_VERDICT = 3;
/* Once the gate has failed, the undecided cells only add detail. */
enum { ROUNDS_AFTER_FAILURE = 20 };
/* In so many rounds of all cells together, a stall in one process of seven shows 99 times in 100.
 */
enum { ROUNDS_TO_SEE_STALLS = 32 };
#define TIME_FOR_COUNTS (4 * SECOND)

comparison gate_judge(const gate *job, row_list rows)
{
    comparison_rules rules = verdict_rules(&job->settings.verdict, true);
    row_claims_add_runs(&rules.inputs, NULL, rows);
    return comparison_between(rows, job->labels[SIDE_OLD], job->labels[SIDE_NEW], rules);
}

/* Two builds may share parameters that this one spells otherwise; then the name must do. */
static bool is_of(const row *own, const row *common)
{
    return text_equal(own->workload, common->workload) && text_equal(own->pass, common->pass) &&
           own->threads == common->threads &&
           (text_equal(own->params, common->params) ||
            own->workload_version != common->workload_version);
}

static comparison_need greater(comparison_need a, comparison_need b)
{
    return a > b ? a : b;
}

static comparison_need need_of(const comparison *whole, const schedule_group *group)
{
    comparison_need most = NEED_NOTHING;
    for (const judgement *item = whole->cells; item < whole->cells + whole->count; item++)
        if (is_of(item->first, &group->common))
            most = greater(most, comparison_need_of(item));
    return most;
}

void gate_review(const schedule *planned, row_list rows)
{
    comparison whole = gate_judge(planned->context, rows);
    bool has_failed = outcome_status(&whole.claims) == EXIT_FINDING;
    schedule_group *end = planned->groups + planned->count;
    int64_t spent_ns = 0, rounds = 0;
    comparison_need of_cells = NEED_NOTHING, of_all = NEED_NOTHING;
    for (const schedule_group *group = planned->groups; group < end; group++) {
        spent_ns += group->spent_ns;
        rounds += group->rounds;
        of_cells = greater(of_cells, need_of(&whole, group));
    }
    bool has_time_for_detail = (double)spent_ns < SHARE_FOR_DETAIL * (double)planned->budget_ns;
    comparison_need least = has_time_for_detail ? NEED_DETAIL : NEED_VERDICT;
    /* What the cells lack together, the open ones supply first, and then all of them. */
    for (size_t i = 0; of_cells < least && !has_failed && i < whole.overall_count; i++)
        of_all = greater(of_all, comparison_need_of(&whole.overall[i]));
    if (rounds < ROUNDS_TO_SEE_STALLS && !has_failed && whole.timings.tested)
        of_all = greater(of_all, NEED_DETAIL);
    for (schedule_group *group = planned->groups; group < end; group++) {
        comparison_need need = greater(of_all, need_of(&whole, group));
        group->weight = need == NEED_VERDICT ? WEIGHT_OF_VERDICT : 1;
        group->is_settled =
            need < least ||
            (has_failed && (group->rounds >= ROUNDS_AFTER_FAILURE || !has_time_for_detail));
    }
}

/* The counts go into the contender's first row. */
static void count_calls(const schedule_group *group, contender who, row_list rows)
{
    row counted;
    sample_extras extras = {PASS_THROUGHPUT, .timeout_factor = 1, .wants_kernel_calls = true};
    if (!sample_take_extra(&(sample_order){group, who, .round = 1}, extras, &counted) ||
        !row_is_ok(&counted))
        return;
    for (row *own = rows.items; own < rows.items + rows.count; own++) {
        if (own->round == 1 && is_of(own, &group->common) &&
            text_equal(own->allocator, counted.allocator) && text_equal(own->mode, counted.mode)) {
            own->mmap_calls = counted.mmap_calls;
            own->munmap_calls = counted.munmap_calls;
            own->madvise_calls = counted.madvise_calls;
        }
    }
}

void gate_count_calls(const gate *job, row_list rows)
{
    const schedule *planned = &job->planned;
    comparison whole = gate_judge(job, rows);
    bool *is_counted = arena_alloc(planned->count, sizeof *is_counted);
    int64_t deadline = process_now_ns() + TIME_FOR_COUNTS;
    for (const judgement *item = whole.cells; item < whole.cells + whole.counts[VERDICT_WORSE];
         item++) {
        if (item->deciding->family == FAMILY_EXACT || !cells_is_timing(item->after_group))
            continue;
        for (size_t g = 0; g < planned->count && process_now_ns() < deadline; g++) {
            const schedule_group *group = &planned->groups[g];
            if (is_counted[g] || !is_of(item->first, &group->common))
                continue;
            is_counted[g] = true;
            for (size_t i = 0; i < group->count; i++)
                count_calls(group, group->contenders[i], rows);
        }
    }
}
