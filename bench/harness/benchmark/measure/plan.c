#include "benchmark/measure/plan.h"

#include "benchmark/analysis/warnings.h"
#include "benchmark/measure/precision.h"
#include "benchmark/measure/sample.h"
#include "trace/format.h"

#include <inttypes.h>

/* Few allocators hold a live set in less than this many times its size. */
static const double MEMORY_MARGIN = 1.25;

typedef struct plan {
    const plan_options *options;
    schedule *schedule;
    row common;
    cpu_order order;
    text_list notes;
    text_list outline; /* what every shard of it has in common */
} plan;

bool plan_is_reference(contender who)
{
    return who.mode == MODE_direct && text_equal(who.allocator->label, "system");
}

/* A speed is a ratio to system in the same mode, so that runs even if it was not asked for. Reports
 * give the speeds of `off`, or else of `direct`, or else of whatever mode there is. */
static void add_system(const plan_options *options, schedule_group *group)
{
    bool shows_others = !options->modes[MODE_off] && !options->modes[MODE_direct];
    for (sample_mode mode = 0; mode < MODE_COUNT; mode++) {
        bool is_shown = options->modes[mode] && (mode == MODE_off || shows_others);
        if (mode == MODE_direct || (is_shown && options->needs_baseline))
            ARENA_APPEND(group->contenders, group->count,
                         (contender){&options->reference, .mode = mode});
    }
}

static bool add_contenders(plan *made, schedule_group *group, size_t alignment, problem *error)
{
    const plan_options *options = made->options;
    bool has_reference = false;
    for (size_t i = 0; i < options->allocators.count; i++) {
        const allocator *which = &options->allocators.items[i];
        if (alignment && !which->can_align) {
            const char *why = arena_format("'%s' cannot run %s: it defines none of posix_memalign, "
                                           "aligned_alloc and memalign",
                                           which->label, group->common.workload);
            if (options->specs_were_named)
                return problem_set(error, "%s", why);
            text_list_add_once(&made->notes, why);
            continue;
        }
        size_t refused = allocators_refused_alignment(which, alignment);
        if (refused) {
            text_list_add_once(
                &made->notes,
                arena_format("%s on '%s', which refuses an alignment of %s, as it may",
                             group->common.workload, which->label,
                             quantity_spell((double)refused, QUANTITY_BYTES)));
            continue;
        }
        for (sample_mode mode = 0; mode < MODE_COUNT; mode++) {
            contender who = {which, .mode = mode};
            has_reference |= plan_is_reference(who);
            if (options->modes[mode] || plan_is_reference(who))
                ARENA_APPEND(group->contenders, group->count, who);
        }
    }
    if (!has_reference)
        add_system(options, group);
    return true;
}

static bool check_memory(const plan_case *job, size_t threads, problem *error)
{
    return job->needed_bytes <= (double)job->available_bytes ||
           problem_set(error,
                       "%s at %zu thread%s needs about %s of memory, and %s is available; use a "
                       "smaller %s",
                       job->text, threads, threads == 1 ? "" : "s", show_bytes(job->needed_bytes),
                       show_bytes((double)job->available_bytes),
                       job->rest_ns ? "heap, or a --scale below 1" : "live set or fewer threads");
}

/* Counted threads run one at a time, so where they run means nothing. */
static void note_placement(const plan *made, const plan_case *job, row *common)
{
    if (job->is_counted)
        return;
    placement how = made->order.count ? made->options->placement : PLACEMENT_NONE;
    common->placement = placement_names[how];
    /* A small node runs out of cores before the machine does. */
    if (how == PLACEMENT_SPREAD && common->threads > made->order.unshared &&
        common->threads <= made->order.cores)
        warnings_add(common, WARNING_SHARED_CORES);
}

/* Unless it was asked for, a case is not worth its time if it repeats another workload, or if it
 * rests and has not the most threads. */
static bool is_passed_over(const plan_options *options, const spec *which,
                           const workload_plan *needs, size_t nth)
{
    return (!which->was_named && options->threads[nth] < which->workload->suite_from_threads) ||
           (needs->rest_ns && !options->threads_were_named && nth + 1 < options->thread_counts);
}

