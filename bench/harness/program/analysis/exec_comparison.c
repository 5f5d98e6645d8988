#include "program/analysis/exec_comparison.h"

#include "base/quantity.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

exec_check exec_check_new(const char *name, figure_unit unit)
{
    return (exec_check){name, VERDICT_SAME, unit, .before = NAN, .after = NAN};
}

verdict exec_verdict_of(const exec_comparison *whole, double before, double after)
{
    double allowed = whole->rules.threshold * before;
    return after - before > allowed   ? VERDICT_WORSE
           : before - after > allowed ? VERDICT_BETTER
                                      : VERDICT_SAME;
}

void exec_check_add(exec_comparison *whole, exec_check result)
{
    ARENA_APPEND(whole->checks, whole->count, result);
    whole->counts[result.verdict]++;
}

void exec_check_refuse(exec_check *result, const char *reason)
{
    result->verdict = VERDICT_INCONCLUSIVE;
    result->reason = reason;
    result->is_in_doubt = true;
}

static int furthest_first(const void *one, const void *other, void *result)
{
    const changed_stack *a = one, *b = other;
    double more = a->rise - b->rise;
    more = ((const exec_check *)result)->verdict == VERDICT_BETTER ? -more : more;
    if (a->fails != b->fails)
        return b->fails - a->fails;
    return more != 0 ? (more < 0) - (more > 0) : (a->route > b->route) - (a->route < b->route);
}

void exec_check_sort_stacks(exec_check *result)
{
    if (result->stack_count)
        qsort_r(result->stacks, result->stack_count, sizeof *result->stacks, furthest_first,
                result);
}

/* What --duration or a person sends is no crash. */
static bool has_crashed(const saved_exec *side)
{
    int code = side->outcome.code;
    return side->outcome.ending == PROCESS_SIGNALLED && code != SIGTERM && code != SIGINT &&
           !(side->was_ended && code == SIGKILL);
}

static bool is_sound(const saved_exec *side)
{
    return side->was_ended ? !has_crashed(side) : ending_is_clean(&side->outcome);
}

static size_t unwatched_processes(const saved_exec *side)
{
    size_t count = side->counts.unseen_count;
    for (size_t i = 0; i < side->counts.process_count && !side->was_ended; i++)
        count += side->counts.processes[i].ending == SHIM_RUNNING;
    return count;
}

/* Why a side's counts are not those of the whole program, or NULL. */
static const char *blindness(const saved_exec *before, const saved_exec *after)
{
    if (before->outcome.ending == PROCESS_RUNNING || after->outcome.ending == PROCESS_RUNNING)
        return "a report is of a program that was still running; compare the final ones";
    if (after->counts.total.allocs == 0)
        return "NEW made no allocation through malloc, so nothing is known of its memory";
    if (unwatched_processes(after) || unwatched_processes(before))
        return arena_format("%s has processes that were not counted to their end; see its warnings",
                            unwatched_processes(after) ? "NEW" : "BASE");
    return NULL;
}

