/* Which cells need further rounds, once the gate has seen some rows. */
#include "commands/gate/gate.h"

#include "benchmark/analysis/row_claims.h"
#include "benchmark/analysis/warnings.h"
#include "outcome/outcome.h"

#include <math.h>

/* The rest of the budget is kept for cells that have no verdict, so most gates end with this. */
static const double SHARE_FOR_DETAIL = 0.4;
/* Once the gate has failed, the undecided cells only add detail. */
enum { ROUNDS_AFTER_FAILURE = 20 };
/* So many rounds of all cells together show a stall in one process of seven 99 times in 100. */
enum { ROUNDS_TO_SEE_STALLS = 32 };
/* A machine is busy if more than one sample in so many lost its CPU for a while. */
enum { BUSY_PART = 20 };

/* What further rounds could do for a cell. */
typedef enum need {
    NEEDS_NOTHING, /* it is worse, or clearly not, or has no figures to add to */
    NEEDS_DETAIL,  /* it would pass, but might yet turn out to be beyond the threshold */
    NEEDS_VERDICT, /* it would not pass, or seems to be beyond the threshold */
    NEEDS_PROOF    /* it seems to be beyond the bound */
} need;

/* Shares of the time. A regression makes its own rounds slow, and must not starve for that. */
static const double weights[] = {1, 1, 3, 12};

comparison gate_judge(const gate *job, row_list rows)
{
    comparison_rules rules = verdict_rules(&job->settings.verdict, true);
    row_claims_add_runs(&rules.inputs, NULL, rows);
    return comparison_between(rows, job->labels[SIDE_OLD], job->labels[SIDE_NEW], rules);
}

/* Two builds may share parameters that this one spells otherwise; then the name must do. */
bool gate_is_of(const row *own, const schedule_group *group)
{
    const row *common = &group->common;
    return text_equal(own->workload, common->workload) && text_equal(own->pass, common->pass) &&
           own->threads == common->threads &&
           (text_equal(own->params, common->params) ||
            own->workload_version != common->workload_version);
}

static need greater(need a, need b)
{
    return a > b ? a : b;
}

static need need_of_check(const check *test)
{
    /* A side that always crashes will have no figure later either. */
    bool has_figures = !isnan(test->change.centre) || !isnan(test->tolerance);
    bool is_open = test->verdict == VERDICT_INCONCLUSIVE ||
                   (test->verdict == VERDICT_BOUNDED && test->may_exceed);
    if (!is_open || !has_figures)
        return NEEDS_NOTHING;
    bool seems_worse = test->difference.centre > test->tolerance && test->family != FAMILY_STALLS;
    if (test->family == FAMILY_SIDE)
        return seems_worse ? NEEDS_DETAIL : NEEDS_NOTHING;
    if (seems_worse && test->difference.centre > COMPARISON_BOUND * test->tolerance)
        return NEEDS_PROOF;
    return seems_worse || test->verdict == VERDICT_INCONCLUSIVE ? NEEDS_VERDICT : NEEDS_DETAIL;
}

static need need_of_cell(const judgement *item)
{
    need most = NEEDS_NOTHING;
    for (const check *each = item->checks; each < item->checks + item->check_count; each++) {
        /* A cell that has failed on memory is still owed a verdict on its time. */
        if (each->verdict == VERDICT_WORSE && !check_is_of_memory(each))
            return NEEDS_NOTHING;
        most = greater(most, need_of_check(each));
    }
    return most;
}

static need need_of_group(const comparison *whole, const schedule_group *group)
{
    need most =
        group->rounds < COMPARISON_FEWEST_ROUNDS && !group->once ? NEEDS_VERDICT : NEEDS_NOTHING;
    for (const judgement *item = whole->cells; item < whole->cells + whole->count; item++)
        if (gate_is_of(item->first, group))
            most = greater(most, need_of_cell(item));
    return most;
}

/* Beside other work a verdict takes more rounds, and it is worth more than an early end without
 * one. A budget that the user gave is kept. */
static void allow_for_busy_machine(gate *job, row_list rows)
{
    size_t disturbed = 0;
    for (size_t i = 0; i < rows.count; i++)
        disturbed += warnings_lost_cpu(&rows.items[i]);
    if (!job->settings.run.budget_ns && disturbed * BUSY_PART > rows.count)
        job->planned.budget_ns = 2 * job->quiet_budget_ns;
}

void gate_review(const schedule *planned, row_list rows)
{
    gate *job = planned->context;
    allow_for_busy_machine(job, rows);
    comparison whole = gate_judge(job, rows);
    bool has_failed = outcome_status(&whole.claims) == EXIT_FINDING;
    schedule_group *end = planned->groups + planned->count;
    int64_t spent_ns = 0, rounds = 0;
    need of_cells = NEEDS_NOTHING, of_all = NEEDS_NOTHING;
    for (const schedule_group *group = planned->groups; group < end; group++) {
        spent_ns += group->spent_ns;
        rounds += group->rounds;
        of_cells = greater(of_cells, need_of_group(&whole, group));
    }
    bool has_time_for_detail = (double)spent_ns < SHARE_FOR_DETAIL * (double)job->quiet_budget_ns;
    /* A failure of the cells together does not yet say where to look. */
    bool has_culprit = whole.counts[VERDICT_WORSE] > 0;
    need least = has_time_for_detail ? NEEDS_DETAIL : has_culprit ? NEEDS_PROOF : NEEDS_VERDICT;
    /* What the cells lack together, the open ones supply first, and then all of them. */
    for (size_t i = 0; of_cells < least && !has_failed && i < whole.overall_count; i++)
        of_all = greater(of_all, need_of_cell(&whole.overall[i]));
    if (rounds < ROUNDS_TO_SEE_STALLS && !has_failed && whole.timings.tested)
        of_all = greater(of_all, NEEDS_VERDICT);
    for (schedule_group *group = planned->groups; group < end; group++) {
        need own = greater(of_all, need_of_group(&whole, group));
        group->weight = weights[own];
        group->is_settled = own < least || (has_failed && group->rounds >= ROUNDS_AFTER_FAILURE);
    }
}
