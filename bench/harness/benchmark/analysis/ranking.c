#include "benchmark/analysis/ranking.h"

#include "benchmark/analysis/cell_metrics.h"
#include "benchmark/analysis/slices.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_RANKED = 65 }; /* with the reference */

typedef struct contest {
    const cell_group **groups;
    size_t count;
    text_list labels;
    const char *against;
    ranking_measure measure;
    const metric *metric; /* in place of the speed; may be NULL */
} contest;

static double floored_peak(const row *sample)
{
    double peak = cells_value(sample, ROW_FIELD(peak_rss_bytes));
    return peak < RANKING_RSS_FLOOR ? RANKING_RSS_FLOOR : peak;
}

measurement ranking_compare_peaks(const cell *samples, const cell *other)
{
    row_pairs pairs = cells_pair(samples, other);
    double *ratios = arena_alloc(pairs.count, sizeof *ratios);
    for (size_t i = 0; i < pairs.count; i++)
        ratios[i] = floored_peak(pairs.items[i].a) / floored_peak(pairs.items[i].b);
    return statistics_measure_logarithms(ratios, pairs.count);
}

static measurement logarithm_of(const contest *field, const cell *samples, const cell *other)
{
    if (!field->metric)
        return field->measure == RANK_BY_SPEED ? slices_compare(other, samples).logarithm
                                               : ranking_compare_peaks(samples, other);
    series ratios = cell_metrics_costs(other, samples, field->metric);
    return statistics_measure_logarithms(ratios.values, ratios.count);
}

/* Over the baseline, or over the allocator `other`. That is to tell the two apart, and the best of
 * many equals looks better by chance alone, so the interval is then corrected for their number. */
static estimate ratio_in(const contest *field, const cell_group *group, const char *label,
                         const char *other)
{
    const cell *samples = baseline_main_cell(group, label);
    const cell *below = !samples ? NULL
                        : other  ? baseline_main_cell(group, other)
                                 : baseline_of(group, samples, field->against);
    return below ? statistics_ratio_interval_among(logarithm_of(field, samples, below),
                                                   other ? field->labels.count - 1 : 1)
                 : (estimate){NAN, NAN, NAN, 0};
}

static estimate overall_ratio(const contest *field, const char *label, const char *other)
{
    estimate *ratios = arena_alloc(field->count, sizeof *ratios);
    for (size_t i = 0; i < field->count; i++)
        ratios[i] = ratio_in(field, field->groups[i], label, other);
    return statistics_geometric_mean(ratios, field->count);
}

static bool clearly_better(ranking_measure measure, estimate ratio)
{
    return measure == RANK_BY_SPEED ? ratio.low > 1 : ratio.high < 1;
}

