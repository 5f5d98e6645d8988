/* The section that sets hyperfine's figures beside the internal timer's. */
#include "benchmark/present/summary_sections.h"

#include "benchmark/analysis/timer_agreement.h"

#include <math.h>

static const char *show_figure(const timer_pair *pair, estimate ratio)
{
    return pair->is_cost ? summary_percent(ratio.centre) : summary_ratio(ratio.centre);
}

static const char *name_of_figure(const timer_pair *pair)
{
    return pair->is_cost ? "cost of stats" : "speed";
}

static tone tone_of(agreement verdict)
{
    return verdict == TIMERS_DISAGREE ? TONE_WARNING : TONE_PLAIN;
}

static double gap_of(const timer_pair *pair)
{
    return fmax(fabs(log(pair->hyperfine.centre / pair->internal.centre)), 0);
}

/* Among the pairs whose verdict is that of the run. */
static const timer_pair *furthest_apart(const timer_agreement *timers)
{
    const timer_pair *found = timers->pairs;
    for (const timer_pair *each = timers->pairs; each < timers->pairs + timers->count; each++)
        if (each->verdict > found->verdict ||
            (each->verdict == found->verdict && gap_of(each) > gap_of(found)))
            found = each;
    return found;
}

void summary_timers_verdict(const page *to, const cell_set *cells, const char *against)
{
    timer_agreement timers = timer_agreement_find(cells, against);
    if (timers.count == 0)
        return;
    const char *verdict =
        timers.verdict == TIMERS_DISAGREE
            ? arena_format("hyperfine disagrees with the internal timer, by over %d%%, on %zu of "
                           "%zu ratios.",
                           TIMERS_TOLERANCE_PERCENT, timers.counts[TIMERS_DISAGREE], timers.count)
        : timers.counts[TIMERS_AGREE] == 0
            ? "The samples are too noisy to tell whether hyperfine agrees with the internal timer."
            : arena_format("hyperfine agrees with the internal timer, within %d%%, on %zu of %zu "
                           "ratios%s.",
                           TIMERS_TOLERANCE_PERCENT, timers.counts[TIMERS_AGREE], timers.count,
                           timers.verdict == TIMERS_AGREE ? ""
                                                          : "; the rest are too noisy to tell");
    to->paragraph(to, tone_of(timers.verdict), verdict);
    const timer_pair *worst = furthest_apart(&timers);
    if (timers.verdict == TIMERS_DISAGREE)
        page_format(to, TONE_WARNING,
                    "For the %s of %s on %s it gives %s, and the internal timer %s. "
                    "Trust neither there; --slices=1 shows whether slices are the "
                    "cause.",
                    name_of_figure(worst), worst->allocator, ranking_case_name(worst->group),
                    show_figure(worst, worst->hyperfine), show_figure(worst, worst->internal));
}

void summary_timers(const page *to, const cell_set *cells, const char *against)
{
    timer_agreement timers = timer_agreement_find(cells, against);
    table rows = table_new("lrllrrl", "workload", "threads", "allocator", "figure", "internal",
                           "hyperfine", "the timers");
    const cell_group *latest = NULL;
    for (size_t i = 0; i < timers.count; i++) {
        const timer_pair *pair = &timers.pairs[i];
        summary_add_group(&rows, pair->group, &latest);
        table_add(&rows, pair->allocator);
        table_add(&rows, name_of_figure(pair));
        table_add(&rows, show_figure(pair, pair->internal));
        table_add(&rows, show_figure(pair, pair->hyperfine));
        table_add_toned(&rows, tone_of(pair->verdict), timer_agreement_name(pair->verdict));
    }
    page_section(to, "A second opinion, from hyperfine", &rows);
}
