/* Where a program's memory goes, by stack and by site, and over time. */
#include "program/collect/parts.h"

#include "base/intern_table.h"
#include "program/report/call_graph.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* An interpreter has tens of thousands of stacks, of 10 KB each in JSON. */
enum { MOST_LISTED = 200, MOST_LISTED_OF_PART = 25 };
/* A chart has eight inks, and the grey one is for the rest. */
enum { CHARTED_SITES = 7 };

static double whole(double amount)
{
    return (double)memsys_whole(amount);
}

static report_group group_of(stack_totals *stacks, size_t stack, report_detail detail)
{
    if (detail >= DETAIL_GRAPHS)
        stack_totals_stack(stacks, stack);
    else if (detail >= DETAIL_SITES)
        stack_totals_find_site(stacks, stack);
    return (report_group){stacks->profile, stacks->profile->stacks.items[stack], .number = stack};
}

/* Stacks that read the same are one group. It works in place. */
static report_groups join_routes(stack_totals *stacks, report_groups all, bool by_count)
{
    intern_table routes = {0};
    for (size_t i = 0; i < all.count; i++) {
        report_group each = all.items[i];
        each.stack = *stack_totals_stack(stacks, each.number);
        size_t known = routes.count;
        size_t number = intern_add(&routes, &each.stack.route, sizeof each.stack.route);
        if (number == known)
            all.items[number] = each;
        else
            report_add_group(&all.items[number], &each);
    }
    return report_rank((report_groups){all.items, routes.count}, by_count);
}

static report_measure measure(const program_report *report, stack_totals *stacks,
                              stack_totals_measure count, stack_totals_measure bytes,
                              report_detail detail)
{
    bool by_count = count == STACK_TOTALS_ALLOCS, is_sampled = stacks->is_sampled;
    report_measure found = {true, is_sampled,
                            .samples = is_sampled ? whole(stacks->total.of[STACK_TOTALS_SAMPLES])
                                                  : (double)NAN};
    report_groups all = {0};
    for (size_t stack = 0; stack < stacks->amounts.count; stack++) {
        const double *of = stacks->amounts.items[stack].of;
        if (whole(of[count]) + whole(of[bytes]) <= 0)
            continue;
        report_group group = group_of(stacks, stack, detail);
        found.count += group.count = whole(of[count]);
        found.bytes += group.bytes = whole(of[bytes]);
        found.temporary += group.temporary = is_sampled ? (double)NAN : of[STACK_TOTALS_TEMPORARY];
        if (detail >= DETAIL_SITES)
            ARENA_APPEND(all.items, all.count, group);
    }
    found.temporary = is_sampled ? (double)NAN : found.temporary;
    all = report_rank(all, by_count);
    found.sites = report_sum_by_site(all, by_count);
    size_t listed = MAX(report_shown(report, all.count), MIN(all.count, MOST_LISTED));
    if (detail >= DETAIL_GRAPHS && listed < all.count) {
        found.view = call_graph_view(all, by_count ? WEIGH_COUNT : WEIGH_BYTES);
        if (by_count)
            found.by_bytes = call_graph_view(all, WEIGH_BYTES);
        if (by_count && !is_sampled)
            found.by_temporary = call_graph_view(all, WEIGH_TEMPORARY);
    }
    if (detail >= DETAIL_STACKS)
        found.groups = join_routes(stacks, (report_groups){all.items, listed}, by_count);
    return found;
}

static double highest(const report_series *series)
{
    double most = 0;
    for (size_t i = 0; i < series->count; i++)
        most = fmax(most, series->live_bytes[i]);
    return most;
}

static int highest_first(const void *one, const void *other)
{
    const report_series *a = one, *b = other;
    return ORDER(b->site.bytes, a->site.bytes);
}

