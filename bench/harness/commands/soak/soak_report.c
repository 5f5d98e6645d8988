/* The result of one soak: as text with a plot, as JSON, and as a row. */
#include "commands/soak/soak_verdict.h"

#include "render/plot.h"

#include <inttypes.h>
#include <math.h>

static void plot(const page *to, const soak_result *result, bool live)
{
    const soak_series *series = &result->series;
    plot_point *points = arena_alloc(series->count, sizeof *points);
    for (size_t i = 0; i < series->count; i++) {
        const timeline_point *point = &series->points[i];
        points[i] = (plot_point){(double)point->microseconds / 1e6,
                                 (double)(live ? point->live_bytes : point->rss_bytes)};
    }
    plot_write(to, points, series->count, result->warm_up_seconds,
               live ? "live bytes between passes" : "RSS between passes");
}

static bool is_finding(const soak_result *result)
{
    return !text_equal(result->status, "ok");
}

void soak_present(const page *to, const soak_result *result)
{
    size_t threads = result->series.plan.threads;
    to->heading(to, arena_format("%s on %s: %zu thread%s, %s passes", result->allocator->label,
                                 *result->pattern ? arena_format("%s (%s)", result->pattern,
                                                                 spec_text(result->workload))
                                                  : spec_text(result->workload),
                                 threads, threads == 1 ? "" : "s",
                                 show_count((int64_t)result->series.passes)));
    if (result->series.count > 1)
        plot(to, result, false);
    if (result->series.count > 1 && result->series.live_blocks)
        plot(to, result, true);
    to->paragraph(to,
                  is_finding(result)                      ? TONE_BAD
                  : text_equal(result->verdict, "steady") ? TONE_GOOD
                                                          : TONE_WARNING,
                  result->detail);
}

void soak_record(allocator_report *to, const soak_result *result)
{
    const soak_series *series = &result->series;
    const trend *rise = &result->growth;
    json_t *points = json_array();
    for (const timeline_point *point = series->points; point < series->points + series->count;
         point++)
        json_array_append_new(points,
                              json_pack("{sf sI sI}", "seconds", (double)point->microseconds / 1e6,
                                        "rss_bytes", (json_int_t)point->rss_bytes, "live_bytes",
                                        (json_int_t)point->live_bytes));
    json_t *described = json_pack(
        "{so ss so sI ss ss so so sI sI}", "allocator", json_text_or_null(result->allocator->label),
        "workload", result->workload->workload->name, "params",
        json_text_or_null(result->workload->params), "threads", (json_int_t)series->plan.threads,
        "status", result->status, "verdict", result->verdict, "cause",
        json_text_or_null(result->cause), "detail", json_text_or_null(result->detail), "passes",
        (json_int_t)series->passes, "live_blocks", (json_int_t)series->live_blocks);
    const struct {
        const char *key;
        double value;
    } figures[] = {{"bytes_per_hour", rise->rate},
                   {"bytes_per_hour_low", rise->low},
                   {"bytes_per_hour_high", rise->high},
                   {"smallest_seen_bytes_per_hour", rise->smallest_seen},
                   {"warm_up_seconds", result->warm_up_seconds},
                   {"window_seconds", rise->window_seconds}};
    for (size_t i = 0; i < LENGTH(figures); i++)
        json_object_set_new(described, figures[i].key, json_number_or_null(figures[i].value));
    json_object_set_new(described, "pattern", json_text_or_null(result->pattern));
    json_object_set_new(described, "series", points);
    if (!json_object_get(to->document, "soaks"))
        json_object_set_new(to->document, "soaks", json_array());
    json_array_append_new(json_object_get(to->document, "soaks"), described);
}

row soak_row(row run, const soak_result *result)
{
    const soak_series *series = &result->series;
    text_list words = {0};
    for (const timeline_point *point = series->points; point < series->points + series->count;
         point++)
        text_list_add(&words, arena_format("%" PRId64 "/%" PRId64 "/%" PRId64, point->microseconds,
                                           point->rss_bytes, point->live_bytes));
    run.workload = result->workload->workload->name;
    run.params = result->workload->params;
    run.workload_version = result->workload->workload->version;
    run.allocator = result->allocator->label;
    run.allocator_name = result->allocator->name;
    run.allocator_version = result->allocator->version;
    run.allocator_file = result->allocator->file;
    run.allocator_digest = result->allocator->digest;
    run.allocator_env = result->allocator->tuned_by;
    run.mode = mode_names[MODE_on];
    run.pass = "soak";
    run.timer = "internal";
    run.threads = (int64_t)series->plan.threads;
    run.scale = series->plan.scale;
    run.seed = (int64_t)series->plan.seed;
    run.round = 1;
    run.verify = 0;
    run.status = result->status;
    run.detail = result->detail;
    run.timeline = text_join(words, " ");
    if (series->plan.leaked_bytes)
        run.inject = "leak";
    if (series->passes) {
        run.live_blocks = series->live_blocks;
        run.peak_rss_bytes = series->peak_resident > 0 ? series->peak_resident : NOT_MEASURED;
    }
    return run;
}
