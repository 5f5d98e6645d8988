/* The verdict on a watched program's growth, with the sentences that explain it. */
#include "program/collect/parts.h"

#include "base/quantity.h"

#include <math.h>

/* Why a program that looks steady may not be, or NULL. */
static const char *blind_spot_of(const stack_totals *stacks, bool was_cut_short)
{
    if (was_cut_short)
        return "SIGTERM ended the watch before --duration had passed";
    if (stacks && stacks->is_partial)
        return "some blocks are missing from the totals by stack; raise the limits (ulimit -v, -f)";
    if (stacks && stacks->has_foreign_ids)
        return "RSS is not known, as a process is in a pid namespace of its own; run exec inside "
               "that namespace";
    return NULL;
}

static const char *const advice[RESIDENT_PARTS] = {
    [RESIDENT_LIVE] = "Free those blocks, or set a limit to the cache that keeps them.",
    [RESIDENT_PINNED] =
        "Those blocks outlive their neighbours, and keep pages that are otherwise free. Allocate "
        "them together, from a pool, or try another allocator with --allocator.",
    [RESIDENT_RETAINED] =
        "The allocator keeps pages that hold no live block. Give it a setting that returns them "
        "(time --tune --goal=memory finds one), or try another with --allocator.",
    [RESIDENT_MAPPED] = "The program took that memory from the kernel itself, so no allocator or "
                        "setting helps. Unmap it, or use it again.",
    [RESIDENT_STACKS] = "Join or detach the threads that end, and set a limit to those that run.",
    [RESIDENT_SHARED] = "Unmap that shared memory, or use it again. A segment that is still being "
                        "filled looks the same.",
    [RESIDENT_FILES] = "Unmap the files that are done with. A mapped file or a static array that "
                       "is still being filled looks the same.",
    [RESIDENT_OTHER] = "No call that memsys sees mapped it: a runtime such as Go's asks the kernel "
                       "directly. Use that runtime's own profiler.",
    [RESIDENT_HEAP] = "Only a record of every block tells live blocks from the allocator's free "
                      "pages; exec --watch keeps one, unless it has --profile.",
    [RESIDENT_ANONYMOUS] = "That is the allocator's memory, or what the program maps itself."};

static const char *show_site(stack_totals *stacks, size_t stack)
{
    stack_totals_find_site(stacks, stack);
    return report_show_site(
        &(report_group){stacks->profile, .stack = stacks->profile->stacks.items[stack]});
}

/* " in" and the site of the part's fastest stack, or "". */
static const char *show_place(stack_totals *stacks, const growth *found, resident_part part)
{
    for (size_t i = 0; stacks && i < found->count; i++)
        if (found->stacks[i].part == part)
            return arena_format(" in %s", show_site(stacks, found->stacks[i].stack));
    return "";
}

static const char *show_unsettled(stack_totals *stacks, const growth *found, const char *otherwise)
{
    if (!stacks || !found->count)
        return otherwise;
    return arena_format("what is %s from %s", resident_part_names[found->stacks->part],
                        show_site(stacks, found->stacks->stack));
}

static const char *explain_parts(stack_totals *stacks, const growth *found, resident_part fastest)
{
    text_list slower = {0};
    for (resident_part part = 0; part < RESIDENT_PARTS; part++)
        if (part != fastest && found->part_rates[part] > 0)
            text_list_add(&slower, arena_format("%s by %s an hour%s", resident_part_names[part],
                                                show_bytes(found->part_rates[part]),
                                                show_place(stacks, found, part)));
    const char *place = show_place(stacks, found, fastest);
    return arena_format(
        "%s (%s) grows by %s an hour%s%s%s. %s%s", resident_part_names[fastest],
        resident_part_meanings[fastest], show_bytes(found->part_rates[fastest]),
        found->workers ? " in a worker" : "", *place ? ", fastest" : "", place, advice[fastest],
        slower.count ? arena_format(" Also growing: %s.", text_join(slower, "; ")) : "");
}

static bool has_part_beyond_live(const growth *found)
{
    for (resident_part part = 0; part < RESIDENT_PARTS; part++)
        if (found->part_rates[part] > 0 && (part != RESIDENT_LIVE || !found->by_program))
            return true;
    return false;
}

static const char *explain_growth(stack_totals *stacks, const growth *found)
{
    text_list sentences = {0};
    resident_part fastest = growth_fastest_part(found);
    text_list_add(&sentences,
                  fastest == RESIDENT_NO_PART
                      ? "Growing."
                      : arena_format("Growing: %s", explain_parts(stacks, found, fastest)));
    if (found->processes.verdict == TREND_GROWING)
        text_list_add(&sentences,
                      arena_format("The number of processes grows by %s an hour, and each brings "
                                   "its memory. End those that are done, or set a limit to them.",
                                   show_count((int64_t)memsys_whole(found->processes.rate))));
    else if (found->by_allocator && found->resident.verdict == TREND_GROWING &&
             !has_part_beyond_live(found))
        text_list_add(&sentences,
                      arena_format("RSS and swap grow by %s, which no part explains so far.%s",
                                   trend_show_rate(found->resident),
                                   found->has_several_processes
                                       ? " After a fork, each inherited page that is written to "
                                         "becomes a copy, which the parts do not show."
                                       : ""));
    if (found->workers)
        text_list_add(
            &sentences,
            arena_format("%s grew for as long as %s ran, which the sum over all processes hides.",
                         found->workers == 1 ? "One worker"
                                             : arena_format("%zu workers", found->workers),
                         found->workers == 1 ? "it" : "they"));
    return text_join(sentences, " ");
}

