#include "program/present/document.h"

#include "base/quantity.h"
#include "benchmark/present/charts/source.h"
#include "program/present/flame.h"
#include "program/present/report_text.h"
#include "program/present/sections.h"
#include "program/report/call_graph.h"
#include "program/report/program_claims.h"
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
    if (!report->is_from_outside)
        write_leak_card(stream, &report->leaks);
    else
        html_write_card(stream, "Resident", "", show_bytes(report->resident.bytes),
                        arena_format("in %s", show_counted((int64_t)report->counts.process_count,
                                                           "process", "processes")));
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

/* A series of bytes, with a value at each point of the timeline. NaN is none. */
typedef struct layer {
    const char *label;
    double *bytes;
} layer;

static layer new_layer(const program_report *report, const char *label)
{
    return (layer){label, arena_alloc(report->point_count, sizeof(double))};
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

/* The first layer lies lowest, and `whole` shows in grey above the last. Each area reaches down to
 * 0, and hides the lower part of the one before it. */
static void write_stacked(FILE *stream, const program_report *report, chart drawing,
                          const layer *layers, size_t count, layer whole)
{
    drawing.columns = 1;
    chart_add_panel(&drawing, (panel){PANEL_LINES,
                                      "All processes",
                                      {.show = source_tick_duration, .kind = AXIS_TIGHT},
                                      .y = {.show = source_tick_bytes, .kind = AXIS_BYTES}});
    if (whole.label)
        add_line(&drawing, report, (chart_line){whole.label, 0, .filled = true}, whole.bytes);
    for (size_t top = MIN(count, INK_SERIES - 1); top > 0; top--) {
        layer sum = new_layer(report, layers[top - 1].label);
        for (const layer *each = layers; each < layers + top; each++)
            for (size_t i = 0; i < report->point_count; i++)
                sum.bytes[i] += each->bytes[i];
        add_line(&drawing, report, (chart_line){sum.label, top, .filled = true}, sum.bytes);
    }
    layer resident = new_layer(report, "RSS");
    for (size_t i = 0; i < report->point_count; i++)
        resident.bytes[i] = report->points[i].resident;
    add_line(&drawing, report, (chart_line){resident.label, .ink = INK_PLAIN}, resident.bytes);
    chart_write_html(stream, &drawing);
}

static void write_sites_chart(FILE *stream, const program_report *report)
{
    layer *sites = arena_alloc(report->series_count, sizeof *sites);
    for (size_t site = 0; site < report->series_count; site++) {
        const report_series *held = &report->series[site];
        sites[site] = new_layer(report, report_show_site(&held->site));
        for (size_t i = 0; i < MIN(report->point_count, held->count); i++)
            sites[site].bytes[i] = held->live_bytes[i];
    }
    layer live = new_layer(report, report->series_count ? "other sites" : "live");
    for (size_t i = 0; i < report->point_count; i++)
        live.bytes[i] = report->points[i].live_bytes;
    write_stacked(stream, report,
                  (chart){"timeline", "Memory over time",
                          .caption = "Live bytes, stacked by the sites that held most, and RSS. "
                                     "The program is looked at from time to time, so a brief peak "
                                     "can fall between two looks."},
                  sites, report->series_count, live);
}

static size_t count_splits(const program_report *report)
{
    size_t count = 0;
    for (size_t i = 0; i < report->point_count; i++)
        count += report->points[i].parts.is_measured;
    return count;
}

/* A part keeps its place in the list, so that its ink seldom changes as the page is renewed. If
 * there are more parts than inks, the smallest go into the grey. */
static void write_parts_chart(FILE *stream, const program_report *report)
{
    layer layers[RESIDENT_PARTS], whole = new_layer(report, NULL);
    double most[RESIDENT_PARTS] = {0};
    for (size_t part = 0; part < RESIDENT_PARTS; part++) {
        layers[part] = new_layer(report, resident_part_names[part]);
        for (size_t i = 0; i < report->point_count; i++) {
            const report_parts *split = &report->points[i].parts;
            layers[part].bytes[i] = split->is_measured ? fmax(split->of[part], 0) : (double)NAN;
            whole.bytes[i] += layers[part].bytes[i];
            most[part] = fmax(most[part], layers[part].bytes[i]);
        }
    }
    size_t count = 0;
    for (size_t part = 0; part < RESIDENT_PARTS; part++) {
        size_t larger = 0;
        for (size_t other = 0; other < RESIDENT_PARTS; other++)
            larger += most[other] > most[part] || (most[other] == most[part] && other < part);
        if (most[part] > 0 && larger < INK_SERIES - 1)
            layers[count++] = layers[part];
        else if (most[part] > 0)
            whole.label = whole.label ? arena_format("%s, %s", whole.label, layers[part].label)
                                      : layers[part].label;
    }
    write_stacked(stream, report,
                  (chart){"parts", "Parts over time",
                          .caption = "Resident bytes, stacked by part, and the kernel's figure."},
                  layers, count, whole);
}

static void write_flame(const page *to, const report_measure *measure, report_view view,
                        call_graph_weight weight)
{
    if (!view.top_down.count)
        view = call_graph_view(measure->groups, weight);
    const double totals[] = {[WEIGH_BYTES] = measure->bytes,
                             [WEIGH_COUNT] = measure->count,
                             [WEIGH_TEMPORARY] = measure->temporary};
    double drawn = view.top_down.count ? view.top_down.items->value : 0;
    if (drawn < totals[weight])
        page_format(
            to, TONE_FAINT, "The graph has the stacks that the file lists, with %.1f%% of the %s.",
            floor(1000 * drawn / totals[weight]) / 10, weight == WEIGH_BYTES ? "bytes" : "calls");
    flame_write(to->stream, view, weight == WEIGH_BYTES ? show_bytes : show_calls);
}

static void write_live(const page *to, const program_report *report)
{
    section_live(to, report);
    write_flame(to, &report->live, report->live.view, WEIGH_BYTES);
}

static void write_peak(const page *to, const program_report *report)
{
    section_peak(to, report);
    write_flame(to, &report->peak, report->peak.view, WEIGH_BYTES);
}

static void write_calls(const page *to, const program_report *report)
{
    section_allocations(to, report);
    write_flame(to, &report->allocations, report->allocations.view, WEIGH_COUNT);
}

static void write_allocated(const page *to, const program_report *report)
{
    const report_measure *all = &report->allocations;
    page_format(to, TONE_PLAIN,
                "%s in all%s, freed or not, with the whole new size of each realloc.",
                show_bytes(all->bytes), all->is_estimated ? ", estimated from samples" : "");
    write_flame(to, all, all->by_bytes, WEIGH_BYTES);
}

static void write_temporary(const page *to, const program_report *report)
{
    const report_measure *all = &report->allocations;
    page_format(to, TONE_PLAIN,
                "%s gave a block that the thread freed before it allocated again. "
                "A local array or a buffer that is kept can often replace them.",
                show_calls(all->temporary));
    write_flame(to, all, all->by_temporary, WEIGH_TEMPORARY);
}

/* Nothing is written if there are no bytes. */
static void write_titled_flame(const page *to, const char *title, report_groups groups)
{
    report_view view = call_graph_view(groups, WEIGH_BYTES);
    if (view.top_down.count)
        to->heading(to, title);
    flame_write(to->stream, view, show_bytes);
}

/* The live blocks have graphs of their own. */
static void write_resident(const page *to, const program_report *report)
{
    report_groups all = report->resident.groups;
    section_resident(to, report);
    for (resident_part part = RESIDENT_PINNED; part <= RESIDENT_SHARED; part++) {
        report_groups chosen = {0};
        for (size_t i = 0; i < all.count; i++)
            if (all.items[i].part == part)
                ARENA_APPEND(chosen.items, chosen.count, all.items[i]);
        write_titled_flame(
            to,
            arena_format("The largest call stacks of the part \"%s\"", resident_part_names[part]),
            chosen);
    }
}

static void write_kinds(const page *to, report_groups all, const char *title,
                        memsys_block_kind kind, memsys_block_kind other_kind)
{
    report_groups chosen = {0};
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].leak.kind == kind || all.items[i].leak.kind == other_kind)
            ARENA_APPEND(chosen.items, chosen.count, all.items[i]);
    write_titled_flame(to, title, chosen);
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
        void (*write)(const page *to, const program_report *report);
        void (*draw)(FILE *stream, const program_report *report); /* a chart has its own heading */
    } sections[] = {
        {"misuse", "Misuse", report->misuse.count > 0, .write = section_misuse},
        {"leaks", "Leaks", report->leaks.is_measured, .write = write_leaks},
        {"growth", "Growth", report->growth.is_measured, .write = section_growth},
        {"resident", "Resident memory", report->resident.is_measured, .write = write_resident},
        {"parts", "Parts over time", count_splits(report) > 1, .draw = write_parts_chart},
        {"timeline", "Memory over time", report->point_count > 1 && !report->is_from_outside,
         .draw = write_sites_chart},
        {"live", "Live now", report->live.is_measured, .write = write_live},
        {"peak", "Live at the peak", report->peak.is_measured, .write = write_peak},
        {"allocations", "Allocations", report->allocations.is_measured, .write = write_calls},
        {"allocated", "Bytes allocated", report->allocations.bytes > 0, .write = write_allocated},
        {"temporary", "Temporary allocations", report->allocations.temporary > 0,
         .write = write_temporary},
        {"processes", "Processes", report->is_from_outside && report->counts.process_count > 1,
         .write = section_family},
        {"next", "Next", report->is_from_outside, .write = section_next_step},
        {"counts", "Counts", !report->is_from_outside, .write = section_counts}};
    page to = html_begin_document(stream, "memsys: where the memory goes", flame_style);
    to.paragraph(&to, report_has_failed(report) ? TONE_BAD : TONE_FAINT, section_title(report));
    if (program_claims_are_final(report))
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
        if (sections[i].is_there && sections[i].draw) {
            sections[i].draw(stream, report);
        } else if (sections[i].is_there) {
            fprintf(stream, "<section id=\"%s\"><h2>%s</h2>\n", sections[i].name,
                    sections[i].title);
            sections[i].write(&to, report);
            fputs("</section>\n", stream);
        }
    }
    fprintf(stream, "</main><script>\n%s</script></body></html>\n", flame_script);
}
