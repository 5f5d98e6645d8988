#include "program/analysis/program_claims.h"

#include "base/quantity.h"
#include "outcome/outcome.h"

#include <signal.h>

bool program_has_failed(const process_outcome *outcome, bool was_ended)
{
    if (!was_ended)
        return outcome->code != 0;
    return outcome->ending == PROCESS_SIGNALLED && outcome->code != SIGTERM &&
           outcome->code != SIGKILL;
}

static bool has_ended(const program_evidence *evidence)
{
    return evidence->outcome->ending != PROCESS_RUNNING;
}

static const char *name_of(const shim_process *process)
{
    return arena_format("%s (pid %d)",
                        process->command.count ? basename(process->command.items[0]) : "a process",
                        (int)process->pid);
}

const char *program_describe_problem(const shim_problem *found)
{
    return arena_format("%s (pid %d) %s", basename(found->program), (int)found->pid,
                        found->message);
}

static void settle_problems(claim *which, const shim_counts *counts, shim_problem_kind kind,
                            __typeof__(claim_fail) *settle)
{
    for (size_t i = 0; i < counts->problem_count; i++)
        if (counts->problems[i].kind == kind)
            settle(which, "%s", program_describe_problem(&counts->problems[i]));
}

static void settle_program(claim *succeeds, const program_evidence *evidence)
{
    if (program_has_failed(evidence->outcome, evidence->was_ended))
        claim_fail(succeeds, "%s", ending_describe(evidence->outcome));
    else
        claim_pass(succeeds);
}

static void settle_processes(claim *accounted, const program_evidence *evidence)
{
    const shim_counts *counts = evidence->counts;
    for (size_t i = 0; i < counts->unseen_count; i++)
        claim_doubt(accounted, "%s (pid %d) was not counted: %s", counts->unseen[i].program,
                    (int)counts->unseen[i].pid, counts->unseen[i].cause);
    for (size_t i = 0; i < counts->process_count; i++)
        if (counts->processes[i].ending == SHIM_RUNNING && has_ended(evidence))
            claim_doubt(accounted, "%s outlived the program; use --wait, or --duration",
                        name_of(&counts->processes[i]));
    settle_problems(accounted, counts, SHIM_CRASH, claim_fail);
    /* While the program runs, a parent may have yet to wait. */
    if (has_ended(evidence))
        settle_problems(accounted, counts, SHIM_UNKNOWN_END, claim_doubt);
    claim_pass(accounted);
}

static void settle_balance(claim *adds_up, const shim_counts *counts)
{
    settle_problems(adds_up, counts, SHIM_EXTRA_FREES, claim_fail);
    settle_problems(adds_up, counts, SHIM_UNRECORDED, claim_doubt);
    claim_pass(adds_up);
}

static void settle_leaks(claim *within_budget, const leak_evidence *leaks)
{
    if (leaks->is_over_budget)
        claim_fail(within_budget, "%s in %s %s, which is over the budget",
                   show_counted(leaks->bytes, "byte", "bytes"),
                   show_counted(leaks->blocks, "block", "blocks"),
                   leaks->only_lost ? "lost" : "not freed");
    else if (leaks->only_lost && leaks->has_unknown)
        claim_doubt(within_budget, "%s",
                    leaks->unscanned.count ? leaks->unscanned.items[0]
                                           : "some blocks were not scanned; run it again");
    else if (leaks->lacks_blocks)
        claim_doubt(within_budget, "%s",
                    leaks->unscanned.count
                        ? leaks->unscanned.items[leaks->unscanned.count - 1]
                        : "the table of live blocks was full, so some are missing; run a smaller "
                          "job, or raise the limits (ulimit -v, -f)");
    else
        claim_pass(within_budget);
}

static void settle_growth(claim *is_steady, const growth_evidence *growth)
{
    is_steady->details = growth->detail;
    if (text_equal(growth->verdict, "growing"))
        claim_fail(is_steady, "memory keeps growing");
    else if (growth->lacks_stacks)
        claim_doubt(is_steady,
                    "there was no room for all stacks; raise the limits (ulimit -v, -f)");
    else if (text_equal(growth->verdict, "steady"))
        claim_pass(is_steady);
    else /* The detail ends with a full stop, and a reason has none. */
        claim_doubt(is_steady, "%.*s", (int)strlen(growth->detail) - 1, growth->detail);
}

claim_list program_claims(const program_evidence *evidence)
{
    claim_list claims = {.command = "exec"};
    if (!evidence->leaks.is_asked && !evidence->growth.verdict)
        return claims;
    /* The last line names the first that did not pass, so causes come before their effects. */
    settle_program(claims_add(&claims, NULL, "program"), evidence);
    settle_processes(claims_add(&claims, NULL, "processes"), evidence);
    settle_balance(claims_add(&claims, NULL, "balance"), evidence->counts);
    if (evidence->leaks.is_asked)
        settle_leaks(claims_add(&claims, NULL, "leaks"), &evidence->leaks);
    if (evidence->growth.verdict)
        settle_growth(claims_add(&claims, NULL, "growth"), &evidence->growth);
    return claims;
}

static const char *describe_leaks(const leak_evidence *leaks)
{
    if (leaks->blocks)
        return arena_format("%s in %s %s, which is within the budget",
                            show_counted(leaks->bytes, "byte", "bytes"),
                            show_counted(leaks->blocks, "block", "blocks"),
                            leaks->only_lost ? "lost" : "not freed");
    return arena_format("nothing is %s%s", leaks->only_lost ? "lost" : "left",
                        leaks->has_suppressed ? " but what is suppressed" : "");
}

const char *program_claims_summary(const program_evidence *evidence, const claim_list *claims)
{
    if (outcome_status(claims) != EXIT_WELL)
        return NULL;
    text_list parts = {0};
    if (evidence->leaks.is_asked)
        text_list_add(&parts, describe_leaks(&evidence->leaks));
    if (evidence->growth.verdict)
        text_list_add(&parts, arena_format("memory is %s", evidence->growth.verdict));
    size_t processes = evidence->counts->process_count + evidence->counts->unlisted_count;
    return arena_format("%s, in %s", text_join(parts, " and "),
                        show_counted((int64_t)processes, "process", "processes"));
}

const char *program_claims_gap(const program_evidence *evidence)
{
    program_evidence suppressed = *evidence;
    suppressed.leaks.is_over_budget = false;
    suppressed.growth.verdict = NULL;
    claim_list claims = program_claims(&suppressed);
    for (size_t i = 0; i < claims.count; i++)
        if (claims.items[i]->state != CLAIM_PASSED)
            return arena_format("%s: %s", claims.items[i]->name, claims.items[i]->reason);
    return NULL;
}
