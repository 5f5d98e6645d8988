#include "benchmark/measure/tuner.h"

#include "base/quantity.h"
#include "benchmark/analysis/outputs.h"
#include "benchmark/analysis/warnings.h"
#include "benchmark/rows/metrics.h"
#include "statistics/search.h"
#include "subjects/knobs.h"

#include <math.h>
#include <sys/param.h>

/* The default budget is so many runs, and so many seconds if a run is shorter than one. */
enum { USUAL_RUNS = 180 };
/* One of our settings may take so many times as long as the slowest plain allocator, and so
 * many seconds more, which no stall of a busy machine reaches. */
enum { PATIENCE = 5, PATIENCE_SECONDS = 3 };

typedef struct tuner {
    schedule *planned;
    const executor *of_trial;
    search_task task;
    knob_list knobs; /* as in the task */
    search *state;   /* NULL in the first round, which has the plain allocators alone */
    int64_t started_ns, budget_ns, patience_ns;
    int64_t sound_ns, sound_runs; /* of the first round */
    size_t rows_seen;
} tuner;

/* The executor has no context of its own, and a command tunes one program. */
static tuner tuning;

/* Whether the search made it, by adding settings to one of the user's allocators. */
static bool is_ours(const trial *wanted, const allocator *which)
{
    for (size_t i = 0; i < wanted->allocators.count; i++)
        if (which == &wanted->allocators.items[i])
            return false;
    return true;
}

/* A plain allocator that hangs must not make the others' runs seem long. */
static void note_first_run(const row *result, int64_t took_ns)
{
    if (!row_is_ok(result))
        return;
    tuning.sound_ns += took_ns;
    tuning.sound_runs++;
    tuning.patience_ns = MAX(tuning.patience_ns, PATIENCE * took_ns + PATIENCE_SECONDS * SECOND);
}

/* A setting that purges at every free can make a run take minutes, and use up the budget. It is
 * stopped, which says nothing against the program. */
static bool take(const sample_order *order, row *result)
{
    trial *wanted = order->group->work;
    int64_t timeout_ns = wanted->timeout_ns;
    bool may_be_left_out = is_ours(wanted, order->who.allocator) && !tuning.state->is_final;
    int64_t patience_ns = may_be_left_out
                              ? tuning.patience_ns
                              : MAX(tuning.planned->budget_ns, PATIENCE_SECONDS * SECOND);
    wanted->timeout_ns = MIN(patience_ns, timeout_ns);
    int64_t started = process_now_ns();
    bool is_taken = tuning.of_trial->take(order, result);
    wanted->timeout_ns = timeout_ns;
    if (!tuning.state)
        note_first_run(result, process_now_ns() - started);
    if (patience_ns >= timeout_ns || !text_equal(result->status, "timeout"))
        return is_taken;
    if (!may_be_left_out)
        give_up(
            "--budget: one run on %s took more than all of it; raise it, or leave that allocator "
            "out",
            order->who.allocator->label);
    *result = schedule_row(order);
    result->status = "ok";
    warnings_add(result, WARNING_TOO_SLOW);
    return is_taken;
}

static const allocator *subject_of(const trial *wanted, search_candidate *who)
{
    allocator *base = &wanted->allocators.items[who->allocator];
    if (!who->subject && who->settings) {
        knob_list chosen = {0};
        for (size_t i = 0; i < tuning.knobs.count; i++)
            if (who->settings >> i & 1)
                ARENA_APPEND(chosen.items, chosen.count, tuning.knobs.items[i]);
        allocator turned = knobs_turn(base, chosen);
        who->subject = memcpy(arena_alloc(1, sizeof turned), &turned, sizeof turned);
    }
    return who->settings ? who->subject : base;
}

static search_candidate *candidate_of(const trial *wanted, const row *sample)
{
    search_candidate **each = tuning.state->tried;
    while (!text_equal(subject_of(wanted, *each)->label, sample->allocator))
        each++;
    return *each;
}

static double cost_of(const row *sample)
{
    metric_list metrics = {0};
    metrics_parse(sample->metrics, &metrics);
    if (metrics.count == 0)
        return row_number(sample->wall_ns);
    double value = metrics_value(sample, metrics.items);
    return metrics.items->higher_is_better ? 1 / value : value;
}

/* Outputs are judged on a copy, as a later run on glibc may show that they vary. */
static void rule_out_failures(const trial *wanted, row_list rows)
{
    for (size_t i = 0; i < tuning.state->tried_count; i++)
        subject_of(wanted, tuning.state->tried[i]); /* they must outlast the mark */
    arena_mark mark = arena_set_mark();
    row_list copy = {arena_alloc(rows.count, sizeof(row)), rows.count};
    memcpy(copy.items, rows.items, rows.count * sizeof(row));
    outputs_compare(copy);
    for (const row *each = copy.items; each < copy.items + copy.count; each++)
        if (!row_is_ok(each))
            search_rule_out(tuning.state, candidate_of(wanted, each));
    arena_release_to(mark);
}

