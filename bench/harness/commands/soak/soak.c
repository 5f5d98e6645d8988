/* The soak command: does a process grow although it frees everything? */
#include "benchmark/rows/write.h"
#include "commands/soak/soak_verdict.h"
#include "render/progress.h"
#include "render/terminal.h"
#include "subjects/machine.h"

typedef struct soak_settings {
    text_list allocators, tuning, workloads;
    int64_t duration_ns, threads, seed, max_memory, leaked_bytes;
    double scale;
    soak_rules rules;
    const char *csv, *json, *junit;
} soak_settings;

#define LONGEST (720 * 3600 * SECOND)

static const option options[] = {
    ALLOCATOR_OPTIONS(soak_settings),
    {"workload", "LIST", OPTION_LIST, offsetof(soak_settings, workloads),
     "Workloads, each as NAME[:KEY=VALUE]...", "churn", .suggest = specs_and_suites},
    {"duration", "TIME", OPTION_DURATION, offsetof(soak_settings, duration_ns),
     "How long to repeat each workload on each allocator", "60s", .lowest = MILLISECOND,
     .highest = LONGEST},
    {"warm-up", "TIME", OPTION_DURATION, offsetof(soak_settings, rules.warm_up_ns),
     "The start of a run that is not judged; by default a quarter", .lowest = MILLISECOND,
     .highest = LONGEST},
    {"floor", "BYTES", OPTION_BYTES, offsetof(soak_settings, rules.floor_bytes),
     "A rise in RSS from one window to the next counts if it is more than this", "128KiB",
     .lowest = 4 * KIB, .highest = 1024 * GIB},
    {"threads", "N", OPTION_COUNT, offsetof(soak_settings, threads), "Threads of the workload", "2",
     .lowest = 1, .highest = WORKLOAD_MAX_THREADS},
    {"scale", "X", OPTION_REAL, offsetof(soak_settings, scale), "Multiplies the work of a pass",
     "1", .lowest = 0.001, .highest = 1000},
    {"seed", "N", OPTION_COUNT, offsetof(soak_settings, seed), "Chooses the work", "1", .lowest = 0,
     .highest = 1e15},
    {"max-memory", "BYTES", OPTION_BYTES, offsetof(soak_settings, max_memory),
     "Stop a run that holds more; by default half of the available memory", .lowest = 16 * MIB,
     .highest = 1024 * GIB},
    {"timeout", "TIME", OPTION_DURATION, offsetof(soak_settings, rules.patience_ns),
     "The longest that one pass may take", "30s", .lowest = 100 * MILLISECOND, .highest = LONGEST},
    {"inject-leak", "BYTES", OPTION_BYTES, offsetof(soak_settings, leaked_bytes),
     "Leak a block of this size after each pass, to see that it is found", .lowest = 1,
     .highest = 64 * MIB},
    {"csv", "FILE", OPTION_FILE, offsetof(soak_settings, csv),
     .help = "Write the results as rows, which `report --html` plots"},
    ALLOCATOR_REPORT_OPTIONS(soak_settings),
    {0}};

typedef struct session {
    const soak_settings *settings;
    int64_t max_memory;
    progress bar;
    const char *activity;
    size_t done, total;
    int64_t started_ns;
} session;

static void show_progress(void *context)
{
    session *now = context;
    double share =
        (double)(process_now_ns() - now->started_ns) / (double)now->settings->duration_ns;
    progress_show(&now->bar, ((double)now->done + (share < 1 ? share : 1)) / (double)now->total,
                  now->activity);
}

/* Before the first run, so that a mistake does not wait behind hours of others. */
static void expect_possible(const session *now, const spec *which, allocator_list allocators)
{
    workload_config config = which->config;
    workload_plan needs = {0};
    config.threads = (size_t)now->settings->threads;
    config.scale = now->settings->scale;
    config.seed = (uint64_t)now->settings->seed;
    const char *objection = which->workload->plan(&config, &needs);
    if (objection)
        give_up("%s: %s", spec_text(which), objection);
    if (needs.only_threads && needs.only_threads != config.threads)
        give_up("%s runs only with --threads=%zu", spec_text(which), needs.only_threads);
    if (needs.live_bytes > (double)now->max_memory)
        give_up("%s holds about %s, more than --max-memory (%s); make it smaller", spec_text(which),
                show_bytes(needs.live_bytes), show_bytes((double)now->max_memory));
    for (size_t i = 0; i < allocators.count; i++)
        if (needs.alignment &&
            (!allocators.items[i].can_align ||
             allocators_refused_alignment(&allocators.items[i], needs.alignment)))
            give_up("%s needs an aligned call for %s, and '%s' has none; leave one of them out",
                    spec_text(which), show_bytes((double)needs.alignment),
                    allocators.items[i].label);
}

