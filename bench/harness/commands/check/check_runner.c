/* Runs one check in a worker, and turns the way that the worker ended into a verdict. */
#include "commands/check/check_runner.h"

#include "commands/probe.h"
#include "subjects/deploy.h"
#include "subjects/machine.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* The checks hold some 400 MiB at most, but a quarantine may keep much of what they free. */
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

/* The worker's operands are the name of the check and the allocator. */
static const channel_layout layout = {
    "check-worker",
    3,
    sizeof(probe_report),
    {CHANNEL_AT_MOST(probe_report, call.entry, ENTRY_COUNT - 1),
     CHANNEL_AT_MOST(probe_report, call.origin.entry, ENTRY_COUNT - 1),
     CHANNEL_AT_MOST(probe_report, call.origin.is_resized, 1), CHANNEL_TEXT(probe_report, stage),
     CHANNEL_TEXT(probe_report, culprit), CHANNEL_TEXT(probe_report, detail),
     CHANNEL_TEXT(probe_report, differences)}};

static int run_worker(const void *settings, text_list operands)
{
    (void)settings;
    text_list words = {0};
    probe_shared = channel_attach(&layout, operands, &words);
    const check *which = checks_find(words.items[0]);
    if (which->is_misuse)
        probe_silence();
    /* Load the C++ runtime before the allocator looks for it, as a C++ program would. */
    if (which->run == check_new_failure)
        dlopen(PROBE_CXX_RUNTIME, RTLD_NOW | RTLD_GLOBAL);
    probe_start(probe_open(words.items[1]));
    which->run();
    probe_shared->state = PROBE_FINISHED;
    _exit(EXIT_WELL); /* what an allocator does at exit is no part of this check */
}

const command check_worker_command = {
    .name = "check-worker", .operands = "CHANNEL", .run = run_worker};

static void judge_contract(const probe_report *report, const process_outcome *outcome,
                           check_result *result)
{
    if (report->state == PROBE_FINISHED) {
        result->detail = probe_text(report->differences);
        result->verdict = *result->detail ? "differs" : "ok";
        return;
    }
    if (report->state == PROBE_ABSENT || report->state == PROBE_UNFINISHED) {
        result->detail = probe_text(report->detail);
        result->verdict = report->state == PROBE_ABSENT ? "absent" : "unfinished";
        return;
    }
    if (outcome->ending == PROCESS_TOO_LARGE && report->holds != HOLDS_LITTLE) {
        result->verdict = report->holds == HOLDS_GIANT_BLOCK ? "differs" : "unfinished";
        result->detail =
            "it fills blocks too large for this machine, and was ended before the check was";
        return;
    }
    result->has_failed = true;
    const char *stage = probe_text(report->stage);
    if (report->state == PROBE_BROKEN) {
        result->verdict = "broken";
        result->call = probe_text(report->culprit);
        result->detail = probe_text(report->detail);
        if (result->check->run == check_kernel_refuses) /* the others' breaches name the stage */
            result->detail = arena_format("%s, %s", result->detail, stage);
        return;
    }
    result->call = probe_text(call_spell(report->call, (char[PROBE_TEXT]){0}));
    result->verdict = outcome->ending == PROCESS_TIMED_OUT ? "hang" : "crash";
    result->detail = arena_format(
        "%s%s%s",
        outcome->ending == PROCESS_TIMED_OUT
            ? arena_format("no progress for %s",
                           quantity_spell((double)outcome->timeout_ns, QUANTITY_DURATION))
            : ending_explain(outcome),
        *stage ? ", " : "", stage);
}

/* A crash during the misuse itself, as from a guard page, stops the program at its mistake. A later
 * crash means that the allocator let the damage spread. */
static void judge_misuse(const probe_report *report, const process_outcome *outcome,
                         check_result *result)
{
    bool faulted =
        outcome->ending == PROCESS_SIGNALLED &&
        (outcome->code == SIGSEGV || outcome->code == SIGBUS || outcome->code == SIGKILL);
    if (report->state == PROBE_FINISHED) {
        result->verdict = outcome->errors[0] ? "reported" : "unnoticed";
        result->detail =
            text_printable(arena_copy(outcome->errors, strcspn(outcome->errors, "\n")));
    } else if (outcome->ending == PROCESS_TIMED_OUT) {
        result->verdict = "hang";
    } else if (report->state == PROBE_BROKEN) {
        result->verdict = "crash";
        result->detail = probe_text(report->detail);
    } else {
        bool stopped =
            report->misuse == MISUSE_UNDER_WAY || (report->misuse == MISUSE_DONE && !faulted);
        result->verdict = stopped ? "stopped" : "crash";
        result->detail = ending_explain(outcome);
    }
}

/* Returns the library that a program would preload. Opened by its path, it binds calls of its own
 * functions to itself, as it would when preloaded: jemalloc's `delete` calls `free`. */
static const char *source_of(const allocator *subject)
{
    const char *file = deploy_file(subject);
    return text_equal(subject->name, "system") || access(file, R_OK) != 0 ? subject->source : file;
}

/* mimalloc's secure build reports what it detects only when told to, so we tell it, unless the user
 * has set that variable. */
static text_list environment_of(const check *which, const allocator *subject)
{
    text_list changes = {0};
    if (which->is_misuse && !getenv("MIMALLOC_SHOW_ERRORS"))
        text_list_add(&changes, "MIMALLOC_SHOW_ERRORS=1");
    for (size_t i = 0; i < subject->environment.count; i++)
        text_list_add(&changes, subject->environment.items[i]);
    return changes;
}

check_result checks_run(const check *which, const allocator *subject, int64_t patience_ns)
{
    probe_report report = {0};
    int64_t half = machine_available_memory() / 2;
    process_outcome outcome = channel_run(
        &layout, &report, text_list_of((const char *[]){which->name, source_of(subject), NULL}),
        (process_request){.environment = environment_of(which, subject),
                          .timeout_ns = patience_ns,
                          .most_resident = half < MOST_RESIDENT ? half : MOST_RESIDENT});
    if (outcome.ending == PROCESS_INTERRUPTED)
        process_end_interrupted();

    check_result result = {
        .check = which, .allocator = subject, .call = "", .detail = "", .wall_ns = outcome.wall_ns};
    if (which->is_misuse)
        judge_misuse(&report, &outcome, &result);
    else
        judge_contract(&report, &outcome, &result);
    return result;
}
