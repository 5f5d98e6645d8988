/* Each workload's speed and cost of stats on one line, for the report that fits one screen. */
#include "benchmark/present/summary_sections.h"

#include "benchmark/analysis/stats_cost.h"

#include <inttypes.h>
#include <math.h>

/* So many allocators fit side by side. */
enum { MOST_COLUMNS = 5, MOST_WITH_COSTS = 2 };

/* A workload's groups at its fewest and its most threads, which may be one and the same. */
typedef struct grid_line {
    const cell_group *fewest, *most;
} grid_line;

typedef struct grid {
    const char *against, *baseline_name;
    stats_cost_list costs;
    grid_line *lines;
    size_t count;
    text_list labels;
    bool has_costs;
    const grid_line *typical; /* one with two thread counts, if there is any */
} grid;

static grid gather(const cell_set *cells, const char *against)
{
    grid found = {against, baseline_name(cells, against), .costs = stats_cost_find(cells)};
    const char *baseline = against ? against : "system";
    bool baseline_has_costs = false;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        if (!cells_is_ranked(group))
            continue;
        if (!found.count || !text_equal(found.lines[found.count - 1].most->title, group->title))
            ARENA_APPEND(found.lines, found.count, (grid_line){group, group});
        found.lines[found.count - 1].most = group;
        for (const cell *each = group->cells; each < group->cells + group->count; each++) {
            bool has_cost = stats_cost_of(found.costs, group, each);
            bool is_baseline = text_equal(each->first->allocator, baseline);
            baseline_has_costs |= is_baseline && has_cost;
            if (!is_baseline)
                text_list_add_once(&found.labels, each->first->allocator);
            found.has_costs |= has_cost;
        }
    }
    for (size_t i = 0; !found.typical && i < found.count; i++)
        found.typical = found.lines[i].fewest != found.lines[i].most ? &found.lines[i] : NULL;
    found.has_costs &= found.labels.count + baseline_has_costs <= MOST_WITH_COSTS;
    /* The baseline's speed is 1 everywhere, so it gets a column only for its costs, or if alone. */
    if ((found.has_costs && baseline_has_costs) || (found.count && !found.labels.count))
        text_list_add(&found.labels, baseline);
    return found;
}

static const char *speed_in(const grid *all, const cell_group *group, const char *label)
{
    const cell *samples = baseline_main_cell(group, label);
    return samples
               ? summary_ratio(
                     speed_time_ratio(baseline_of(group, samples, all->against), samples).centre)
               : "-";
}

static const char *cost_in(const grid *all, const cell_group *group, const char *label)
{
    const cell *on = cells_find(group, label, "on");
    const stats_cost *cost = on ? stats_cost_of(all->costs, group, on) : NULL;
    if (!cost || isnan(cost->ratio.centre))
        return "-";
    return cost->is_fault ? "fault"
                          : arena_format("%s%s", cost->ratio.low > 1 ? "" : "~",
                                         summary_percent(cost->ratio.centre));
}

/* A workload with only one thread count, such as a replay, stands under the nearer heading. */
static void add_pair(table *rows, const grid *all, const grid_line *line,
                     const char *(*figure)(const grid *, const cell_group *, const char *),
                     const char *label)
{
    const char *first = figure(all, line->fewest, label);
    bool is_single = line->fewest == line->most;
    bool has_many =
        all->typical && line->fewest->first->threads > all->typical->fewest->first->threads;
    const char *left = is_single && has_many ? "" : first;
    const char *right = !is_single ? figure(all, line->most, label) : has_many ? first : "";
    table_add(rows, all->typical ? arena_format("%s %7s", left, right) : first);
}

void summary_grid(const page *to, const cell_set *cells, const char *against)
{
    const grid found = gather(cells, against);
    const grid *all = &found;
    to->heading(to, arena_format("Speed against %s (higher is faster)%s", all->baseline_name,
                                 all->typical
                                     ? arena_format(", on %" PRId64 " and on %" PRId64 " threads",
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
                add_pair(&rows, all, line, speed_in, labels[i]);
                if (all->has_costs)
                    add_pair(&rows, all, line, cost_in, labels[i]);
            }
        }
        to->table(to, &rows);
    }
    page_format(to, TONE_FAINT,
                "%s--details adds intervals, memory, latency, modes and the setting.",
                all->has_costs ? "~ is within noise. " : "");
}
