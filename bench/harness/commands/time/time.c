#include "base/output.h"
#include "benchmark/analysis/row_claims.h"
#include "benchmark/measure/trial_options.h"
#include "benchmark/measure/tuner.h"
#include "benchmark/present/summary.h"
#include "benchmark/rows/write.h"
#include "commands/time/suite.h"
#include "outcome/outcome.h"
#include "render/terminal.h"
#include "subjects/deploy.h"

typedef struct time_settings {
    text_list allocators, tuning, variants;
    bool stats, tune;
    int goal;
    int64_t rounds, seed, timeout_ns, budget_ns;
    const char *suite, *commit, *csv, *json, *junit;
    trial_settings trial;
} time_settings;

static const char *const goals[] = {"speed", "memory", NULL};

#define FIELD(name) offsetof(time_settings, name)
static const option options[] = {
    ALLOCATOR_OPTIONS(time_settings),
    VARIANT_OPTION(time_settings),
    {"suite", "FILE", OPTION_FILE, FIELD(suite),
     .help = "Rank over many programs, from a file of NAME: COMMAND lines"},
    {"tune", NULL, OPTION_FLAG, FIELD(tune),
     .help = "Search each allocator's settings, and confirm the best in fresh rounds"},
    {"goal", "NAME", OPTION_CHOICE, FIELD(goal),
     "What wins; memory is the least peak RSS within 3% of the fastest", "speed", .choices = goals},
    {"budget", "TIME", OPTION_DURATION, FIELD(budget_ns),
     "What --tune may take; a setting that hangs can add a few seconds (default: 3m, or 180 runs "
     "if that is longer)",
     .lowest = 1e6, .highest = 24 * 3600e9},
    {"stats", NULL, OPTION_FLAG, FIELD(stats),
     .help = "Also run under the shim, with stats off and on; show the counters and their cost"},
    {"rounds", "N", OPTION_COUNT, FIELD(rounds),
     "Runs on each allocator; with --tune, the fewest on each finalist, if the budget allows", "15",
     .lowest = 1, .highest = 5000},
    {"seed", "N", OPTION_COUNT, FIELD(seed), "Fixes the order of the runs", "1", .lowest = 1,
     .highest = UINT32_MAX},
    {"timeout", "TIME", OPTION_DURATION, FIELD(timeout_ns), "For one run, or one load", "10m",
     .lowest = 1e6, .highest = 24 * 3600e9},
    SCHEDULE_COMMIT_OPTION(time_settings),
    {"csv", "FILE", OPTION_FILE, FIELD(csv),
     .help = "Write a row for each run; - is standard output"},
    {"json", "FILE", OPTION_FILE, FIELD(json),
     .help = "Write the runs, each allocator's figures and the ranking"},
    OUTCOME_JUNIT_OPTION(time_settings),
    {0},
};

static allocator_list with_reference_first(allocator_list chosen)
{
    allocator_list all = {0};
    ARENA_APPEND(all.items, all.count, allocators_reference());
    for (const allocator *each = chosen.items; each < chosen.items + chosen.count; each++) {
        if (!text_equal(each->label, all.items->label))
            ARENA_APPEND(all.items, all.count, *each);
        else if (each->tuning.count)
            give_up(
                "'system' is the untuned reference; tune glibc with --variant=system:%s, or under "
                "a label of its own, as in --allocator=tuned=system",
                each->tuning.items[0]);
    }
    return all;
}

static allocator_list contenders_of(const time_settings *settings, text_list program)
{
    allocator_list chosen =
        allocators_choose_varied(settings->allocators, settings->tuning, settings->variants);
    allocator_list all = deploy_against_own(chosen, !settings->allocators.count, program);
    if (all.count == 1 && !settings->tune)
        give_up("there is nothing to rank against %s; try its settings, with --tune or --variant",
                all.items->label);
    if (all.count)
        return all;
    all = with_reference_first(chosen);
    problem error;
    for (size_t i = 1; i < all.count; i++)
        if (!deploy_check(&all.items[i], program, &error))
            give_up("%s", error.text);
    return all;
}

