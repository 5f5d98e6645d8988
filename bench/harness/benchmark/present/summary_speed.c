/* The sections that say which allocator is faster. */
#include "benchmark/present/summary_sections.h"

#include "base/quantity.h"
#include "benchmark/analysis/cell_metrics.h"

#include <math.h>

static void add_speed(table *rows, const cell *samples, const cell *baseline)
{
    estimate speed = speed_time_ratio(baseline, samples);
    double rate = speed_ops_per_second(samples);
    table_add(rows, summary_cell_name(samples));
    table_add(rows, row_is_program(samples->first) ? show_duration(1e9 / rate) : show_rate(rate));
    summary_add_speed(rows, speed, speed, samples == baseline);
    table_add(rows, show_bytes(cells_median(samples, ROW_FIELD(peak_rss_bytes))));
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
        if (!cells_is_timing(group) || cell_metrics_of_group(group).count)
            continue;
        for (const cell *each = NULL; (each = baseline_next_main_cell(group, each));) {
            summary_add_group(&rows, group, &latest);
            add_speed(&rows, each, baseline_of(group, each, against));
            shows_off |= text_equal(each->first->mode, "off");
        }
    }
    const char *heading =
        arena_format("Speed against %s (higher is faster)", baseline_name(cells, against));
    if (page_section(to, heading, &rows) && shows_off)
        to->paragraph(to, TONE_FAINT,
                      "An allocator with no /mode ran through memsys with stats off.");
}

static void add_standing(table *rows, const char *name, const standing *result, bool with_cases)
{
    bool judged = !isnan(result->ratio.low);
    table_add(rows, name);
    table_add(rows, summary_place(result));
    table_add_toned(rows, judged && result->place == 1 && !result->tied ? TONE_GOOD : TONE_PLAIN,
                    summary_ratio(result->ratio.centre));
    table_add_toned(rows, TONE_FAINT, summary_interval(result->ratio));
    if (!with_cases)
        return;
    bool has_counts = judged && result->worst_case;
    table_add(rows, has_counts ? summary_count((double)result->wins) : "-");
    table_add(rows, has_counts ? summary_count((double)result->losses) : "-");
    table_add(rows, result->worst_case
                        ? arena_format("%s on %s", summary_ratio(result->worst_ratio.centre),
                                       ranking_case_name(result->worst_case))
                        : "-");
}

/* Best first. With a single case, the wins, the losses and the worst case would repeat the mean. */
static void write_places(const page *to, const ranking *order, ranking_measure by)
{
    bool with_cases = order->groups > 1;
    table rows = table_new(with_cases ? "llrrrrl" : "llrr", "allocator", "place",
                           by == RANK_BY_SPEED ? "   speed" : "peak RSS", "95% interval", "wins",
                           "losses", "worst case (workload/threads)");
    for (size_t place = 1; place <= order->count; place++)
        for (const ranked_allocator *each = order->allocators;
             each < order->allocators + order->count; each++)
            if (each->by[by].place == place)
                add_standing(&rows, each->name, &each->by[by], with_cases);
    to->table(to, &rows);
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

static void write_ends(const page *to, const ranking *order)
{
    table rows = table_new("lll", "allocator", "is clearly", "on (workload/threads)");
    for (const ranked_allocator *each = order->allocators; each < order->allocators + order->count;
         each++) {
        const char *label = each->name;
        add_ends(&rows, &label, "fastest", each->by[RANK_BY_SPEED].best_on);
        add_ends(&rows, &label, "slowest", each->by[RANK_BY_SPEED].worst_on);
        add_ends(&rows, &label, "smallest", each->by[RANK_BY_MEMORY].best_on);
        add_ends(&rows, &label, "largest", each->by[RANK_BY_MEMORY].worst_on);
    }
    page_section(to, "Where each is first or last", &rows);
}

/* Saved results may have system only as the reference, beside allocators that pay for memsys. */
static bool is_uneven(const cell_set *cells, const char *against)
{
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        const cell *baseline = baseline_main_cell(group, against ? against : "system");
        for (const cell *each = NULL; (each = baseline_next_main_cell(group, each));)
            if (baseline && row_is_reference(baseline->first) &&
                !text_equal(each->first->mode, "direct"))
                return true;
    }
    return false;
}

static void write_absent(const page *to, const ranking *order)
{
    if (order->failed.count)
        page_format(to, TONE_BAD, "Not ranked, because a run failed there: %s.",
                    text_join(order->failed, ", "));
    if (order->programs_left_out.count)
        page_format(to, TONE_BAD, "Left out of the ranking, for lack of sound figures: %s.",
                    text_join(order->programs_left_out, ", "));
}

void summary_ranking(const page *to, const cell_set *cells, const char *against, bool with_ends)
{
    ranking order = ranking_make(cells, against);
    if (order.count == 0 && cells->count > 1 &&
        (order.failed.count || order.programs_left_out.count)) {
        to->heading(to, "No ranking");
        write_absent(to, &order);
    }
    if (order.count == 0)
        return;
    const char *baseline = baseline_name(cells, against);
    if (with_ends && order.groups > 1)
        write_ends(to, &order);
    to->heading(to, arena_format("Ranking against %s: geometric mean of %zu case%s", baseline,
                                 order.groups, order.groups == 1 ? "" : "s"));
    write_places(to, &order, RANK_BY_SPEED);
    write_places(to, &order, RANK_BY_MEMORY);
    write_absent(to, &order);
    text_list notes = {0};
    if (order.groups > 1)
        text_list_format(&notes, "A win or a loss is a case that is clear of %s.", baseline);
    text_list_format(&notes, "A peak below %s counts as that.", show_bytes(RANKING_RSS_FLOOR));
    if (order.left_out)
        text_list_format(&notes, "Left out, because an allocator has no figure there: %zu.",
                         order.left_out);
    if (is_uneven(cells, against))
        text_list_add(&notes, "These results have system only without memsys, which favours it.");
    to->paragraph(to, TONE_FAINT, text_join(notes, " "));
}
