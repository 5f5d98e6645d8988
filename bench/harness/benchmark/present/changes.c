#include "benchmark/present/changes.h"

#include "base/quantity.h"
#include "benchmark/present/summary.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_FAILURES_LISTED = 100, MOST_OTHERS_LISTED = 20 };

const char *changes_workload(const judgement *item)
{
    if (item->pooled)
        return item->title;
    bool timing = text_equal(item->first->pass, "throughput");
    return arena_format("%s x%" PRId64 "%s", item->title, item->first->threads,
                        timing ? "" : arena_format(" (%s)", item->first->pass));
}

const char *changes_subject(const judgement *item)
{
    return arena_format("%s/%s", item->first->allocator, item->first->mode);
}

const char *changes_percent(double change)
{
    if (!isfinite(change))
        return "";
    if (fabs(change) < 0.0005)
        return change == 0 ? "0.0%" : change > 0 ? "+0.0%" : "-0.0%";
    return arena_format(fabs(change) < 1 ? "%+.1f%%" : "%+.0f%%", 100 * change);
}

estimate changes_shown(const check *result)
{
    estimate cost = result->change;
    if (!result->metric || !result->metric->higher_is_better)
        return cost;
    return (estimate){1 / (1 + cost.centre) - 1, 1 / (1 + cost.high) - 1, 1 / (1 + cost.low) - 1,
                      cost.count};
}

static const char *interval_of(const check *result)
{
    if (!isfinite(changes_shown(result).low) || !isfinite(changes_shown(result).high))
        return "";
    return arena_format("%s to %s", changes_percent(changes_shown(result).low),
                        changes_percent(changes_shown(result).high));
}

/* The reason, or else the figures behind the change. */
static const char *detail_of(const comparison *whole, const check *result)
{
    if (result->reason)
        return result->reason;
    if (result->aspect == ASPECT_BUDGET)
        return arena_format("%g%% allowed", 100 * whole->rules.budget);
    if (isnan(result->before) || isnan(result->after))
        return "";
    if (result->unit == UNIT_OF_METRIC)
        return arena_format("%s to %s", metrics_show(result->before, result->metric),
                            metrics_show(result->after, result->metric));
    if (result->unit == UNIT_BYTES)
        return arena_format("%s to %s", show_bytes(result->before), show_bytes(result->after));
    if (result->unit == UNIT_NS || result->unit == UNIT_NS_PER_OP)
        return arena_format("%s to %s%s", show_duration(result->before),
                            show_duration(result->after), result->unit == UNIT_NS ? "" : " an op");
    if (result->unit == UNIT_RATIO)
        return arena_format("%sx to %sx", show_three_digits(result->before),
                            show_three_digits(result->after));
    return "";
}

static const char *verdict_text(const check *result)
{
    return arena_format("%s%s", verdict_name(result->verdict), result->advice ? " (advice)" : "");
}

const char *changes_describe(const comparison *whole, const check *result)
{
    const char *interval = interval_of(result),
               *change = changes_percent(changes_shown(result).centre);
    const char *detail = detail_of(whole, result);
    text_list parts = {0};
    if (*change)
        text_list_add(&parts, *interval ? arena_format("%s (%s)", change, interval) : change);
    if (*detail)
        text_list_add(&parts, detail);
    return arena_format("%s %s%s%s", check_name(result), verdict_text(result),
                        parts.count ? ": " : "", text_join(parts, ", "));
}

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
                    result ? verdict_text(result) : verdict_name(item->verdict));
    table_add(rows, changes_workload(item));
    table_add(rows, changes_subject(item));
    table_add(rows, result ? check_name(result) : "");
    table_add(rows, result ? changes_percent(changes_shown(result).centre) : "");
    table_add_toned(rows, TONE_FAINT, result ? interval_of(result) : "");
    table_add(rows, result ? detail_of(whole, result) : item->reason ? item->reason : "");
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
        if (listed[which] < whole->tally[which])
            text_list_add(&left_out, arena_format("%zu %s", whole->tally[which] - listed[which],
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
    size_t missing = whole->rules.allow_missing ? 0 : whole->tally[VERDICT_MISSING];
    for (size_t i = 0; i < whole->tally[VERDICT_WORSE] + missing; i++)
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

static size_t judged_of(const size_t *tally)
{
    return tally[VERDICT_WORSE] + tally[VERDICT_BETTER] + tally[VERDICT_SAME];
}

const char *changes_tally(enum exit_status status, const size_t *tally, const char *things)
{
    static const char *const words[] = {"Passed", "Failed", "No verdict"};
    text_list parts = {0};
    size_t all = 0;
    for (verdict which = 0; which < VERDICT_COUNT; which++) {
        all += tally[which];
        if (tally[which] > 0 || which == VERDICT_WORSE)
            text_list_add(&parts, arena_format("%zu %s", tally[which], verdict_name(which)));
    }
    return arena_format("%s: judged %zu of %zu %s (%s)", words[status], judged_of(tally), all,
                        things, text_join(parts, ", "));
}

const char *changes_outcome(const comparison *whole)
{
    return arena_format(
        "%s%s%s.", changes_tally(whole->status, whole->tally, "cells"),
        whole->overall_worse ? arena_format("; %zu worse as a whole", whole->overall_worse) : "",
        whole->timings.advice ? "; timing is advice"
        : judged_of(whole->tally) && whole->unjudged.count
            ? arena_format("; no verdict on the time of %s",
                           text_printable(text_join(whole->unjudged, ", ")))
            : "");
}

void changes_write_outcome(const page *to, const comparison *whole)
{
    to->paragraph(to, whole->status == EXIT_WELL ? TONE_GOOD : TONE_BAD, changes_outcome(whole));
}
