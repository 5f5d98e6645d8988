#include "program/analysis/exec_comparison.h"

#include "base/quantity.h"
#include "program/report/program_claims.h"

#include <math.h>
#include <signal.h>

/* What --duration or a person sends is no crash. */
static bool has_crashed(const program_report *side)
{
    int code = report_ending(side)->code;
    return report_ending(side)->ending == PROCESS_SIGNALLED && code != SIGTERM && code != SIGINT &&
           !(side->was_ended && code == SIGKILL);
}

static bool is_sound(const program_report *side)
{
    return side->was_ended ? !has_crashed(side) : ending_is_clean(report_ending(side));
}

static size_t unwatched_processes(const program_report *side)
{
    size_t count = side->counts.unseen_count;
    for (size_t i = 0; i < side->counts.process_count && !side->was_ended; i++)
        count += side->counts.processes[i].ending == SHIM_RUNNING;
    return count;
}

/* Why a side's counts are not those of the whole program, or NULL. */
static const char *why_incomplete(const program_report *before, const program_report *after)
{
    if (before->is_running || after->is_running)
        return "a report is of a program that was still running; compare the final ones";
    if (after->counts.total.allocs == 0)
        return "NEW made no allocation through malloc, so nothing is known of its memory";
    if (unwatched_processes(after) || unwatched_processes(before))
        return arena_format("%s has processes that were not counted to their end; see its warnings",
                            unwatched_processes(after) ? "NEW" : "BASE");
    return NULL;
}

/* Returns why the two did not do the same work, or NULL. */
static const char *check_health(comparison *whole)
{
    const program_report *before = whole->base_report, *after = whole->new_report;
    check result = exec_check_new(ASPECT_HEALTH, UNIT_COUNT);
    const char *then = ending_describe(report_ending(before)),
               *now = ending_describe(report_ending(after));
    bool is_alike = text_equal(then, now) || (is_sound(before) && is_sound(after));
    result.reason = is_alike ? now : arena_format("%s; BASE: %s", now, then);
    if (after->counts.total.live_blocks < 0) {
        result.verdict = VERDICT_WORSE;
        result.reason = "more blocks were freed than allocated";
    } else if (has_crashed(after) ||
               (!is_alike && !is_sound(after) && !after->is_running && !before->is_running)) {
        result.verdict = VERDICT_WORSE;
    } else if (program_claims_fault(after)) {
        result.verdict = VERDICT_WORSE;
        result.reason = program_claims_fault(after);
    } else if (why_incomplete(before, after)) {
        exec_check_refuse(&result, why_incomplete(before, after));
    } else if (!is_alike) {
        exec_check_refuse(
            &result,
            arena_format("BASE failed (%s), so its counts are no measure; run it again", then));
    }
    exec_check_add(whole, result);
    if (!is_alike)
        return "the two ended differently";
    return before->was_ended || after->was_ended ? "under --duration the work is not fixed" : NULL;
}

/* The most that a stack can have that the list does not name. */
static double most_unlisted(const report_measure *measure, bool by_bytes, bool is_ordered)
{
    double rest = by_bytes ? measure->bytes : measure->count, least = INFINITY;
    for (size_t i = 0; i < measure->groups.count; i++) {
        double each = report_value(&measure->groups.items[i], !by_bytes);
        rest -= each;
        least = fmin(least, each);
    }
    return fmax(is_ordered ? fmin(rest, least) : rest, 0);
}

