#include "program/report/program_claims.h"

#include "base/quantity.h"
#include "outcome/outcome.h"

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

static void settle_program(claim *succeeds, const program_report *report)
{
    if (report_has_failed(report))
        claim_fail(succeeds, "%s", ending_describe(report_ending(report)));
    else
        claim_pass(succeeds);
}

static void settle_processes(claim *accounted, const program_report *report)
{
    const shim_counts *counts = &report->counts;
    for (size_t i = 0; i < counts->unseen_count; i++)
        claim_doubt(accounted, "%s (pid %d) was not counted: %s", counts->unseen[i].program,
                    (int)counts->unseen[i].pid, counts->unseen[i].cause);
    /* Even one that is out of scope may yet start a program that is not. */
    for (size_t i = 0; i < counts->process_count; i++)
        if (counts->processes[i].ending == SHIM_RUNNING && !report->is_running)
            claim_doubt(accounted, "%s outlived the program; use --wait, or --duration",
                        name_of(&counts->processes[i]));
    if (report->scope.count && !report_count_in_scope(report))
        claim_doubt(accounted,
                    "no program under %s ran; give --scope the folder of their executables",
                    text_join(report->scope, " or "));
    settle_problems(accounted, counts, SHIM_CRASH, claim_fail);
    /* While the program runs, a parent may have yet to wait. */
    if (!report->is_running)
        settle_problems(accounted, counts, SHIM_UNKNOWN_END, claim_doubt);
    claim_pass(accounted);
}

static void settle_balance(claim *adds_up, const shim_counts *counts)
{
    settle_problems(adds_up, counts, SHIM_EXTRA_FREES, claim_fail);
    settle_problems(adds_up, counts, SHIM_UNRECORDED, claim_doubt);
    claim_pass(adds_up);
}

/* A watch has little or no quarantine, so a second free can pass for that of a newer block. What it
 * finds fails the run, but finding nothing is no pass. Debug mode has a quarantine of its own. */
static bool judges_misuse(const program_report *report)
{
    return report->misuse.is_measured &&
           (report->misuse.count || !report->growth.is_measured || report->is_debugged);
}

static void settle_misuse(claim *is_sound, const program_report *report)
{
    const report_misuses *misuse = &report->misuse;
    for (size_t i = 0; i < misuse->count; i++) {
        const report_misuse *each = &misuse->items[i];
        const report_group *known = each->at.stack.frame_count ? &each->at : NULL;
        claim_fail(is_sound, "%s%s%s", report_misuse_kinds[each->kind], known ? " in " : "",
                   known ? report_show_site(known) : "");
    }
    if (shim_private_heap(&report->counts))
        claim_doubt(is_sound, "%s; judge a build that uses malloc",
                    shim_private_heap(&report->counts));
    if (misuse->is_incomplete && report->is_debugged)
        claim_doubt(is_sound, "a process missed the last check of --debug, or the table of live "
                              "blocks was full; let each call exit, or run a smaller job");
    else if (misuse->is_incomplete)
        claim_doubt(is_sound, "the table of live blocks was full, so a bad free may have been "
                              "missed; run a smaller job, or raise the limits (ulimit -v, -f)");
    claim_pass(is_sound);
}

static const char *describe_charged(const report_leaks *leaks)
{
    return arena_format("%s in %s %s", show_counted((int64_t)leaks->charged.bytes, "byte", "bytes"),
                        show_counted((int64_t)leaks->charged.blocks, "block", "blocks"),
                        leaks->charge == CHARGES_LOST ? "lost" : "not freed");
}

static void settle_leaks(claim *within_budget, const report_leaks *leaks)
{
    if (leaks->is_over_budget)
        claim_fail(within_budget, "%s, which is over the budget", describe_charged(leaks));
    else if (leaks->charge == CHARGES_LOST && report_has_unknown(leaks))
        claim_doubt(within_budget, "%s",
                    leaks->unscanned.count ? leaks->unscanned.items[0]
                                           : "some blocks were not scanned; run it again");
    else if (report_lacks_blocks(leaks))
        claim_doubt(within_budget, "%s",
                    leaks->unscanned.count
                        ? leaks->unscanned.items[leaks->unscanned.count - 1]
                        : "the table of live blocks was full, so some are missing; run a smaller "
                          "job, or raise the limits (ulimit -v, -f)");
    else
        claim_pass(within_budget);
}

