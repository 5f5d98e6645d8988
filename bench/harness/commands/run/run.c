#include "base/output.h"
#include "benchmark/analysis/row_claims.h"
#include "benchmark/measure/run_options.h"
#include "benchmark/measure/schedule.h"
#include "benchmark/present/summary.h"
#include "benchmark/rows/write.h"
#include "commands/run/reruns.h"
#include "outcome/outcome.h"
#include "process/hyperfine.h"
#include "render/terminal.h"
#include "subjects/machine.h"

static void choose_allocators(const run_settings *settings, plan_options *options)
{
    options->allocators =
        allocators_choose_varied(settings->allocators, settings->tuning, settings->variants);
    options->reference = allocators_reference();
    text_list labels = {0};
    for (size_t i = 0; i < options->allocators.count; i++)
        text_list_add(&labels, options->allocators.items[i].label);
    text_list_add_once(&labels, options->reference.label);
    if (settings->against)
        text_require_known("against", "label", settings->against, labels);
}

static int run(const void *untyped, text_list operands)
{
    (void)operands;
    const run_settings *settings = untyped;
    plan_options options;
    schedule planned;
    problem error;
    if (!run_plan_options(settings, machine_usable_cpus(), &options, &error) ||
        (options.use_hyperfine && !hyperfine_require(&error)))
        give_up("%s", error.text);
    process_catch_interrupts();
    output *csv = output_open(settings->csv);
    output *json = output_open(settings->json);
    output *junit = output_open(settings->junit);
    output *timelines = output_open(settings->timeline);
    output *pprof = output_open(settings->profile);
    output *folded = output_open(settings->folded);
    choose_allocators(settings, &options);
    if (!plan_make(&options, machine_available_memory(), &planned, &error))
        give_up("%s", error.text);

    schedule_set_commit(&planned, settings->commit);
    row_list rows = schedule_run(&planned, csv);
    reruns_find_leaks(&planned, rows);
    if (pprof || folded)
        reruns_profile(&planned, rows, pprof, folded);

    cell_set cells = cells_group(rows);
    claim_list claims = row_claims("run", &cells);
    if (csv)
        results_write_csv(csv->stream, rows);
    if (timelines)
        results_write_timelines(timelines->stream, rows);
    summary_write_json(json, &cells, settings->against, &claims);

    page screen = terminal_page(output_for_people());
    if (settings->quiet)
        summary_findings(&screen, &cells);
    else
        summary_show(&screen, &cells, settings->against, settings->details);
    return outcome_conclude(&claims, NULL, screen.stream, junit ? junit->stream : NULL);
}

const command run_command = {
    .name = "run",
    .summary = "Measure workloads on allocators, and check that they balance",
    .description =
        "Runs each workload on each allocator, one fresh process for each sample, in shuffled "
        "rounds. Every figure is a ratio to plain glibc in the same round. Every sample through "
        "memsys also checks that its blocks balance and that the swap guard holds.",
    .example = "--allocator=mimalloc --workload=churn:sizes=16-4096:live=100k --stats",
    .options = run_options,
    .settings_size = sizeof(run_settings),
    .run = run,
};
