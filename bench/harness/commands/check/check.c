/* The check command: does an allocator keep the malloc contract? */
#include "commands/check/present.h"
#include "process/process.h"
#include "render/progress.h"
#include "render/terminal.h"

typedef struct check_settings {
    text_list allocators, tuning, only;
    bool hardening;
    int64_t timeout_ns;
    const char *json, *junit;
} check_settings;

static const option options[] = {
    ALLOCATOR_OPTIONS(check_settings),
    {"only", "LIST", OPTION_LIST, offsetof(check_settings, only),
     "Run these checks alone, named as in the table", .suggest = checks_known},
    {"hardening", NULL, OPTION_FLAG, offsetof(check_settings, hardening),
     .help = "Also show which misuses each allocator stops"},
    {"timeout", "TIME", OPTION_DURATION, offsetof(check_settings, timeout_ns),
     "A check that makes no progress for so long has hung", "3s", .lowest = 100 * MILLISECOND,
     .highest = 3600 * SECOND},
    FINDINGS_OPTIONS(check_settings),
    {0}};

static bool is_wanted(const check_settings *settings, const check *which)
{
    return text_list_has(settings->only, which->name) ||
           (which->is_misuse ? settings->hardening : settings->only.count == 0);
}

static int run(const void *given, text_list operands)
{
    (void)operands;
    const check_settings *settings = given;
    problem error;
    for (size_t i = 0; i < settings->only.count; i++)
        if (!checks_find(settings->only.items[i])) {
            text_unknown(&error, "check", settings->only.items[i], checks_known());
            give_up("--only: %s", error.text);
        }
    process_catch_interrupts();
    check_results results = {allocators_choose(settings->allocators, settings->tuning), NULL, 0};
    findings record = findings_open("check", settings->json, settings->junit, results.allocators);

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
            ARENA_APPEND(results.items, results.count,
                         checks_run(which, subject, settings->timeout_ns));
        }
    progress_clear(&bar);

    page terminal = terminal_page(output_for_people());
    check_present(&terminal, &results);
    check_record(&record, &results);
    return findings_close(&record);
}

const command check_command = {
    .name = "check",
    .summary = "Test whether allocators keep the malloc contract",
    .description =
        "Calls each allocator's own entry points, without the repairs that memsys makes. Every "
        "check runs in a process of its own, so a crash or a hang is a finding. A broken contract "
        "is shown with the smallest failing call, and gives exit status 1; a permitted difference "
        "does not.",
    .example = "check --allocator=system,./libmine.so --hardening",
    .options = options,
    .settings_size = sizeof(check_settings),
    .run = run,
};
