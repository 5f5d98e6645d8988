/* The process that repeats a workload, through memsys with stats on, and measures itself. */
#include "benchmark/measure/worker/resident.h"
#include "commands/soak/series.h"
#include "subjects/specs.h"

#include <stdio.h>
#include <unistd.h>

const channel_layout soak_layout = {"soak-worker",
                                    1,
                                    sizeof(soak_series),
                                    {CHANNEL_AT_MOST(soak_series, finished, 1),
                                     CHANNEL_AT_MOST(soak_series, doublings, SOAK_MOST_DOUBLINGS),
                                     CHANNEL_AT_MOST(soak_series, count, SOAK_POINTS),
                                     CHANNEL_TEXT(soak_series, damage)}};

/* When the series is full, every second point goes and the spacing doubles. */
static void note(soak_series *series, timeline_point point, int64_t *spacing)
{
    if (series->count &&
        point.microseconds - series->points[series->count - 1].microseconds < *spacing)
        return;
    if (series->count == SOAK_POINTS) {
        series->count /= 2;
        for (size_t i = 0; i < series->count; i++)
            series->points[i] = series->points[2 * i + 1];
        *spacing = point.microseconds / (SOAK_POINTS / 2);
    }
    series->points[series->count] = point;
    series->count++;
}

static team *set_up(soak_series *series, text_list words)
{
    const memsys_backend *backend;
    spec parsed = soak_remote_frees();
    problem error;
    if (memsys_backend_open(words.items[0], &backend) != MEMSYS_OK ||
        memsys_set_backend(backend) != MEMSYS_OK)
        channel_give_up("%s", memsys_last_error());
    if (!text_equal(words.items[1], parsed.source) && !spec_parse(words.items[1], &parsed, &error))
        channel_give_up("%s", error.text);
    parsed.config.threads = series->plan.threads;
    parsed.config.scale = series->plan.scale;
    parsed.config.seed = series->plan.seed;
    team_use_backend(backend);
    team *pool = team_create(parsed.workload, &parsed.config, &error);
    if (!pool)
        channel_give_up("%s", error.text);
    if (resident_now() < 0)
        channel_give_up("cannot read the resident memory; is /proc mounted?");
    memsys_stats_enable();
    /* Touch the series now, or writing it would look like growth. */
    memset(series->points, 0, sizeof series->points);
    return pool;
}

static void leak_on_purpose(soak_series *series)
{
    size_t size = (size_t)series->plan.leaked_bytes;
    void *block = memsys_alloc(size);
    if (block)
        memset(block, 1, size);
    else
        series->failed++;
}

/* In a short run, a cache that is still filling looks like a leak, and a busy machine leaves too
 * few passes. More time tells, unless the growth is already beyond any cache. */
static bool needs_more_time(const soak_series *series)
{
    const double beyond_caches = series->doublings ? 16 * MIB : 64 * MIB;
    arena_mark mark = arena_set_mark();
    trend found = soak_find_growth(series).resident;
    arena_release_to(mark);
    double rise = found.rate / 3600 * found.window_seconds * TREND_RISES;
    return !series->live_blocks && found.verdict != TREND_STEADY &&
           !(found.verdict == TREND_GROWING && rise > beyond_caches);
}

static int run_worker(const void *settings, text_list operands)
{
    (void)settings;
    text_list words = {0};
    soak_series *series = channel_attach(&soak_layout, operands, &words);
    team *pool = set_up(series, words);
    int64_t started = process_now_ns();
    int64_t elapsed = 0;
    int64_t spacing = 0;
    while (elapsed < series->plan.duration_ns << series->doublings && !series->failed &&
           !team_damage(pool)) {
        team_result pass = team_run(pool, ACCESS_MEMSYS, series->plan.scale, NULL, NULL);
        series->passes++;
        series->failed += pass.failed;
        if (series->plan.leaked_bytes)
            leak_on_purpose(series);
        memsys_stats stats = {0};
        memsys_stats_read(&stats);
        series->allocs = stats.allocs;
        series->live_blocks = memsys_live_blocks();
        elapsed = process_now_ns() - started;
        note(series, (timeline_point){elapsed / 1000, resident_now(), stats.live_bytes}, &spacing);
        series->peak_resident = resident_peak();
        channel_beat();
        if (elapsed >= series->plan.duration_ns << series->doublings &&
            series->doublings < series->plan.doublings && needs_more_time(series))
            series->doublings++;
    }
    if (team_damage(pool))
        snprintf(series->damage, sizeof series->damage, "%s", team_damage(pool));
    team_destroy(pool);
    series->finished = true;
    _exit(EXIT_WELL);
}

const command soak_worker_command = {
    .name = "soak-worker", .operands = "CHANNEL", .run = run_worker};
