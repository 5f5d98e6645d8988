#include "benchmark/analysis/winner.h"

#include "benchmark/analysis/judgement.h"
#include "benchmark/analysis/ranking.h"
#include "benchmark/analysis/slices.h"
#include "statistics/search.h"
#include "statistics/stalls.h"

#include <math.h>

typedef struct contest {
    const cell *reference, *fastest;
    size_t contenders;
    bool by_memory;
    text_list stalling;
} contest;

/* The best of many equals looks better than it is, by chance alone. */
static bool is_clear(const contest *field, measurement lead, double least)
{
    return statistics_ratio_interval_among(lead, field->contenders - 1).low > least;
}

static bool is_fast_enough(const contest *field, const cell *each)
{
    return speed_time_ratio(each, field->fastest).centre <= 1 + SEARCH_SLOWER_PERCENT / 100.0;
}

/* The ratios are trimmed, which hides a contender that collapses now and then. Machines seldom
 * cause long stalls, so those count against a clear lead if they were the contender's own, and
 * leave it slower than the goal allows. */
static bool loses_by_stalls(const contest *field, const cell *each)
{
    const cell *reference = field->reference;
    bool leads =
        speed_time_ratio(reference, each).low > 1 ||
        (field->by_memory && statistics_ratio_interval(ranking_compare_peaks(reference, each)).low >
                                 1 + RANKING_LEAST_WIN_PERCENT / 100.0);
    double allowed = field->by_memory ? log1p(SEARCH_SLOWER_PERCENT / 100.0) : 0;
    series ratios = slices_whole_ratios(each, reference);
    for (size_t i = 0; i < ratios.count; i++)
        ratios.values[i] = log(ratios.values[i]);
    double usual = statistics_median(ratios.values, ratios.count);
    stalls found = stalls_find(ratios.values, ratios.count, usual, usual);
    return leads && found.winnings[STALLS_GAMBLERS - 1] > 0 &&
           usual + log1p(stalls_cost(found)) > allowed;
}

static bool contends(const contest *field, const cell *each)
{
    return cells_contends(each) && !text_list_has(field->stalling, each->first->allocator);
}

/* Peaks can repeat to the page, so that the least difference would be clear. The reference gives
 * way only to evidence, and not when its time happens to fall just beyond the limit. */
static bool beats(const contest *field, const cell *best, const cell *other)
{
    if (!field->by_memory)
        return is_clear(field, slices_compare(other, best).logarithm, 1);
    if (is_clear(field, ranking_compare_peaks(other, best), 1 + RANKING_LEAST_WIN_PERCENT / 100.0))
        return speed_time_ratio(best, other).high <=
               1 + COMPARISON_BOUND * SEARCH_SLOWER_PERCENT / 100.0;
    return !is_fast_enough(field, other) &&
           (other != field->reference ||
            is_clear(field, slices_compare(other, field->fastest).logarithm, 1));
}

static const cell *smallest_fast_enough(const contest *field, const cell_group *group)
{
    const cell *best = field->fastest;
    for (const cell *each = group->cells; each < group->cells + group->count; each++)
        if (contends(field, each) && is_fast_enough(field, each) &&
            ranking_compare_peaks(each, best).centre < 0)
            best = each;
    return best;
}

winner winner_choose(const cell_group *group)
{
    const cell *reference = cells_reference(group);
    if (!reference || !cells_contends(reference) || group->unjudged)
        return (winner){0};
    contest field = {reference, reference, .by_memory = row_wants_least_memory(group->first)};
    const cell *end = group->cells + group->count;
    double highest = 1;
    for (const cell *each = group->cells; each < end; each++) {
        if (cells_contends(each) && loses_by_stalls(&field, each))
            text_list_add(&field.stalling, each->first->allocator);
        if (!contends(&field, each))
            continue;
        field.contenders++;
        double speed = speed_time_ratio(reference, each).centre;
        if (speed > highest) {
            field.fastest = each;
            highest = speed;
        }
    }
    const cell *best = field.by_memory ? smallest_fast_enough(&field, group) : field.fastest;
    winner result = {.fastest = field.fastest,
                     .speed = speed_time_ratio(reference, best),
                     .memory = statistics_ratio_interval(ranking_compare_peaks(best, reference)),
                     .stalling = field.stalling,
                     .contenders = field.contenders};
    /* Being clear of the runner-up is not enough: a worse one may have a wider interval. */
    text_list_add(&result.leaders, best->first->allocator);
    for (const cell *each = group->cells; each < end; each++)
        if (each != best && contends(&field, each) && !beats(&field, best, each))
            text_list_add(&result.leaders, each->first->allocator);
    for (size_t i = 0; i < result.leaders.count; i++) {
        const cell *leader = cells_find(group, result.leaders.items[i], "direct");
        if (leader != reference && beats(&field, leader, reference))
            text_list_add(&result.ahead, result.leaders.items[i]);
    }
    return result;
}

const cell *winner_to_deploy(const cell_group *group, const winner *best)
{
    return best->leaders.count && !text_list_has(best->leaders, baseline_label(group))
               ? cells_find(group, best->leaders.items[0], "direct")
               : NULL;
}