static void soak(session *now, soak_result *result)
{
    const soak_settings *settings = now->settings;
    soak_plan plan = result->series.plan = (soak_plan){.threads = (size_t)settings->threads,
                                                       .scale = settings->scale,
                                                       .seed = (uint64_t)settings->seed,
                                                       .duration_ns = settings->duration_ns,
                                                       .leaked_bytes = settings->leaked_bytes};
    const char *words[] = {result->allocator->source, spec_text(result->workload)};
    now->activity =
        arena_format("%s %s", result->allocator->label, result->workload->workload->name);
    now->started_ns = process_now_ns();
    process_outcome outcome =
        channel_run(&soak_layout, &result->series, (text_list){words, LENGTH(words)},
                    (process_request){.environment = result->allocator->environment,
                                      .timeout_ns = settings->rules.patience_ns,
                                      .most_resident = now->max_memory,
                                      .tick = show_progress,
                                      .context = now});
    progress_clear(&now->bar);
    result->series.plan = plan;
    result->wall_ns = outcome.wall_ns;
    soak_judge(result, &outcome, settings->rules);
}

static int run(const void *given, text_list operands)
{
    (void)operands;
    const soak_settings *settings = given;
    spec_list specs = {0};
    problem error;
    if (!memsys_stats_available())
        give_up("soak needs the stats, which this build lacks; build without STATS=0");
    if (settings->rules.warm_up_ns >= settings->duration_ns)
        give_up("--warm-up leaves nothing to judge; make it shorter than --duration");
    if (!specs_parse(settings->workloads, &specs, &error))
        give_up("%s", error.text);
    process_catch_interrupts();
    allocator_list allocators = allocators_choose(settings->allocators, settings->tuning);
    session now = {.settings = settings,
                   .max_memory =
                       settings->max_memory ? settings->max_memory : machine_available_memory() / 2,
                   .bar = progress_begin(),
                   .total = specs.count * allocators.count};
    for (size_t i = 0; i < specs.count; i++)
        expect_possible(&now, &specs.items[i], allocators);
    allocator_report record =
        allocator_report_open("soak", settings->json, settings->junit, allocators);
    output *csv = output_open(settings->csv);

    for (size_t i = 0; i < now.total; i++)
        claims_add(&record.claims, allocators.items[i % allocators.count].label,
                   arena_format("%s threads=%d", spec_text(&specs.items[i / allocators.count]),
                                (int)settings->threads));

    page terminal = terminal_page(output_for_people());
    row machine = row_new_run();
    row_list rows = {0};
    for (; now.done < now.total; now.done++) {
        soak_result result = {.allocator = &allocators.items[now.done % allocators.count],
                              .workload = &specs.items[now.done / allocators.count]};
        soak(&now, &result);
        soak_present(&terminal, &result);
        fflush(terminal.stream);
        soak_record(&record, &result);
        claim *steady = record.claims.items[now.done];
        soak_settle(steady, &result);
        if (steady->state == CLAIM_IN_DOUBT) { /* so that `report` does not pass it either */
            result.status = ROW_UNJUDGED;
            result.detail = steady->reason;
        }
        ARENA_APPEND(rows.items, rows.count, soak_row(machine, &result));
        if (process_interrupted())
            break;
    }

    /* Hours of measurement are worth keeping, so an interrupted run writes what it has. */
    json_object_set_new(record.document, "interrupted", json_boolean(process_interrupted()));
    json_object_set_new(record.document, "floor_bytes", json_integer(settings->rules.floor_bytes));
    rows_seal(rows);
    if (csv)
        results_write_csv(csv->stream, rows);
    int status = output_finish_all(allocator_report_close(&record));
    if (process_interrupted())
        process_end_interrupted();
    return status;
}

const command soak_command = {
    .name = "soak",
    .summary = "Repeat a workload, and judge whether the process keeps growing",
    .description =
        "Repeats a workload in one process, and records live bytes and RSS after each pass, when "
        "everything has been freed. After the warm-up the trend is steady, growing (exit status 1) "
        "or too short to tell (2). Growth in live bytes is a leak in the workload; growth in RSS "
        "alone is the allocator's.",
    .example = "soak --allocator=./libmine.so --workload=churn,thread-churn --duration=10m",
    .options = options,
    .settings_size = sizeof(soak_settings),
    .run = run,
};
