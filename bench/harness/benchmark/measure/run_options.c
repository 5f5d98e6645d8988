#include "benchmark/measure/run_options.h"

#include "benchmark/measure/callgrind.h"
#include "outcome/outcome.h"

#include <errno.h>
#include <sys/prctl.h>

/* With a precision to reach, few rounds come first, so that slow cases leave some of the budget. */
enum { USUAL_ROUNDS = 10, FIRST_ROUNDS = 4 };
enum { MOST_LEAKED = 1000000, MOST_SHARDS = 10000 };

/* A count has no noise to outlast, and Valgrind is slow. */
static const double COUNTED_SCALE = 0.1;
/* The same on every machine, so that all have the same cells. */
enum { COUNTED_THREADS = 2 };

static const char *const timers[] = {"internal", "hyperfine", "instructions", NULL};

static text_list known_modes(void)
{
    return text_list_of(mode_names);
}

static text_list known_faults(void)
{
    return text_list_of(fault_names + 1);
}

#define FIELD(name) offsetof(run_settings, name)
const option run_options[] = {
    ALLOCATOR_OPTIONS(run_settings),
    VARIANT_OPTION(run_settings),
    {"workload", "LIST", OPTION_LIST, FIELD(workloads),
     "Each is NAME[:KEY=VALUE]..., the same with a library's path, or a suite: all, quick or "
     "mechanisms",
     "all", .suggest = specs_and_suites},
    {"skip", "LIST", OPTION_LIST, FIELD(skipped), "Workloads to leave out", .suggest = specs_known},
    {"threads", "LIST", OPTION_LIST, FIELD(threads),
     .help = "Thread counts, 1 to 1024 (default: 1, 2, the usable CPUs and one between; 1,2 for "
             "counts)"},
    {"placement", "NAME", OPTION_CHOICE, FIELD(placement),
     "Pin threads within few NUMA nodes and cache domains, or across them, or leave them unpinned",
     "pack", .choices = placement_names},
    {"stats", NULL, OPTION_FLAG, FIELD(stats),
     .help = "Run with stats off and on; show the counters and their cost"},
    {"mode", "LIST", OPTION_LIST, FIELD(modes),
     "direct, off, on, atomic, profile, track or debug (default off)", .suggest = known_modes},
    {"rounds", "N", OPTION_COUNT, FIELD(rounds),
     "Samples of each cell; without it 10, or as --precision needs", .lowest = 1, .highest = 10000},
    {"precision", "PERCENT", OPTION_PERCENT, FIELD(precision),
     "Give further rounds to cases that are not known to within this either way; --stats without "
     "--rounds implies 1",
     .lowest = 0.01, .highest = 100},
    {"budget", "TIME", OPTION_DURATION, FIELD(budget_ns),
     "Further rounds end when the run has taken so long", "54s", .lowest = 1e6,
     .highest = 24 * 3600e9},
    {"slices", "auto|N", OPTION_TEXT, FIELD(slices),
     .help = "In how many slices a round's samples take turns; 1 takes each whole", "auto"},
    {"scale", "X", OPTION_REAL, FIELD(scale),
     "Multiplies the timed work of a sample (default 1, or 0.1 for counts)", .lowest = 0.0001,
     .highest = 100000},
    {"seed", "N", OPTION_COUNT, FIELD(seed), "Fixes the work and the order of samples", "1",
     .lowest = 1, .highest = UINT32_MAX},
    {"against", "LABEL", OPTION_TEXT, FIELD(against),
     "Give ratios to this allocator, not to system", .suggest = allocators_known},
    {"latency", NULL, OPTION_FLAG, FIELD(latency), .help = "Add a pass that times every call"},
    {"verify", NULL, OPTION_FLAG, FIELD(verify),
     .help = "Fill and check the contents of every block"},
    {"no-huge-pages", NULL, OPTION_FLAG, FIELD(no_huge_pages),
     .help = "Turn transparent huge pages off, so that RSS can be compared between machines"},
    {"timer", "NAME", OPTION_CHOICE, FIELD(timer),
     "hyperfine times whole processes, less their start-up; instructions counts under Valgrind, in "
     "one round",
     "internal", .choices = timers},
    {"timeout", "TIME", OPTION_DURATION, FIELD(timeout_ns), "For one sample, less its rest", "30s",
     .lowest = 1e6, .highest = 24 * 3600e9},
    {"retakes", "N", OPTION_COUNT, FIELD(retakes),
     "The most times to retake a sample that lost its CPU", "2", .lowest = 0, .highest = 10},
    {"shard", "K/N", OPTION_TEXT, FIELD(shard), .help = "Run the Kth of N parts of the plan"},
    {"inject", "FAULT", OPTION_TEXT, FIELD(inject),
     "Show that a check fires: leak:N, crash, hang, oom, corrupt or guard",
     .suggest = known_faults},
    SCHEDULE_COMMIT_OPTION(run_settings),
    {"csv", "FILE", OPTION_FILE, FIELD(csv),
     .help = "Write a row for each sample; - is standard output"},
    {"json", "FILE", OPTION_FILE, FIELD(json),
     .help = "Write the samples, each cell's figures and the ranking"},
    OUTCOME_JUNIT_OPTION(run_settings),
    {"timeline", "FILE", OPTION_FILE, FIELD(timeline),
     .help = "Add a pass that follows RSS and live bytes, and write them as CSV"},
    {"profile", "FILE", OPTION_FILE, FIELD(profile),
     .help = "Sample one workload's call stacks, show the top sites, and write them for pprof"},
    {"folded", "FILE", OPTION_FILE, FIELD(folded),
     .help = "The same as folded stacks, for flame graphs"},
    {"sample-bytes", "SIZE", OPTION_BYTES, FIELD(sample_bytes),
     "Bytes allocated for each sampled stack, on average", "512KiB", .lowest = 1, .highest = GIB},
    {"details", NULL, OPTION_FLAG, FIELD(details),
     .help = "Print every table, not just one screen"},
    {"quiet", NULL, OPTION_FLAG, FIELD(quiet),
     .help = "Print no tables, only findings and the last line"},
    {0},
};

