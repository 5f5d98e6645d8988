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
static bool was_asked_for(const comparison *whole, const check *result)
{
    bool both_ran_for_a_time = whole->base_report->was_ended && whole->new_report->was_ended;
    return whole->rules.strict ||
           !(result->verdict == VERDICT_ADDED ||
             (result->verdict == VERDICT_NOT_COMPARABLE && both_ran_for_a_time));
}

void exec_list_claims(comparison *whole)
{
    static const char remedy[] = "run both sides alike, with --lost and --peak";
    claim_list *claims = &whole->claims;
    claims->command = "memsys compare";
    settle_side(claims_add(claims, "BASE", "report"), whole->base_report);
    settle_side(claims_add(claims, "NEW", "report"), whole->new_report);
    bool has_judged_memory = false;
    const judgement *program = whole->cells;
    for (const check *each = program->checks; each < program->checks + program->check_count;
         each++) {
        if (!was_asked_for(whole, each))
            continue;
        claim *no_worse = claims_add(claims, "exec", check_name(each));
        judging_settle(no_worse, &whole->rules, each->verdict, each->reason);
        has_judged_memory |= each->aspect != ASPECT_HEALTH && no_worse->state == CLAIM_PASSED;
    }
    for (size_t i = 0; whole->rules.strict && i < whole->unmeasured.count; i++)
        claim_doubt(claims_add(claims, "exec", whole->unmeasured.items[i]),
                    "not measured, and --strict asks for it; %s", remedy);
    if (!has_judged_memory)
        whole->refusal = arena_format("no check of memory could be judged; %s", remedy);
    judging_settle_whole(claims_add(claims, NULL, "comparison"), whole);
}
