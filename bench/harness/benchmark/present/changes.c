#include "benchmark/present/changes.h"

#include "benchmark/present/summary_format.h"
#include "render/outcome_line.h"

enum { MOST_FAILURES_LISTED = 100, MOST_OTHERS_LISTED = 20 };

tone changes_tone(const comparison_rules *rules, verdict which, bool advice)
{
    if (which == VERDICT_WORSE || which == VERDICT_MISSING)
        return advice || (which == VERDICT_MISSING && rules->allow_missing) ? TONE_WARNING
                                                                            : TONE_BAD;
    if (which == VERDICT_INCONCLUSIVE || which == VERDICT_NOT_COMPARABLE)
        return TONE_WARNING;
    return which == VERDICT_BETTER ? TONE_GOOD : which == VERDICT_SAME ? TONE_PLAIN : TONE_FAINT;
}

static void add_line(table *rows, const comparison *whole, const judgement *item,
                     const check *result)
{
    table_add_toned(rows,
                    changes_tone(&whole->rules, result ? result->verdict : item->verdict,
                                 result && result->advice),
                    result ? changes_verdict(result) : verdict_name(item->verdict));
    table_add(rows, changes_workload(item));
    table_add(rows, changes_subject(item));
    table_add(rows, result ? check_name(result) : "");
    table_add(rows, result ? changes_percent(changes_shown(result).centre) : "");
    table_add_toned(rows, TONE_FAINT, result ? changes_interval(result) : "");
    table_add(rows, result ? changes_detail(whole, result) : item->reason ? item->reason : "");
}

/* A line for the check that decided, and one for each other check that found a change. */
static void add_lines(table *rows, const comparison *whole, const judgement *item)
{
    add_line(rows, whole, item, item->deciding);
    for (const check *each = item->checks; each < item->checks + item->check_count; each++)
        if (each != item->deciding &&
            (each->verdict == VERDICT_WORSE || each->verdict == VERDICT_BETTER))
            add_line(rows, whole, item, each);
}

static table new_table(void)
{
    return table_new("llllrrl", "verdict", "workload", "allocator", "what", "change",
                     "90% interval", "detail");
}

static void write_cells(const page *to, const comparison *whole, bool every_cell)
{
    table rows = new_table();
    size_t listed[VERDICT_COUNT] = {0};
    for (const judgement *item = whole->cells; item < whole->cells + whole->count; item++) {
        size_t most = item->verdict == VERDICT_WORSE ? MOST_FAILURES_LISTED : MOST_OTHERS_LISTED;
        bool quiet = item->verdict == VERDICT_SAME || item->verdict == VERDICT_NOT_TIMED;
        /* A short comparison is shown whole. */
        if (every_cell || whole->count <= MOST_OTHERS_LISTED ||
            (!quiet && listed[item->verdict] < most)) {
            listed[item->verdict]++;
            add_lines(&rows, whole, item);
        }
    }
    to->heading(to, "Cells, worst first (x2 is two threads)");
    if (!table_is_empty(&rows))
        to->table(to, &rows);
    text_list left_out = {0};
    for (verdict which = 0; which < VERDICT_COUNT; which++)
        if (listed[which] < whole->counts[which])
            text_list_add(&left_out, arena_format("%zu %s", whole->counts[which] - listed[which],
                                                  verdict_name(which)));
    if (left_out.count > 0)
        to->paragraph(
            to, TONE_FAINT,
            arena_format("Not listed: %s. --all lists every cell.", text_join(left_out, ", ")));
}

void changes_write_failures(const page *to, const comparison *whole)
{
    table rows = new_table();
    for (size_t i = 0; i < whole->overall_worse; i++)
        add_lines(&rows, whole, &whole->overall[i]);
    size_t missing = whole->rules.allow_missing ? 0 : whole->counts[VERDICT_MISSING];
    for (size_t i = 0; i < whole->counts[VERDICT_WORSE] + missing; i++)
        add_lines(&rows, whole, &whole->cells[i]);
    summary_section(to, "What failed", &rows);
}

void changes_write(const page *to, const comparison *whole, bool every_cell)
{
    const comparison_rules *rules = &whole->rules;
    to->paragraph(to, TONE_FAINT,
                  arena_format("%s A change counts if it is significant and beyond %g%% in one "
                               "cell, or %g%% over an allocator's cells together.",
                               rules->paired ? "NEW is timed against OLD in the same rounds."
                               : rules->absolute
                                   ? "Raw times are compared."
                                   : "Times are ratios to system/direct in the same round.",
                               100 * rules->threshold, 100 * rules->overall_threshold));
    write_cells(to, whole, every_cell);
    table rows = new_table();
    for (size_t i = 0; i < whole->overall_count && (every_cell || i < MOST_FAILURES_LISTED); i++)
        add_lines(&rows, whole, &whole->overall[i]);
    summary_section(to, "Each allocator and mode as a whole", &rows);
    changes_write_notes(to, whole->notes);
}

void changes_write_notes(const page *to, text_list notes)
{
    if (notes.count > 0)
        to->heading(to, "Notes");
    for (size_t i = 0; i < notes.count; i++)
        to->paragraph(to, TONE_WARNING, notes.items[i]);
}

static size_t judged_of(const size_t *counts)
{
    return counts[VERDICT_WORSE] + counts[VERDICT_BETTER] + counts[VERDICT_SAME];
}

const char *changes_count_verdicts(const size_t *counts, const char *things)
{
    text_list parts = {0};
    size_t all = 0;
    for (verdict which = 0; which < VERDICT_COUNT; which++) {
        all += counts[which];
        if (counts[which] > 0 || which == VERDICT_WORSE)
            text_list_add(&parts, arena_format("%zu %s", counts[which], verdict_name(which)));
    }
    return arena_format("judged %zu of %zu %s (%s)", judged_of(counts), all, things,
                        text_join(parts, ", "));
}

const char *changes_summary(const comparison *whole)
{
    return arena_format(
        "%s%s%s", changes_count_verdicts(whole->counts, "cells"),
        whole->overall_worse ? arena_format("; %zu worse as a whole", whole->overall_worse) : "",
        whole->timings.advice ? "; timing is advice"
        : judged_of(whole->counts) && whole->unjudged.count
            ? arena_format("; no verdict on the time of %s",
                           text_printable(text_join(whole->unjudged, ", ")))
            : "");
}

void changes_write_outcome(const page *to, const comparison *whole)
{
    page_write_outcome(to, &whole->claims, changes_summary(whole));
}
