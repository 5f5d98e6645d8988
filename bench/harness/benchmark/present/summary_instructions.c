/* The sections of --timer=instructions: a row for each case and mode, and a column for each
 * allocator. */
#include "benchmark/present/summary_sections.h"

#include <math.h>

/* NaN where the cell has none. */
typedef double figure_of(const cell_group *group, const cell *samples);

static double per_operation(const cell_group *group, const cell *samples)
{
    (void)group;
    return speed_instructions_per_op(samples);
}

static double system_calls(const cell_group *group, const cell *samples)
{
    (void)group;
    return cells_median(samples, ROW_FIELD(system_calls));
}

static const char *tenths(double figure)
{
    return arena_format("%.1f", figure);
}

/* A reference that came along unasked would have a row to itself. */
static text_list modes_of(const cell_group *group)
{
    text_list modes = {0};
    size_t direct = 0;
    for (const cell *each = group->cells; each < group->cells + group->count; each++) {
        text_list_add_once(&modes, each->first->mode);
        direct += text_equal(each->first->mode, "direct");
    }
    bool is_alone = direct == 1 && cells_reference(group) && group->count > modes.count;
    return is_alone ? (text_list){modes.items + 1, modes.count - 1} : modes;
}

static void write_grid(const page *to, const cell_set *cells, text_list labels, const char *heading,
                       figure_of *figure, const char *(*spell)(double figure))
{
    char *alignment = memset(arena_alloc(labels.count + 4, 1), 'r', labels.count + 3);
    alignment[0] = alignment[2] = 'l';
    table rows = table_new(alignment, NULL);
    table_add(&rows, "workload");
    table_add(&rows, "threads");
    table_add(&rows, "mode");
    for (size_t i = 0; i < labels.count; i++)
        table_add(&rows, labels.items[i]);
    double *figures = arena_alloc(labels.count, sizeof *figures);
    const cell_group *latest = NULL;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        text_list modes = row_is_counted(group->first) ? modes_of(group) : (text_list){0};
        for (size_t m = 0; m < modes.count; m++) {
            bool has_any = false;
            for (size_t i = 0; i < labels.count; i++) {
                const cell *samples = cells_find(group, labels.items[i], modes.items[m]);
                figures[i] = samples ? figure(group, samples) : (double)NAN;
                has_any |= isfinite(figures[i]);
            }
            if (!has_any)
                continue;
            summary_add_group(&rows, group, &latest);
            table_add(&rows, modes.items[m]);
            for (size_t i = 0; i < labels.count; i++)
                table_add(&rows, isfinite(figures[i]) ? spell(figures[i]) : "-");
        }
    }
    page_section(to, heading, &rows);
}

void summary_instructions(const page *to, const cell_set *cells, bool with_system_calls)
{
    /* One run has no more, and the tables of a joined file must not grow with its square. */
    enum { MOST_COLUMNS = 65 };
    text_list labels = {0};
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++)
        for (size_t i = 0; row_is_counted(group->first) && i < group->count; i++)
            if (labels.count < MOST_COLUMNS)
                text_list_add_once(&labels, group->cells[i].first->allocator);
    write_grid(to, cells, labels, "Instructions per operation, with the workload's own",
               per_operation, tenths);
    if (with_system_calls)
        write_grid(to, cells, labels, "System calls in the timed part", system_calls,
                   summary_count);
    write_grid(to, cells, labels, "Instructions that stats add to an operation",
               speed_instructions_of_stats, tenths);
}