/* The first round tells how long a run takes. */
static void begin_search(row_list rows)
{
    double run_ns = (double)tuning.sound_ns / (double)MAX(tuning.sound_runs, 1);
    double least_ns = (double)(process_now_ns() - tuning.started_ns) +
                      run_ns * (double)search_fewest_samples(&tuning.task);
    if (!tuning.budget_ns)
        tuning.budget_ns = (int64_t)(USUAL_RUNS * fmax(run_ns, SECOND));
    tuning.planned->budget_ns = tuning.budget_ns;
    bool works = true;
    const char *failure = "";
    for (const row *each = rows.items; each < rows.items + rows.count; each++) {
        works &= row_is_ok(each) || !row_is_reference(each);
        if (row_is_finding(each))
            failure = arena_format(". On %s: %s", each->allocator, row_describe_finding(each));
    }
    if (works && least_ns > (double)tuning.budget_ns)
        give_up("--budget: a run takes %s, so trying each setting once and confirming the best "
                "takes %s; raise it, or name fewer allocators%s",
                show_duration(run_ns), show_duration(least_ns), failure);
    tuning.budget_ns -= process_now_ns() - tuning.started_ns;
    tuning.started_ns = process_now_ns();
    tuning.task.budget = (double)tuning.budget_ns;
    tuning.state = search_begin(tuning.task);
}

static void review(const schedule *planned, row_list rows)
{
    schedule_group *group = planned->groups;
    const trial *wanted = group->work;
    bool is_first = !tuning.state;
    if (is_first)
        begin_search(rows);
    search *state = tuning.state;
    for (size_t i = tuning.rows_seen; !is_first && i < rows.count; i++) {
        const row *sample = &rows.items[i];
        search_candidate *who = candidate_of(wanted, sample);
        search_record(state, who, cost_of(sample), row_number(sample->peak_rss_bytes));
        who->has_failed |= warnings_has(sample, WARNING_TOO_SLOW);
    }
    tuning.rows_seen = rows.count;
    if (!state->is_final)
        rule_out_failures(wanted, rows);
    if (!is_first)
        search_advance(state, (double)(process_now_ns() - tuning.started_ns));
    group->is_settled = state->is_over || state->field.items[0]->has_failed;
    if (state->is_final)
        group->common.pass = pass_names[PASS_THROUGHPUT];
    group->contenders = NULL;
    group->count = 0;
    for (size_t i = 0; i < state->field.count; i++)
        if (!state->field.items[i]->has_failed)
            ARENA_APPEND(group->contenders, group->count,
                         (contender){subject_of(wanted, state->field.items[i]), MODE_direct, NULL});
}

static void add_knobs(const allocator *which, size_t number)
{
    static search_setting *settings;
    knob_list own = knobs_of(which);
    for (size_t i = 0; i < own.count; i++) {
        size_t first = 0;
        while (!text_equal(own.items[first].knob, own.items[i].knob))
            first++;
        size_t knob = tuning.knobs.count - i + first;
        ARENA_APPEND(settings, tuning.task.setting_count, (search_setting){number, knob});
        ARENA_APPEND(tuning.knobs.items, tuning.knobs.count, own.items[i]);
    }
    tuning.task.settings = settings;
}

void tuner_attach(schedule *planned, size_t variants, int64_t budget_ns)
{
    static executor impatient;
    schedule_group *group = planned->groups;
    const trial *wanted = group->work;
    tuning = (tuner){planned,
                     planned->executor,
                     {wanted->allocators.count, .fewest_rounds = planned->rounds,
                      .wants_least_memory = row_wants_least_memory(&group->common)},
                     .started_ns = process_now_ns(),
                     .budget_ns = budget_ns};
    for (size_t i = 0; i < wanted->allocators.count - variants; i++)
        add_knobs(&wanted->allocators.items[i], i);
    if (wanted->allocators.count + tuning.knobs.count > SEARCH_MOST)
        give_up("--tune: %zu allocators and their %zu settings are too many, as a search takes %d "
                "in all; name fewer",
                wanted->allocators.count, tuning.knobs.count, SEARCH_MOST);
    for (size_t i = 0; i < wanted->allocators.count; i++)
        for (size_t k = 0; k < tuning.knobs.count; k++)
            if (strstr(wanted->allocators.items[i].label,
                       arena_format("+%s", tuning.knobs.items[k].name)))
                give_up(
                    "--tune: the label '%s' is like those that the search gives; choose another",
                    wanted->allocators.items[i].label);
    impatient = *planned->executor;
    impatient.take = take;
    group->common.pass = ROW_SEARCH;
    planned->executor = &impatient;
    planned->rounds = 1;
    planned->review = review;
    planned->review_keeps_budget = true;
    planned->budget_ns = budget_ns ? budget_ns : INT64_MAX;
}
