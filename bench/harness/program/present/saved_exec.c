#include "program/present/saved_exec.h"

#include "base/quantity.h"
#include "benchmark/present/changes.h"
#include "outcome/outcome.h"
#include "profile/analyse/names.h"
#include "profile/export/formats.h"
#include "program/analysis/program_claims.h"
#include "program/present/flame.h"
#include "program/present/frames.h"
#include "program/present/program.h"
#include "render/html.h"
#include "render/plot.h"

#include <math.h>

enum { MOST_SHOWN = 10, CALLERS_SHOWN = 2 };

static program_report report_of(const saved_exec *saved)
{
    return (program_report){
        saved->command, &saved->allocator,           saved->outcome,
        saved->counts,  .has_peak = saved->has_peak, .was_ended = saved->was_ended};
}

const char *saved_title(const saved_exec *saved)
{
    program_report report = report_of(saved);
    return program_report_title(&report);
}

static int64_t whole(double figure)
{
    return (int64_t)memsys_whole(figure);
}

const char *saved_show_amount(double bytes, double blocks)
{
    return arena_format("%s in %s", show_counted(whole(bytes), "byte", "bytes"),
                        show_counted(whole(blocks), "block", "blocks"));
}

const char *saved_show_route(const saved_exec *saved, const memsys_stack *stack)
{
    const memsys_frame *site = memsys_stack_site(&saved->frames, stack);
    text_list parts = {0};
    text_list_add(&parts, frames_show_site(site));
    bool is_past_site = false;
    for (size_t depth = 0; depth < stack->frame_count && parts.count <= CALLERS_SHOWN; depth++) {
        const memsys_resolved_frame *frame = memsys_stack_frame(&saved->frames, stack, depth);
        char label[MEMSYS_LABEL_SIZE], room[MEMSYS_SHORT_NAME_SIZE];
        if (is_past_site && !frame->is_plumbing)
            text_list_add(
                &parts,
                text_printable(arena_format(
                    "%s", memsys_short_name(memsys_frame_label(&frame->shown, label), room))));
        is_past_site |= &frame->shown == site;
        if (text_equal(frame->shown.function, "main"))
            break;
    }
    return text_join(parts, " < ");
}

typedef struct writer {
    const page *to;
    const saved_exec *saved;
    size_t most;
    bool draws; /* the page is HTML */
} writer;

static const char *show_calls(double calls)
{
    return show_counted(whole(calls), "call", "calls");
}

static bool is_charged(const saved_leaks *leaks, const saved_group *group)
{
    return !leaks->only_lost || group->kind != MEMSYS_KIND_REACHABLE;
}

static void draw(const writer *out, const saved_groups *groups, bool by_calls)
{
    const saved_leaks *leaks = &out->saved->leaks;
    flame graph = {0};
    for (size_t i = 0; out->draws && i < groups->listed; i++) {
        const saved_group *each = &groups->items[i];
        if (groups != &leaks->groups || is_charged(leaks, each))
            flame_add(&graph, &out->saved->frames, &each->stack,
                      by_calls ? each->count : each->bytes);
    }
    flame_write(out->to->stream, &graph, by_calls ? show_calls : show_bytes);
}

static void write_rest(const writer *out, size_t count)
{
    if (count > out->most)
        out->to->paragraph(
            out->to, TONE_FAINT,
            arena_format("Not shown: %s. --details lists all.",
                         show_counted((int64_t)(count - out->most), "more stack", "more stacks")));
}

static const char *show_leak(double bytes, double blocks, memsys_block_kind kind)
{
    static const char *const words[] = {[MEMSYS_KIND_UNKNOWN] = "not scanned",
                                        [MEMSYS_KIND_LOST] = "lost",
                                        [MEMSYS_KIND_INDIRECT] = "lost through another",
                                        [MEMSYS_KIND_REACHABLE] = "reachable"};
    return arena_format("%s, %s", saved_show_amount(bytes, blocks), words[kind]);
}

