/* The verdict on a watched program's growth, for people and as JSON. */
#include "program/present/memory.h"

#include "base/output.h"
#include "base/quantity.h"
#include "program/present/frames.h"

#include <math.h>

/* Why a program that looks steady may not be, or NULL. */
static const char *blind_spot(const memory_report *report)
{
    if (report->was_cut_short)
        return "SIGTERM ended the watch before --duration had passed";
    if (report->stacks->is_partial)
        return "some blocks are missing from the totals by stack; raise the limits (ulimit -v, -f)";
    if (report->stacks->has_foreign_ids)
        return "RSS is not known, as a process is in a pid namespace of its own; run exec inside "
               "that namespace";
    return NULL;
}

tone growing_tone(const memory_report *report)
{
    trend_verdict verdict = report->growth->verdict;
    return verdict == TREND_GROWING                         ? TONE_BAD
           : verdict == TREND_STEADY && !blind_spot(report) ? TONE_GOOD
                                                            : TONE_WARNING;
}

const char *growing_verdict_name(const memory_report *report)
{
    tone found = growing_tone(report);
    return found == TONE_BAD ? "growing" : found == TONE_GOOD ? "steady" : "too short";
}

static size_t growing_stacks(const growth *found)
{
    return found->verdict == TREND_GROWING ? found->count : 0;
}

static double smallest_seen(const growth *found)
{
    return found->verdict == TREND_STEADY &&
                   !isnan(found->live.smallest_seen + found->resident.smallest_seen)
               ? fmax(found->live.smallest_seen, found->resident.smallest_seen)
               : (double)NAN;
}

static const char *first_site(const memory_report *report)
{
    return frames_show_site(stack_totals_site(report->stacks, report->growth->stacks->stack));
}

const char *growing_in_brief(const memory_report *report)
{
    const growth *found = report->growth;
    const char *who = found->workers ? " per worker" : "";
    if (growing_stacks(found))
        return arena_format("growing by %s an hour%s in %s%s", show_bytes(found->stacks->rise.rate),
                            who, first_site(report), found->count > 1 ? ", and elsewhere" : "");
    if (found->by_program)
        return arena_format("growing by %s an hour%s", show_bytes(found->live.rate), who);
    if (found->by_allocator)
        return arena_format("growing by %s an hour%s in the allocator",
                            show_bytes(found->resident.rate), who);
    return arena_format(
        "%s%s", growing_tone(report) == TONE_GOOD ? "steady" : "too short to tell",
        found->idle_seconds > 0
            ? arena_format(", idle for %s", show_duration(found->idle_seconds * SECOND))
            : "");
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

static const char *explain_verdict(const memory_report *report)
{
    const growth *found = report->growth;
    const char *span = show_duration(found->seconds * SECOND);
    if (found->verdict == TREND_STEADY && blind_spot(report))
        return arena_format("Too little was seen to tell: %s.", blind_spot(report));
    if (found->has_doubtful_workers)
        return "Too short to tell: workers rose until they ended, too soon for a verdict. Let them "
               "live for longer, or shorten the interval.";
    if (found->grew_while_allocating)
        return arena_format("Too short to tell: %s grew for as long as the program allocated. "
                            "Keep it under load, and watch for longer.",
                            found->count ? arena_format("what is live from %s", first_site(report))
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
                            found->count ? arena_format("what is live from %s", first_site(report))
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

const char *growing_explain(const memory_report *report)
{
    const growth *found = report->growth;
    if (found->idle_seconds <= 0)
        return explain_verdict(report);
    return arena_format("%s It was idle for %s of %s, which is not judged.",
                        explain_verdict(report), show_duration(found->idle_seconds * SECOND),
                        show_duration(found->seconds * SECOND));
}

void growing_write(const memory_report *report, const page *to)
{
    const growth *found = report->growth;
    size_t count = growing_stacks(found);
    size_t shown = report->top && report->top < count ? report->top : count;
    for (const growth_of_stack *each = found->stacks; shown && each < found->stacks + shown;
         each++) {
        const memsys_stack *stack = stack_totals_stack(report->stacks, each->stack);
        to->verbatim(to, arena_format("%s, with %s live:\n%s%s", trend_show_rate(each->rise),
                                      show_bytes(each->live_bytes),
                                      frames_show_stack(report->stacks->profile, stack),
                                      each + 1 < found->stacks + shown ? "\n" : ""));
    }
    if (shown < count)
        to->paragraph(to, TONE_FAINT,
                      arena_format("Not shown: %zu that grow more slowly.", count - shown));
    to->paragraph(to, growing_tone(report), growing_explain(report));
}

static json_t *real_if(bool known, double value)
{
    return known && isfinite(value) ? json_real(value) : json_null();
}

json_t *growing_to_json(const memory_report *report)
{
    const growth *found = report->growth;
    json_t *list = json_array();
    for (size_t i = 0; i < growing_stacks(found); i++) {
        const growth_of_stack *each = &found->stacks[i];
        json_t *group =
            json_pack("{sf sf sf sI}", "bytes_per_hour", each->rise.rate, "bytes_per_hour_low",
                      each->rise.low, "bytes_per_hour_high", each->rise.high, "bytes",
                      (json_int_t)memsys_whole(each->live_bytes));
        json_array_append_new(list, memory_with_stack(group, report->stacks, each->stack));
    }
    const char *cause = found->by_program     ? found->by_allocator ? "both" : "program"
                        : found->by_allocator ? "allocator"
                                              : NULL;
    return json_pack(
        "{ss ss? so sf sf sI so so so so}", "verdict", growing_verdict_name(report), "cause", cause,
        "detail", output_json_text(growing_explain(report)), "seconds", found->seconds,
        "idle_seconds", found->idle_seconds, "workers", (json_int_t)found->workers,
        "bytes_per_hour", real_if(found->by_program, found->program_rate), "rss_bytes_per_hour",
        real_if(found->resident.verdict == TREND_GROWING, found->resident.rate),
        "smallest_seen_bytes_per_hour", real_if(true, smallest_seen(found)), "groups", list);
}
