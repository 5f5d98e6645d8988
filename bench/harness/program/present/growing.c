/* The verdict on a watched program's growth, for people and as JSON. */
#include "program/present/memory.h"

#include "base/output.h"
#include "base/quantity.h"
#include "program/present/frames.h"

#include <math.h>

static const char *verdict_name(const memory_report *report)
{
    trend_verdict verdict = report->growth->verdict;
    return verdict == TREND_GROWING ? "growing" : verdict == TREND_STEADY ? "steady" : "too short";
}

tone growing_tone(const memory_report *report)
{
    trend_verdict verdict = report->growth->verdict;
    return verdict == TREND_GROWING                                       ? TONE_BAD
           : verdict == TREND_STEADY && report->growth->idle_seconds <= 0 ? TONE_GOOD
                                                                          : TONE_WARNING;
}

static size_t growing_stacks(const growth *found)
{
    return found->verdict == TREND_GROWING ? found->count : 0;
}

/* Of live bytes. One stack can grow while their sum does not. */
static double programs_rate(const growth *found)
{
    double sum = 0;
    for (size_t i = 0; i < growing_stacks(found); i++)
        sum += found->stacks[i].rise.rate;
    return found->live.verdict == TREND_GROWING ? fmax(found->live.rate, sum) : sum;
}

static double smallest_seen(const growth *found)
{
    return found->verdict == TREND_STEADY
               ? fmax(found->live.smallest_seen, found->resident.smallest_seen)
               : (double)NAN;
}

static const char *first_site(const memory_report *report)
{
    return frames_show_site(census_site(report->stacks, report->growth->stacks->stack));
}

const char *growing_in_brief(const memory_report *report)
{
    const growth *found = report->growth;
    if (growing_stacks(found))
        return arena_format("growing by %s an hour in %s%s", show_bytes(found->stacks->rise.rate),
                            first_site(report), found->count > 1 ? ", and elsewhere" : "");
    if (found->by_program)
        return arena_format("growing by %s an hour", show_bytes(found->live.rate));
    if (found->by_allocator)
        return arena_format("growing by %s an hour in the allocator",
                            show_bytes(found->resident.rate));
    return arena_format("%s%s", found->verdict == TREND_STEADY ? "steady" : "too short to tell",
                        found->idle_seconds > 0 ? ", but idle" : "");
}

static const char *explain_growth(const growth *found)
{
    text_list parts = {0};
    if (found->by_program)
        text_list_add(
            &parts,
            arena_format("The program's live bytes grow by %s an hour%s.",
                         show_bytes(programs_rate(found)),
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

static const char *explain(const memory_report *report)
{
    const growth *found = report->growth;
    if (found->idle_seconds <= 0)
        return explain_verdict(report);
    const growth_of_stack *earlier = found->until_idle;
    return arena_format(
        "%s It allocated next to nothing in the last %s, and a leak shows only under load.%s",
        explain_verdict(report), show_duration(found->idle_seconds * SECOND),
        earlier ? arena_format(" Until then it grew by %s an hour in %s.",
                               show_bytes(earlier->rise.rate),
                               frames_show_site(census_site(report->stacks, earlier->stack)))
                : "");
}

void growing_write(const memory_report *report, const page *to)
{
    const growth *found = report->growth;
    size_t count = growing_stacks(found);
    size_t shown = report->top && report->top < count ? report->top : count;
    for (const growth_of_stack *each = found->stacks; shown && each < found->stacks + shown;
         each++) {
        const memsys_stack *stack = census_stack(report->stacks, each->stack);
        to->verbatim(to, arena_format("%s, with %s live:\n%s%s", trend_show_rate(each->rise),
                                      show_bytes(each->live_bytes),
                                      frames_show_stack(report->stacks->profile, stack),
                                      each + 1 < found->stacks + shown ? "\n" : ""));
    }
    if (shown < count)
        to->paragraph(to, TONE_FAINT,
                      arena_format("Not shown: %zu that grow more slowly.", count - shown));
    to->paragraph(to, growing_tone(report), explain(report));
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
    return json_pack("{ss ss? so sf sf so so so so}", "verdict", verdict_name(report), "cause",
                     cause, "detail", output_json_text(explain(report)), "seconds", found->seconds,
                     "idle_seconds", found->idle_seconds, "bytes_per_hour",
                     real_if(found->by_program, programs_rate(found)), "rss_bytes_per_hour",
                     real_if(found->resident.verdict == TREND_GROWING, found->resident.rate),
                     "smallest_seen_bytes_per_hour", real_if(true, smallest_seen(found)), "groups",
                     list);
}
