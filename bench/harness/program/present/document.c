#include "program/present/document.h"

#include "base/quantity.h"
#include "benchmark/present/charts/source.h"
#include "profile/analyse/groups.h"
#include "program/present/flame.h"
#include "program/present/frames.h"
#include "render/html.h"

/* The first ink is grey, which is for the rest. */
enum { CHARTED_SITES = INK_SERIES - 1 };

static void begin_section(FILE *stream, const char *name, const char *title)
{
    fprintf(stream, "<section id=\"%s\"><h2>%s</h2>\n", name, title);
}

static void end_section(FILE *stream)
{
    fputs("</section>\n", stream);
}

static const char *show_calls(double calls)
{
    return arena_format("%s calls", show_count((int64_t)memsys_whole(calls)));
}

static void write_leak_card(FILE *stream, const leak_verdict *leaks, const leak_rules *rules)
{
    if (!leaks) {
        html_write_card(stream, "Leaks", "", "Not judged", "--lost judges them at the end");
        return;
    }
    const char *fate = rules->only_lost ? "lost" : "not freed";
    const char *amount = arena_format("%s %s", show_bytes((double)leaks->bytes), fate);
    const char *blocks = show_counted((int64_t)leaks->blocks, "block", "blocks");
    if (leaks->is_over_budget)
        html_write_card(stream, "Leaks", "bad", amount,
                        arena_format("in %s, which is over the budget", blocks));
    else if (!leaks->is_whole)
        html_write_card(stream, "Leaks", "warning", "No verdict",
                        "not every block could be judged");
    else if (leaks->blocks)
        html_write_card(stream, "Leaks", "good", amount,
                        arena_format("in %s, which is within the budget", blocks));
    else
        html_write_card(stream, "Leaks", "good", rules->only_lost ? "Nothing lost" : "Nothing left",
                        leaks->profile->totals.suppressed_blocks ? "but what is suppressed"
                                                                 : "at the end");
}

static void write_growth_card(FILE *stream, const memory_report *memory)
{
    const growth *found = memory->growth;
    if (found->verdict == TREND_GROWING)
        html_write_card(stream, "Growth", "bad", "Growing",
                        text_after(growing_in_brief(memory), "growing "));
    else
        html_write_card(stream, "Growth", growing_tone(memory) == TONE_GOOD ? "good" : "warning",
                        growing_tone(memory) == TONE_GOOD ? "Steady" : "Too short to tell",
                        arena_format("over %s%s", show_duration(found->seconds * SECOND),
                                     found->idle_seconds > 0 ? ", in part idle" : ""));
}

static void write_cards(FILE *stream, const memory_report *memory, const leak_verdict *leaks,
                        const leak_rules *rules)
{
    fputs("<div class=\"cards\">", stream);
    write_leak_card(stream, leaks, rules);
    if (memory->growth)
        write_growth_card(stream, memory);
    if (memory->stacks) {
        const double *total = memory->stacks->total.of;
        const char *basis = memory->stacks->is_sampled ? "estimated from samples" : NULL;
        html_write_card(stream, "Peak", "", show_bytes(total[STACK_TOTALS_PEAK_BYTES]),
                        basis ? basis : "requested, and live at once");
        html_write_card(stream, "Allocated", "", show_bytes(total[STACK_TOTALS_BYTES]),
                        basis ? basis
                              : arena_format("in %s", show_calls(total[STACK_TOTALS_ALLOCS])));
    }
    fputs("</div>\n", stream);
}

typedef struct site_history {
    size_t stack; /* one of them */
    double bytes[HISTORY_POINTS];
    double highest;
} site_history;

static int highest_first(const void *one, const void *other)
{
    double a = ((const site_history *)one)->highest, b = ((const site_history *)other)->highest;
    return (a < b) - (a > b);
}

