/* The verdict on a watched program's growth, with the sentences that explain it. */
#include "program/collect/parts.h"

#include "base/quantity.h"

#include <math.h>

/* Why a program that looks steady may not be, or NULL. */
static const char *blind_spot_of(const stack_totals *stacks, bool was_cut_short)
{
    if (was_cut_short)
        return "SIGTERM ended the watch before --duration had passed";
    if (stacks->is_partial)
        return "some blocks are missing from the totals by stack; raise the limits (ulimit -v, -f)";
    if (stacks->has_foreign_ids)
        return "RSS is not known, as a process is in a pid namespace of its own; run exec inside "
               "that namespace";
    return NULL;
}

static double smallest_seen(const growth *found)
{
    return found->verdict == TREND_STEADY &&
                   !isnan(found->live.smallest_seen + found->resident.smallest_seen)
               ? fmax(found->live.smallest_seen, found->resident.smallest_seen)
               : (double)NAN;
}

static const char *first_site(stack_totals *stacks, const growth *found)
{
    stack_totals_site(stacks, found->stacks->stack);
    return report_show_site(&(report_group){
        stacks->profile, .stack = stacks->profile->stacks.items[found->stacks->stack]});
}

static const char *explain_growth(const growth *found)
{
    text_list parts = {0};
    if (found->workers)
        text_list_add(
            &parts,
            arena_format("%s grew for as long as %s ran, which the sum over all processes hides.",
                         found->workers == 1 ? "One worker"
                                             : arena_format("%zu workers", found->workers),
                         found->workers == 1 ? "it" : "they"));
    if (found->by_program)
        text_list_add(
            &parts,
            arena_format("%s live bytes grow by %s an hour%s.",
                         found->workers ? "A worker's" : "The program's",
                         show_bytes(found->program_rate),
                         found->count ? "" : ", though no one stack does so in every window"));
    if (found->by_allocator)
        text_list_add(&parts,
                      arena_format("RSS grows by %s, which live bytes do not explain. That is the "
                                   "allocator, or memory that the program maps or first touches; "
                                   "try another with --allocator.",
                                   trend_show_rate(found->resident)));
    return arena_format("Growing. %s", text_join(parts, " "));
}

static const char *explain_verdict(stack_totals *stacks, const growth *found,
                                   const char *blind_spot)
{
    const char *span = show_duration(found->seconds * SECOND);
    if (found->verdict != TREND_GROWING && blind_spot)
        return arena_format("Too little was seen to tell: %s.", blind_spot);
    if (found->has_doubtful_workers)
        return "Too short to tell: workers rose until they ended, too soon for a verdict. Let them "
               "live for longer, or shorten the interval.";
    if (found->grew_while_allocating)
        return arena_format("Too short to tell: %s grew for as long as the program allocated. "
                            "Keep it under load, and watch for longer.",
                            found->count
                                ? arena_format("what is live from %s", first_site(stacks, found))
                                : "memory");
    if (found->verdict == TREND_TOO_FEW && found->idle_seconds > 0)
        return "Too short to tell: a leak shows only under load. Keep the program under load for a "
               "third of the watch, and for at least ten intervals or 10 s.";
    switch (found->verdict) {
    case TREND_GROWING:
        return explain_growth(found);
    case TREND_STEADY:
        return arena_format(
            "Steady over %s.%s", span,
            isnan(smallest_seen(found))
                ? " Memory rose, and has levelled off."
                : arena_format(" Growth of more than %s an hour would have been seen.",
                               show_bytes(smallest_seen(found))));
    case TREND_UNSETTLED:
        return arena_format("Too short to tell: in %s, %s rose more than once and has not levelled "
                            "off. Watch for longer.",
                            span,
                            found->count
                                ? arena_format("what is live from %s", first_site(stacks, found))
                            : found->live.verdict == TREND_STEADY ? "RSS"
                                                                  : "what is live");
    default:
        return arena_format("Too short to tell, after %s. %s", span,
                            found->lacks_points
                                ? "The program could be looked at too seldom, as the machine is "
                                  "busy or it has very many stacks. Watch for longer."
                                : "A verdict takes ten intervals or 10 s, whichever is less.");
    }
}

void parts_add_growth(program_report *report, stack_totals *stacks, const growth *found,
                      bool was_cut_short)
{
    const char *blind_spot = blind_spot_of(stacks, was_cut_short);
    bool is_growing = found->verdict == TREND_GROWING;
    report_growth *part = &report->growth;
    *part = (report_growth){
        .is_measured = true,
        .verdict = is_growing                                      ? GROWTH_GROWING
                   : found->verdict == TREND_STEADY && !blind_spot ? GROWTH_STEADY
                                                                   : GROWTH_TOO_SHORT,
        .cause = found->by_program     ? found->by_allocator ? "both" : "program"
                 : found->by_allocator ? "allocator"
                                       : "",
        .detail = explain_verdict(stacks, found, blind_spot),
        .seconds = found->seconds,
        .warm_up_seconds = found->warm_up_seconds,
        .idle_seconds = found->idle_seconds,
        .workers = (int64_t)found->workers,
        .rate = found->by_program ? found->program_rate : (double)NAN,
        .resident_rate =
            found->resident.verdict == TREND_GROWING ? found->resident.rate : (double)NAN,
        .smallest_seen = smallest_seen(found)};
    if (found->idle_seconds > 0)
        part->detail = arena_format("%s It was idle for %s of %s, which is not judged.",
                                    part->detail, show_duration(found->idle_seconds * SECOND),
                                    show_duration(found->seconds * SECOND));
    for (size_t i = 0; is_growing && i < found->count; i++) {
        const growth_of_stack *each = &found->stacks[i];
        ARENA_APPEND(part->groups.items, part->groups.count,
                     (report_group){stacks->profile, *stack_totals_stack(stacks, each->stack),
                                    .bytes = (double)memsys_whole(each->live_bytes),
                                    .rise = {each->rise.rate, each->rise.low, each->rise.high}});
    }
}
