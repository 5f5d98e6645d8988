/* The checks of what a program lost, or, where the files cannot tell that, did not free. */
#include "program/analysis/exec_check.h"

#include "base/quantity.h"

#include <math.h>

static bool may_be_lost(const report_group *group)
{
    return group->leak.kind != MEMSYS_KIND_REACHABLE;
}

/* A second call in a function that leaked already is a new stack on a known route. */
static const char *how_of(const comparison *whole, const route_change *route, bool *fails)
{
    route_side then = route->before, now = route->after;
    verdict blocks = exec_verdict_of(whole, then.count, now.count);
    verdict bytes = exec_verdict_of(whole, then.bytes, now.bytes);
    *fails = true;
    if (now.stacks > then.stacks && now.count > then.count)
        return "new";
    if (blocks == VERDICT_WORSE || bytes == VERDICT_WORSE)
        return "more";
    *fails = false;
    return !now.stacks                                           ? "gone"
           : blocks == VERDICT_BETTER || bytes == VERDICT_BETTER ? "less"
                                                                 : NULL;
}

static const char *count_stacks(const check *result)
{
    static const char *const words[][3] = {{"new", "new stack", "new stacks"},
                                           {"more", "stack has more", "stacks have more"},
                                           {"gone", "stack is gone", "stacks are gone"},
                                           {"less", "stack has less", "stacks have less"}};
    text_list parts = {0};
    for (size_t w = 0; w < LENGTH(words); w++) {
        int64_t count = 0;
        for (size_t i = 0; i < result->stack_count; i++)
            count += text_equal(result->stacks[i].how, words[w][0]);
        if (count)
            text_list_add(&parts, show_counted(count, words[w][1], words[w][2]));
    }
    return parts.count ? text_join(parts, ", ") : NULL;
}

/* Returns whether a stack of NEW passed only on the strength of blocks of no known kind. */
static bool judge_stacks(comparison *whole, check *result, bool only_lost)
{
    const program_report *before = whole->base_report, *after = whole->new_report;
    route_changes routes =
        stack_changes((routed_groups){before->leaks.groups, only_lost ? may_be_lost : NULL},
                      (routed_groups){after->leaks.groups, only_lost ? report_is_lost : NULL},
                      whole->rules.threshold);
    bool is_doubtful = false, is_guessed = false, has_failed = false;
    const route_change *unmatched = NULL;
    bool hides_some = only_lost && report_has_unknown(&after->leaks);
    result->before = result->after = 0;
    for (const route_change *route = routes.items; route < routes.items + routes.count; route++) {
        result->before += route->before.bytes;
        result->after += route->after.bytes;
        changed_stack change = {route, .before = route->before.bytes, .after = route->after.bytes,
                                .rise = route->after.bytes - route->before.bytes};
        change.how = how_of(whole, route, &change.fails);
        has_failed |= change.fails;
        is_guessed |= route->is_guessed && route->before.stacks && route->after.stacks;
        unmatched = !unmatched && route->is_novel ? route : unmatched;
        bool is_unknown = only_lost && route->before.has_unknown;
        is_doubtful |= is_unknown && route->after.stacks;
        if (change.fails || (change.how && !is_unknown && !hides_some))
            ARENA_APPEND(result->stacks, result->stack_count, change);
    }
    result->verdict = has_failed            ? VERDICT_WORSE
                      : result->stack_count ? VERDICT_BETTER
                                            : VERDICT_SAME;
    result->reason = count_stacks(result);
    exec_check_sort_stacks(result);
    if (unmatched && !has_failed && unmatched->is_guessed)
        exec_check_refuse(result,
                          "stacks without names have moved and leak other amounts, so they may be "
                          "old or new; build both sides with symbols");
    else if (unmatched && !has_failed)
        exec_check_refuse(result,
                          arena_format("lines have moved, and %s has other blocks than any stack "
                                       "through the same functions in BASE, so it may be a new "
                                       "leak; if it is an old one, keep NEW as the baseline",
                                       report_show_site(unmatched->example)));
    else if (is_guessed)
        text_list_add(&whole->notes, "Some leaking stacks have no names and have moved, so they "
                                     "were matched by their libraries, depth and amounts.");
    return is_doubtful;
}

