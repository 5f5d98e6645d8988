/* The section that says how far to trust the figures. */
#include "benchmark/present/summary_sections.h"

#include "base/quantity.h"
#include "benchmark/analysis/warnings.h"

#include <math.h>

/* Joined runs can add up to enough rounds, though the rows of each say that it had few. */
static int64_t count_warned(const cell *samples, const char *warning)
{
    if (text_equal(warning, WARNING_FEW_ROUNDS) && samples->count >= WARNINGS_FEWEST_ROUNDS)
        return 0;
    int64_t count = 0;
    for (size_t i = 0; i < samples->count; i++)
        count += warnings_has(samples->rows[i], warning);
    /* Even an idle machine takes a CPU away now and then, and so few samples are trimmed away. */
    bool is_harmless = text_equal(warning, WARNING_LOST_CPU) &&
                       count <= (int64_t)samples->count / STATISTICS_TRIMMED_PART;
    return is_harmless ? 0 : count;
}

static void add_counted(text_list *lines, const cell_set *cells, const char *warning,
                        const char *words)
{
    int64_t count = 0;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        /* A cross-check gives no figure of its own, and its verdict says if it was too noisy. */
        if (text_equal(warning, WARNING_NOISY) && group->is_cross_check &&
            !row_is_program(group->first))
            continue;
        for (size_t i = 0; i < group->count; i++)
            count += count_warned(&group->cells[i], warning);
    }
    if (count)
        text_list_format(lines, "%s of %s samples %s", show_count(count),
                         show_count((int64_t)cells->rows.count), words);
}

/* A peak well above the reference's, of which huge pages hold at least the excess's half. */
static double explained_by_huge_pages(const cell_group *group, const cell *samples)
{
    const cell *reference = cells_reference(group);
    double peak = cells_median(samples, ROW_FIELD(peak_rss_bytes));
    double usual =
        fmax(reference ? cells_median(reference, ROW_FIELD(peak_rss_bytes)) : 0, RANKING_RSS_FLOOR);
    return peak > 1.5 * usual &&
                   cells_median(samples, ROW_FIELD(huge_page_bytes)) > (peak - usual) / 2
               ? peak / usual
               : 0;
}

static void add_huge_pages(text_list *lines, const cell_set *cells)
{
    text_list labels = {0};
    const cell *worst = NULL;
    const char *where = NULL;
    double most = 0;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        for (const cell *each = group->cells; each < group->cells + group->count; each++) {
            double times = explained_by_huge_pages(group, each);
            if (times > 0 && labels.count < 8)
                text_list_add_once(&labels, each->first->allocator);
            if (times > most) {
                most = times;
                worst = each;
                where = group->title;
            }
        }
    }
    if (worst)
        text_list_format(lines,
                         "Transparent huge pages (mode: %s) explain the peak RSS of %s: "
                         "on %s, %s had %s in them. Another mode gives other figures.",
                         *worst->first->thp_mode ? worst->first->thp_mode : "unknown",
                         text_join(labels, ", "), where, worst->first->allocator,
                         show_bytes(cells_median(worst, ROW_FIELD(huge_page_bytes))));
}

static void add_not_compared(text_list *lines, const cell_group *group)
{
    enum { MOST_NAMED = 4 };
    text_list parts = {0};
    for (const cell *each = group->cells; each < group->cells + group->count; each++)
        for (size_t i = 0; i < each->count && parts.count < MOST_NAMED; i++)
            if (*each->rows[i]->not_compared)
                text_list_add_once(&parts, each->rows[i]->not_compared);
    for (size_t i = 0; i < parts.count; i++)
        text_list_format(lines, "Not compared between allocators, of %s: %s.",
                         group->first->workload, text_printable(parts.items[i]));
}

void summary_warnings(const page *to, const cell_set *cells)
{
    /* `time` has neither --scale nor --budget. */
    bool is_program = cells->count && row_is_program(cells->groups->first);
    text_list lines = {0};
    add_counted(&lines, cells, WARNING_FEW_ROUNDS,
                arena_format("are in cells of fewer than %d rounds. Raise --rounds%s.",
                             WARNINGS_FEWEST_ROUNDS, is_program ? "" : " or --budget"));
    add_counted(&lines, cells, WARNING_NOISY,
                arena_format("are in noisy cells, whose ratio moves by over %d%%. Stop other work.",
                             WARNINGS_NOISE_PERCENT));
    add_counted(&lines, cells, WARNING_LOST_CPU,
                "lost their CPU, even after any retakes. Stop other work.");
    add_counted(&lines, cells, WARNING_OVERSUBSCRIBED,
                "had more threads than usable CPUs, so they measure the scheduler too. Lower "
                "--threads to see scaling.");
    add_counted(&lines, cells, WARNING_SHARED_CORES,
                "had more threads than cores, so threads shared a core and scale less well.");
    add_counted(&lines, cells, WARNING_BACKGROUND,
                "had a thread of the allocator's own at work, so their cases were not sliced. What "
                "it does on a spare CPU is in cpu_ns, and not in the time.");
    add_counted(&lines, cells, WARNING_TUNING,
                "had tuning that could not be checked, or inherited some that does nothing.");
    add_counted(&lines, cells, WARNING_PRELOAD_DROPPED,
                "ran without the LD_PRELOAD that the harness inherited. If the program needs that "
                "library, have a wrapper add it to the end of LD_PRELOAD.");
    add_counted(
        &lines, cells, WARNING_PROCESS_ENDED,
        "had a process of the server end under the load, without a crash. Its output may say why.");
    add_counted(&lines, cells, WARNING_TIMED_APART,
                "started so many threads or processes, or got so many signals, that following them "
                "would have shown in the time. Each was proved in one run and timed in the next.");
    for (size_t i = 0; i < cells->count; i++)
        add_not_compared(&lines, &cells->groups[i]);
    add_huge_pages(&lines, cells);
    const char *faults = summary_cost_faults(cells);
    if (faults)
        text_list_add(&lines, faults);
    if (lines.count)
        to->heading(to, "Warnings");
    for (size_t i = 0; i < lines.count; i++)
        to->paragraph(to, TONE_WARNING, lines.items[i]);
}
