#include "benchmark/present/changes.h"

#include "outcome/outcome.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_FAILURES_LISTED = 100, MOST_OTHERS_LISTED = 20 };
/* Beside cells that need attention, those that do not are listed only in so short a comparison. */
enum { FEW_CELLS = 4 };

static tone tone_of(const comparison_rules *rules, verdict which, bool advice)
{
    if (which == VERDICT_WORSE || which == VERDICT_MISSING)
        return advice || (which == VERDICT_MISSING && rules->allow_missing) ? TONE_WARNING
                                                                            : TONE_BAD;
    if (which == VERDICT_INCONCLUSIVE || which == VERDICT_NOT_COMPARABLE)
        return TONE_WARNING;
    if (which == VERDICT_SAME || which == VERDICT_BOUNDED)
        return TONE_PLAIN;
    return which == VERDICT_BETTER ? TONE_GOOD : TONE_FAINT;
}

/* The rows of a report. Those of memory come last. */
typedef struct listing {
    const comparison *whole;
    bool names_subjects;
    table times, memory, better_memory;
} listing;

/* Two reports of exec have one program for their only cell, and counts have no interval. */
static bool has_cases(const comparison *whole)
{
    return !whole->new_report;
}

static table new_table(const comparison *whole, bool names_subjects)
{
    if (!has_cases(whole))
        return table_new("llrl", "verdict", "what", "change", "detail");
    return names_subjects ? table_new("llllrrl", "verdict", "workload", "allocator", "what",
                                      "change", "90% interval", "detail")
                          : table_new("lllrrl", "verdict", "workload", "what", "change",
                                      "90% interval", "detail");
}

static listing new_listing(const comparison *whole)
{
    bool differ = false;
    for (size_t i = 1; i < whole->count; i++)
        differ |= !text_equal(changes_subject(&whole->cells[i]), changes_subject(whole->cells));
    return (listing){whole, differ, new_table(whole, differ), new_table(whole, differ),
                     new_table(whole, differ)};
}

static void append_rows(table *to, const table *more)
{
    for (size_t i = more->columns; i < more->count; i++)
        table_add_toned(to, more->cells[i].tone, more->cells[i].text);
}

static void add_line(listing *to, const judgement *item, const check *result, const char *remark)
{
    table *rows = !result || !check_is_of_memory(result) ? &to->times
                  : result->verdict == VERDICT_BETTER    ? &to->better_memory
                                                         : &to->memory;
    table_add_toned(rows,
                    tone_of(&to->whole->rules, result ? result->verdict : item->verdict,
                            result && result->advice),
                    result ? changes_verdict(result) : verdict_name(item->verdict));
    /* The next column says so already. */
    bool is_count =
        result && (result->aspect == ASPECT_INSTRUCTIONS || result->aspect == ASPECT_SYSTEM_CALLS);
    if (has_cases(to->whole))
        table_add(rows, is_count ? arena_format("%s x%" PRId64, item->title, item->first->threads)
                                 : changes_workload(item));
    if (to->names_subjects)
        table_add(rows, changes_subject(item));
    table_add(rows, result ? check_name(result) : "");
    table_add(rows, result ? changes_percent(changes_shown(result).centre) : "");
    if (has_cases(to->whole))
        table_add_toned(rows, TONE_FAINT, result ? changes_interval(result) : "");
    const char *detail = result ? changes_detail(to->whole, result) : item->reason;
    text_list parts = {0};
    if (detail && *detail)
        text_list_add(&parts, detail);
    if (result == item->deciding && item->causes.count)
        text_list_add(&parts, text_join(item->causes, ", "));
    if (remark)
        text_list_add(&parts, remark);
    table_add(rows, text_join(parts, "; "));
}

static bool is_change(const check *result)
{
    return result->verdict == VERDICT_WORSE || result->verdict == VERDICT_BETTER;
}

/* One line for all of a cell's memory: the worst figure, and the names of those that went with it.
 */
