/* From the verdicts of a comparison to its claims: one for each cell, one for each allocator as a
 * whole, and one that there was something to compare. */
#include "benchmark/analysis/changes_text.h"
#include "benchmark/analysis/judging.h"
#include "benchmark/analysis/row_claims.h"
#include "outcome/outcome.h"

/* Why the check does not let its cell pass, or NULL. */
static const char *gap_in(const comparison *whole, const check *result)
{
    if (result->family == FAMILY_SIDE || result->is_replaced)
        return NULL;
    if (result->advice)
        return arena_format("%s is only advice, since the machines differ; measure both sides on "
                            "one machine, as gate does",
                            check_name(result));
    if (result->verdict != VERDICT_INCONCLUSIVE)
        return NULL;
    bool is_noise = !result->lacks_figure && result->family != FAMILY_EXACT &&
                    (!result->doubt || result->reason != result->doubt);
    return arena_format("%s%s", changes_describe(whole, result),
                        !is_noise                 ? ""
                        : whole->rules.sequential ? "; raise --budget, or use a quieter machine"
                                                  : "; raise --rounds, or use a quieter machine");
}

static void settle_by_checks(const comparison *whole, const judgement *item, claim *no_worse)
{
    text_list all = {0}, worse = {0};
    const char *gap = NULL;
    for (const check *each = item->checks; each < item->checks + item->check_count; each++) {
        text_list_add(&all, changes_describe(whole, each));
        if (each->verdict == VERDICT_WORSE && !each->advice)
            text_list_add(&worse, all.items[all.count - 1]);
        gap = gap ? gap : gap_in(whole, each);
    }
    no_worse->details = all.count ? text_join(all, "\n") : NULL;
    if (item->causes.count)
        text_list_add(&worse, text_join(item->causes, ", "));
    if (worse.count)
        claim_fail(no_worse, "%s", text_join(worse, "; "));
    else if (gap)
        claim_doubt(no_worse, "%s", gap);
}

static void settle_by_verdict(const comparison *whole, const judgement *item, claim *no_worse)
{
    const comparison_rules *rules = &whole->rules;
    /* NEW may well have a missing cell, in rows that are not here. */
    bool lacks_rows = whole->refusal || outcome_status(&rules->inputs) != EXIT_WELL;
    if (item->verdict == VERDICT_ADDED || item->verdict == VERDICT_NOT_TIMED)
        claim_pass(no_worse); /* only their health is judged */
    else if (item->verdict == VERDICT_NOT_COMPARABLE && rules->allow_missing)
        claim_waive(no_worse, "not comparable: %s", item->reason);
    else if (item->verdict == VERDICT_NOT_COMPARABLE)
        claim_doubt(no_worse, "not comparable: %s; measure BASE again, or pass --allow-missing",
                    item->reason);
    else if (item->verdict == VERDICT_MISSING && lacks_rows && !rules->allow_missing)
        claim_doubt(no_worse, "missing: %s", item->reason);
    else
        judging_settle(no_worse, rules, item->verdict, item->reason);
}

static void add_claim(comparison *whole, const judgement *item)
{
    if (item->pooled && item->goes_by_counts)
        return;
    /* CI services follow a case by its name, so that must not depend on the number of cells. */
    claim *no_worse = claims_add(&whole->claims, changes_subject(item),
                                 item->pooled ? "all cells together" : changes_workload(item));
    settle_by_checks(whole, item, no_worse);
    if (no_worse->state == CLAIM_OPEN)
        settle_by_verdict(whole, item, no_worse);
}

void judging_list_claims(comparison *whole)
{
    /* The last line names the first that did not pass, so causes come before their effects. */
    const claim_list *inputs = &whole->rules.inputs;
    whole->claims.command = "memsys compare";
    for (size_t i = 0; i < inputs->count; i++)
        ARENA_APPEND(whole->claims.items, whole->claims.count, inputs->items[i]);
    row_claims_add_searches(&whole->claims, whole->after);
    claim *means_something = claims_add(&whole->claims, NULL, "comparison");
    for (size_t i = 0; i < whole->count; i++)
        add_claim(whole, &whole->cells[i]);
    for (size_t i = 0; i < whole->overall_count; i++)
        add_claim(whole, &whole->overall[i]);
    judging_settle_whole(means_something, whole);
}