static site_history *sites_over_time(const memory_report *memory, size_t *count)
{
    const history *past = memory->past;
    const size_t *numbers = memory_number_sites(memory->stacks, count);
    site_history *sites = arena_alloc(*count, sizeof *sites);
    for (size_t stack = 0; stack < past->stacks.count; stack++) {
        site_history *site = &sites[numbers[stack]];
        for (size_t i = 0; past->stacks.items[stack].bytes && i < past->count; i++) {
            site->stack = stack;
            site->bytes[i] += (double)past->stacks.items[stack].bytes[i];
            site->highest = fmax(site->highest, site->bytes[i]);
        }
    }
    qsort(sites, *count, sizeof *sites, highest_first);
    while (*count && sites[*count - 1].highest <= sites->highest / 1000)
        --*count;
    return sites;
}

static void add_line(chart *drawing, const history *past, chart_line line, const double *bytes)
{
    for (size_t i = 0; i < past->count; i++)
        ARENA_APPEND(
            line.points, line.count,
            (chart_point){exactly(past->points[i].seconds * SECOND), .y = exactly(bytes[i])});
    chart_add_line(drawing, drawing->panels, line);
}

/* Each area reaches down to 0, and hides the lower part of the one before it. */
static void write_chart(FILE *stream, const memory_report *memory)
{
    const history *past = memory->past;
    chart drawing = {"timeline", "Memory over time",
                     "Live bytes, stacked by the sites that held most, and RSS. The program is "
                     "looked at from time to time, so a brief peak can fall between two looks.",
                     .columns = 1};
    chart_add_panel(&drawing, (panel){PANEL_LINES,
                                      "All processes",
                                      {.show = source_tick_duration, .kind = AXIS_TIGHT},
                                      .y = {.show = source_tick_bytes, .kind = AXIS_BYTES}});
    size_t count;
    const site_history *sites = sites_over_time(memory, &count);
    double bytes[HISTORY_POINTS];
    for (size_t i = 0; i < past->count; i++)
        bytes[i] = past->points[i].live_bytes;
    add_line(&drawing, past, (chart_line){"other sites", 0, .filled = true}, bytes);
    for (size_t top = count < CHARTED_SITES ? count : CHARTED_SITES; top > 0; top--) {
        memset(bytes, 0, sizeof bytes);
        for (size_t site = 0; site < top; site++)
            for (size_t i = 0; i < past->count; i++)
                bytes[i] += sites[site].bytes[i];
        const char *name =
            frames_show_site(stack_totals_site(memory->stacks, sites[top - 1].stack));
        add_line(&drawing, past, (chart_line){name, top, .filled = true}, bytes);
    }
    for (size_t i = 0; i < past->count; i++)
        bytes[i] = past->points[i].resident;
    if (!memory->stacks->has_foreign_ids)
        add_line(&drawing, past, (chart_line){.label = "RSS", .ink = INK_PLAIN}, bytes);
    chart_write_html(stream, &drawing);
}

static void write_flame(FILE *stream, stack_totals *stacks, stack_totals_measure by,
                        const char *(*show)(double))
{
    flame graph = {0};
    for (size_t stack = 0; stack < stacks->amounts.count; stack++)
        if (stacks->amounts.items[stack].of[by] > 0)
            flame_add(&graph, stacks->profile, stack_totals_stack(stacks, stack),
                      stacks->amounts.items[stack].of[by]);
    flame_write(stream, &graph, show);
}

static void write_kinds(const page *to, const memsys_profile *profile, const memsys_groups *groups,
                        const char *title, memsys_block_kind kind, memsys_block_kind other_kind)
{
    flame graph = {0};
    for (size_t i = 0; i < groups->count; i++) {
        const memsys_record *first = groups->items[i].first;
        if (first->kind == kind || first->kind == other_kind)
            flame_add(&graph, profile, &profile->stacks.items[first->stack],
                      groups->items[i].live.bytes);
    }
    if (graph.count)
        to->heading(to, title);
    flame_write(to->stream, &graph, show_bytes);
}

