/* The check for stalls: samples of NEW that took far longer than its others, and than their
 * partners. The check of time trims those away. */
#include "benchmark/analysis/judging.h"

#include <math.h>

/* What other processes took from a sample is the machine's stall for certain. */
static double own_ns(const row *sample)
{
    if (!sample)
        return NAN;
    return cells_value(sample, ROW_FIELD(wall_ns)) - fmax(row_number(sample->lost_cpu_ns), 0);
}

/* If the two are versions of one thing, a round in which they tie is no stall of either. */
static stalls stalls_against(const cell *samples, const cell *partners, bool are_versions)
{
    double *logarithms = arena_alloc(samples->count, sizeof *logarithms);
    for (size_t i = 0; i < samples->count; i++)
        logarithms[i] = log(own_ns(samples->rows[i]) / own_ns(cells_partner(partners, samples, i)));
    double usual = statistics_median(logarithms, samples->count);
    return stalls_find(logarithms, samples->count, are_versions ? fmin(usual, 0) : usual,
                       are_versions ? fmax(usual, 0) : usual);
}

/* In two runs, the reference shows how often NEW's machine stalled. */
static stalls stalls_of(const comparison_rules *rules, const judgement *item)
{
    if (rules->paired)
        return stalls_against(item->after, item->before, true);
    const cell *then = cells_reference(item->before_group),
               *now = cells_reference(item->after_group);
    if (!then || !now)
        return (stalls){0};
    stalls found = stalls_against(item->after, now, false);
    stalls known = stalls_against(then, item->before, false);
    /* An allocator that stalled in BASE too is no worse for it. */
    if (known.excess < 0) {
        known.excess *= (double)found.rounds / (double)known.rounds;
        known.rounds = known.of_first = 0;
        found = stalls_add(found, known);
    }
    return found;
}

void judging_add_stalls(const comparison_rules *rules, judgement *item, bool advice)
{
    stalls found = item->stalls;
    if (stalls_cost(found) <= rules->threshold)
        return;
    check result = judging_new_check(ASPECT_STALLS);
    result.advice = advice;
    result.tolerance = log1p(rules->threshold);
    result.change.centre = stalls_cost(found);
    result.difference = (measurement){log1p(result.change.centre), NAN, NAN, found.rounds};
    result.p_value = stalls_p_value(found);
    result.reason = arena_format("in %zu of %zu rounds, against %zu", found.of_first, found.rounds,
                                 found.of_second);
    /* The last gambler (stalls.h) bets only on long stalls, and is ahead if NEW had nearly all of
     * them. Machines seldom cause those, so even one must recur or prove cheap before a pass. */
    if (found.winnings[STALLS_GAMBLERS - 1] > 0)
        result.doubt = "the long stalls were NEW's";
    judging_add(item, result);
}

void judging_check_stalls(const comparison_rules *rules, judgement *item)
{
    item->stalls = stalls_of(rules, item);
    judging_add_stalls(rules, item, judging_other_machine(item, false));
}
