/* Where a program's memory goes: by site, over time, and what keeps growing. */
#include "program/present/sections.h"

#include "base/quantity.h"
#include "program/present/frames.h"
#include "render/plot.h"
#include "statistics/trend.h"

#include <math.h>

static const double SHORTEST_PLOT_SECONDS = 1;

static const char *show_whole(double count)
{
    return show_count((int64_t)memsys_whole(count));
}

static const char *show_share(double part, double whole)
{
    return isnan(part) ? "-" : arena_format("%.1f%%", whole > 0 ? 100 * part / whole : 0);
}

static void add_figures(table *rows, const report_measure *measure, const report_group *site,
                        bool by_calls)
{
    table_add(rows, by_calls ? show_whole(site->count) : show_bytes(site->bytes));
    table_add(rows,
              show_share(report_value(site, by_calls), by_calls ? measure->count : measure->bytes));
    table_add(rows, by_calls ? show_bytes(site->bytes) : show_whole(site->count));
    if (by_calls)
        table_add(rows, show_share(site->temporary, site->count));
}

static void write_sites(const page *to, const program_report *report, const report_measure *measure)
{
    bool by_calls = measure == &report->allocations;
    table rows = by_calls ? table_new("rrrrl", "calls", "share", "bytes", "temporary", "site")
                          : table_new("rrrl", "bytes", "share", "blocks", "site");
    report_groups sites = measure->sites;
    size_t shown = report_shown(report, sites.count);
    shown += shown + 1 == sites.count;
    report_group rest = {0},
                 unlisted = {.count = measure->count, .bytes = measure->bytes, .temporary = NAN};
    for (size_t i = 0; i < sites.count; i++) {
        unlisted.count -= sites.items[i].count;
        unlisted.bytes -= sites.items[i].bytes;
        if (i >= shown) {
            report_add_group(&rest, &sites.items[i]);
            continue;
        }
        add_figures(&rows, measure, &sites.items[i], by_calls);
        table_add(&rows, report_show_site(&sites.items[i]));
    }
    if (shown < sites.count) {
        add_figures(&rows, measure, &rest, by_calls);
        table_add_toned(&rows, TONE_FAINT,
                        arena_format("%s more sites", show_whole((double)(sites.count - shown))));
    }
    /* The files of earlier releases have only the sites of their largest stacks. */
    if (report_value(&unlisted, by_calls) > 0 && unlisted.count > 0 && unlisted.bytes >= 0) {
        add_figures(&rows, measure, &unlisted, by_calls);
        table_add_toned(&rows, TONE_FAINT, "stacks that the file does not list");
    }
    if (!table_is_empty(&rows))
        to->table(to, &rows);
}

static const char *basis_of(const report_measure *measure)
{
    return !measure->is_estimated ? ""
           : isnan(measure->samples)
               ? ", estimated from samples"
               : arena_format(", estimated from %s samples", show_whole(measure->samples));
}

static void write_held(const page *to, const program_report *report, const report_measure *held,
                       const char *remark)
{
    page_format(to, TONE_PLAIN, "%s in %s%s%s.", show_bytes(held->bytes),
                show_counted((int64_t)memsys_whole(held->count), "block", "blocks"), basis_of(held),
                remark);
    write_sites(to, report, held);
}

const char *section_show_resident(const program_report *report)
{
    return isnan(report->live.resident) ? "not known" : show_bytes(report->live.resident);
}

void section_live(const page *to, const program_report *report)
{
    write_held(to, report, &report->live,
               arena_format("; RSS is %s", section_show_resident(report)));
}

void section_peak(const page *to, const program_report *report)
{
    const report_measure *peak = &report->peak;
    const char *where = report->counts.process_count + report->counts.unlisted_count > 1
                            ? arena_format(", in process %d, which had most", peak->pid)
                            : "";
    const char *error = peak->is_estimated ? ""
                        : peak->error_bytes > 0
                            ? arena_format(". With its threads, the true peak is at most %s higher",
                                           show_bytes(peak->error_bytes))
                            : ". That is exact";
    write_held(to, report, peak, arena_format("%s%s", where, error));
}

