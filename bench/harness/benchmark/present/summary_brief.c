/* The report on one screen: the answer, without the tables behind it. */
#include "benchmark/present/summary.h"

#include "base/quantity.h"
#include "benchmark/analysis/ranking.h"

#include <inttypes.h>
#include <math.h>

/* So many workloads have tables that are short enough, and so many allocators fit side by side. */
enum { MOST_DETAILED = 2, MOST_COLUMNS = 5, MOST_WITH_COSTS = 2 };

/* A workload's groups at its fewest and its most threads, which may be one and the same. */
typedef struct grid_line {
    const cell_group *fewest, *most;
} grid_line;

typedef struct grid {
    grid_line *lines;
    size_t count;
    text_list labels;
    bool has_costs;
    const grid_line *typical; /* one with two thread counts, if there is any */
} grid;

static bool is_ranked(const cell_set *cells, const cell_group *group)
{
    return ranking_takes(group, ranking_has_internal_times(cells));
}

static grid gather(const cell_set *cells)
{
    grid found = {0};
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        if (!is_ranked(cells, group))
            continue;
        if (!found.count || !text_equal(found.lines[found.count - 1].most->title, group->title))
            ARENA_APPEND(found.lines, found.count, (grid_line){group, group});
        found.lines[found.count - 1].most = group;
        for (const cell *each = group->cells; each < group->cells + group->count; each++) {
            if (!row_is_reference(each->first) &&
                !text_list_has(found.labels, each->first->allocator))
                text_list_add(&found.labels, each->first->allocator);
            found.has_costs |= text_equal(each->first->mode, "on");
        }
    }
    for (size_t i = 0; !found.typical && i < found.count; i++)
        found.typical = found.lines[i].fewest != found.lines[i].most ? &found.lines[i] : NULL;
    found.has_costs &= found.labels.count <= MOST_WITH_COSTS;
    return found;
}

static const char *speed_in(const cell_group *group, const char *label, const char *against)
{
    const cell *samples = figures_main_cell(group, label);
    return samples
               ? summary_ratio(
                     figures_time_ratio(figures_baseline(group, samples, against), samples).centre)
               : "-";
}

static const char *cost_in(const cell_group *group, const char *label, const char *against)
{
    (void)against;
    estimate cost =
        figures_time_ratio(cells_find(group, label, "on"), cells_find(group, label, "off"));
    return arena_format("%s%s", figures_differs(cost) || isnan(cost.centre) ? "" : "~",
                        summary_percent(cost.centre));
}

/* A workload with one thread count of its own, such as a replay, stands under the nearer heading.
 */
static void add_pair(table *rows, const grid *all, const grid_line *line,
                     const char *(*figure)(const cell_group *, const char *, const char *),
                     const char *label, const char *against)
{
    const char *first = figure(line->fewest, label, against);
    bool is_single = line->fewest == line->most;
    bool has_many =
        all->typical && line->fewest->first->threads > all->typical->fewest->first->threads;
    const char *left = is_single && has_many ? "" : first;
    const char *right = !is_single ? figure(line->most, label, against) : has_many ? first : "";
    table_add(rows, all->typical ? arena_format("%s %7s", left, right) : first);
}

static void write_grid(const page *to, const grid *all, const char *against)
{
    to->heading(
        to, arena_format("Speed against %s (higher is faster)%s", summary_baseline_name(against),
                         all->typical ? arena_format(", on %" PRId64 " and on %" PRId64 " threads",
                                                     all->typical->fewest->first->threads,
                                                     all->typical->most->first->threads)
                                      : ""));
    for (size_t first = 0; first < all->labels.count; first += MOST_COLUMNS) {
        size_t count =
            all->labels.count - first < MOST_COLUMNS ? all->labels.count - first : MOST_COLUMNS;
        const char **labels = all->labels.items + first;
        table rows = table_new(arena_copy("lrrrrr", 1 + count * (1 + all->has_costs)), NULL);
        table_add(&rows, "workload");
        for (size_t i = 0; i < count; i++) {
            table_add(&rows, labels[i]);
            if (all->has_costs)
                table_add(&rows, "cost of stats");
        }
        for (const grid_line *line = all->lines; line < all->lines + all->count; line++) {
            table_add(&rows, line->most->title);
            for (size_t i = 0; i < count; i++) {
                add_pair(&rows, all, line, speed_in, labels[i], against);
                if (all->has_costs)
                    add_pair(&rows, all, line, cost_in, labels[i], against);
            }
        }
        to->table(to, &rows);
    }
    to->paragraph(
        to, TONE_FAINT,
        arena_format("%s--details adds intervals, memory, latency, modes and the setting.",
                     all->has_costs ? "~ is within noise. " : ""));
}

static bool has_many_workloads(const cell_set *cells)
{
    size_t count = 0;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++)
        count += is_ranked(cells, group) && summary_has_most_threads(cells, group);
    return count > MOST_DETAILED;
}

void summary_show(const page *to, const cell_set *cells, const char *against, bool details)
{
    grid all = gather(cells);
    if (details || !all.labels.count || !has_many_workloads(cells)) {
        summary_write(to, cells, against);
        return;
    }
    summary_findings(to, cells);
    summary_ranking(to, cells, against, false);
    write_grid(to, &all, against);
    summary_stats_overall(to, cells);
    summary_counter_totals(to, cells);
    summary_warnings(to, cells);
    summary_verdict(to, cells);
}
