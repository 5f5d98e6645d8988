#include "program/present/memory.h"

#include "base/intern_table.h"
#include "base/quantity.h"
#include "program/present/frames.h"
#include "render/plot.h"

#include <stdlib.h>

/* An interpreter has tens of thousands of stacks, of 10 KB each in JSON. */
enum { MOST_JSON_STACKS = 200 };
static const double SHORTEST_PLOT_SECONDS = 1;

typedef struct group {
    size_t stack; /* one of them */
    stack_totals_amounts sum;
} group;

typedef struct groups {
    group *items;
    size_t count;
} groups;

static int largest_first(const void *one, const void *other, void *measure)
{
    const group *a = one;
    const group *b = other;
    double more =
        a->sum.of[*(stack_totals_measure *)measure] - b->sum.of[*(stack_totals_measure *)measure];
    return more != 0 ? (more < 0) - (more > 0) : (a->stack > b->stack) - (a->stack < b->stack);
}

/* Leaves out those that have none of the measure. */
static groups ranked(groups all, stack_totals_measure by)
{
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].sum.of[by] > 0)
            all.items[count++] = all.items[i];
    qsort_r(all.items, count, sizeof *all.items, largest_first, &by);
    return (groups){all.items, count};
}

size_t *memory_number_sites(stack_totals *stacks, size_t *count)
{
    intern_table places = {0};
    size_t *sites = arena_alloc(stacks->amounts.count, sizeof *sites);
    for (size_t stack = 0; stack < stacks->amounts.count; stack++) {
        const memsys_frame *site = stack_totals_site(stacks, stack);
        uint64_t place[3] = {0};
        if (site)
            memsys_frame_place(site, place);
        sites[stack] = intern_add(&places, place, sizeof place);
    }
    *count = places.count;
    return sites;
}

static groups by_site(stack_totals *stacks, stack_totals_measure by)
{
    groups all;
    const size_t *sites = memory_number_sites(stacks, &all.count);
    all.items = arena_alloc(all.count, sizeof *all.items);
    for (size_t stack = stacks->amounts.count; stack-- > 0;) {
        all.items[sites[stack]].stack = stack;
        stack_totals_amounts_add(&all.items[sites[stack]].sum, &stacks->amounts.items[stack]);
    }
    return ranked(all, by);
}

/* Stacks that read the same are one group. */
static groups by_stack(const memory_report *report, stack_totals_measure by)
{
    stack_totals *stacks = report->stacks;
    groups all = {arena_alloc(stacks->amounts.count, sizeof *all.items), stacks->amounts.count};
    for (size_t stack = 0; stack < all.count; stack++)
        all.items[stack] = (group){stack, stacks->amounts.items[stack]};
    all = ranked(all, by);
    size_t most = report->top > MOST_JSON_STACKS ? report->top : MOST_JSON_STACKS;
    intern_table routes = {0};
    for (size_t i = 0; i < all.count && (i < most || !report->top); i++) {
        uint32_t route = stack_totals_stack(stacks, all.items[i].stack)->route;
        size_t known = routes.count, number = intern_add(&routes, &route, sizeof route);
        if (number == known)
            all.items[number] = all.items[i];
        else
            stack_totals_amounts_add(&all.items[number].sum, &all.items[i].sum);
    }
    return ranked((groups){all.items, routes.count}, by);
}

static const char *show_whole(double count)
{
    return show_count((int64_t)memsys_whole(count));
}

static const char *show_share(double part, double whole)
{
    return arena_format("%.1f%%", whole > 0 ? 100 * part / whole : 0);
}

/* Each row starts with the measure and its share, and ends with the site. */
typedef void row_filler(table *rows, const stack_totals_amounts *sum, stack_totals_measure by);