static trial *trials_of_suite(const time_settings *settings, size_t *count)
{
    output_protect(settings->suite);
    suite programs = suite_read(settings->suite);
    allocator_list all = with_reference_first(
        allocators_choose_varied(settings->allocators, settings->tuning, settings->variants));
    trial *trials = arena_alloc(programs.count, sizeof *trials);
    for (size_t i = 0; i < programs.count; i++) {
        suite_program *each = &programs.items[i];
        problem_set_place(arena_format("%s: line %zu", settings->suite, each->line));
        each->settings.warm_ups = settings->trial.warm_ups;
        each->settings.ready_timeout_ns = settings->trial.ready_timeout_ns;
        trials[i] = trial_from_options(&each->settings, each->arguments);
        trials[i].name = each->name;
        trials[i].allocators = deploy_each(all, each->arguments);
    }
    problem_set_place(NULL);
    *count = programs.count;
    return trials;
}

static void check_options(const time_settings *settings, text_list operands)
{
    const trial_settings *own = &settings->trial;
    if (settings->suite && operands.count)
        give_up("give --suite or a program, not both");
    if (settings->suite && (own->input || own->load || own->ready || own->metrics.count))
        give_up("--input, --load, --ready and --metric belong to one program; write them on its "
                "line of the suite, before the command");
    if (settings->suite && (settings->tune || settings->goal))
        give_up("--tune and --goal are for one program; a suite is ranked by both speed and "
                "memory, and takes settings as a --variant");
    if (operands.count == 0 && !settings->suite)
        give_up("time needs a program, as in: %s time -- sqlite3 data.db 'select 1'",
                command_program_name());
    if (settings->budget_ns && !settings->tune)
        give_up("--budget is for --tune; without it, --rounds sets the length");
    if (settings->stats && settings->tune)
        give_up("--stats and --tune do not go together; tune first, and then give --stats with the "
                "winner's settings as a --variant");
}

static int run(const void *untyped, text_list operands)
{
    const time_settings *settings = untyped;
    check_options(settings, operands);
    process_catch_interrupts();
    output *csv = output_open(settings->csv);
    output *json = output_open(settings->json);
    output *junit = output_open(settings->junit);
    trial alone, *trials = &alone;
    size_t count = 1;
    if (settings->suite) {
        trials = trials_of_suite(settings, &count);
    } else {
        alone = trial_from_options(&settings->trial, operands);
        alone.allocators = contenders_of(settings, operands);
    }
    for (trial *each = trials; each < trials + count; each++) {
        each->with_shim = settings->stats;
        each->rounds = settings->rounds;
        each->seed = settings->seed;
        each->timeout_ns = settings->timeout_ns;
    }

    schedule planned = trial_schedule(trials, count);
    if (schedule_samples(&planned) > SCHEDULE_MOST_SAMPLES)
        give_up("that makes %s runs, and the most is %s; use fewer rounds",
                show_count(schedule_samples(&planned)), show_count(SCHEDULE_MOST_SAMPLES));
    schedule_set_commit(&planned, settings->commit);
    for (size_t i = 0; i < count; i++)
        planned.groups[i].common.goal = goals[settings->goal];
    if (settings->tune)
        tuner_attach(&planned, settings->variants.count, settings->budget_ns);
    row_list rows = schedule_run(&planned, csv);

    cell_set cells = cells_group(rows);
    claim_list claims = row_claims("time", &cells);
    if (csv)
        results_write_csv(csv->stream, rows);
    summary_write_json(json, &cells, NULL, &claims);
    page screen = terminal_page(output_for_people());
    summary_write(&screen, &cells, NULL);
    return outcome_conclude(&claims, NULL, screen.stream, junit ? junit->stream : NULL);
}

const command time_command = {
    .name = "time",
    .summary = "Rank allocators on your own program or server",
    .operands = "-- PROGRAM [ARGUMENT]...",
    .description =
        "Runs the program with each allocator preloaded, as you would deploy it, and proves in "
        "each run that it served every process. hyperfine times the runs, in shuffled rounds. A "
        "run that fails, or prints something else than on glibc, is a finding. With --load the "
        "program is a server, which alone gets the allocator and is measured. --metric ranks on a "
        "figure in the output. --tune also searches the allocators' settings. The report says how "
        "to deploy the winner. With --suite, the programs come from a file, and are ranked "
        "together.",
    .example = "time --csv=mine.csv --input=job.sql -- sqlite3 :memory:",
    .options = options,
    .borrowed = {{.table = trial_options, .offset = FIELD(trial)}},
    .settings_size = sizeof(time_settings),
    .run = run,
};
