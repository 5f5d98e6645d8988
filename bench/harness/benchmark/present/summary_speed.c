/* The sections that say which allocator is faster. */
#include "benchmark/present/summary.h"

#include "base/quantity.h"
#include "benchmark/analysis/scores.h"

#include <math.h>

const char *summary_baseline_name(const char *against)
{
    return against ? against : "system/direct";
}

static void add_speed(table *rows, const cell *samples, const cell *baseline)
{
    estimate speed = figures_time_ratio(baseline, samples);
    double rate = figures_ops_per_second(samples);
    table_add(rows, summary_cell_name(samples));
    table_add(rows, row_is_program(samples->first) ? show_duration(1e9 / rate) : show_rate(rate));
    table_add_toned(rows,
                    samples == baseline ? TONE_FAINT
                    : speed.low > 1     ? TONE_GOOD
                    : speed.high < 1    ? TONE_WARNING
                                        : TONE_PLAIN,
                    summary_ratio(speed.centre));
    table_add_toned(rows, TONE_FAINT, samples == baseline ? "" : summary_interval(speed));
    table_add(rows, show_bytes(figures_median(samples, ROW_FIELD(peak_rss_bytes))));
}

void summary_speed(const page *to, const cell_set *cells, const char *against)
{
    size_t programs = 0;
    for (size_t g = 0; g < cells->count; g++)
        programs += row_is_program(cells->groups[g].first);
    const char *measure = programs == 0              ? "ops/s"
                          : programs == cells->count ? "time"
                                                     : "ops/s or time";
    bool shows_off = false;
    table rows = table_new("lrlrrrr", "workload", "threads", "allocator", measure, "speed",
                           "95% interval", "peak RSS");
    const cell_group *latest = NULL;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        bool is_timed = cells_is_timing(group) && scores_of_group(group).count == 0;
        for (const cell *each = group->cells; is_timed && each < group->cells + group->count;
             each++) {
            if (!row_is_reference(each->first) &&
                each != figures_main_cell(group, each->first->allocator))
                continue;
            summary_add_group(&rows, group, &latest);
            add_speed(&rows, each, figures_baseline(group, each, against));
            shows_off |= text_equal(each->first->mode, "off");
        }
    }
    if (summary_section(
            to, arena_format("Speed against %s (higher is faster)", summary_baseline_name(against)),
            &rows) &&
        shows_off)
        to->paragraph(to, TONE_FAINT,
                      "An allocator with no /mode ran through memsys with stats off; system/direct "
                      "is plain glibc.");
}

/* With no interval, there is neither an order nor a tie to report. */
const char *summary_place(const standing *result)
{
    return !result || isnan(result->ratio.low)
               ? "-"
               : arena_format("%zu%s", result->place, result->tied ? " (tie)" : "");
}

static void add_standing(table *rows, const standing *result)
{
    bool judged = !isnan(result->ratio.low);
    table_add(rows, summary_place(result));
    table_add_toned(rows, judged && result->place == 1 && !result->tied ? TONE_GOOD : TONE_PLAIN,
                    summary_ratio(result->ratio.centre));
    table_add_toned(rows, TONE_FAINT, summary_interval(result->ratio));
}

static void add_ends(table *rows, const char **label, const char *what, text_list where)
{
    if (where.count == 0)
        return;
    table_add(rows, *label);
    table_add(rows, what);
    table_add(rows, text_join(where, ", "));
    *label = "";
}

void summary_ranking(const page *to, const cell_set *cells, const char *against, bool with_wins)
{
    ranking order = ranking_make(cells, against);
    if (order.count == 0)
        return;
    table places = table_new("llrrlrr", "allocator", "for speed", "speed", "95% interval",
                             "for memory", "peak RSS", "95% interval");
    table ends = table_new("lll", "allocator", "is clearly", "on (workload/threads)");
    for (const ranked_allocator *each = order.allocators; each < order.allocators + order.count;
         each++) {
        const char *label = each->name;
        table_add(&places, label);
        add_standing(&places, &each->by[RANK_BY_SPEED]);
        add_standing(&places, &each->by[RANK_BY_MEMORY]);
        add_ends(&ends, &label, "fastest", each->by[RANK_BY_SPEED].wins);
        add_ends(&ends, &label, "slowest", each->by[RANK_BY_SPEED].losses);
        add_ends(&ends, &label, "smallest", each->by[RANK_BY_MEMORY].wins);
        add_ends(&ends, &label, "largest", each->by[RANK_BY_MEMORY].losses);
    }
    if (with_wins && order.groups > 1)
        summary_section(to, "Wins and losses", &ends);
    to->heading(to, arena_format("Ranking against %s: geometric mean of %zu case%s",
                                 summary_baseline_name(against), order.groups,
                                 order.groups == 1 ? "" : "s"));
    to->table(to, &places);
    to->paragraph(
        to, TONE_FAINT,
        arena_format("%sA peak below %s counts as that.%s%s",
                     order.groups > 1 ? "A case is a workload at a thread count. " : "",
                     show_bytes(RANKING_RSS_FLOOR),
                     order.count > 2 ? " Places allow for the number of allocators." : "",
                     order.left_out
                         ? arena_format(" Left out, because an allocator has no figure there: %zu.",
                                        order.left_out)
                         : ""));
}
