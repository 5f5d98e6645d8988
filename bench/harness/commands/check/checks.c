/* Runs one check in a worker, and turns the way that the worker ended into a verdict. */
#include "commands/check/checks.h"

#include "commands/check/probe.h"
#include "subjects/machine.h"

#include <signal.h>
#include <unistd.h>

/* The checks hold a few dozen MiB at once, but a quarantine may keep much of what they free. */
static const int64_t MOST_RESIDENT = INT64_C(3) << 30;

const check checks[] = {
#define X(function, name) {name, check_##function, false},
    CONTRACT_CHECKS(X)
#undef X
#define X(function, name) {name, check_##function, true},
        MISUSE_CHECKS(X)
#undef X
            {0}};

text_list checks_known(void)
{
    text_list names = {0};
    for (const check *each = checks; each->name; each++)
        text_list_add(&names, each->name);
    return names;
}

const check *checks_find(const char *name)
{
    for (const check *each = checks; each->name; each++)
        if (text_equal(each->name, name))
            return each;
    return NULL;
}

static int run_worker(const void *settings, text_list operands)
{
    (void)settings;
    probe_report *report = watched_attach(operands, sizeof *report);
    const check *which = operands.count == 3 ? checks_find(operands.items[1]) : NULL;
    const memsys_backend *backend;
    if (!which)
        watched_give_up(&report->pulse, "the worker was given no check");
    if (memsys_backend_open(operands.items[2], &backend) != MEMSYS_OK)
        watched_give_up(&report->pulse, "%s", memsys_last_error());
    probe_start(backend, report);
    which->run();
    report->state = PROBE_FINISHED;
    _exit(EXIT_WELL); /* what an allocator does at exit is no part of this check */
}

const command check_worker_command = {
    .name = "check-worker", .operands = "WORDS", .run = run_worker};

static const char *spelt(probe_call call)
{
    char text[PROBE_TEXT];
    return arena_format("%s", probe_spell(call, text));
}

static void judge_contract(const probe_report *report, const watched_outcome *outcome,
                           int64_t patience_ns, check_result *result)
{
    if (report->state == PROBE_FINISHED || report->state == PROBE_ABSENT) {
        result->detail = WATCHED_TEXT(report->differences);
        result->verdict = report->state == PROBE_ABSENT ? "absent"
                          : *result->detail             ? "differs"
                                                        : "ok";
        return;
    }
    if (outcome->ending == WATCHED_TOO_LARGE && report->holds_giant_block) {
        result->verdict = "differs";
        result->detail = "it fills a block of 4 GiB, and was ended before it had done so";
        return;
    }
    result->is_finding = true;
    if (report->state == PROBE_BROKEN) {
        result->verdict = "broken";
        result->call = spelt(report->failing);
        result->detail = WATCHED_TEXT(report->breach);
        return;
    }
    result->call = spelt(report->call);
    result->verdict = outcome->ending == WATCHED_HUNG ? "hang" : "crash";
    const char *stage = WATCHED_TEXT(report->stage);
    result->detail = arena_format(
        "%s%s%s",
        outcome->ending == WATCHED_HUNG
            ? arena_format("no progress for %s",
                           quantity_spell((double)patience_ns, QUANTITY_DURATION))
        : outcome->ending == WATCHED_TOO_LARGE
            ? arena_format("ended for holding %s", show_bytes((double)outcome->peak_resident))
            : watched_describe(outcome),
        *stage ? ", " : "", stage);
}

/* A fault at the misuse itself is a guard page at work, or as good as one: the program ends where
 * the mistake is. A later one is the damage taking its course. */
static void judge_misuse(const probe_report *report, const watched_outcome *outcome,
                         check_result *result)
{
    const process_outcome *process = &outcome->process;
    bool faulted =
        process->ending == PROCESS_SIGNALLED &&
        (process->code == SIGSEGV || process->code == SIGBUS || process->code == SIGKILL);
    if (report->state == PROBE_FINISHED) {
        result->verdict = process->errors[0] ? "reported" : "unnoticed";
        result->detail =
            text_printable(arena_copy(process->errors, strcspn(process->errors, "\n")));
    } else if (outcome->ending == WATCHED_HUNG) {
        result->verdict = "hang";
    } else if (report->state == PROBE_BROKEN) {
        result->verdict = "crash";
        result->detail = WATCHED_TEXT(report->breach);
    } else {
        bool stopped =
            report->misuse == MISUSE_UNDER_WAY || (report->misuse == MISUSE_DONE && !faulted);
        result->verdict = stopped ? "stopped" : "crash";
        result->detail = watched_describe(outcome);
    }
}

check_result checks_run(const check *which, const allocator *subject, int64_t patience_ns)
{
    static probe_report *report;
    static int descriptor;
    if (!report)
        report = process_shared_create(sizeof *report, &descriptor);
    *report = (probe_report){0};
    int64_t half = machine_available_memory() / 2;
    watched_request request = {.command = check_worker_command.name,
                               .pulse = &report->pulse,
                               .descriptor = descriptor,
                               .environment = subject->environment,
                               .patience_ns = patience_ns,
                               .most_resident = half < MOST_RESIDENT ? half : MOST_RESIDENT};
    text_list_add(&request.operands, which->name);
    text_list_add(&request.operands, subject->source);
    watched_outcome outcome;
    watched_run(&request, &outcome);
    if (outcome.ending == WATCHED_INTERRUPTED)
        process_end_interrupted();

    check_result result = {
        .check = which, .allocator = subject, .call = "", .detail = "", .wall_ns = outcome.wall_ns};
    if (which->is_misuse)
        judge_misuse(report, &outcome, &result);
    else
        judge_contract(report, &outcome, patience_ns, &result);
    return result;
}
