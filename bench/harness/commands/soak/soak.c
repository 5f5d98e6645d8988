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
    int64_t warm_up_ns; /* 0 for a quarter of the run */
    int64_t floor_bytes, timeout_ns;
    const char *csv, *json, *junit;
} soak_settings;

#define LONGEST (720 * 3600 * SECOND)

#define USUAL_DURATION (60 * SECOND)
#define PATTERN_DURATION (8 * SECOND)

/* The ways in which allocators lose memory. The scale keeps a pass to some milliseconds. */
typedef struct pattern {
    const char *name, *workload;
    double scale;
} pattern;

static const pattern patterns[] = {
    {"local frees", "churn", 0.05},
    {"threads that start and end", "thread-churn:sizes=16-8KiB:blocks=32:kept=16", 0.1},
    {"large blocks", "large:sizes=128KiB-6MiB", 1},
    {"remote frees", "remote-frees", 1}, /* last, which is where choose_workloads puts it */
};

static const option options[] = {
    ALLOCATOR_OPTIONS(soak_settings),
    {"workload", "LIST", OPTION_LIST, offsetof(soak_settings, workloads),
     "Workloads, each as NAME[:KEY=VALUE]...; by default one each for local frees, remote frees, "
     "threads that start and end, and large blocks",
     .suggest = specs_and_suites},
    {"duration", "TIME", OPTION_DURATION, offsetof(soak_settings, duration_ns),
     "How long to repeat each workload on each allocator; by default 60s, but 8s to 32s for those "
     "of a plain soak",
     .lowest = MILLISECOND, .highest = LONGEST},
    {"warm-up", "TIME", OPTION_DURATION, offsetof(soak_settings, warm_up_ns),
     "The start of a run that is not judged; by default a quarter", .lowest = MILLISECOND,
     .highest = LONGEST},
    {"floor", "BYTES", OPTION_BYTES, offsetof(soak_settings, floor_bytes),
     "A rise in RSS from one window to the next counts if it is more than this", "128KiB",
     .lowest = 4 * KIB, .highest = 1024 * GIB},
    {"threads", "N", OPTION_COUNT, offsetof(soak_settings, threads),
     "Threads of the workload; by default 2, but 4 for those of a plain soak", .lowest = 1,
     .highest = WORKLOAD_MAX_THREADS},
    {"scale", "X", OPTION_REAL, offsetof(soak_settings, scale), "Multiplies the work of a pass",
     "1", .lowest = 0.001, .highest = 1000},
    {"seed", "N", OPTION_COUNT, offsetof(soak_settings, seed), "Chooses the work", "1", .lowest = 0,
     .highest = 1e15},
    {"max-memory", "BYTES", OPTION_BYTES, offsetof(soak_settings, max_memory),
     "Stop a run that holds more; by default half of the available memory", .lowest = 16 * MIB,
     .highest = 1024 * GIB},
    {"timeout", "TIME", OPTION_DURATION, offsetof(soak_settings, timeout_ns),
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
    int64_t duration_ns, threads;
    int64_t max_memory;
    progress bar;
    const char *activity;
    size_t done, total;
    int64_t started_ns;
} session;

static void show_progress(void *context)
{
    session *now = context;
    double share = (double)(process_now_ns() - now->started_ns) / (double)now->duration_ns;
    progress_show(&now->bar, ((double)now->done + (share < 1 ? share : 1)) / (double)now->total,
                  now->activity);
}

/* Before the first run, so that a mistake does not wait behind hours of others. */
static void expect_possible(const session *now, const spec *which, allocator_list allocators)
{
    workload_config config = which->config;
    workload_plan needs = {0};
    config.threads = (size_t)now->threads;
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

static void soak(session *now, soak_result *result, double scale)
{
    const soak_settings *settings = now->settings;
    soak_plan plan = result->series.plan =
        (soak_plan){.threads = (size_t)now->threads,
                    .scale = settings->scale * scale,
                    .seed = (uint64_t)settings->seed,
                    .duration_ns = now->duration_ns,
                    .doublings = now->duration_ns == PATTERN_DURATION && !settings->duration_ns
                                     ? SOAK_MOST_DOUBLINGS
                                     : 0,
                    .rules = {.warm_up_seconds = (double)settings->warm_up_ns / SECOND,
                              .resident_floor = (double)settings->floor_bytes,
                              .may_swing = *result->pattern || result->workload->workload ==
                                                                   soak_remote_frees().workload},
                    .leaked_bytes = settings->leaked_bytes};
    const char *words[] = {result->allocator->source, spec_text(result->workload)};
    now->activity =
        arena_format("%s %s", result->allocator->label, result->workload->workload->name);
    now->started_ns = process_now_ns();
    process_outcome outcome =
        channel_run(&soak_layout, &result->series, (text_list){words, LENGTH(words)},
                    (process_request){.environment = result->allocator->environment,
                                      .timeout_ns = settings->timeout_ns,
                                      .most_resident = now->max_memory,
                                      .tick = show_progress,
                                      .context = now});
    progress_clear(&now->bar);
    result->series.plan = plan;
    result->wall_ns = outcome.wall_ns;
    soak_judge(result, &outcome);
}

static spec_list choose_workloads(text_list given)
{
    text_list names = given, others = {0};
    for (size_t i = 0; !given.count && i < LENGTH(patterns); i++)
        text_list_add(&names, patterns[i].workload);
    spec own = soak_remote_frees();
    for (size_t i = 0; i < names.count; i++)
        if (!text_equal(names.items[i], own.source))
            text_list_add(&others, names.items[i]);
    spec_list specs = {0};
    problem error;
    if (others.count && !specs_parse(others, &specs, &error))
        give_up("%s", error.text);
    if (others.count < names.count)
        ARENA_APPEND(specs.items, specs.count, own);
    return specs;
}

static int run(const void *given, text_list operands)
{
    (void)operands;
    const soak_settings *settings = given;
    bool is_plain = !settings->workloads.count;
    int64_t duration_ns = settings->duration_ns               ? settings->duration_ns
                          : is_plain && !settings->warm_up_ns ? PATTERN_DURATION
                                                              : USUAL_DURATION;
    if (!memsys_stats_available())
        give_up("soak needs the stats, which this build lacks; build without STATS=0");
    if (settings->warm_up_ns >= duration_ns)
        give_up("--warm-up leaves nothing to judge; make it shorter than --duration");
    spec_list specs = choose_workloads(settings->workloads);
    process_catch_interrupts();
    allocator_list allocators = allocators_choose(settings->allocators, settings->tuning);
    session now = {.settings = settings,
                   .duration_ns = duration_ns,
                   .threads = settings->threads ? settings->threads
                              : is_plain        ? 4
                                                : 2,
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
                                (int)now.threads));

    page terminal = terminal_page(output_for_people());
    row machine = row_new_run();
    row_list rows = {0};
    for (; now.done < now.total; now.done++) {
        size_t which = now.done / allocators.count;
        soak_result result = {.allocator = &allocators.items[now.done % allocators.count],
                              .workload = &specs.items[which],
                              .pattern = is_plain ? patterns[which].name : ""};
        soak(&now, &result, is_plain ? patterns[which].scale : 1);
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
    json_object_set_new(record.document, "floor_bytes", json_integer(settings->floor_bytes));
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
    .summary = "Repeat workloads, and judge whether the process keeps growing",
    .description =
        "Repeats each workload in one process, and records live bytes and RSS after each pass, "
        "when everything has been freed. After the warm-up the trend is steady, growing (exit "
        "status 1) or too short to tell (2). Growth in live bytes is a leak in the workload; "
        "growth in RSS alone is the allocator's.",
    .example = "soak --allocator=./libmine.so --workload=churn,thread-churn --duration=10m",
    .options = options,
    .settings_size = sizeof(soak_settings),
    .run = run,
};