static void add_memory_line(listing *to, const judgement *item)
{
    const check *end = item->checks + item->check_count, *worst = NULL;
    for (const check *each = item->checks; each < end; each++)
        if (check_is_of_memory(each) && (is_change(each) || each == item->deciding) &&
            (!worst || each->verdict < worst->verdict))
            worst = each;
    if (!worst)
        return;
    text_list others = {0};
    for (const check *each = item->checks; each < end; each++)
        if (each != worst && check_is_of_memory(each) && is_change(each) &&
            each->verdict == worst->verdict)
            text_list_add(&others,
                          arena_copy(check_name(each), strlen(check_name(each)) - strlen(" RSS")));
    add_line(to, item, worst,
             others.count ? arena_format("also %s", text_join(others, ", ")) : NULL);
}

/* A line for the check that decided, and one for each other check that found a change. */
static void add_lines(listing *to, const judgement *item)
{
    if (!item->deciding || !check_is_of_memory(item->deciding))
        add_line(to, item, item->deciding, NULL);
    for (const check *each = item->checks; each < item->checks + item->check_count; each++)
        if (each != item->deciding && !check_is_of_memory(each) &&
            (is_change(each) || (each->is_replaced && each->aspect == ASPECT_TIME)))
            add_line(to, item, each, NULL);
    add_memory_line(to, item);
}

static bool is_quiet(verdict which)
{
    return which == VERDICT_SAME || which == VERDICT_BOUNDED || which == VERDICT_NOT_TIMED;
}

static bool has_changed_time(const judgement *item)
{
    for (size_t i = 0; i < item->check_count; i++)
        if (item->checks[i].is_replaced && is_change(&item->checks[i]))
            return true;
    return false;
}

static void write_cells(const page *to, const comparison *whole, bool every_cell)
{
    const size_t *counts = whole->counts;
    size_t timed = whole->count - counts[VERDICT_NOT_TIMED];
    bool is_short =
        timed <=
        (timed == counts[VERDICT_SAME] + counts[VERDICT_BOUNDED] ? MOST_OTHERS_LISTED : FEW_CELLS);
    /* A gate that has failed leaves many cells open, and they would bury the failure. */
    bool has_failed = whole->rules.sequential && outcome_status(&whole->claims) == EXIT_FINDING;
    listing rows = new_listing(whole);
    size_t unlisted[VERDICT_COUNT] = {0}, listed[VERDICT_COUNT] = {0};
    for (const judgement *item = whole->cells; item < whole->cells + whole->count; item++) {
        size_t most = item->verdict == VERDICT_WORSE ? MOST_FAILURES_LISTED : MOST_OTHERS_LISTED;
        bool is_wanted =
            is_quiet(item->verdict) || (has_failed && item->verdict == VERDICT_INCONCLUSIVE)
                ? is_short && item->verdict != VERDICT_NOT_TIMED
                : listed[item->verdict] < most;
        is_wanted |= has_changed_time(item) && listed[item->verdict] < most;
        if (item->verdict == VERDICT_NOT_TIMED && row_is_reference(item->first))
            continue;
        (every_cell || is_wanted ? listed : unlisted)[item->verdict]++;
        if (every_cell || is_wanted)
            add_lines(&rows, item);
    }
    for (size_t i = 0; i < whole->overall_count && (every_cell || i < MOST_FAILURES_LISTED); i++)
        add_lines(&rows, &whole->overall[i]);
    page_section(to, "Cells, worst first (x2 is two threads)", &rows.times);
    append_rows(&rows.memory, &rows.better_memory);
    page_section(to, "Memory", &rows.memory);
    text_list left_out = {0};
    for (verdict which = 0; which < VERDICT_COUNT; which++)
        if (unlisted[which])
            text_list_format(&left_out, "%zu %s", unlisted[which], verdict_name(which));
    if (left_out.count > 0)
        page_format(to, TONE_FAINT, "Not listed: %s. --all lists every cell.",
                    text_join(left_out, ", "));
}