static void write_sites(const memory_report *report, stack_totals_measure by, table rows,
                        row_filler *fill, const page *to)
{
    stack_totals *stacks = report->stacks;
    groups sites = by_site(stacks, by);
    size_t top = report->top && report->top + 1 < sites.count ? report->top : sites.count;
    for (size_t i = top + 1; i < sites.count; i++)
        stack_totals_amounts_add(&sites.items[top].sum, &sites.items[i].sum);
    for (size_t i = 0; i <= top && i < sites.count; i++) {
        double value = sites.items[i].sum.of[by];
        table_add(&rows, by == STACK_TOTALS_ALLOCS ? show_whole(value) : show_bytes(value));
        table_add(&rows, show_share(value, stacks->total.of[by]));
        fill(&rows, &sites.items[i].sum, by);
        if (i < top)
            table_add(&rows, frames_show_site(stack_totals_site(stacks, sites.items[i].stack)));
        else
            table_add_toned(&rows, TONE_FAINT,
                            arena_format("%s more sites", show_whole((double)(sites.count - top))));
    }
    if (sites.count)
        to->table(to, &rows);
}

static stack_totals_measure blocks_of(stack_totals_measure bytes)
{
    return bytes == STACK_TOTALS_PEAK_BYTES ? STACK_TOTALS_PEAK_BLOCKS : STACK_TOTALS_LIVE_BLOCKS;
}

static void fill_blocks(table *rows, const stack_totals_amounts *sum, stack_totals_measure by)
{
    table_add(rows, show_whole(sum->of[blocks_of(by)]));
}

static void fill_calls(table *rows, const stack_totals_amounts *sum, stack_totals_measure by)
{
    table_add(rows, show_bytes(sum->of[STACK_TOTALS_BYTES]));
    table_add(rows, sum->of[STACK_TOTALS_SAMPLES] > 0
                        ? "-"
                        : show_share(sum->of[STACK_TOTALS_TEMPORARY], sum->of[by]));
}

static const char *basis_of(const stack_totals *stacks)
{
    return stacks->is_sampled ? arena_format(", estimated from %s samples",
                                             show_whole(stacks->total.of[STACK_TOTALS_SAMPLES]))
                              : "";
}

static void write_held(const memory_report *report, stack_totals_measure by, const char *remark,
                       const page *to)
{
    const double *total = report->stacks->total.of;
    to->paragraph(to, TONE_PLAIN,
                  arena_format("%s in %s blocks%s%s.", show_bytes(total[by]),
                               show_whole(total[blocks_of(by)]), basis_of(report->stacks), remark));
    write_sites(report, by, table_new("rrrl", "bytes", "share", "blocks", "site"), fill_blocks, to);
}

const char *memory_show_resident(const memory_report *report)
{
    return report->stacks->has_foreign_ids ? "not known"
                                           : show_bytes((double)report->stacks->resident);
}

void memory_write_live(const memory_report *report, const page *to)
{
    write_held(report, STACK_TOTALS_LIVE_BYTES,
               arena_format("; RSS is %s", memory_show_resident(report)), to);
}

void memory_write_peak(const memory_report *report, const page *to)
{
    const stack_totals *stacks = report->stacks;
    const char *where =
        stacks->slots > 1 ? arena_format(", in process %d, which had most", stacks->peak_pid) : "";
    const char *error = stacks->is_sampled ? ""
                        : stacks->peak_error
                            ? arena_format(". With its threads, the true peak is at most %s higher",
                                           show_bytes((double)stacks->peak_error))
                            : ". That is exact";
    write_held(report, STACK_TOTALS_PEAK_BYTES, arena_format("%s%s", where, error), to);
}

void memory_write_allocations(const memory_report *report, const page *to)
{
    const double *total = report->stacks->total.of;
    const char *temporary =
        report->stacks->is_sampled
            ? "Samples cannot tell which were temporary"
            : arena_format("%s were temporary: their thread freed them before its next",
                           show_share(total[STACK_TOTALS_TEMPORARY], total[STACK_TOTALS_ALLOCS]));
    to->paragraph(to, TONE_PLAIN,
                  arena_format("%s allocs and reallocs%s. %s.",
                               show_whole(total[STACK_TOTALS_ALLOCS]), basis_of(report->stacks),
                               temporary));
    write_sites(report, STACK_TOTALS_ALLOCS,
                table_new("rrrrl", "calls", "share", "bytes", "temporary", "site"), fill_calls, to);
}