static bool add_groups(plan *made, const spec *which, int64_t available, int64_t *position,
                       problem *error)
{
    const plan_options *options = made->options;
    for (size_t t = 0; t < options->thread_counts; t++) {
        workload_config config = which->config;
        config.threads = options->threads[t];
        config.scale = options->scale;
        config.seed = (uint64_t)options->seed;
        workload_plan needs = {0};
        const char *objection = which->workload->plan(&config, &needs);
        if (objection)
            return problem_set(error, "%s: %s", which->workload->name, objection);
        if (needs.only_threads && t > 0)
            break;
        if (needs.rest_ns && (options->use_hyperfine || options->counts_instructions))
            return problem_set(error, "%s rests in real time, so it needs --timer=internal",
                               which->workload->name);
        if (is_passed_over(options, which, &needs, t))
            continue;
        size_t threads = needs.only_threads ? needs.only_threads : config.threads;
        const char *params = needs.identity ? arena_format("%s", needs.identity) : which->params;
        text_list_format(&made->outline, "%s:%s x%zu", which->workload->name, params, threads);
        if ((*position)++ % options->shards != options->shard - 1)
            continue;
        plan_case job = {options,
                         which,
                         spec_text(which),
                         .peak_is_known = needs.peak_is_known,
                         .working_set_bytes = (int64_t)needs.working_set_bytes,
                         .rest_ns = needs.rest_ns,
                         .needed_bytes = needs.live_bytes * MEMORY_MARGIN +
                                         (double)needs.shared_bytes +
                                         (double)needs.thread_bytes * (double)threads,
                         .available_bytes = available};
        schedule_group group = {arena_format("%s, %zu thread%s", which->workload->name, threads,
                                             threads == 1 ? "" : "s"),
                                .common = made->common};
        group.common.workload = which->workload->name;
        group.common.workload_version = which->workload->version;
        group.common.params = params;
        double program_ns = needs.program_ns * options->scale;
        if (program_ns >= 1 && program_ns < 0x1p60)
            group.common.program_ns = (int64_t)program_ns;
        group.common.threads = (int64_t)threads;
        if (!check_memory(&job, threads, error) ||
            !add_contenders(made, &group, needs.alignment, error))
            return false;
        for (job.pass = 0; job.pass < PASS_LIVE_BYTES; job.pass++) {
            job.is_counted = options->counts_instructions && job.pass == PASS_THROUGHPUT;
            group.common.pass = job.is_counted ? ROW_COUNTED : pass_names[job.pass];
            group.once = job.pass == PASS_TIMELINE;
            group.work = memcpy(arena_alloc(1, sizeof job), &job, sizeof job);
            schedule_group placed = group;
            note_placement(made, &job, &placed.common);
            if (options->passes[job.pass])
                ARENA_APPEND(made->schedule->groups, made->schedule->count, placed);
        }
    }
    return true;
}

/* Shards of different plans, as from machines with other thread counts, make no whole. */
static void mark_shard(plan *made)
{
    const plan_options *options = made->options;
    for (size_t i = 0; i < options->allocators.count; i++)
        text_list_add(&made->outline, options->allocators.items[i].label);
    for (sample_mode mode = 0; mode < MODE_COUNT; mode++)
        text_list_add(&made->outline, options->modes[mode] ? mode_names[mode] : "");
    for (sample_pass pass = 0; pass < PASS_LIVE_BYTES; pass++)
        text_list_add(&made->outline, options->passes[pass] ? pass_names[pass] : "");
    if (options->counts_instructions)
        text_list_add(&made->outline, ROW_COUNTED);
    text_list_add(&made->outline, placement_names[options->placement]);
    const char *outline = text_join(made->outline, "\n");
    const char *id =
        arena_format("plan-%016" PRIx64, trace_checksum(TRACE_CHECKSUM_START,
                                                        (const uint8_t *)outline, strlen(outline)));
    for (size_t i = 0; i < made->schedule->count; i++) {
        row *common = &made->schedule->groups[i].common;
        common->shard = options->shard;
        common->shard_count = options->shards;
        common->plan_id = id;
    }
}

bool plan_make(const plan_options *options, int64_t available_memory, schedule *made,
               problem *error)
{
    *made = (schedule){&sample_executor,
                       .rounds = options->rounds,
                       .seed = options->seed,
                       .retakes = options->retakes,
                       .review = options->precision > 0 ? precision_review : NULL,
                       .context = (void *)&options->precision,
                       .budget_ns = options->budget_ns,
                       .fewest_rounds = options->precision > 0 ? WARNINGS_FEWEST_ROUNDS : 0};
    plan making = {options, made, .common = row_new_run()};
    cores_order(options->placement, &making.order);
    making.common.scale = options->scale;
    making.common.verify = options->verify;
    making.common.seed = options->seed;
    making.common.retakes = 0;
    int64_t position = 0;
    for (size_t i = 0; i < options->specs.count; i++)
        if (!add_groups(&making, &options->specs.items[i], available_memory, &position, error))
            return false;
    if (position == 0)
        return problem_set(error, "no workload is left to run; name one with --workload");
    if (options->shards > position)
        return problem_set(error,
                           "--shard: this plan splits into at most %" PRId64
                           " shards, one for each workload and thread count",
                           position);
    if (options->shards > 1)
        mark_shard(&making);
    for (size_t i = 0; i < making.notes.count; i++)
        complain("left out: %s", making.notes.items[i]);
    return schedule_samples(made) <= SCHEDULE_MOST_SAMPLES ||
           problem_set(
               error,
               "the plan has %s samples, and a run takes at most %s; use fewer rounds or cells",
               show_count(schedule_samples(made)), show_count(SCHEDULE_MOST_SAMPLES));
}
