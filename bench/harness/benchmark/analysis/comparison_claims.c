/* From the verdicts of a comparison to its claims: one for each cell, one for each allocator as a
 * whole, and one that there was something to compare. */
#include "benchmark/analysis/changes_text.h"
#include "benchmark/analysis/judging.h"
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

static void settle_unmatched(const comparison *whole, const judgement *item, claim *no_worse)
{
    const char *why = arena_format("%s: %s", verdict_name(item->verdict), item->reason);
    if (whole->rules.allow_missing)
        claim_waive(no_worse, "%s", why);
    else if (item->verdict == VERDICT_NOT_COMPARABLE)
        claim_doubt(no_worse, "%s; measure BASE again, or pass --allow-missing", why);
    else if (whole->refusal || outcome_status(&whole->rules.inputs) != EXIT_WELL)
        claim_doubt(no_worse, "%s", why); /* NEW may well have it, in rows that are not here */
    else
        claim_fail(no_worse, "%s", why);
}

static void add_claim(comparison *whole, const judgement *item)
{
    if (item->pooled && item->goes_by_counts)
        return;
    /* CI services follow a case by its name, so that must not depend on the number of cells. */
    claim *no_worse = claims_add(&whole->claims, changes_subject(item),
                                 item->pooled ? "all cells together" : changes_workload(item));
    settle_by_checks(whole, item, no_worse);
    if (no_worse->state != CLAIM_OPEN)
        return;
    switch (item->verdict) {
    case VERDICT_MISSING:
    case VERDICT_NOT_COMPARABLE:
        settle_unmatched(whole, item, no_worse);
        break;
    case VERDICT_BETTER:
    case VERDICT_BOUNDED:
    case VERDICT_SAME:
    case VERDICT_ADDED: /* of these two, only the health is judged */
    case VERDICT_NOT_TIMED:
        claim_pass(no_worse);
        break;
    default:
        break;
    }
}

void judging_list_claims(comparison *whole)
{
    /* The last line names the first that did not pass, so causes come before their effects. */
    const claim_list *inputs = &whole->rules.inputs;
    whole->claims.command = "memsys compare";
    for (size_t i = 0; i < inputs->count; i++)
        ARENA_APPEND(whole->claims.items, whole->claims.count, inputs->items[i]);
    claim *means_something = claims_add(&whole->claims, NULL, "comparison");
    for (size_t i = 0; i < whole->count; i++)
        add_claim(whole, &whole->cells[i]);
    for (size_t i = 0; i < whole->overall_count; i++)
        add_claim(whole, &whole->overall[i]);
    /* A finding is a verdict, however little else could be decided. */
    if (whole->refusal && !claims_count(&whole->claims, CLAIM_FAILED))
        claim_doubt(means_something, "%s", whole->refusal);
    else
        claim_pass(means_something);
}
