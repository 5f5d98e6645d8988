#include "benchmark/analysis/row_claims.h"

#include "base/intern_table.h"
#include "base/quantity.h"
#include "base/text.h"
#include "benchmark/analysis/warnings.h"

#include <inttypes.h>

/* A workload that runs through memsys always has both figures, unless the file has lost them. */
static bool lacks_balance(const row *sample)
{
    return (text_equal(sample->mode, "off") || text_equal(sample->mode, "on")) &&
           !row_is_program(sample) && (sample->live_blocks == NOT_MEASURED || !*sample->swap_guard);
}

static void judge_sample(claim *sound, const row *sample)
{
    if (row_is_finding(sample))
        claim_fail(sound, "%s", row_describe_finding(sample));
    else if (row_is_unjudged(sample))
        claim_doubt(sound, "%s", sample->detail);
    else if (lacks_balance(sample))
        claim_doubt(sound, "a row lacks live_blocks or swap_guard; copy the file again");
    else
        claim_pass(sound);
    sound->seconds += sample->wall_ns > 0 ? (double)sample->wall_ns / 1e9 : 0;
}

static void add_groups(claim_list *claims, const cell_group *group, const cell_group *end)
{
    for (; group < end; group++) {
        for (const cell *each = group->cells; each < group->cells + group->count; each++) {
            /* A setting of our own that was too slow to wait for is nothing that was asked. */
            if (warnings_has(each->rows[each->count - 1], WARNING_TOO_SLOW) && cells_contends(each))
                continue;
            claim *sound = claims_add(claims, row_subject(each->first),
                                      row_case_name(each->first, group->title));
            for (size_t i = 0; i < each->count; i++)
                judge_sample(sound, each->rows[i]);
        }
    }
}

void row_claims_add_searches(claim_list *claims, const cell_set *cells)
{
    if (cells->searches)
        add_groups(claims, cells->groups + cells->count, cells_end(cells));
}

claim_list row_claims(const char *command_name, const cell_set *cells)
{
    claim_list claims = {.command = command_name};
    add_groups(&claims, cells->groups, cells_end(cells));
    const cell *searched = cells->searches && !cells->count ? cells_reference(cells->groups) : NULL;
    if (searched && cells_contends(searched))
        claim_doubt(claims_add(&claims, NULL, "the search"),
                    "it ended before its fresh rounds; measure again");
    row_claims_add_runs(&claims, NULL, cells->rows);
    return claims;
}

typedef struct run_counts {
    const row *first;
    int64_t found;
} run_counts;

static void judge_run(claim *whole, const run_counts *run)
{
    const row *first = run->first;
    if (run->found < first->run_rows)
        claim_doubt(whole,
                    "run %.60s had %s rows, and only %s are here; copy the file again, or, if rows "
                    "were removed on purpose, remove the column run_rows too",
                    first->run_id, show_count(first->run_rows), show_count(run->found));
    else if (first->run_rows != NOT_MEASURED && first->run_rows < first->planned_rows)
        claim_doubt(whole, "run %.60s was interrupted after %s of its %s samples; measure again",
                    first->run_id, show_count(first->run_rows), show_count(first->planned_rows));
    else
        claim_pass(whole);
}

void row_claims_add_runs(claim_list *claims, const char *side, row_list rows)
{
    claim *whole = claims_add(claims, side, "all rows");
    if (rows.count == 0)
        claim_doubt(whole, "no sample was taken");
    intern_table ids = {0};
    run_counts *runs = NULL;
    size_t count = 0;
    for (const row *each = rows.items; each < rows.items + rows.count; each++) {
        size_t place = intern_add_text(&ids, each->run_id);
        if (place >= count)
            ARENA_APPEND(runs, count, (run_counts){each, 0});
        runs[place].found++;
    }
    for (size_t i = 0; i < count; i++)
        judge_run(whole, &runs[i]);
}

typedef struct plan_counts {
    const row *first;
    intern_table shards;
} plan_counts;

static void judge_plan(claim *whole, const plan_counts *plan, bool allow_missing)
{
    enum { MOST_NAMED = 8 };
    int64_t planned = plan->first->shard_count, lacking = planned - (int64_t)plan->shards.count;
    text_list absent = {0};
    for (int64_t shard = 1; shard <= planned && absent.count < MOST_NAMED; shard++)
        if (intern_find(&plan->shards, &shard, sizeof shard) == INTERN_ABSENT)
            text_list_format(&absent, "%" PRId64 "/%" PRId64, shard, planned);
    if (lacking == 0)
        claim_pass(whole);
    else
        (allow_missing ? claim_waive : claim_doubt)(
            whole,
            "there are no rows of shard %s%s of %.60s; add what is missing, run every shard with "
            "the same options and --threads, or pass --allow-missing",
            text_join(absent, ", "), lacking > MOST_NAMED ? ", ..." : "", plan->first->plan_id);
}

void row_claims_add_files(claim_list *claims, const char *side, const results *saved,
                          bool allow_missing)
{
    intern_table ids = {0};
    key name = {0};
    plan_counts *plans = NULL;
    size_t count = 0;
    for (const row *each = saved->rows.items; each < saved->rows.items + saved->rows.count;
         each++) {
        if (each->shard_count == NOT_MEASURED)
            continue;
        name.length = 0;
        key_add_text(&name, each->plan_id);
        key_add_number(&name, each->shard_count);
        size_t place = intern_add(&ids, name.bytes, name.length);
        if (place >= count)
            ARENA_APPEND(plans, count, (plan_counts){.first = each});
        intern_add(&plans[place].shards, &each->shard, sizeof each->shard);
    }
    claim *whole = count ? claims_add(claims, side, "all shards") : NULL;
    for (size_t i = 0; i < count; i++)
        judge_plan(whole, &plans[i], allow_missing);
    for (size_t i = 0; i < saved->empty_files.count; i++)
        (allow_missing ? claim_waive : claim_doubt)(
            claims_add(claims, side, saved->empty_files.items[i]),
            "the file has no row; copy it or measure again, or pass --allow-missing");
}