static void settle_growth(claim *is_steady, const program_report *report)
{
    const report_growth *growth = &report->growth;
    is_steady->details = growth->detail;
    if (growth->verdict == GROWTH_GROWING)
        claim_fail(is_steady, "memory keeps growing");
    else if (report->lacks_stacks)
        claim_doubt(is_steady,
                    "there was no room for all stacks; raise the limits (ulimit -v, -f)");
    else if (growth->verdict == GROWTH_STEADY)
        claim_pass(is_steady);
    else /* The detail ends with a full stop, and a reason has none. */
        claim_doubt(is_steady, "%.*s", (int)strlen(growth->detail) - 1, growth->detail);
}

static void add_health(claim_list *claims, const program_report *report)
{
    settle_processes(claims_add(claims, NULL, "processes"), report);
    if (!report->is_from_outside)
        settle_balance(claims_add(claims, NULL, "balance"), &report->counts);
    if (judges_misuse(report))
        settle_misuse(claims_add(claims, NULL, "misuse"), report);
}

const char *program_claims_fault(const program_report *report)
{
    claim_list claims = {0};
    add_health(&claims, report);
    for (size_t i = 0; i < claims.count; i++)
        if (claims.items[i]->state == CLAIM_FAILED)
            return arena_format("%s: %s", claims.items[i]->name, claims.items[i]->reason);
    return NULL;
}

/* `snapshot --lost` asks only what is lost: a cache may grow, and the program has not ended. */
static bool is_lone_scan(const program_report *report)
{
    return report->is_running && !report->is_concluded && report->leaks.is_measured;
}

bool program_claims_are_final(const program_report *report)
{
    return !report->is_running || report->is_concluded || is_lone_scan(report);
}

claim_list program_claims(const program_report *report)
{
    claim_list claims = {.command = report->is_concluded ? "snapshot" : "exec"};
    if (!report->leaks.is_measured && !report->growth.is_measured && !report->is_debugged)
        return claims;
    if (is_lone_scan(report)) {
        claims.command = "snapshot";
        settle_leaks(claims_add(&claims, NULL, "leaks"), &report->leaks);
        return claims;
    }
    /* The last line names the first that did not pass, so causes come before their effects. */
    if (!report->is_from_outside)
        settle_program(claims_add(&claims, NULL, "program"), report);
    add_health(&claims, report);
    if (report->leaks.is_measured)
        settle_leaks(claims_add(&claims, NULL, "leaks"), &report->leaks);
    if (report->growth.is_measured)
        settle_growth(claims_add(&claims, NULL, "growth"), report);
    return claims;
}

static const char *describe_leaks(const report_leaks *leaks)
{
    if (leaks->charged.blocks > 0)
        return arena_format("%s, which is within the budget", describe_charged(leaks));
    return arena_format("nothing is %s%s", leaks->charge == CHARGES_LOST ? "lost" : "left",
                        leaks->suppressed.blocks > 0 ? " but what is suppressed" : "");
}

const char *program_claims_summary(const program_report *report, const claim_list *claims)
{
    if (outcome_status(claims) != EXIT_WELL)
        return NULL;
    text_list parts = {0};
    if (report->leaks.is_measured)
        text_list_add(&parts, describe_leaks(&report->leaks));
    if (is_lone_scan(report))
        return parts.items[0];
    if (report->growth.is_measured)
        text_list_add(&parts, "memory is steady");
    if (!parts.count)
        text_list_add(&parts, "the heap was not misused");
    size_t processes = report_count_in_scope(report);
    return arena_format("%s, in %s", text_join(parts, " and "),
                        show_counted((int64_t)processes, "process", "processes"));
}

const char *program_claims_gap(const program_report *report)
{
    program_report suppressed = *report;
    suppressed.leaks.is_over_budget = false;
    suppressed.misuse.is_measured = false;
    suppressed.growth.is_measured = false;
    claim_list claims = program_claims(&suppressed);
    for (size_t i = 0; i < claims.count; i++)
        if (claims.items[i]->state != CLAIM_PASSED)
            return arena_format("%s: %s", claims.items[i]->name, claims.items[i]->reason);
    return NULL;
}
