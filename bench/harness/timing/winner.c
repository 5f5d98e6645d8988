#include "timing/winner.h"

static bool contends(const cell *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        if (!row_is_ok(samples->rows[i]))
            return false;
    return text_equal(samples->first->mode, "direct");
}

winner winner_choose(const cell_group *group)
{
    winner result = {0};
    const cell *reference = cells_find(group, "system", "direct");
    if (!reference || !contends(reference))
        return result;
    row_list rows = {0};
    for (const cell *each = group->cells; each < group->cells + group->count; each++) {
        if (!contends(each))
            continue;
        result.contenders++;
        for (size_t i = 0; i < each->count; i++)
            KEPT_APPEND(rows.items, rows.count, *each->rows[i]);
    }
    cell_set cells = cells_group(rows);
    ranking order = ranking_make(&cells, NULL);
    for (size_t i = 0; i < order.count; i++)
        if (order.allocators[i].by[RANK_BY_SPEED].place == 1)
            text_list_add(&result.leaders, order.allocators[i].label);
    if (order.count)
        result.speed = order.allocators->by[RANK_BY_SPEED].ratio;
    else
        text_list_add(&result.leaders, reference->first->allocator);
    return result;
}
