/* From the checks of two reports of exec to the comparison's claims. */
#include "program/analysis/exec_check.h"
#include "program/report/program_claims.h"

/* A report that was not judged itself is no evidence for the comparison. */
static void settle_side(claim *was_judged, const program_report *side)
{
    claim_list own = program_claims(side);
    for (size_t i = 0; i < own.count; i++)
        if (own.items[i]->state == CLAIM_OPEN || own.items[i]->state == CLAIM_IN_DOUBT)
            claim_doubt(was_judged, "%s: %s", own.items[i]->name, own.items[i]->reason);
    claim_pass(was_judged);
}

/* Counts are not compared if both sides ran for a time, nor a figure that only NEW has. */
static bool was_asked_for(const exec_comparison *whole, const check *result)
{
    bool both_ran_for_a_time = whole->before->was_ended && whole->after->was_ended;
    return whole->rules.strict ||
           !(result->verdict == VERDICT_ADDED ||
             (result->verdict == VERDICT_NOT_COMPARABLE && both_ran_for_a_time));
}

static void settle_check(claim *no_worse, const comparison_rules *rules, const check *result)
{
    const char *why =
        arena_format("%s%s%s", verdict_name(result->verdict), result->reason ? ": " : "",
                     result->reason ? result->reason : "");
    bool is_missing = result->verdict == VERDICT_MISSING;
    if (result->verdict == VERDICT_SAME || result->verdict == VERDICT_BETTER ||
        result->verdict == VERDICT_BOUNDED)
        claim_pass(no_worse);
    else if (is_missing && rules->allow_missing)
        claim_waive(no_worse, "%s", why);
    else if (is_missing || result->verdict == VERDICT_WORSE)
        claim_fail(no_worse, "%s", why);
    else
        claim_doubt(no_worse, "%s", why);
}

void exec_list_claims(exec_comparison *whole)
{
    static const char remedy[] = "run both sides alike, with --lost and --peak";
    claim_list *claims = &whole->claims;
    claims->command = "memsys compare";
    settle_side(claims_add(claims, "BASE", "report"), whole->before);
    settle_side(claims_add(claims, "NEW", "report"), whole->after);
    bool has_judged_memory = false;
    for (const check *each = whole->checks; each < whole->checks + whole->count; each++) {
        if (!was_asked_for(whole, each))
            continue;
        claim *no_worse = claims_add(claims, "exec", check_name(each));
        settle_check(no_worse, &whole->rules, each);
        has_judged_memory |= each->aspect != ASPECT_HEALTH && no_worse->state == CLAIM_PASSED;
    }
    for (size_t i = 0; whole->rules.strict && i < whole->unmeasured.count; i++)
        claim_doubt(claims_add(claims, "exec", whole->unmeasured.items[i]),
                    "not measured, and --strict asks for it; %s", remedy);
    claim *means_something = claims_add(claims, NULL, "comparison");
    if (has_judged_memory || claims_count(claims, CLAIM_FAILED))
        claim_pass(means_something);
    else
        claim_doubt(means_something, "no check of memory could be judged; %s", remedy);
}