void section_allocations(const page *to, const program_report *report)
{
    const report_measure *all = &report->allocations;
    const char *temporary =
        all->is_estimated
            ? "Samples cannot tell which were temporary"
            : arena_format("%s were temporary: their thread freed them before its next",
                           show_share(all->temporary, all->count));
    page_format(to, TONE_PLAIN, "%s allocs and reallocs%s. %s.", show_whole(all->count),
                basis_of(all), temporary);
    write_sites(to, report, all);
}

void section_plots(const page *to, const program_report *report)
{
    size_t count = report->point_count;
    if (!count || report->points[count - 1].seconds < SHORTEST_PLOT_SECONDS)
        return;
    plot_point *live = arena_alloc(count, sizeof *live),
               *resident = arena_alloc(count, sizeof *live);
    bool has_resident = true;
    for (size_t i = 0; i < count; i++) {
        const report_point *point = &report->points[i];
        live[i] = (plot_point){point->seconds, point->live_bytes};
        resident[i] = (plot_point){point->seconds, point->resident};
        has_resident &= !isnan(point->resident);
    }
    to->heading(to, "Memory over time");
    if (!isnan(live->bytes))
        plot_write(to, live, count, report->growth.warm_up_seconds, "live bytes");
    if (has_resident)
        plot_write(to, resident, count, report->growth.warm_up_seconds, "RSS");
}

const char *section_growth_in_brief(const report_growth *found)
{
    const char *who = found->workers ? " per worker" : "";
    if (found->verdict != GROWTH_GROWING)
        return arena_format(
            "%s%s", found->verdict == GROWTH_STEADY ? "steady" : "too short to tell",
            found->idle_seconds > 0
                ? arena_format(", idle for %s", show_duration(found->idle_seconds * SECOND))
                : "");
    if (found->part == RESIDENT_NO_PART)
        return arena_format("RSS growing by %s an hour%s", show_bytes(found->resident_rate), who);
    const char *part = resident_part_names[found->part];
    for (size_t i = 0; i < found->groups.count; i++) {
        const report_group *each = &found->groups.items[i];
        if (each->part == found->part)
            return arena_format("%s growing by %s an hour%s in %s%s", part,
                                show_bytes(each->rise.rate), who, report_show_site(each),
                                found->groups.count > 1 ? ", and elsewhere" : "");
    }
    return arena_format("%s growing by %s an hour%s", part, show_bytes(found->part_rate), who);
}

static const char *show_kind(const report_group *group)
{
    const char *kind = report_rise_kind(group);
    if (group->rise.lost > 0 && group->rise.reachable > 0)
        return arena_format(", %s (%s lost, %s reachable)", kind, show_bytes(group->rise.lost),
                            show_bytes(group->rise.reachable));
    return *kind ? arena_format(", all %s", kind) : "";
}

void section_growth(const page *to, const program_report *report)
{
    static const tone tones[] = {[GROWTH_TOO_SHORT] = TONE_WARNING,
                                 [GROWTH_STEADY] = TONE_GOOD,
                                 [GROWTH_GROWING] = TONE_BAD};
    const report_growth *found = &report->growth;
    size_t shown = report_shown(report, found->groups.count);
    for (size_t i = 0; i < shown; i++) {
        const report_group *each = &found->groups.items[i];
        trend rise = {.rate = each->rise.rate, .low = each->rise.low, .high = each->rise.high};
        to->verbatim(
            to, arena_format(
                    "%s, with %s %s%s:\n%s%s", trend_show_rate(rise), show_bytes(each->bytes),
                    each->part == RESIDENT_STACKS ? "of stacks" : resident_part_names[each->part],
                    show_kind(each), frames_show_stack(each), i + 1 < shown ? "\n" : ""));
    }
    if (shown < found->groups.count)
        page_format(to, TONE_FAINT, "Not shown: %zu that grow more slowly.",
                    found->groups.count - shown);
    to->paragraph(to, tones[found->verdict], found->detail);
}