/* `is_ordered` if the lists are those of the largest in the check's own unit. */
static void name_stacks(comparison *whole, check *result, const report_measure *then,
                        const report_measure *now, bool is_ordered)
{
    if (!then->is_measured || !now->is_measured || then->is_estimated || now->is_estimated ||
        (result->verdict != VERDICT_WORSE && result->verdict != VERDICT_BETTER))
        return;
    bool by_bytes = result->unit == UNIT_BYTES;
    double hidden_then = most_unlisted(then, by_bytes, is_ordered);
    double hidden_now = most_unlisted(now, by_bytes, is_ordered);
    route_changes routes =
        stack_changes((routed_groups){then->groups, NULL}, (routed_groups){now->groups, NULL},
                      whole->rules.threshold);
    double explained = 0;
    for (const route_change *route = routes.items; route < routes.items + routes.count; route++) {
        changed_stack change = {route,
                                .before = by_bytes ? route->before.bytes : route->before.count,
                                .after = by_bytes ? route->after.bytes : route->after.count};
        change.rise = change.after - change.before;
        if (!route->before.stacks && hidden_then > 0) {
            change.rise = fmax(change.after - hidden_then, 0);
            change.before = NAN;
        } else if (!route->after.stacks && hidden_now > 0) {
            change.rise = fmin(hidden_now - change.before, 0);
            change.after = NAN;
        }
        change.how = change.rise > 0     ? change.before == 0 ? "new" : "more"
                     : change.after == 0 ? "gone"
                                         : "less";
        explained += change.rise;
        if (result->verdict == VERDICT_WORSE ? change.rise > 0 : change.rise < 0)
            ARENA_APPEND(result->stacks, result->stack_count, change);
    }
    exec_check_sort_stacks(result);
    const char *note = "The files list only the largest stacks, and much of a change lies in "
                       "others. With --top=0, exec lists all.";
    if (hidden_then + hidden_now > 0 && explained / (result->after - result->before) < 0.5 &&
        !text_list_has(whole->notes, note))
        text_list_add(&whole->notes, note);
}

static check count_check(const comparison *whole, aspect which, figure_unit unit, size_t figure,
                         const char *other_work)
{
    check result = exec_check_new(which, unit);
    result.before =
        (double)*(const int64_t *)((const char *)&whole->base_report->counts.total + figure);
    result.after =
        (double)*(const int64_t *)((const char *)&whole->new_report->counts.total + figure);
    result.verdict =
        other_work ? VERDICT_NOT_COMPARABLE : exec_verdict_of(whole, result.before, result.after);
    result.reason = other_work;
    return result;
}

static void check_counts(comparison *whole, const char *other_work)
{
    const report_measure *then = &whole->base_report->allocations,
                         *now = &whole->new_report->allocations;
    check allocs =
        count_check(whole, ASPECT_ALLOCS, UNIT_COUNT, offsetof(shim_figures, allocs), other_work);
    check bytes = count_check(whole, ASPECT_BYTES, UNIT_BYTES,
                              offsetof(shim_figures, bytes_requested), other_work);
    check failed =
        count_check(whole, ASPECT_FAILED, UNIT_COUNT, offsetof(shim_figures, failed), other_work);
    name_stacks(whole, &allocs, then, now, true);
    name_stacks(whole, &bytes, then, now, false);
    exec_check_add(whole, allocs);
    exec_check_add(whole, bytes);
    if (failed.before + failed.after > 0)
        exec_check_add(whole, failed);
}

static bool has_counted_peak(const program_report *side)
{
    return side->peak.is_measured && !side->peak.is_estimated;
}