static void require_whole_lists(comparison *whole, check *result)
{
    bool in_base =
        report_lacks_blocks(&whole->base_report->leaks) && result->verdict == VERDICT_WORSE;
    if (in_base ||
        (report_lacks_blocks(&whole->new_report->leaks) && result->verdict != VERDICT_WORSE))
        exec_check_refuse(result,
                          arena_format("%s does not list every block; run it again, and see what "
                                       "exec warns of",
                                       in_base ? "BASE" : "NEW"));
}

static bool has_kinds(const program_report *side)
{
    return side->leaks.is_measured && !report_has_unknown(&side->leaks);
}

static void check_lost(comparison *whole)
{
    const program_report *before = whole->base_report, *after = whole->new_report;
    check result = exec_check_new(ASPECT_LOST, UNIT_BYTES);
    if (!has_kinds(before) && !has_kinds(after) && before->leaks.charge == CHARGES_ALL &&
        after->leaks.charge == CHARGES_ALL) {
        text_list_add(&whole->unmeasured, check_name(&result));
        return;
    }
    if (!after->leaks.is_measured) {
        result.verdict = VERDICT_MISSING;
        result.reason = "NEW was run without --lost";
        exec_check_add(whole, result);
        return;
    }
    bool is_doubtful = judge_stacks(whole, &result, true);
    bool is_worse = result.verdict == VERDICT_WORSE;
    bool base_is_blind = !before->leaks.is_measured && before->counts.total.live_blocks != 0;
    if (base_is_blind || report_has_unknown(&before->leaks))
        result.before = NAN;
    if (report_has_unknown(&after->leaks) && !is_worse) {
        result.after = NAN;
        exec_check_refuse(&result,
                          after->leaks.unscanned.count
                              ? arena_format("in NEW, %s", after->leaks.unscanned.items[0])
                              : "NEW does not tell lost blocks from kept ones; run it with --lost");
    } else if (is_worse ? base_is_blind : is_doubtful) {
        result.stack_count = 0;
        exec_check_refuse(&result,
                          "BASE does not tell lost blocks from kept ones, so NEW's may be old or "
                          "new; run BASE again with --lost");
    }
    require_whole_lists(whole, &result);
    exec_check_add(whole, result);
}

static void check_unfreed(comparison *whole)
{
    const program_report *before = whole->base_report, *after = whole->new_report;
    check result = exec_check_new(ASPECT_UNFREED, UNIT_BYTES);
    if (before->leaks.is_measured && after->leaks.is_measured) {
        judge_stacks(whole, &result, false);
        require_whole_lists(whole, &result);
    } else if (before->leaks.is_measured && report_has_unknown(&before->leaks)) {
        result.verdict = VERDICT_MISSING;
        result.reason = "NEW was run without --leaks";
    } else {
        result.unit = UNIT_COUNT;
        result.before = (double)before->counts.total.live_blocks;
        result.after = (double)after->counts.total.live_blocks;
        result.verdict = exec_verdict_of(whole, fmax(result.before, 0), result.after);
        result.reason = "blocks";
    }
    exec_check_add(whole, result);
}

void exec_check_leaks(comparison *whole)
{
    const report_leaks *then = &whole->base_report->leaks, *now = &whole->new_report->leaks;
    check_lost(whole);
    if (now->charge == CHARGES_ALL &&
        !(has_kinds(whole->base_report) && has_kinds(whole->new_report)))
        check_unfreed(whole);
    if (now->suppressed.bytes > then->suppressed.bytes)
        text_list_format(&whole->notes,
                         "Suppressed blocks are not judged. They rose from %s to %s.",
                         show_bytes(then->suppressed.bytes), show_bytes(now->suppressed.bytes));
}