void changes_write_failures(const page *to, const comparison *whole)
{
    listing rows = new_listing(whole);
    size_t missing = whole->rules.allow_missing ? 0 : whole->counts[VERDICT_MISSING];
    for (size_t i = 0; i < whole->counts[VERDICT_WORSE] + missing; i++)
        add_lines(&rows, &whole->cells[i]);
    for (size_t i = 0; i < whole->overall_worse; i++)
        add_lines(&rows, &whole->overall[i]);
    append_rows(&rows.times, &rows.memory);
    page_section(to, "What failed", &rows.times);
}

void changes_write_checks(const page *to, const comparison *whole)
{
    listing rows = new_listing(whole);
    for (size_t i = 0; i < whole->cells->check_count; i++)
        add_line(&rows, whole->cells, &whole->cells->checks[i], NULL);
    page_section(to, "Checks", &rows.times);
}

void changes_write(const page *to, const comparison *whole, bool every_cell)
{
    const comparison_rules *rules = &whole->rules;
    if (whole->instructions.cells)
        page_format(to, TONE_FAINT, "A count of instructions or system calls is worse beyond %g%%.",
                    100 * rules->count_threshold);
    if (whole->timings.all || !whole->instructions.cells)
        page_format(to, TONE_FAINT,
                    "%s Worse is significant and beyond %g%% in one cell, or %g%% in an "
                    "allocator's cells together. Bounded has ruled out %g%%.",
                    rules->paired     ? "NEW is timed against OLD in the same rounds."
                    : rules->absolute ? "Raw times are compared."
                                      : "Times are ratios to system/direct in the same round.",
                    100 * rules->threshold, 100 * rules->overall_threshold,
                    100 * rules->threshold * (rules->strict ? 1 : COMPARISON_BOUND));
    write_cells(to, whole, every_cell);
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
    return counts[VERDICT_WORSE] + counts[VERDICT_BETTER] + counts[VERDICT_BOUNDED] +
           counts[VERDICT_SAME];
}

const char *changes_count_verdicts(const size_t *counts, const char *things)
{
    text_list parts = {0};
    size_t all = 0;
    for (verdict which = 0; which < VERDICT_COUNT; which++) {
        all += counts[which];
        if (counts[which] > 0 || which == VERDICT_WORSE)
            text_list_format(&parts, "%zu %s", counts[which], verdict_name(which));
    }
    return arena_format("judged %zu of %zu %s (%s)", judged_of(counts), all, things,
                        text_join(parts, ", "));
}

static bool has_checked_memory(const comparison *whole)
{
    for (const judgement *item = whole->cells; item < whole->cells + whole->count; item++)
        for (size_t i = 0; i < item->check_count; i++)
            if (check_is_of_memory(&item->checks[i]))
                return true;
    return false;
}

const char *changes_summary(const comparison *whole)
{
    bool passed = outcome_status(&whole->claims) == EXIT_WELL;
    text_list parts = {0}, unlike = whole->instructions.unlike;
    text_list_add(&parts, changes_count_verdicts(whole->counts, "cells"));
    if (whole->overall_worse)
        text_list_format(&parts, "%zu worse as a whole", whole->overall_worse);
    if (whole->instructions.stand_in)
        text_list_add(&parts,
                      "the machines differ, so counts stand in for the times, which are advice");
    else if (whole->timings.advice)
        text_list_add(&parts, "timing is advice");
    else if (passed && whole->timings.all)
        text_list_format(
            &parts, "apart from rare stalls, a slowdown of more than %.1f%% is ruled out in each",
            ceil(1000 * whole->timings.highest) / 10);
    else if (passed)
        text_list_format(&parts, "instructions rose by at most %g%%, and nothing was timed",
                         100 * whole->rules.count_threshold);
    if (passed && !has_checked_memory(whole))
        text_list_add(&parts, "memory was not measured");
    if (unlike.count)
        text_list_format(&parts, "the %s differ%s", text_join(unlike, " and the "),
                         unlike.count == 1 ? "s" : "");
    return text_join(parts, "; ");
}
