#include "program/present/document.h"

#include "base/quantity.h"
#include "benchmark/present/charts/source.h"
#include "program/present/flame.h"
#include "program/present/report_text.h"
#include "program/present/sections.h"
#include "program/report/call_graph.h"
#include "render/html.h"

#include <math.h>
#include <sys/param.h>

static const char *show_calls(double calls)
{
    return arena_format("%s calls", show_count((int64_t)memsys_whole(calls)));
}

static void write_leak_card(FILE *stream, const report_leaks *leaks)
{
    bool only_lost = leaks->charge == CHARGES_LOST;
    const char *amount =
        arena_format("%s %s", show_bytes(leaks->charged.bytes), only_lost ? "lost" : "not freed");
    const char *blocks = show_counted((int64_t)leaks->charged.blocks, "block", "blocks");
    if (!leaks->is_measured)
        html_write_card(stream, "Leaks", "", "Not judged", "--lost judges them at the end");
    else if (leaks->is_over_budget)
        html_write_card(stream, "Leaks", "bad", amount,
                        arena_format("in %s, which is over the budget", blocks));
    else if (!report_judges_all(leaks))
        html_write_card(stream, "Leaks", "warning", "No verdict",
                        "not every block could be judged");
    else if (leaks->charged.blocks > 0)
        html_write_card(stream, "Leaks", "good", amount,
                        arena_format("in %s, which is within the budget", blocks));
    else
        html_write_card(stream, "Leaks", "good", only_lost ? "Nothing lost" : "Nothing left",
                        leaks->suppressed.blocks > 0 ? "but what is suppressed" : "at the end");
}

static void write_growth_card(FILE *stream, const report_growth *found)
{
    bool is_steady = found->verdict == GROWTH_STEADY;
    if (found->verdict == GROWTH_GROWING)
        html_write_card(stream, "Growth", "bad", "Growing", section_growth_in_brief(found));
    else
        html_write_card(stream, "Growth", is_steady ? "good" : "warning",
                        is_steady ? "Steady" : "Too short to tell",
                        arena_format("over %s%s", show_duration(found->seconds * SECOND),
                                     found->idle_seconds > 0 ? ", in part idle" : ""));
}

static void write_cards(FILE *stream, const program_report *report)
{
    const report_measure *all = &report->allocations;
    const char *basis = all->is_estimated ? "estimated from samples" : NULL;
    fputs("<div class=\"cards\">", stream);
    write_leak_card(stream, &report->leaks);
    if (report->growth.is_measured)
        write_growth_card(stream, &report->growth);
    if (report->peak.is_measured)
        html_write_card(stream, "Peak", "", show_bytes(report->peak.bytes),
                        basis ? basis : "requested, and live at once");
    if (all->is_measured)
        html_write_card(stream, "Allocated", "", show_bytes(all->bytes),
                        basis ? basis : arena_format("in %s", show_calls(all->count)));
    fputs("</div>\n", stream);
}

static void add_line(chart *drawing, const program_report *report, chart_line line,
                     const double *bytes)
{
    for (size_t i = 0; i < report->point_count; i++)
        if (!isnan(bytes[i]))
            ARENA_APPEND(
                line.points, line.count,
                (chart_point){exactly(report->points[i].seconds * SECOND), .y = exactly(bytes[i])});
    if (line.count)
        chart_add_line(drawing, drawing->panels, line);
}

/* Each area reaches down to 0, and hides the lower part of the one before it. */
static void write_chart(FILE *stream, const program_report *report)
{
    chart drawing = {"timeline", "Memory over time",
                     "Live bytes, stacked by the sites that held most, and RSS. The program is "
                     "looked at from time to time, so a brief peak can fall between two looks.",
                     .columns = 1};
    chart_add_panel(&drawing, (panel){PANEL_LINES,
                                      "All processes",
                                      {.show = source_tick_duration, .kind = AXIS_TIGHT},
                                      .y = {.show = source_tick_bytes, .kind = AXIS_BYTES}});
    size_t count = report->point_count;
    double *bytes = arena_alloc(count, sizeof *bytes);
    for (size_t i = 0; i < count; i++)
        bytes[i] = report->points[i].live_bytes;
    add_line(&drawing, report,
             (chart_line){report->series_count ? "other sites" : "live", 0, .filled = true}, bytes);
    for (size_t top = MIN(report->series_count, INK_SERIES - 1); top > 0; top--) {
        memset(bytes, 0, count * sizeof *bytes);
        for (const report_series *site = report->series; site < report->series + top; site++)
            for (size_t i = 0; i < count && i < site->count; i++)
                bytes[i] += site->live_bytes[i];
        const char *name = report_show_site(&report->series[top - 1].site);
        add_line(&drawing, report, (chart_line){name, top, .filled = true}, bytes);
    }
    for (size_t i = 0; i < count; i++)
        bytes[i] = report->points[i].resident;
    add_line(&drawing, report, (chart_line){.label = "RSS", .ink = INK_PLAIN}, bytes);
    chart_write_html(stream, &drawing);
}