static void write_leaks(const writer *out)
{
    const saved_leaks *leaks = &out->saved->leaks;
    const page *to = out->to;
    to->heading(to,
                leaks->only_lost ? "Lost blocks, by stack" : "Blocks not freed at exit, by stack");
    text_list stacks = {0};
    size_t charged = 0;
    double bytes[MEMSYS_KIND_REACHABLE + 1] = {0}, blocks[MEMSYS_KIND_REACHABLE + 1] = {0};
    for (size_t i = 0; i < leaks->groups.listed; i++) {
        const saved_group *each = &leaks->groups.items[i];
        bytes[each->kind] += each->bytes;
        blocks[each->kind] += each->count;
        if (is_charged(leaks, each) && charged++ < out->most)
            text_list_add(&stacks,
                          arena_format("%s:\n%s", show_leak(each->bytes, each->count, each->kind),
                                       frames_show_stack(&out->saved->frames, &each->stack)));
    }
    static const memsys_block_kind kinds[] = {MEMSYS_KIND_LOST, MEMSYS_KIND_INDIRECT,
                                              MEMSYS_KIND_REACHABLE, MEMSYS_KIND_UNKNOWN};
    text_list sums = {0};
    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (blocks[kinds[i]] > 0)
            text_list_add(&sums, show_leak(bytes[kinds[i]], blocks[kinds[i]], kinds[i]));
    if (leaks->suppressed_bytes > 0)
        text_list_add(&sums, arena_format("%s, suppressed", show_bytes(leaks->suppressed_bytes)));
    to->paragraph(to, TONE_PLAIN,
                  sums.count ? arena_format("In all: %s.", text_join(sums, "; ")) : "None.");
    draw(out, &leaks->groups, false);
    if (stacks.count)
        to->verbatim(to, text_join(stacks, "\n"));
    write_rest(out, charged);
}

static void write_groups(const writer *out, const char *title, const saved_groups *groups)
{
    const saved_exec *saved = out->saved;
    bool by_calls = groups == &saved->allocations;
    if (!groups->is_measured || groups->count == 0)
        return;
    double listed = 0, all = by_calls ? groups->count : groups->bytes;
    table rows = table_new("rrrl", "bytes", by_calls ? "calls" : "blocks", "share", "stack");
    for (size_t i = 0; i < groups->listed; i++) {
        const saved_group *each = &groups->items[i];
        double part = by_calls ? each->count : each->bytes;
        listed += part;
        if (i >= out->most)
            continue;
        table_add(&rows, show_bytes(each->bytes));
        table_add(&rows, show_count(whole(each->count)));
        table_add(&rows, arena_format("%.1f%%", 100 * part / fmax(all, 1)));
        table_add(&rows, saved_show_route(saved, &each->stack));
    }
    const char *error = groups->is_estimated ? ", estimated from samples"
                        : groups == &saved->peak && saved->peak_error > 0
                            ? arena_format(", or up to %s more", show_bytes(saved->peak_error))
                            : "";
    out->to->heading(out->to, title);
    out->to->paragraph(
        out->to, TONE_PLAIN,
        arena_format("%s in %s%s.%s", show_bytes(groups->bytes),
                     by_calls ? show_calls(groups->count)
                              : show_counted(whole(groups->count), "block", "blocks"),
                     error,
                     listed + (groups->is_estimated ? (double)groups->listed : 0) < all
                         ? arena_format(" The file has the stacks of %.1f%% of the %s.",
                                        floor(1000 * listed / all) / 10,
                                        by_calls ? "calls" : "bytes")
                         : ""));
    if (groups->listed)
        out->to->table(out->to, &rows);
    write_rest(out, groups->listed);
    draw(out, groups, by_calls);
}

static void write_growth(const writer *out)
{
    const saved_exec *saved = out->saved;
    table rows = table_new("rl", "an hour", "stack");
    for (size_t i = 0; i < saved->growth.listed && i < out->most; i++) {
        table_add(&rows, show_bytes(saved->growth.items[i].bytes));
        table_add(&rows, saved_show_route(saved, &saved->growth.items[i].stack));
    }
    out->to->heading(out->to, "Growth");
    out->to->paragraph(out->to, TONE_PLAIN, saved->growth_detail);
    if (saved->growth.listed)
        out->to->table(out->to, &rows);
    write_rest(out, saved->growth.listed);
}

static void write_plots(const writer *out)
{
    size_t count = out->saved->point_count;
    const saved_point *points = out->saved->points;
    if (count < 2 || points[count - 1].seconds < 1)
        return;
    plot_point *live = arena_alloc(count, sizeof *live),
               *resident = arena_alloc(count, sizeof *live);
    for (size_t i = 0; i < count; i++) {
        live[i] = (plot_point){points[i].seconds, points[i].live_bytes};
        resident[i] = (plot_point){points[i].seconds, points[i].resident};
    }
    out->to->heading(out->to, "Memory over time");
    plot_write(out->to, live, count, 0, "live bytes");
    plot_write(out->to, resident, count, 0, "RSS");
}