static void add_series(program_report *report, stack_totals *stacks, const history *past)
{
    report_groups all = {arena_alloc(past->stacks.count, sizeof *all.items), past->stacks.count};
    for (size_t stack = 0; stack < all.count; stack++)
        all.items[stack] = group_of(stacks, stack, DETAIL_SITES);
    size_t count;
    const size_t *numbers = report_number_sites(all, &count);
    report_series *sites = arena_alloc(count, sizeof *sites);
    for (size_t stack = 0; stack < all.count; stack++) {
        const float *bytes = past->stacks.items[stack].bytes;
        report_series *site = &sites[numbers[stack]];
        if (bytes && !site->count)
            *site = (report_series){all.items[stack], arena_alloc(past->count, sizeof(double)),
                                    past->count};
        for (size_t i = 0; bytes && i < past->count; i++)
            site->live_bytes[i] += whole((double)bytes[i]);
    }
    for (size_t i = 0; i < count; i++)
        sites[i].site.bytes = highest(&sites[i]);
    qsort(sites, count, sizeof *sites, highest_first);
    count = MIN(count, CHARTED_SITES);
    while (count && sites[count - 1].site.bytes <= sites->site.bytes / 1000)
        count--;
    report->series = sites;
    report->series_count = count;
}

static double resident(const stack_totals *stacks, double bytes)
{
    return stacks->has_foreign_ids ? (double)NAN : bytes;
}

void parts_add_timeline(program_report *report, const history *past)
{
    for (const growth_point *point = past->points; point < past->points + past->count; point++)
        ARENA_APPEND(
            report->points, report->point_count,
            (report_point){point->seconds,
                           report->is_from_outside ? (double)NAN : whole(point->live_bytes),
                           report->lacks_rss ? (double)NAN : point->resident,
                           point->has_parts ? report_parts_of(point->parts) : (report_parts){0}});
}

void parts_add_memory(program_report *report, stack_totals *stacks, const history *past,
                      report_detail detail)
{
    report->lacks_stacks = stacks->is_partial;
    report->lacks_rss = stacks->has_foreign_ids;
    if (report->is_running)
        report->live =
            measure(report, stacks, STACK_TOTALS_LIVE_BLOCKS, STACK_TOTALS_LIVE_BYTES, detail);
    report->live.resident = resident(stacks, (double)stacks->resident);
    report->peak =
        measure(report, stacks, STACK_TOTALS_PEAK_BLOCKS, STACK_TOTALS_PEAK_BYTES, detail);
    report->peak.error_bytes = stacks->is_sampled ? (double)NAN : (double)stacks->peak_error;
    report->peak.pid = stacks->peak_pid;
    report->allocations = measure(report, stacks, STACK_TOTALS_ALLOCS, STACK_TOTALS_BYTES, detail);
    parts_add_timeline(report, past);
    if (detail >= DETAIL_GRAPHS)
        add_series(report, stacks, past);
}

static report_groups holders_of(stack_totals *stacks, const resident_split *split,
                                resident_part part)
{
    double *bytes = arena_alloc(stacks->amounts.count, sizeof *bytes);
    for (size_t i = 0; i < split->holders.count; i++)
        if (split->holders.items[i].part == part)
            bytes[split->holders.items[i].stack] += split->holders.items[i].bytes;
    report_groups all = {0};
    for (size_t stack = 0; stack < stacks->amounts.count; stack++) {
        if (bytes[stack] <= 0)
            continue;
        report_group group = group_of(stacks, stack, DETAIL_SITES);
        group.bytes = bytes[stack];
        group.part = part;
        ARENA_APPEND(all.items, all.count, group);
    }
    return report_rank(all, false);
}

static void append_groups(report_groups *all, report_groups more)
{
    for (size_t i = 0; i < more.count; i++)
        ARENA_APPEND(all->items, all->count, more.items[i]);
}

void parts_add_resident(program_report *report, stack_totals *stacks, const resident_split *split,
                        double seconds, report_detail detail)
{
    if (!split->is_made || stacks->has_foreign_ids)
        return;
    report_resident *found = &report->resident;
    *found = (report_resident){true, seconds, split->bytes, split->swapped,
                               .parts = report_parts_of(split->parts)};
    for (resident_part part = 0; detail >= DETAIL_SITES && part < RESIDENT_PARTS; part++) {
        report_groups all = holders_of(stacks, split, part);
        append_groups(&found->sites, report_sum_by_site(all, false));
        all.count = MAX(report_shown(report, all.count), MIN(all.count, MOST_LISTED_OF_PART));
        if (detail >= DETAIL_STACKS)
            append_groups(&found->groups, join_routes(stacks, all, false));
    }
    found->sites = report_rank(found->sites, false);
    found->groups = report_rank(found->groups, false);
}