static void write_flame(const page *to, const report_measure *measure, bool by_calls)
{
    report_graph graph =
        measure->graph.count ? measure->graph : call_graph_of(measure->groups, by_calls);
    double all = by_calls ? measure->count : measure->bytes;
    if (graph.count && graph.items->value < all)
        to->paragraph(
            to, TONE_FAINT,
            arena_format("The graph has the stacks that the file lists, with %.1f%% of the %s.",
                         floor(1000 * graph.items->value / all) / 10,
                         by_calls ? "calls" : "bytes"));
    flame_write(to->stream, graph, by_calls ? show_calls : show_bytes);
}

static void write_kinds(const page *to, report_groups all, const char *title,
                        memsys_block_kind kind, memsys_block_kind other_kind)
{
    report_groups chosen = {0};
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].leak.kind == kind || all.items[i].leak.kind == other_kind)
            ARENA_APPEND(chosen.items, chosen.count, all.items[i]);
    report_graph graph = call_graph_of(chosen, false);
    if (graph.count)
        to->heading(to, title);
    flame_write(to->stream, graph, show_bytes);
}

/* A graph for each kind, or a small loss would be invisible beside what is kept on purpose. */
static void write_leaks(const page *to, const program_report *report)
{
    report_groups groups = report->leaks.groups;
    write_kinds(to, groups, "Lost, directly or through another block", MEMSYS_KIND_LOST,
                MEMSYS_KIND_INDIRECT);
    write_kinds(to, groups, "Not scanned", MEMSYS_KIND_UNKNOWN, MEMSYS_KIND_UNKNOWN);
    section_leaks(to, report);
    section_suppressions(to, report);
    write_kinds(to, groups, "Not freed, but still reachable", MEMSYS_KIND_REACHABLE,
                MEMSYS_KIND_REACHABLE);
}

void document_write(FILE *stream, const program_report *report)
{
    const struct {
        const char *name, *title;
        bool is_there;
        void (*write)(const page *to, const program_report *report); /* NULL for the chart */
        const report_measure *drawn;
    } sections[] = {
        {"misuse", "Misuse", report->misuse.count > 0, section_misuse, NULL},
        {"leaks", "Leaks", report->leaks.is_measured, write_leaks, NULL},
        {"growth", "Growth", report->growth.is_measured, section_growth, NULL},
        {"resident", "Resident memory", report->resident.is_measured, section_resident, NULL},
        {"timeline", "Memory over time", report->point_count > 1, NULL, NULL},
        {"live", "Live now", report->live.is_measured, section_live, &report->live},
        {"peak", "Live at the peak", report->peak.is_measured, section_peak, &report->peak},
        {"allocations", "Allocations", report->allocations.is_measured, section_allocations,
         &report->allocations},
        {"counts", "Counts", true, section_counts, NULL}};
    page to = html_begin_document(stream, "memsys: where the memory goes", flame_style);
    to.paragraph(&to, report_has_failed(report) ? TONE_BAD : TONE_FAINT, section_title(report));
    if (!report->is_running)
        report_write_outcome(&to, report);
    write_cards(stream, report);
    fputs("<nav>", stream);
    for (size_t i = 0; i < LENGTH(sections); i++)
        if (sections[i].is_there)
            fprintf(stream, "<a href=\"#%s\">%s</a>", sections[i].name, sections[i].title);
    fputs("</nav>\n", stream);
    for (size_t i = 0; i < report->warnings.count; i++)
        to.paragraph(&to, TONE_WARNING, arena_format("Warning: %s.", report->warnings.items[i]));
    for (size_t i = 0; i < LENGTH(sections); i++) {
        if (sections[i].is_there && !sections[i].write) {
            write_chart(stream, report);
        } else if (sections[i].is_there) {
            fprintf(stream, "<section id=\"%s\"><h2>%s</h2>\n", sections[i].name,
                    sections[i].title);
            sections[i].write(&to, report);
            if (sections[i].drawn)
                write_flame(&to, sections[i].drawn, sections[i].drawn == &report->allocations);
            fputs("</section>\n", stream);
        }
    }
    fprintf(stream, "</main><script>\n%s</script></body></html>\n", flame_script);
}
