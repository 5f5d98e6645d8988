/* The check command: does an allocator keep the malloc contract? */
#include "commands/check/check_report.h"
#include "process/process.h"
#include "render/progress.h"
#include "render/terminal.h"

typedef struct check_settings {
    text_list allocators, tuning, only, skipped, expected;
    bool hardening;
    int64_t timeout_ns;
    const char *json, *junit;
} check_settings;

static const option options[] = {
    ALLOCATOR_OPTIONS(check_settings),
    {"only", "LIST", OPTION_LIST, offsetof(check_settings, only),
     "Run these checks alone, named as in the table", .suggest = checks_known},
    {"skip", "LIST", OPTION_LIST, offsetof(check_settings, skipped),
     "Leave these out; each is CHECK, or LABEL:CHECK for one allocator", .suggest = checks_known},
    {"expect", "LIST", OPTION_LIST, offsetof(check_settings, expected),
     "Known failures, named in the same way: they run, and are no finding",
     .suggest = checks_known},
    {"hardening", NULL, OPTION_FLAG, offsetof(check_settings, hardening),
     .help = "Also show which misuses each allocator stops"},
    {"timeout", "TIME", OPTION_DURATION, offsetof(check_settings, timeout_ns),
     "A check that makes no progress for so long has hung", "3s", .lowest = 100 * MILLISECOND,
     .highest = 3600 * SECOND},
    ALLOCATOR_REPORT_OPTIONS(check_settings),
    {0}};

static bool is_wanted(const check_settings *settings, const check *which)
{
    return text_list_has(settings->only, which->name) ||
           (which->is_misuse ? settings->hardening : settings->only.count == 0);
}

static bool is_named(text_list list, const check *which, const allocator *subject)
{
    return allocator_is_named_with(list, subject, which->name);
}

static void require_known(const check_settings *settings, allocator_list allocators)
{
    allocator_require_names("skip", settings->skipped, allocators, "check", checks_known());
    allocator_require_names("expect", settings->expected, allocators, "check", checks_known());
    for (size_t i = 0; i < settings->expected.count; i++) {
        const char *text = settings->expected.items[i], *colon = strrchr(text, ':');
        if (checks_find(colon ? colon + 1 : text)->is_misuse)
            give_up("--expect: %s is a misuse, which has no verdict; leave it out", text);
    }
}

static check_result result_of(const check_settings *settings, const check *which,
                              const allocator *subject)
{
    if (is_named(settings->skipped, which, subject))
        return (check_result){which, subject, "skipped", .call = "", .detail = ""};
    check_result result = checks_run(which, subject, settings->timeout_ns);
    result.is_expected = is_named(settings->expected, which, subject);
    return result;
}

static void require_some_check(const check_settings *settings, const allocator *subject)
{
    for (const check *which = checks; which->name; which++)
        if (is_wanted(settings, which) && !is_named(settings->skipped, which, subject))
            return;
    give_up("--skip leaves no check for '%s'; leave out that allocator", subject->label);
}

/* A misuse has no verdict. A function that the library need not have is a claim only if the user
 * asked for its check by name. */
static bool is_claim(const check_settings *settings, const check_result *result)
{
    return !result->check->is_misuse && (!text_equal(result->verdict, "absent") ||
                                         (settings->only.count && !result->is_expected));
}

static void settle(claim *kept, const check_result *result)
{
    const char *verdict = result->verdict, *explanation = check_explanation(result);
    const char *found = *explanation ? arena_format("%s: %s", verdict, explanation) : verdict;
    kept->seconds = (double)result->wall_ns / SECOND;
    if (text_equal(verdict, "ok") || text_equal(verdict, "differs")) {
        claim_pass(kept);
        kept->details = check_surprise(result) ? check_surprise(result)
                        : *explanation         ? found
                                               : NULL;
    } else if (text_equal(verdict, "skipped")) {
        claim_waive(kept, "--skip names it");
    } else if (result->is_expected) {
        claim_waive(kept, "expected, %s", found);
    } else if (result->has_failed) {
        claim_fail(kept, "%s", found);
    } else {
        claim_doubt(kept, "%s; to do without it, add --skip=%s:%s", found, result->allocator->label,
                    result->check->name);
    }
}

/* An expectation promises that its check runs, so one that met no check has proved nothing. */
static void add_unmet_expectations(claim_list *claims, text_list expected,
                                   const check_results *results)
{
    for (size_t i = 0; i < expected.count; i++) {
        bool is_met = false;
        for (const check_result *each = results->items; each < results->items + results->count;
             each++)
            is_met |= !text_equal(each->verdict, "absent") &&
                      is_named((text_list){expected.items + i, 1}, each->check, each->allocator);
        if (!is_met)
            claim_doubt(claims_add(claims, NULL, arena_format("--expect=%s", expected.items[i])),
                        "no such check ran, as the library lacks its functions or --only leaves "
                        "it out; take it out of --expect");
    }
}

static void judge(claim_list *claims, const check_settings *settings, const check_results *results)
{
    for (const check_result *each = results->items; each < results->items + results->count; each++)
        if (is_claim(settings, each))
            settle(claims_add(claims, each->allocator->label, each->check->name), each);
    add_unmet_expectations(claims, settings->expected, results);
}

static int run(const void *given, text_list operands)
{
    (void)operands;
    const check_settings *settings = given;
    for (size_t i = 0; i < settings->only.count; i++)
        text_require_known("only", "check", settings->only.items[i], checks_known());
    process_catch_interrupts();
    check_results results = {allocators_choose(settings->allocators, settings->tuning), NULL, 0};
    require_known(settings, results.allocators);
    for (size_t i = 0; i < results.allocators.count; i++)
        require_some_check(settings, &results.allocators.items[i]);
    allocator_report record =
        allocator_report_open("check", settings->json, settings->junit, results.allocators);

    size_t total = 0;
    for (const check *which = checks; which->name; which++)
        total += is_wanted(settings, which) * results.allocators.count;
    progress bar = progress_begin();
    for (size_t i = 0; i < results.allocators.count; i++)
        for (const check *which = checks; which->name; which++) {
            const allocator *subject = &results.allocators.items[i];
            if (!is_wanted(settings, which))
                continue;
            progress_show(&bar, (double)results.count / (double)total,
                          arena_format("%s %s", subject->label, which->name));
            ARENA_APPEND(results.items, results.count, result_of(settings, which, subject));
        }
    progress_clear(&bar);

    page terminal = terminal_page(output_for_people());
    check_present(&terminal, &results);
    check_record(&record, &results);
    judge(&record.claims, settings, &results);
    return allocator_report_close(&record);
}

const command check_command = {
    .name = "check",
    .summary = "Test whether allocators keep the malloc contract",
    .description =
        "Calls each allocator's own entry points, without the repairs that memsys makes. Every "
        "check runs in a process of its own, so a crash or a hang is a finding. A broken contract "
        "is shown with the smallest failing call, and gives exit status 1; a permitted difference "
        "does not, nor does a failure that --expect names. A check that could not finish, or one "
        "that --only names and the library lacks, gives 2.",
    .example = "check --allocator=system,./libmine.so --hardening",
    .options = options,
    .settings_size = sizeof(check_settings),
    .run = run,
};