/* Returns why the two did not do the same work, or NULL. */
static const char *check_health(exec_comparison *whole)
{
    const saved_exec *before = whole->before, *after = whole->after;
    exec_check result = exec_check_new("health", UNIT_COUNT);
    const char *then = ending_describe(&before->outcome), *now = ending_describe(&after->outcome);
    bool is_alike = text_equal(then, now) || (is_sound(before) && is_sound(after));
    result.reason = is_alike ? now : arena_format("%s; BASE: %s", now, then);
    if (after->counts.total.live_blocks < 0) {
        result.verdict = VERDICT_WORSE;
        result.reason = "more blocks were freed than allocated";
    } else if (has_crashed(after) ||
               (!is_alike && !is_sound(after) && after->outcome.ending != PROCESS_RUNNING &&
                before->outcome.ending != PROCESS_RUNNING)) {
        result.verdict = VERDICT_WORSE;
    } else if (after->failure && is_sound(after)) {
        result.verdict = VERDICT_WORSE;
        result.reason = after->failure;
    } else if (blindness(before, after)) {
        exec_check_refuse(&result, blindness(before, after));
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
static double most_unlisted(const saved_groups *groups, bool by_bytes, bool is_ordered)
{
    double rest = by_bytes ? groups->bytes : groups->count, least = INFINITY;
    for (size_t i = 0; i < groups->listed; i++) {
        double each = by_bytes ? groups->items[i].bytes : groups->items[i].count;
        rest -= each;
        least = fmin(least, each);
    }
    return fmax(is_ordered ? fmin(rest, least) : rest, 0);
}

/* `is_ordered` if the lists are those of the largest in the check's own unit. */
static void name_stacks(exec_comparison *whole, exec_check *result, const saved_groups *then,
                        const saved_groups *now, bool is_ordered)
{
    if (!then->is_measured || !now->is_measured || then->is_estimated || now->is_estimated ||
        (result->verdict != VERDICT_WORSE && result->verdict != VERDICT_BETTER))
        return;
    bool by_bytes = result->unit == UNIT_BYTES;
    double hidden_then = most_unlisted(then, by_bytes, is_ordered);
    double hidden_now = most_unlisted(now, by_bytes, is_ordered);
    route_changes routes = stack_changes((routed_groups){whole->before, then, NULL},
                                         (routed_groups){whole->after, now, NULL});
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

static exec_check count_check(const exec_comparison *whole, const char *name, figure_unit unit,
                              size_t figure, const char *other_work)
{
    exec_check result = exec_check_new(name, unit);
    result.before = (double)*(const int64_t *)((const char *)&whole->before->counts.total + figure);
    result.after = (double)*(const int64_t *)((const char *)&whole->after->counts.total + figure);
    result.verdict =
        other_work ? VERDICT_NOT_COMPARABLE : exec_verdict_of(whole, result.before, result.after);
    result.reason = other_work;
    return result;
}

static void check_counts(exec_comparison *whole, const char *other_work)
{
    const saved_groups *then = &whole->before->allocations, *now = &whole->after->allocations;
    exec_check allocs =
        count_check(whole, "allocs", UNIT_COUNT, offsetof(shim_figures, allocs), other_work);
    exec_check bytes = count_check(whole, "bytes", UNIT_BYTES,
                                   offsetof(shim_figures, bytes_requested), other_work);
    exec_check failed =
        count_check(whole, "failed", UNIT_COUNT, offsetof(shim_figures, failed), other_work);
    name_stacks(whole, &allocs, then, now, true);
    name_stacks(whole, &bytes, then, now, false);
    exec_check_add(whole, allocs);
    exec_check_add(whole, bytes);
    if (failed.before + failed.after > 0)
        exec_check_add(whole, failed);
}

static bool has_counted_peak(const saved_exec *side)
{
    return side->peak.is_measured && !side->peak.is_estimated;
}

/* Requested bytes mean the same on any allocator, but with threads they have an error. */
static void check_peak(exec_comparison *whole)
{
    const saved_exec *before = whole->before, *after = whole->after;
    exec_check result = exec_check_new("peak", UNIT_BYTES);
    bool has_requested = has_counted_peak(before) && has_counted_peak(after);
    double error = fmax(before->peak_error, after->peak_error);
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
        if (result.verdict !=
                exec_verdict_of(whole, result.before + before->peak_error, result.after) ||
            result.verdict !=
                exec_verdict_of(whole, result.before, result.after + after->peak_error))
            result.verdict = VERDICT_INCONCLUSIVE;
    } else if (before->has_peak || has_counted_peak(before)) {
        result.verdict = VERDICT_MISSING;
        result.reason = before->has_peak ? "NEW was run without --peak"
                                         : "NEW was run without --lost or --leaks";
    } else if (after->has_peak || has_counted_peak(after)) {
        result.verdict = VERDICT_ADDED;
        result.reason = "BASE does not have it";
    } else {
        text_list_add(&whole->unmeasured, result.name);
        return;
    }
    name_stacks(whole, &result, &before->peak, &after->peak, true);
    exec_check_add(whole, result);
}

static void check_growth(exec_comparison *whole)
{
    const char *then = whole->before->growth_verdict, *now = whole->after->growth_verdict;
    exec_check result = exec_check_new("growth", UNIT_BYTES);
    result.reason = *now ? arena_format("%s; BASE: %s", now, *then ? then : "not watched")
                         : "NEW was run without --watch";
    result.verdict = !*now                          ? VERDICT_MISSING
                     : text_equal(now, "growing")   ? VERDICT_WORSE
                     : text_equal(now, "too short") ? VERDICT_INCONCLUSIVE
                     : text_equal(then, "growing")  ? VERDICT_BETTER
                                                    : VERDICT_SAME;
    result.is_in_doubt = result.verdict == VERDICT_INCONCLUSIVE;
    if (result.verdict == VERDICT_WORSE && *whole->after->growth_detail)
        text_list_add(&whole->notes, arena_format("NEW: %s", whole->after->growth_detail));
    if (*then || *now)
        exec_check_add(whole, result);
}

static const char *arguments_of(const saved_exec *side)
{
    text_list words = side->command;
    return words.count ? text_join((text_list){words.items + 1, words.count - 1}, "\n") : "";
}

static void add_notes(exec_comparison *whole)
{
    const allocator *then = &whole->before->allocator, *now = &whole->after->allocator;
    if (!text_equal(arguments_of(whole->before), arguments_of(whole->after)))
        text_list_add(&whole->notes, "The two commands have different arguments.");
    if (!text_equal(then->label, now->label) || !text_equal(then->tuned_by, now->tuned_by))
        text_list_add(&whole->notes,
                      "The two ran on different allocators or tunings, which moves a "
                      "peak by usable size.");
    const saved_exec *const sides[] = {whole->before, whole->after};
    for (size_t side = 0; side < LENGTH(sides); side++)
        for (size_t i = 0; i < sides[side]->warnings.count; i++)
            text_list_add(&whole->notes, arena_format("%s: %s.", side ? "NEW" : "BASE",
                                                      sides[side]->warnings.items[i]));
}

exec_comparison exec_comparison_make(const saved_exec *before, const saved_exec *after,
                                     comparison_rules rules)
{
    exec_comparison whole = {rules, before, .after = after};
    const char *other_work = check_health(&whole);
    exec_check_leaks(&whole);
    check_counts(&whole, other_work);
    check_peak(&whole);
    check_growth(&whole);
    add_notes(&whole);
    exec_list_claims(&whole);
    return whole;
}
