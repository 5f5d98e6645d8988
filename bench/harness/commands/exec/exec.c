/* The `exec` command: the user's own program, under the preload shim. */
#include "base/command.h"
#include "outcome/outcome.h"
#include "program/run/program_run.h"
#include "subjects/allocators.h"

#include <math.h>

#define YEAR (SECOND * 3600 * 24 * 365)
#define AT(field) offsetof(exec_settings, field)
static const option options[] = {
    {"allocator", "A", OPTION_LIST, AT(allocators),
     "A name, a library's path or LABEL=NAME_OR_PATH", "system", .suggest = allocators_known},
    {"allocator-env", "LABEL:VAR=VALUE", OPTION_REPEATED, AT(tuning),
     .help = "Tune the allocator through its environment; may be repeated"},
    {"json", "FILE", OPTION_FILE, AT(json), .help = "Write the report there, as JSON"},
    OUTCOME_JUNIT_OPTION(exec_settings),
    {"html", "FILE", OPTION_FILE, AT(html),
     .help = "Also write one self-contained page, with memory over time and flame graphs"},
    {"watch", "INTERVAL", OPTION_DURATION, AT(watch_ns),
     "Report and replace the files at each interval, and fail if memory keeps growing",
     .lowest = 10 * MILLISECOND, .highest = YEAR},
    {"duration", "TIME", OPTION_DURATION, AT(duration_ns),
     "End the program after this long, with SIGTERM and 5 s later SIGKILL", .lowest = MILLISECOND,
     .highest = YEAR},
    {"wait", NULL, OPTION_FLAG, AT(wait),
     .help = "Wait for descendants that outlive the program, such as a daemon, and judge them too"},
    {"peak", NULL, OPTION_FLAG, AT(peak),
     .help = "Also count live and peak bytes, which is slower"},
    {"lost", NULL, OPTION_FLAG, AT(lost),
     .help = "Fail if the program has lost blocks: those that nothing points to at its exit"},
    {"leaks", NULL, OPTION_FLAG, AT(leaks),
     .help = "The same for all blocks not freed at exit, even if they are reachable"},
    {"debug", NULL, OPTION_FLAG, AT(debug),
     .help = "Also fail on overruns and writes after free, and fill new blocks with junk"},
    {"scope", "PATH", OPTION_REPEATED, AT(scope),
     .help = "Judge only the programs whose files are under this path; may be repeated"},
    {"suppressions", "FILE", OPTION_REPEATED, AT(suppressions),
     .help = "What is not charged, as LeakSanitizer or Valgrind has it; may be repeated"},
    {"write-suppressions", "FILE", OPTION_FILE, AT(new_suppressions),
     .help = "Write the narrowest patterns that suppress the blocks that are charged now"},
    {"budget-blocks", "N", OPTION_TEXT, AT(budget_blocks),
     .help = "The most blocks that may be charged (0, unless there is a budget in bytes)"},
    {"budget-bytes", "SIZE", OPTION_TEXT, AT(budget_bytes),
     .help = "The most bytes that may be charged"},
    {"error-exitcode", "N", OPTION_COUNT, AT(error_exitcode),
     "The exit status for a finding, to tell it from the program's own failure", "1", .lowest = 0,
     .highest = 255},
    {"profile", "FILE", OPTION_FILE, AT(profile),
     .help = "Sample allocations with their stacks, and write the profile there"},
    {"profile-format", "FORMAT", OPTION_CHOICE, AT(profile_format), "What --profile writes",
     "pprof", .choices = program_run_formats},
    {"sample-bytes", "SIZE", OPTION_BYTES, AT(sample_bytes),
     "Take one sample for so many bytes on average, instead of 512KiB", .lowest = 1,
     .highest = 1 << 30},
    {"sample-rate", "X", OPTION_REAL, AT(sample_rate),
     "Sample each allocation with this probability instead", .lowest = 1e-9, .highest = 1},
    {"top", "N", OPTION_COUNT, AT(top), "How many stacks or sites to print; 0 is all", "10",
     .lowest = 0, .highest = 1e6},
    {"record", "FILE", OPTION_FILE, AT(record),
     .help = "Write every call to a trace, for --workload=replay:file=FILE"},
    {0}};
#undef AT

static void check_usage(const exec_settings *settings, text_list program)
{
    bool has_rate = !isnan(settings->sample_rate);
    if (!program.count)
        give_up("exec needs a program, as in: %s exec -- ls -l", command_program_name());
    if (settings->allocators.count != 1)
        give_up("exec runs on one allocator; to rank several, use '%s time'",
                command_program_name());
    if (!settings->leaks &&
        ((settings->suppressions.count && !settings->debug) || settings->new_suppressions ||
         settings->budget_blocks || settings->budget_bytes))
        give_up("suppressions and budgets are for --leaks and --lost; add one");
    if (settings->scope.count && !settings->leaks && !settings->debug)
        give_up("--scope is for the verdict of --lost, --leaks or --debug; add one");
    if (settings->scope.count && settings->watch_ns)
        give_up(
            "--watch judges the growth of all processes together; leave out --scope or --watch");
    if (settings->junit && !settings->debug && !settings->leaks && !settings->watch_ns)
        give_up("--junit is for the verdict of --lost, --leaks or --watch; add one");
    if (!settings->profile && (settings->sample_bytes || has_rate || settings->profile_format))
        give_up(
            "--sample-bytes, --sample-rate and --profile-format are for --profile=FILE; add it");
    if (settings->sample_bytes && has_rate)
        give_up("give --sample-bytes or --sample-rate, not both");
}

static int run(const void *given, text_list program)
{
    exec_settings settings = *(const exec_settings *)given;
    if (settings.leaks && settings.lost)
        give_up("give --leaks or --lost, not both; --leaks also fails on the reachable blocks");
    settings.leaks |= settings.lost;
    check_usage(&settings, program);
    return program_run_exec(&settings, program);
}

const command exec_command = {
    .name = "exec",
    .summary = "Count, profile or record the allocations of your own program",
    .operands = "-- PROGRAM [ARGUMENT]...",
    .description =
        "Runs a dynamically linked program on the chosen allocator, with no rebuild, and reports "
        "on standard error what it and its children allocated. The program keeps its arguments, "
        "streams and signals, and its own failure is passed on. Otherwise the exit status is 1 if "
        "--lost, --leaks, --debug or --watch finds a leak, growth, misuse or a child that crashed, "
        "and 2 if any process could not be counted or judged.",
    .example = "exec --allocator=jemalloc --lost -- ./server --once",
    .options = options,
    .settings_size = sizeof(exec_settings),
    .run = run,
};