static void write_all(const page *to, const saved_exec *saved, bool in_full, bool draws)
{
    const writer out = {to, saved, in_full ? SIZE_MAX : MOST_SHOWN, draws};
    program_report report = report_of(saved);
    if (!draws)
        program_report_write(&report, to);
    if (saved->leaks.groups.is_measured)
        write_leaks(&out);
    if (saved->growth.is_measured)
        write_growth(&out);
    write_groups(&out, "Live", &saved->live);
    write_groups(&out, "Live at the peak", &saved->peak);
    write_groups(&out, "Allocations", &saved->allocations);
    write_plots(&out);
    if (draws)
        program_report_write(&report, to);
    changes_write_notes(to, saved->warnings);
}

void saved_write(const page *to, const saved_exec *saved, bool in_full)
{
    write_all(to, saved, in_full, false);
}

static program_evidence evidence_of(const saved_exec *saved)
{
    const saved_leaks *leaks = &saved->leaks;
    return (program_evidence){.outcome = &saved->outcome,
                              .was_ended = saved->was_ended,
                              .counts = &saved->counts,
                              .leaks = {.is_asked = leaks->groups.is_measured,
                                        .only_lost = leaks->only_lost,
                                        .is_over_budget = leaks->is_over_budget,
                                        .blocks = whole(leaks->groups.count),
                                        .bytes = whole(leaks->groups.bytes),
                                        .has_suppressed = leaks->suppressed_bytes > 0,
                                        .lacks_blocks = leaks->lacks_blocks,
                                        .has_unknown = leaks->has_unknown,
                                        .unscanned = leaks->unscanned},
                              .growth = {saved->growth.is_measured ? saved->growth_verdict : NULL,
                                         saved->growth_detail, saved->lacks_stacks}};
}

void saved_write_outcome(const page *to, const saved_exec *saved)
{
    program_evidence evidence = evidence_of(saved);
    claim_list claims = program_claims(&evidence);
    if (claims.count)
        to->paragraph(to, outcome_status(&claims) == EXIT_WELL ? TONE_GOOD : TONE_BAD,
                      outcome_line(&claims, program_claims_summary(&evidence, &claims)));
}

int saved_conclude(const saved_exec *saved, FILE *screen, FILE *junit)
{
    program_evidence evidence = evidence_of(saved);
    claim_list claims = program_claims(&evidence);
    int status =
        outcome_conclude(&claims, program_claims_summary(&evidence, &claims), screen, junit);
    return program_has_failed(&saved->outcome, saved->was_ended) ? EXIT_FINDING : status;
}

void saved_write_verdicts(const page *to, const saved_exec *saved)
{
    const saved_leaks *leaks = &saved->leaks;
    program_report report = report_of(saved);
    bool has_failed = program_report_has_failed(&report);
    bool is_growing = text_equal(saved->growth_verdict, "growing");
    bool is_partial = leaks->lacks_blocks || (leaks->only_lost && leaks->has_unknown);
    if (has_failed)
        to->paragraph(to, TONE_BAD,
                      arena_format("The program failed: %s.", ending_describe(&saved->outcome)));
    if (saved->growth.is_measured)
        to->paragraph(to, is_growing ? TONE_BAD : TONE_PLAIN,
                      arena_format("Growth: %s.", saved->growth_verdict));
    for (size_t i = 0; i < leaks->unscanned.count; i++)
        to->paragraph(to, TONE_WARNING, arena_format("%s.", leaks->unscanned.items[i]));
    const char *charged =
        arena_format("%s %s", saved_show_amount(leaks->groups.bytes, leaks->groups.count),
                     leaks->only_lost ? "lost" : "not freed");
    if (!leaks->groups.is_measured)
        to->paragraph(to, TONE_FAINT, "Leaks: not judged; exec --lost does that.");
    else if (leaks->is_over_budget)
        to->paragraph(to, TONE_BAD, arena_format("Leaks: %s, which is over the budget.", charged));
    else if (is_partial)
        to->paragraph(to, TONE_BAD, "Leaks: no verdict, as not every block could be judged.");
    else if (leaks->groups.count == 0)
        to->paragraph(to, TONE_GOOD,
                      leaks->suppressed_bytes > 0 ? "Leaks: none but what is suppressed."
                                                  : "Leaks: none.");
    else
        to->paragraph(to, TONE_GOOD,
                      arena_format("Leaks: %s, which is within the budget.", charged));
}

void saved_write_html(FILE *stream, const saved_exec *saved, bool in_full)
{
    page to = html_begin_document(stream, "memsys: where the memory goes", flame_style);
    to.paragraph(&to, TONE_FAINT, saved_title(saved));
    saved_write_outcome(&to, saved);
    saved_write_verdicts(&to, saved);
    write_all(&to, saved, in_full, true);
    fprintf(stream, "</main><script>\n%s</script></body></html>\n", flame_script);
}