static void add_thread_count(plan_options *options, size_t count)
{
    for (size_t i = 0; i < options->thread_counts; i++)
        if (options->threads[i] == count)
            return;
    ARENA_APPEND(options->threads, options->thread_counts, count);
}

static bool choose_threads(text_list asked, int usable_cpus, plan_options *options, problem *error)
{
    for (size_t i = 0; i < asked.count; i++) {
        double count;
        if (!quantity_parse(asked.items[i], QUANTITY_COUNT, 1, WORKLOAD_MAX_THREADS, &count, error))
            return problem_prefix(error, "--threads: ");
        add_thread_count(options, (size_t)count);
    }
    /* Every count takes rounds from the others, so there are at most four: no contention, the least
     * and the most, and a power of two halfway between those on a logarithmic scale. */
    size_t most = usable_cpus < WORKLOAD_MAX_THREADS ? (size_t)usable_cpus : WORKLOAD_MAX_THREADS;
    size_t between = 2;
    while (2 * between * between <= most)
        between *= 2;
    const size_t usual[] = {1, 2, between, most};
    for (size_t i = 0; asked.count == 0 && i < LENGTH(usual) && usual[i] <= most; i++)
        add_thread_count(options, usual[i]);
    return true;
}

static int index_of(const char *name, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (text_equal(name, names[i]))
            return i;
    return -1;
}

static bool choose_modes(const run_settings *settings, plan_options *options, problem *error)
{
    for (size_t i = 0; i < settings->modes.count; i++) {
        int mode = index_of(settings->modes.items[i], mode_names);
        if (mode < 0)
            return text_unknown(error, "mode", settings->modes.items[i], known_modes());
        options->modes[mode] = true;
    }
    options->modes[MODE_off] |= settings->stats || settings->modes.count == 0;
    options->modes[MODE_on] |= settings->stats;
    for (sample_mode mode = 0; mode < MODE_COUNT; mode++)
        if (options->modes[mode] && mode_has_stats(mode) && !memsys_stats_available())
            return problem_set(
                error, "mode %s needs stats, and this build has none; build without STATS=0",
                mode_names[mode]);
    return true;
}

static bool choose_fault(const char *text, plan_options *options, problem *error)
{
    if (!text)
        return true;
    const char *blocks = text_after(text, "leak:");
    int kind = index_of(blocks ? "leak" : text, fault_names);
    const char *name = arena_copy(text, strcspn(text, ":"));
    if (kind <= FAULT_NONE && text_list_has(known_faults(), name))
        return problem_set(error, "--inject: only leak takes a count; use --inject=%s", name);
    if (kind <= FAULT_NONE)
        return text_unknown(error, "fault", name, known_faults());
    double count = 1;
    if (blocks && !quantity_parse(blocks, QUANTITY_COUNT, 1, MOST_LEAKED, &count, error))
        return problem_prefix(error, "--inject=leak: ");
    options->fault = (fault){(fault_kind)kind, (int64_t)count};

    for (sample_mode mode = 0; mode < MODE_COUNT; mode++)
        if (options->modes[mode] && fault_can_strike(options->fault, mode))
            return true;
    return problem_set(error, "--inject=%s has no check to fire in these modes; add --mode=off",
                       text);
}