static const char *cause_of(const growth *found)
{
    const double *rates = found->part_rates;
    bool by_program = rates[RESIDENT_LIVE] + rates[RESIDENT_MAPPED] + rates[RESIDENT_STACKS] +
                          rates[RESIDENT_SHARED] + rates[RESIDENT_FILES] >
                      0;
    bool by_allocator =
        rates[RESIDENT_PINNED] + rates[RESIDENT_RETAINED] + rates[RESIDENT_HEAP] > 0;
    return by_program ? by_allocator ? "both" : "program" : by_allocator ? "allocator" : "";
}

static const char *explain_verdict(stack_totals *stacks, const growth *found)
{
    const char *span = show_duration(found->seconds * SECOND);
    if (found->has_doubtful_workers)
        return "Too short to tell: workers rose, and too little of their lives was seen for a "
               "verdict. Watch for longer, let them live for longer, or shorten the interval.";
    if (found->grew_while_allocating)
        return arena_format("Too short to tell: %s grew for as long as the program allocated. "
                            "Keep it under load, and watch for longer.",
                            show_unsettled(stacks, found, "memory"));
    if (found->verdict == TREND_TOO_FEW && found->idle_seconds > 0)
        return "Too short to tell: a leak shows only under load. Keep the program under load for a "
               "third of the watch, and for at least ten intervals or 10 s.";
    switch (found->verdict) {
    case TREND_GROWING:
        return explain_growth(stacks, found);
    case TREND_STEADY:
        return arena_format(
            "Steady over %s.%s", span,
            isnan(growth_smallest_seen(found))
                ? " Memory rose, and has levelled off."
                : arena_format(" Growth of more than %s an hour would have been seen, in any part.",
                               show_bytes(growth_smallest_seen(found))));
    case TREND_UNSETTLED:
        if (found->lacks_splits && found->count && found->stacks->is_resident)
            return arena_format(
                "Too short to tell: in %s, %s rose, and RSS could be split into its "
                "parts too seldom for a trend. Watch for longer.",
                span, show_unsettled(stacks, found, ""));
        return arena_format(
            "Too short to tell: in %s, %s rose more than once and has not levelled "
            "off. Watch for longer.",
            span,
            show_unsettled(stacks, found,
                           found->live.verdict == TREND_STEADY ? "RSS" : "what is live"));
    default:
        return arena_format("Too short to tell, after %s. %s", span,
                            found->lacks_points
                                ? "The program could be looked at too seldom, as the machine is "
                                  "busy or it has very many stacks. Watch for longer."
                                : "A verdict takes ten intervals or 10 s, whichever is less.");
    }
}

void parts_doubt_growth(program_report *report, const char *blind_spot)
{
    report_growth *part = &report->growth;
    if (part->verdict == GROWTH_GROWING)
        return;
    part->verdict = GROWTH_TOO_SHORT;
    part->smallest_seen = NAN;
    part->detail = arena_format("Too little was seen to tell: %s.", blind_spot);
}

void parts_add_growth(program_report *report, stack_totals *stacks, const growth *found,
                      bool was_cut_short)
{
    const char *blind_spot = blind_spot_of(stacks, was_cut_short);
    bool is_growing = found->verdict == TREND_GROWING;
    resident_part fastest = growth_fastest_part(found);
    report_growth *part = &report->growth;
    *part = (report_growth){
        .is_measured = true,
        .verdict = is_growing                       ? GROWTH_GROWING
                   : found->verdict == TREND_STEADY ? GROWTH_STEADY
                                                    : GROWTH_TOO_SHORT,
        .cause = !stacks && found->part_rates[RESIDENT_HEAP] > 0 ? "" : cause_of(found),
        .detail = explain_verdict(stacks, found),
        .seconds = found->seconds,
        .warm_up_seconds = found->warm_up_seconds,
        .idle_seconds = found->idle_seconds,
        .workers = (int64_t)found->workers,
        .rate = found->by_program ? found->program_rate : (double)NAN,
        .resident_rate =
            found->resident.verdict == TREND_GROWING ? found->resident.rate : (double)NAN,
        .part = fastest,
        .part_rate = fastest == RESIDENT_NO_PART ? (double)NAN : found->part_rates[fastest],
        .smallest_seen = growth_smallest_seen(found)};
    if (blind_spot)
        parts_doubt_growth(report, blind_spot);
    if (found->idle_seconds > 0)
        part->detail = arena_format("%s It was idle for %s of %s, which is not judged.",
                                    part->detail, show_duration(found->idle_seconds * SECOND),
                                    show_duration(found->seconds * SECOND));
    for (size_t i = 0; stacks && is_growing && i < found->count; i++) {
        const growth_of_stack *each = &found->stacks[i];
        ARENA_APPEND(
            part->groups.items, part->groups.count,
            (report_group){stacks->profile, *stack_totals_stack(stacks, each->stack),
                           .bytes = (double)memsys_whole(each->bytes),
                           .rise = {each->rise.rate, each->rise.low, .high = each->rise.high},
                           .part = each->part});
    }
}