/* Indices of the labels, best first. */
static void sort_by_merit(const contest *field, const double *ratios, size_t *order)
{
    double sign = field->measure == RANK_BY_SPEED ? 1 : -1;
    for (size_t i = 0; i < field->labels.count; i++) {
        size_t at = i;
        for (; at > 0 && sign * ratios[order[at - 1]] < sign * ratios[i]; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

static bool clear_of_all(const contest *field, const char *label, const size_t *others,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!clearly_better(field->measure,
                            overall_ratio(field, label, field->labels.items[others[i]])))
            return false;
    return true;
}

/* A new place starts where the first of the place above is clear of all that follow. */
static void assign_places(const contest *field, ranked_allocator *allocators)
{
    double ratios[MOST_RANKED] = {0};
    size_t order[MOST_RANKED] = {0};
    for (size_t i = 0; i < field->labels.count; i++) {
        allocators[i].by[field->measure].ratio = overall_ratio(field, allocators[i].label, NULL);
        ratios[i] = allocators[i].by[field->measure].ratio.centre;
    }
    sort_by_merit(field, ratios, order);
    for (size_t i = 0, leader = 0; i < field->labels.count; i++) {
        ranked_allocator *first = &allocators[order[leader]];
        ranked_allocator *next = &allocators[order[i]];
        if (i > 0 && clear_of_all(field, first->label, order + i, field->labels.count - i))
            leader = i;
        else if (i > 0)
            first->by[field->measure].tied = next->by[field->measure].tied = true;
        next->by[field->measure].place = leader + 1;
    }
}

/* The label that is clear of its neighbour at the top (or the bottom) of a group, or SIZE_MAX.
 * One that is not ranked, because it failed in another group, may be the true end of this one. */
static size_t clear_end(const contest *field, const cell_group *group, bool top)
{
    for (const cell *each = NULL; (each = baseline_next_main_cell(group, each));)
        if (cells_contends(each) && !text_list_has(field->labels, each->first->allocator))
            return SIZE_MAX;
    double ratios[MOST_RANKED] = {0};
    size_t order[MOST_RANKED] = {0};
    const char **labels = field->labels.items;
    for (size_t i = 0; i < field->labels.count; i++)
        ratios[i] = ratio_in(field, group, labels[i], NULL).centre;
    sort_by_merit(field, ratios, order);
    size_t upper = top ? 0 : field->labels.count - 2;
    bool clear = clearly_better(
        field->measure, ratio_in(field, group, labels[order[upper]], labels[order[upper + 1]]));
    return clear ? order[top ? upper : upper + 1] : SIZE_MAX;
}

static void find_clear_ends(const contest *field, ranked_allocator *allocators, bool top)
{
    size_t *ends = arena_alloc(field->count, sizeof *ends);
    for (size_t g = 0; g < field->count; g++)
        ends[g] = clear_end(field, field->groups[g], top);
    for (size_t first = 0, next = 0; first < field->count; first = next) {
        bool unanimous = true;
        for (; next < field->count &&
               text_equal(field->groups[next]->title, field->groups[first]->title);
             next++)
            unanimous &= ends[next] == ends[first];
        for (size_t g = first; g < (unanimous ? first + 1 : next); g++) {
            if (ends[g] == SIZE_MAX)
                continue;
            const cell_group *group = field->groups[g];
            standing *result = &allocators[ends[g]].by[field->measure];
            text_list_add(top ? &result->best_on : &result->worst_on,
                          unanimous ? group->title : ranking_case_name(group));
        }
    }
}

/* The intervals are corrected for the number of cases, or an equal of the baseline would win one
 * and lose one by chance. */
static void count_wins(const contest *field, ranked_allocator *which)
{
    standing *result = &which->by[field->measure];
    double sign = field->measure == RANK_BY_SPEED ? 1 : -1;
    double worst = INFINITY;
    for (size_t g = 0; g < field->count; g++) {
        const cell *samples = baseline_main_cell(field->groups[g], which->label);
        const cell *baseline = baseline_of(field->groups[g], samples, field->against);
        if (samples == baseline)
            continue;
        measurement logarithm = logarithm_of(field, samples, baseline);
        double merit = sign * logarithm.centre;
        if (fabs(merit) > log1p(RANKING_LEAST_WIN_PERCENT / 100.0) &&
            statistics_ratio_differs(statistics_ratio_interval_among(logarithm, field->count)))
            ++*(merit > 0 ? &result->wins : &result->losses);
        if (merit < worst) {
            worst = merit;
            result->worst_case = field->groups[g];
            result->worst_ratio = statistics_ratio_interval(logarithm);
        }
    }
}

const char *ranking_case_name(const cell_group *group)
{
    if (row_is_program(group->first))
        return group->title;
    return arena_format("%s/%" PRId64, group->title, group->first->threads);
}

/* A program counts as it would be deployed. A workload counts in every mode, and its leak is no
 * fault of the allocator. */
static bool has_failed(const cell *samples)
{
    if (row_is_program(samples->first))
        return text_equal(samples->first->mode, "direct") && !cells_contends(samples);
    for (size_t i = 0; i < samples->count; i++)
        if (!row_is_ok(samples->rows[i]) && !text_equal(samples->rows[i]->status, "leak"))
            return true;
    return false;
}

/* A case that fails on the reference says nothing of any allocator. */
static bool has_a_say(const cell_group *group)
{
    const cell *reference = cells_reference(group);
    return cells_is_ranked(group) && !(reference && has_failed(reference));
}

/* To leave such a case out, or only its failed runs, would let the allocator win on the rest. */
static text_list cases_failing_on(const cell_set *cells, const char *label)
{
    text_list names = {0};
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        bool failed = false;
        for (const cell *each = group->cells; each < group->cells + group->count; each++)
            failed |= text_equal(each->first->allocator, label) && has_failed(each);
        if (failed && has_a_say(group))
            text_list_add(&names, ranking_case_name(group));
    }
    return names;
}

static void gather(const cell_set *cells, contest *field, ranking *result)
{
    const cell_group *end = cells->groups + cells->count;
    text_list seen = {0};
    for (const cell_group *group = cells->groups; group < end; group++) {
        bool takes_part = has_a_say(group);
        for (size_t c = 0; takes_part && c < group->count && seen.count <= MOST_RANKED; c++) {
            const row *first = group->cells[c].first;
            if ((row_is_program(first) && !text_equal(first->mode, "direct")) ||
                !text_list_add_once(&seen, first->allocator))
                continue;
            text_list failing = cases_failing_on(cells, first->allocator);
            if (failing.count)
                text_list_format(&result->failed, "%s (%s)", first->allocator,
                                 text_join(failing, ", "));
            else
                text_list_add(&field->labels, first->allocator);
        }
    }

    for (const cell_group *group = cells->groups; group < end && seen.count <= MOST_RANKED;
         group++) {
        bool complete = has_a_say(group);
        for (size_t i = 0; complete && i < field->labels.count; i++)
            complete = !isnan(ratio_in(field, group, field->labels.items[i], NULL).centre);
        if (complete)
            ARENA_APPEND(field->groups, field->count, group);
        else if (row_is_program(group->first) && !group->is_cross_check)
            text_list_add(&result->programs_left_out, group->title);
        else
            result->left_out += cells_is_ranked(group);
    }
}

static int fastest_first(const void *a, const void *b)
{
    double first = ((const ranked_allocator *)a)->by[RANK_BY_SPEED].ratio.centre;
    double second = ((const ranked_allocator *)b)->by[RANK_BY_SPEED].ratio.centre;
    return ORDER(second, first);
}

static ranking rank(const cell_set *cells, const metric *by, const char *against)
{
    contest field = {.against = against, .measure = RANK_BY_SPEED, .metric = by};
    ranking result = {0};
    gather(cells, &field, &result);
    if (field.count == 0 || field.labels.count < 2)
        return result;
    result.groups = field.count;
    result.count = field.labels.count;
    result.allocators = arena_alloc(result.count, sizeof *result.allocators);
    for (size_t i = 0; i < result.count; i++) {
        const char *label = field.labels.items[i];
        result.allocators[i].label = label;
        result.allocators[i].name = baseline_main_name(baseline_main_cell(field.groups[0], label));
    }
    for (; field.measure < (by ? RANK_BY_MEMORY : RANK_MEASURES); field.measure++) {
        assign_places(&field, result.allocators);
        for (size_t i = 0; i < result.count; i++)
            count_wins(&field, &result.allocators[i]);
        find_clear_ends(&field, result.allocators, true);
        find_clear_ends(&field, result.allocators, false);
    }
    qsort(result.allocators, result.count, sizeof *result.allocators, fastest_first);
    return result;
}

ranking ranking_make(const cell_set *cells, const char *against)
{
    return rank(cells, NULL, against);
}

ranking ranking_of_group(const cell_group *group, const metric *by, const char *against)
{
    cell_group alone = *group;
    alone.is_cross_check = false;
    return rank(&(cell_set){.groups = &alone, .count = 1}, by, against);
}

const standing *ranking_find(const ranking *order, const char *label)
{
    for (size_t i = 0; i < order->count; i++)
        if (text_equal(order->allocators[i].label, label))
            return &order->allocators[i].by[RANK_BY_SPEED];
    return NULL;
}