/* A graph for each kind, or a small loss would be invisible beside what is kept on purpose. */
static void write_leaks(const page *to, const leak_verdict *leaks, const leak_rules *rules,
                        size_t top)
{
    const memsys_profile *profile = leaks->profile;
    memsys_groups groups = {0};
    memsys_groups_make(profile, MEMSYS_BY_ROUTE_AND_TAG, true, &groups);
    if (groups.failed)
        give_up("no memory for the program's stacks");
    begin_section(to->stream, "leaks", "Leaks");
    write_kinds(to, profile, &groups, "Lost, directly or through another block", MEMSYS_KIND_LOST,
                MEMSYS_KIND_INDIRECT);
    write_kinds(to, profile, &groups, "Not scanned", MEMSYS_KIND_UNKNOWN, MEMSYS_KIND_UNKNOWN);
    leaks_write(leaks, rules, top, to);
    write_kinds(to, profile, &groups, "Not freed, but still reachable", MEMSYS_KIND_REACHABLE,
                MEMSYS_KIND_REACHABLE);
    end_section(to->stream);
    memsys_list_free(&groups);
}

static const struct {
    const char *name, *title;
    stack_totals_measure by;
    void (*write_table)(const memory_report *report, const page *to);
} measures[] = {{"live", "Live now", STACK_TOTALS_LIVE_BYTES, memory_write_live},
                {"peak", "Live at the peak", STACK_TOTALS_PEAK_BYTES, memory_write_peak},
                {"allocations", "Allocations", STACK_TOTALS_ALLOCS, memory_write_allocations}};

static bool has_measure(const memory_report *memory, stack_totals_measure by)
{
    return memory->stacks && (memory->is_running || by != STACK_TOTALS_LIVE_BYTES);
}

static bool has_chart(const memory_report *memory)
{
    return memory->stacks && memory->past->count > 1;
}

static void write_contents(FILE *stream, const memory_report *memory, const leak_verdict *leaks)
{
    fprintf(stream, "<nav>%s%s%s", leaks ? "<a href=\"#leaks\">Leaks</a>" : "",
            memory->growth ? "<a href=\"#growth\">Growth</a>" : "",
            has_chart(memory) ? "<a href=\"#timeline\">Memory over time</a>" : "");
    for (size_t i = 0; i < LENGTH(measures); i++)
        if (has_measure(memory, measures[i].by))
            fprintf(stream, "<a href=\"#%s\">%s</a>", measures[i].name, measures[i].title);
    fputs("<a href=\"#counts\">Counts</a></nav>\n", stream);
}

void document_write(FILE *stream, const program_report *program, const memory_report *memory,
                    const leak_verdict *leaks, const leak_rules *rules)
{
    page to = html_begin_document(stream, "memsys: where the memory goes", flame_style);
    to.paragraph(&to, program_report_has_failed(program) ? TONE_BAD : TONE_FAINT,
                 program_report_title(program));
    write_cards(stream, memory, leaks, rules);
    write_contents(stream, memory, leaks);
    text_list warnings = program_report_warnings(program);
    for (size_t i = 0; i < warnings.count; i++)
        to.paragraph(&to, TONE_WARNING, arena_format("Warning: %s.", warnings.items[i]));
    if (leaks)
        write_leaks(&to, leaks, rules, memory->top);
    if (memory->growth) {
        begin_section(stream, "growth", "Growth");
        growing_write(memory, &to);
        end_section(stream);
    }
    if (has_chart(memory))
        write_chart(stream, memory);
    for (size_t i = 0; i < LENGTH(measures); i++) {
        stack_totals_measure by = measures[i].by;
        if (!has_measure(memory, by))
            continue;
        begin_section(stream, measures[i].name, measures[i].title);
        measures[i].write_table(memory, &to);
        write_flame(stream, memory->stacks, by,
                    by == STACK_TOTALS_ALLOCS ? show_calls : show_bytes);
        end_section(stream);
    }
    begin_section(stream, "counts", "Counts");
    program_report_write(program, &to);
    fprintf(stream, "</section></main><script>\n%s</script></body></html>\n", flame_script);
}