static void write_plots(const memory_report *report, const page *to)
{
    const history *past = report->past;
    if (!past->count || past->points[past->count - 1].seconds < SHORTEST_PLOT_SECONDS)
        return;
    plot_point live[HISTORY_POINTS], resident[HISTORY_POINTS];
    for (size_t i = 0; i < past->count; i++) {
        live[i] = (plot_point){past->points[i].seconds, past->points[i].live_bytes};
        resident[i] = (plot_point){past->points[i].seconds, past->points[i].resident};
    }
    double warm_up = report->growth ? report->growth->warm_up_seconds : 0;
    to->heading(to, "Memory over time");
    plot_write(to, live, past->count, warm_up, "live bytes");
    if (!report->stacks->has_foreign_ids)
        plot_write(to, resident, past->count, warm_up, "RSS");
}

void memory_write(const memory_report *report, const page *to)
{
    if (!report->stacks || !report->stacks->amounts.count)
        return;
    to->heading(to, "The sites that allocate most often");
    memory_write_allocations(report, to);
    to->heading(to, "Live at the peak, by site");
    memory_write_peak(report, to);
    if (report->is_running) {
        to->heading(to, "Live now, by site");
        memory_write_live(report, to);
    }
    write_plots(report, to);
}

static json_t *whole(double value)
{
    return json_integer((json_int_t)memsys_whole(value));
}

static json_t *resident_to_json(const stack_totals *stacks, double bytes)
{
    return stacks->has_foreign_ids ? json_null() : whole(bytes);
}

json_t *memory_with_stack(json_t *object, stack_totals *stacks, size_t stack)
{
    json_object_set_new(object, "site", frames_frame_to_json(stack_totals_site(stacks, stack)));
    json_object_set_new(object, "stack",
                        frames_stack_to_json(stacks->profile, stack_totals_stack(stacks, stack)));
    return object;
}

static json_t *amounts_to_json(const stack_totals *stacks, const stack_totals_amounts *sum,
                               stack_totals_measure by)
{
    if (by != STACK_TOTALS_ALLOCS)
        return json_pack("{so so}", "blocks", whole(sum->of[blocks_of(by)]), "bytes",
                         whole(sum->of[by]));
    return json_pack("{so so so}", "allocs", whole(sum->of[by]), "bytes",
                     whole(sum->of[STACK_TOTALS_BYTES]), "temporary",
                     stacks->is_sampled ? json_null() : whole(sum->of[STACK_TOTALS_TEMPORARY]));
}

static json_t *measure_to_json(const memory_report *report, stack_totals_measure by)
{
    stack_totals *stacks = report->stacks;
    groups found = by_stack(report, by);
    json_t *list = json_array();
    for (const group *each = found.items; each < found.items + found.count; each++)
        json_array_append_new(
            list, memory_with_stack(amounts_to_json(stacks, &each->sum, by), stacks, each->stack));
    json_t *object = amounts_to_json(stacks, &stacks->total, by);
    json_object_set_new(object, "estimated", json_boolean(stacks->is_sampled));
    if (by == STACK_TOTALS_PEAK_BYTES) {
        json_object_set_new(object, "error_bytes",
                            stacks->is_sampled ? json_null() : json_integer(stacks->peak_error));
        json_object_set_new(object, "pid",
                            stacks->peak_pid ? json_integer(stacks->peak_pid) : json_null());
    } else if (by == STACK_TOTALS_LIVE_BYTES) {
        json_object_set_new(object, "rss_bytes",
                            resident_to_json(stacks, (double)stacks->resident));
    }
    json_object_set_new(object, "groups", list);
    return object;
}

void memory_add_to_json(const memory_report *report, json_t *document)
{
    if (!report->stacks)
        return;
    if (report->growth)
        json_object_set_new(document, "growth", growing_to_json(report));
    if (report->is_running)
        json_object_set_new(document, "live", measure_to_json(report, STACK_TOTALS_LIVE_BYTES));
    json_object_set_new(document, "peak", measure_to_json(report, STACK_TOTALS_PEAK_BYTES));
    json_object_set_new(document, "allocations", measure_to_json(report, STACK_TOTALS_ALLOCS));
    json_t *points = json_array();
    for (size_t i = 0; i < report->past->count; i++) {
        const growth_point *point = &report->past->points[i];
        json_array_append_new(points, json_pack("{sf so so}", "seconds", point->seconds,
                                                "live_bytes", whole(point->live_bytes), "rss_bytes",
                                                resident_to_json(report->stacks, point->resident)));
    }
    json_object_set_new(document, "timeline", points);
}