static bool choose_shard(const char *text, plan_options *options, problem *error)
{
    text_list parts = text_split(text ? text : "1/1", '/');
    double shard;
    double shards;
    if (parts.count != 2)
        return problem_set(error, "--shard: '%.100s' is not K/N, as in 2/4", text);
    if (!quantity_parse(parts.items[1], QUANTITY_COUNT, 1, MOST_SHARDS, &shards, error) ||
        !quantity_parse(parts.items[0], QUANTITY_COUNT, 1, shards, &shard, error))
        return problem_prefix(error, "--shard: ");
    options->shard = (int64_t)shard;
    options->shards = (int64_t)shards;
    return true;
}

static bool choose_slices(const char *text, plan_options *options, problem *error)
{
    double count = 0;
    if (text && !text_equal(text, "auto") &&
        !quantity_parse(text, QUANTITY_COUNT, 1, WORKLOAD_MAX_SLICES, &count, error))
        return problem_prefix(error, "--slices, if not auto: ");
    options->slices = (int64_t)count;
    return true;
}

static bool choose_workloads(const run_settings *settings, plan_options *options, problem *error)
{
    spec_list all;
    if (!specs_parse(settings->workloads, &all, error))
        return false;
    for (size_t i = 0; i < settings->skipped.count; i++)
        if (!text_list_has(specs_known(), settings->skipped.items[i]))
            return text_unknown(error, "workload", settings->skipped.items[i], specs_known());
    for (size_t i = 0; i < all.count; i++)
        if (!text_list_has(settings->skipped, all.items[i].workload->name))
            ARENA_APPEND(options->specs.items, options->specs.count, all.items[i]);
    options->specs_were_named = !specs_has_suite(settings->workloads);
    return options->specs.count == 1 || !(settings->profile || settings->folded) ||
           problem_set(error, "a profile is of one workload; name it, as in --workload=churn");
}

bool run_plan_options(const run_settings *settings, int usable_cpus, plan_options *options,
                      problem *error)
{
    bool counts = settings->timer == TIMER_INSTRUCTIONS;
    if (counts && settings->precision > 0)
        return problem_set(error, "counts are exact after one round; leave out --precision");
    /* Workers inherit it, and the rows' thp_mode follows it. */
    if (settings->no_huge_pages && prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) != 0)
        return problem_set(error, "the kernel refuses --no-huge-pages (%s); leave it out",
                           strerror(errno));
    double precision = settings->precision > 0 ? settings->precision
                                               : settings->stats && !settings->rounds && !counts;
    *options = (plan_options){
        .passes = {[PASS_THROUGHPUT] = true,
                   [PASS_LATENCY] = settings->latency,
                   [PASS_TIMELINE] = settings->timeline != NULL},
        .rounds = settings->rounds               ? settings->rounds
                  : counts && !settings->latency ? 1
                  : precision > 0                ? FIRST_ROUNDS
                                                 : USUAL_ROUNDS,
        .seed = settings->seed,
        .timeout_ns = settings->timeout_ns,
        .retakes = settings->retakes,
        .sample_bytes = settings->sample_bytes,
        .precision = precision / 100,
        .budget_ns = settings->budget_ns,
        .scale = settings->scale > 0 ? settings->scale
                 : counts            ? COUNTED_SCALE
                                     : 1,
        .threads_were_named = settings->threads.count > 0,
        .placement = (placement)settings->placement,
        .verify = settings->verify,
        .use_hyperfine = settings->timer == TIMER_HYPERFINE,
        .counts_instructions = counts,
        .needs_baseline =
            (!settings->against || text_equal(settings->against, "system")) && !settings->inject,
    };
    return choose_workloads(settings, options, error) &&
           choose_threads(settings->threads, counts ? COUNTED_THREADS : usable_cpus, options,
                          error) &&
           choose_modes(settings, options, error) &&
           choose_fault(settings->inject, options, error) &&
           choose_shard(settings->shard, options, error) &&
           choose_slices(settings->slices, options, error) && (!counts || callgrind_require(error));
}
