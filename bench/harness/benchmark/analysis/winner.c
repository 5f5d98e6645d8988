#include "benchmark/analysis/winner.h"

#include "benchmark/analysis/slices.h"

/* The best of many equals looks better than it is, by chance alone. */
static bool is_clear(const cell *fastest, const cell *other, size_t contenders)
{
    measurement lead = slices_compare(other, fastest).logarithm;
    return statistics_ratio_interval_among(lead, contenders - 1).low > 1;
}

winner winner_choose(const cell_group *group)
{
    winner result = {0};
    const cell *reference = cells_find(group, "system", "direct");
    if (!reference || !cells_contends(reference) || group->unjudged)
        return result;
    const cell *end = group->cells + group->count;
    const cell *fastest = reference;
    result.speed = speed_time_ratio(reference, reference);
    for (const cell *each = group->cells; each < end; each++) {
        if (!cells_contends(each))
            continue;
        result.contenders++;
        estimate speed = speed_time_ratio(reference, each);
        if (speed.centre > result.speed.centre) {
            fastest = each;
            result.speed = speed;
        }
    }
    /* Being clear of the runner-up is not enough: a slower one may have a wider interval. */
    text_list_add(&result.leaders, fastest->first->allocator);
    for (const cell *each = group->cells; each < end; each++)
        if (each != fastest && cells_contends(each) && !is_clear(fastest, each, result.contenders))
            text_list_add(&result.leaders, each->first->allocator);
    for (size_t i = 0; i < result.leaders.count; i++) {
        const cell *leader = cells_find(group, result.leaders.items[i], "direct");
        if (leader != reference && is_clear(leader, reference, result.contenders))
            text_list_add(&result.ahead, result.leaders.items[i]);
    }
    return result;
}
