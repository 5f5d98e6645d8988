#include "benchmark/analysis/stats_cost.h"

#include "base/intern_table.h"
#include "benchmark/analysis/slices.h"

#include <math.h>
#include <stdlib.h>

/* The chance that noise alone makes a fault of any cost in a run. Among a hundred costs near zero,
 * a few 95% intervals lie below it by chance. Those must stay in the mean, where they offset the
 * few that are too high by chance. So the test is corrected for the number of costs. */
static const double FALSE_FAULT_RATE = 0.025;
/* The rounds cannot move all code, and where the rest lies can shift a cost by this much either
 * way. Such shifts offset each other too, however many rounds make one of them sure. */
static const double LOWEST_POSSIBLE_RATIO = 0.99;

stats_cost_list stats_cost_find(const cell_set *cells)
{
    stats_cost_list found = {0};
    series p_values = {0};
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        for (const cell *on = group->cells;
             cells_is_timing(group) && on < group->cells + group->count; on++) {
            const cell *off = text_equal(on->first->mode, "on")
                                  ? cells_find(group, on->first->allocator, "off")
                                  : NULL;
            if (!off)
                continue;
            measurement logarithm = slices_compare(on, off).logarithm;
            ARENA_APPEND(p_values.values, p_values.count,
                         statistics_p_below(logarithm, log(LOWEST_POSSIBLE_RATIO)));
            ARENA_APPEND(
                found.items, found.count,
                (stats_cost){group, on, off, .ratio = statistics_ratio_interval(logarithm)});
        }
    }
    statistics_holm(p_values.values, p_values.count);
    for (size_t i = 0; i < found.count; i++)
        found.items[i].is_fault = p_values.values[i] < FALSE_FAULT_RATE;
    return found;
}

/* The cells of a group lie in one array, but the groups' arrays are in no order. */
static int by_cell(const void *wanted, const void *item)
{
    const stats_cost *a = wanted, *b = item;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return ORDER(a->on, b->on);
}

const stats_cost *stats_cost_of(stats_cost_list costs, const cell_group *group, const cell *on)
{
    stats_cost wanted = {group, .on = on};
    return costs.count ? bsearch(&wanted, costs.items, costs.count, sizeof wanted, by_cell) : NULL;
}

bool stats_cost_counts(const stats_cost *cost)
{
    return !cost->group->is_cross_check && !cost->is_fault && !isnan(cost->ratio.centre);
}

/* The allocators of one case share its rounds, with their layouts and their moments, so their
 * errors may all lean one way. Their margins are therefore added up, and only those of different
 * cases are taken to be independent. */
overall_cost stats_cost_overall(stats_cost_list costs, const char *allocator)
{
    overall_cost result = {{NAN, NAN, NAN, 0}, .faults = 0};
    double sum = 0;
    double margin_of_case = 0;
    double squared_margins = 0;
    size_t count = 0;
    for (size_t i = 0; i < costs.count; i++) {
        const stats_cost *each = &costs.items[i];
        bool is_wanted = !allocator || text_equal(each->on->first->allocator, allocator);
        result.faults += is_wanted && each->is_fault && !each->group->is_cross_check;
        if (is_wanted && stats_cost_counts(each)) {
            sum += log(each->ratio.centre);
            margin_of_case += log(each->ratio.high / each->ratio.low) / 2;
            count++;
        }
        if (i + 1 == costs.count || each[1].group != each->group) {
            squared_margins += margin_of_case * margin_of_case;
            margin_of_case = 0;
        }
    }
    if (count) {
        double mean = sum / (double)count;
        double margin = sqrt(squared_margins) / (double)count;
        result.ratio = (estimate){exp(mean), exp(mean - margin), exp(mean + margin), count};
    }
    result.is_fault = result.ratio.high < 1;
    return result;
}

text_list stats_cost_allocators(stats_cost_list costs)
{
    intern_table seen = {0};
    text_list labels = {0};
    for (size_t i = 0; i < costs.count; i++) {
        const char *label = costs.items[i].on->first->allocator;
        if (!costs.items[i].group->is_cross_check && intern_add_text(&seen, label) == labels.count)
            text_list_add(&labels, label);
    }
    return labels;
}