/* Requested bytes mean the same on any allocator, but with threads they have an error. */
static void check_peak(comparison *whole)
{
    const program_report *before = whole->base_report, *after = whole->new_report;
    check result = exec_check_new(ASPECT_PEAK, UNIT_BYTES);
    bool has_requested = has_counted_peak(before) && has_counted_peak(after);
    double before_error = fmax(before->peak.error_bytes, 0),
           after_error = fmax(after->peak.error_bytes, 0);
    double error = fmax(before_error, after_error);
    if (before->has_peak && after->has_peak && (!has_requested || error > 0)) {
        result.before = (double)before->counts.total.peak_bytes;
        result.after = (double)after->counts.total.peak_bytes;
        result.verdict = exec_verdict_of(whole, result.before, result.after);
        result.reason = "by usable size";
    } else if (has_requested) {
        result.before = before->peak.bytes;
        result.after = after->peak.bytes;
        result.verdict = exec_verdict_of(whole, result.before, result.after);
        if (error > 0)
            result.reason = arena_format("with threads, each may be %s too low; --peak is exact",
                                         show_bytes(error));
        double bound = whole->rules.threshold * (whole->rules.strict ? 1 : COMPARISON_BOUND);
        bool is_bounded = result.after + after_error <= (1 + bound) * result.before;
        if (result.verdict != exec_verdict_of(whole, result.before + before_error, result.after) ||
            result.verdict != exec_verdict_of(whole, result.before, result.after + after_error))
            result.verdict = is_bounded ? VERDICT_BOUNDED : VERDICT_INCONCLUSIVE;
    } else if (before->has_peak || has_counted_peak(before)) {
        result.verdict = VERDICT_MISSING;
        result.reason = before->has_peak ? "NEW was run without --peak"
                                         : "NEW was run without --lost or --leaks";
    } else if (after->has_peak || has_counted_peak(after)) {
        result.verdict = VERDICT_ADDED;
        result.reason = "BASE does not have it";
    } else {
        text_list_add(&whole->unmeasured, check_name(&result));
        return;
    }
    name_stacks(whole, &result, &before->peak, &after->peak, true);
    exec_check_add(whole, result);
}

static void check_growth(comparison *whole)
{
    const report_growth *then = &whole->base_report->growth, *now = &whole->new_report->growth;
    check result = exec_check_new(ASPECT_GROWTH, UNIT_BYTES);
    result.reason = now->is_measured ? arena_format("%s; BASE: %s", report_trends[now->verdict],
                                                    then->is_measured ? report_trends[then->verdict]
                                                                      : "not watched")
                                     : "NEW was run without --watch";
    result.verdict = !now->is_measured                  ? VERDICT_MISSING
                     : now->verdict == GROWTH_GROWING   ? VERDICT_WORSE
                     : now->verdict == GROWTH_TOO_SHORT ? VERDICT_INCONCLUSIVE
                     : then->verdict == GROWTH_GROWING  ? VERDICT_BETTER
                                                        : VERDICT_SAME;
    result.lacks_figure = result.verdict == VERDICT_INCONCLUSIVE;
    if (result.verdict == VERDICT_WORSE && *now->detail)
        text_list_format(&whole->notes, "NEW: %s", now->detail);
    if (then->is_measured || now->is_measured)
        exec_check_add(whole, result);
}

static const char *arguments_of(const program_report *side)
{
    text_list words = side->command;
    return words.count ? text_join((text_list){words.items + 1, words.count - 1}, "\n") : "";
}

static void add_notes(comparison *whole)
{
    const program_report *then = whole->base_report, *now = whole->new_report;
    if (!text_equal(arguments_of(whole->base_report), arguments_of(whole->new_report)))
        text_list_add(&whole->notes, "The two commands have different arguments.");
    if (!text_equal(then->allocator, now->allocator) ||
        !text_equal(then->allocator_tuning, now->allocator_tuning))
        text_list_add(&whole->notes,
                      "The two ran on different allocators or tunings, which moves a "
                      "peak by usable size.");
    const program_report *const sides[] = {whole->base_report, whole->new_report};
    for (size_t side = 0; side < LENGTH(sides); side++)
        for (size_t i = 0; i < sides[side]->warnings.count; i++)
            text_list_format(&whole->notes, "%s: %s.", side ? "NEW" : "BASE",
                             sides[side]->warnings.items[i]);
}

comparison exec_comparison_make(const program_report *before, const program_report *after,
                                comparison_rules rules)
{
    comparison whole = {rules, .base_report = before, .new_report = after,
                        .cells = arena_alloc(1, sizeof(judgement)), .count = 1};
    const char *other_work = check_health(&whole);
    exec_check_leaks(&whole);
    check_counts(&whole, other_work);
    check_peak(&whole);
    check_growth(&whole);
    add_notes(&whole);
    exec_list_claims(&whole);
    return whole;
}
