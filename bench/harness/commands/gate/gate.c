#include "commands/gate/gate.h"

#include "benchmark/rows/write.h"
#include "process/process.h"

/* The default suite has so many cells, and with its last round stays within a minute. */
enum { USUAL_CELLS = 22 };
#define USUAL_BUDGET (54 * SECOND)

#define FIELD(name) offsetof(gate_settings, name)
static const option options[] = {
    {"builds", NULL, OPTION_FLAG, FIELD(builds),
     .help = "OLD and NEW are two builds of memsys-harness"},
    {"allocator", "LIST", OPTION_LIST, FIELD(run.allocators),
     "What both builds run on (default: those of run; for a program, what it has)",
     .suggest = allocators_known},
    {"rounds", "N", OPTION_COUNT, FIELD(run.rounds),
     "Take exactly so many, and not as many as each cell needs", .lowest = 1, .highest = 10000},
    {"budget", "TIME", OPTION_DURATION, FIELD(run.budget_ns),
     "A cell that has no verdict after so long is not judged; most gates need half of it (default: "
     "54s for every 22 cells, and twice that on a busy machine)",
     .lowest = 1e6, .highest = 24 * 3600e9},
    {"threads", "LIST", OPTION_LIST, FIELD(run.threads),
     .help = "Thread counts, 1 to 1024 (default: 1, and the usable CPUs within 2 to 8)"},
    {"timeout", "TIME", OPTION_DURATION, FIELD(run.timeout_ns),
     "For one sample (default: 30s; 10m for a program)", .lowest = 1e6, .highest = 24 * 3600e9},
    {0},
};

static void plan(gate *job, text_list operands)
{
    run_settings *run = &job->settings.run;
    bool is_program = operands.count > SIDES;
    /* A count needs no second round. */
    if (run->timer == TIMER_INSTRUCTIONS && !run->latency && !run->rounds)
        run->rounds = 1;
    bool is_exact = run->rounds > 0;
    run->rounds = is_exact ? run->rounds : 1;
    if (!run->timeout_ns)
        run->timeout_ns = (is_program ? 600 : 30) * SECOND;
    if (is_program)
        gate_plan_programs(job,
                           (text_list){operands.items + SIDES + 1, operands.count - SIDES - 1});
    else if (job->settings.builds)
        gate_plan_builds(job);
    else
        gate_plan_allocators(job);
    job->planned.review = is_exact ? NULL : gate_review;
    int64_t cells = 0;
    for (size_t g = 0; g < job->planned.count; g++) {
        job->planned.groups[g].common.sequential = !is_exact;
        cells += (int64_t)job->planned.groups[g].count / SIDES;
    }
    int64_t usual_ns = USUAL_BUDGET / USUAL_CELLS * (cells > USUAL_CELLS ? cells : USUAL_CELLS);
    job->planned.budget_ns = job->quiet_budget_ns = run->budget_ns ? run->budget_ns : usual_ns;
    job->planned.fewest_rounds = COMPARISON_FEWEST_ROUNDS;
    job->planned.context = job;
}

static int run(const void *untyped, text_list operands)
{
    const gate_settings *settings = untyped;
    if (operands.count < SIDES || text_list_has((text_list){operands.items, SIDES}, "--") ||
        (operands.count > SIDES && (settings->builds || !text_equal(operands.items[SIDES], "--"))))
        give_up("gate takes OLD and NEW: two allocators, two harnesses after --builds, or two "
                "programs followed by -- and their arguments");
    const trial_settings *tried = &settings->trial;
    if ((tried->input || tried->load || tried->ready || tried->metrics.count) &&
        operands.count == SIDES)
        give_up("--input, --load, --ready and --metric are for programs; end with -- and their "
                "arguments");
    gate job = {
        *settings, {operands.items[SIDE_OLD], operands.items[SIDE_NEW]}, .labels = {"old", "new"}};
    process_catch_interrupts();
    output *csv = output_open(settings->run.csv);
    verdict_outputs outputs = verdict_open(&settings->verdict);
    outputs.is_quiet = settings->run.quiet;
    plan(&job, operands);

    row_list rows = schedule_run(&job.planned, csv);
    if (operands.count == SIDES) {
        gate_verify(&job, rows);
        gate_count_calls(&job, rows);
    }
    if (csv)
        results_write_csv(csv->stream, rows);
    comparison whole = gate_judge(&job, rows);
    return verdict_write(&outputs, &verdict_view_of_rows, &whole, job.operands[SIDE_OLD],
                         job.operands[SIDE_NEW]);
}

const command gate_command = {
    .name = "gate",
    .summary = "Measure an old and a new version together, and fail if the new one is worse",
    .operands = "OLD NEW [-- [ARGUMENT]...]",
    .description =
        "OLD and NEW are two allocators, by name or path; or with --builds, two builds of "
        "memsys-harness; or before --, two builds of a program. They take turns in the same "
        "rounds, labelled old and new, until each cell is decided. The verdicts are those of "
        "compare: the exit status is 1 if anything is worse, and 2 unless every cell has ruled out "
        "a slowdown of three times the threshold.",
    .example = "gate old/libmine.so new/libmine.so --markdown=summary.md",
    .options = options,
    .borrowed = {{run_options, FIELD(run),
                  "workload=mechanisms retakes=0 threads allocator rounds budget timeout precision "
                  "json junit against details timeline profile folded variant commit"},
                 {trial_options, .offset = FIELD(trial)},
                 {verdict_options, .offset = FIELD(verdict)}},
    .settings_size = sizeof(gate_settings),
    .run = run,
};
