/* The checks of time: for each cell, for the cost of stats, and for each allocator and mode as a
 * whole. */
#include "benchmark/analysis/judging.h"

#include "base/intern_table.h"
#include "benchmark/analysis/slices.h"
#include "benchmark/analysis/speed.h"
#include "benchmark/analysis/warnings.h"

#include <math.h>

/* Other workloads move less than churn, so all cells together do. */
#define POOLED_SHARE_OF_REFERENCE_SHIFT 0.4

bool judging_is_disturbed(const comparison_rules *rules, const row *sample)
{
    /* Older rows count the allocator's own threads as lost CPU. The process then still had it. */
    double unused_ns =
        row_number(sample->threads) * row_number(sample->wall_ns) - row_number(sample->cpu_ns);
    bool lost_to_itself = sample->background_cpu_ns == NOT_MEASURED &&
                          unused_ns < row_number(sample->lost_cpu_ns) / 2;
    return !rules->paired && warnings_lost_cpu(sample) && !lost_to_itself;
}

/* A logarithm for each of a cell's samples, in their order; NaN where there is none. */
typedef struct timings {
    series logarithms;
    measurement whole;
    size_t usable, disturbed;
} timings;

/* Time over that of the divisor's sample in the same round; without a divisor, time per op. */
static timings timings_of(const comparison_rules *rules, const cell *samples, const cell *divisor)
{
    timings found = {.logarithms = {arena_alloc(samples->count, sizeof(double)), samples->count}};
    for (size_t i = 0; i < samples->count; i++) {
        const row *own = samples->rows[i],
                  *other = divisor ? cells_partner(divisor, samples, i) : own;
        double below =
            other ? cells_value(other, divisor ? ROW_FIELD(wall_ns) : ROW_FIELD(ops)) : 0;
        double logarithm = log(cells_value(own, ROW_FIELD(wall_ns))) - log(below);
        bool measured = other && isfinite(logarithm);
        bool disturbed =
            measured && (judging_is_disturbed(rules, own) || judging_is_disturbed(rules, other));
        found.logarithms.values[i] = measured && !disturbed ? logarithm : (double)NAN;
        found.usable += measured && !disturbed;
        found.disturbed += disturbed;
    }
    /* It also knows that a metric stands in for the time. */
    found.whole = divisor && (rules->paired || *samples->first->metrics)
                      ? slices_compare(samples, divisor).logarithm
                      : statistics_measure(found.logarithms.values, samples->count);
    return found;
}

/* Why the side cannot be judged, or NULL. When most samples were disturbed, the rest are the lucky
 * ones, and not like the other side's. */
static const char *shortage(timings side, const char *name)
{
    if (side.usable + side.disturbed < COMPARISON_FEWEST_ROUNDS)
        return arena_format("%s has %zu usable round%s, and a test needs %d", name,
                            side.usable + side.disturbed,
                            side.usable + side.disturbed == 1 ? "" : "s", COMPARISON_FEWEST_ROUNDS);
    if (side.usable < COMPARISON_FEWEST_ROUNDS || side.disturbed > side.usable)
        return arena_format("%zu of %zu rounds in %s lost their CPU", side.disturbed,
                            side.usable + side.disturbed, name);
    return NULL;
}

static check compare_timings(aspect which, timings before, timings after, double threshold)
{
    check result = judging_new_check(which);
    measurement then = before.whole, now = after.whole;
    result.before = exp(then.centre);
    result.after = exp(now.centre);
    result.unit = UNIT_RATIO;
    result.change.centre = expm1(now.centre - then.centre);
    result.lacks_figure = after.usable + after.disturbed == 0;
    result.reason = shortage(after, "NEW");
    result.reason = result.reason ? result.reason : shortage(before, "BASE");
    if (!result.reason)
        judging_test_ratio(&result, statistics_difference(now, then), threshold);
    return result;
}

static timings side_timings(const comparison_rules *rules, const cell *samples,
                            const cell_group *group)
{
    return timings_of(rules, samples, rules->absolute ? NULL : cells_reference(group));
}

double judging_reference_shift(const comparison_rules *rules, const judgement *item)
{
    const cell *then = cells_reference(item->before_group),
               *now = cells_reference(item->after_group);
    if (judging_needs_no_reference(rules) || !then || !now)
        return 0;
    double shift =
        timings_of(rules, now, NULL).whole.centre - timings_of(rules, then, NULL).whole.centre;
    return isfinite(shift) ? shift : 0;
}

static check paired_time(const comparison_rules *rules, const judgement *item)
{
    check result = judging_new_check(ASPECT_TIME);
    timings both = timings_of(rules, item->after, item->before);
    result.before = exp(timings_of(rules, item->before, NULL).whole.centre);
    result.after = result.before * exp(both.whole.centre);
    result.unit = UNIT_NS_PER_OP;
    result.change.centre = expm1(both.whole.centre);
    result.reason = shortage(both, "the pair");
    if (!result.reason)
        judging_test_ratio(&result, both.whole, rules->threshold);
    return result;
}

static check raw_time(const comparison_rules *rules, const judgement *item, aspect which)
{
    check result = compare_timings(which, timings_of(rules, item->before, NULL),
                                   timings_of(rules, item->after, NULL), rules->threshold);
    result.unit = UNIT_NS_PER_OP;
    return result;
}

/* A ratio that rose while the reference itself got faster, or the reverse, must go further. */
static check relative_time(const comparison_rules *rules, const judgement *item)
{
    check result = judging_new_check(ASPECT_TIME);
    if (!cells_reference(item->after_group) || !cells_reference(item->before_group)) {
        result.reason = arena_format("%s has no system/direct samples to divide by",
                                     cells_reference(item->after_group) ? "BASE" : "NEW");
        result.lacks_figure = true;
        return result;
    }
    result = compare_timings(ASPECT_TIME, side_timings(rules, item->before, item->before_group),
                             side_timings(rules, item->after, item->after_group), rules->threshold);
    double shift = judging_reference_shift(rules, item);
    judging_allow_drift(&result, -SHARE_OF_REFERENCE_SHIFT * shift, shift);
    return result;
}

static void add_timing(judgement *item, check result)
{
    result.advice = judging_other_machine(item, false);
    if (result.unit == UNIT_NS_PER_OP && row_is_program(item->first))
        result.unit = UNIT_NS;
    judging_add(item, result);
}

static check own_time(const comparison_rules *rules, const judgement *item)
{
    check result = raw_time(rules, item, ASPECT_OWN_TIME);
    if (!judging_needs_no_reference(rules))
        judging_allow_any_drift(&result);
    return result;
}

static void check_time(const comparison_rules *rules, judgement *item)
{
    if (judging_check_metrics(rules, item)) {
        check wall = own_time(rules, item);
        wall.family = FAMILY_SIDE;
        add_timing(item, wall);
    } else if (rules->paired) {
        add_timing(item, paired_time(rules, item));
    } else if (rules->absolute) {
        add_timing(item, raw_time(rules, item, ASPECT_TIME));
    } else {
        if (!row_is_reference(item->first))
            add_timing(item, relative_time(rules, item));
        if (row_is_program(item->first))
            add_timing(item, own_time(rules, item));
    }
}

static void check_stats_cost(const comparison_rules *rules, judgement *item)
{
    const cell *off = cells_find(item->after_group, item->first->allocator, "off");
    if (!off)
        return;
    timings now = timings_of(rules, item->after, off);
    const cell *off_before = judging_is_comparable(item)
                                 ? cells_find(item->before_group, item->first->allocator, "off")
                                 : NULL;
    if (off_before)
        add_timing(item,
                   compare_timings(ASPECT_STATS_COST, timings_of(rules, item->before, off_before),
                                   now, rules->threshold));
    if (isnan(rules->budget))
        return;
    check budget = judging_new_check(ASPECT_BUDGET);
    budget.reason = shortage(now, "NEW");
    if (!budget.reason)
        judging_test_ratio(&budget, now.whole, rules->budget);
    budget.after = 1 + budget.change.centre;
    judging_add(item, budget);
}

static const check *tested_time(const judgement *item)
{
    for (size_t i = 0; i < item->check_count; i++)
        if (item->checks[i].aspect == ASPECT_TIME && !isnan(item->checks[i].tolerance))
            return &item->checks[i];
    return NULL;
}

void judging_check_times(const comparison_rules *rules, judgement *item)
{
    if (!item->after || !cells_is_timing(item->after_group))
        return;
    if (judging_is_comparable(item))
        check_time(rules, item);
    if (tested_time(item) && !*item->first->metrics)
        judging_check_stalls(rules, item);
    if (text_equal(item->first->mode, "on"))
        check_stats_cost(rules, item);
}

/* For one side of an allocator and mode: in each round, how far each cell was from its usual. */
typedef struct rounds {
    series *deviations;
    size_t count;
} rounds;

typedef struct pool {
    const row *first;
    size_t cells;
    bool advice;
    rounds before, after;
    double shifts;
    measurement sum; /* of the changes, if the sides are paired */
    stalls stalls;
} pool;

/* A cell's nth sample counts as round n, which joins shards, and lays repeated runs end to end. */
static void add_deviations(rounds *side, series logarithms, double usual)
{
    for (size_t i = 0; i < logarithms.count; i++) {
        if (i >= side->count)
            ARENA_APPEND(side->deviations, side->count, (series){0});
        series *round = &side->deviations[i];
        ARENA_APPEND(round->values, round->count, logarithms.values[i] - usual);
    }
}

/* One value a round: whatever disturbed a round has moved its cells together. */
static measurement measure_rounds(rounds side)
{
    series centres = {arena_alloc(side.count, sizeof(double)), side.count};
    for (size_t i = 0; i < side.count; i++)
        centres.values[i] =
            statistics_measure(side.deviations[i].values, side.deviations[i].count).centre;
    return statistics_measure(centres.values, centres.count);
}

/* Paired cells share neither a reference nor a process, so their errors are independent. */
static void add_to_pool(const comparison_rules *rules, pool *own, const judgement *item,
                        const check *time)
{
    own->first = item->first;
    own->advice = time->advice;
    own->shifts += judging_reference_shift(rules, item);
    if (rules->paired) {
        measurement negated = time->difference;
        negated.centre = -negated.centre;
        own->sum = own->cells ? statistics_difference(own->sum, negated) : time->difference;
    } else {
        double usual = (log(time->before) + log(time->after)) / 2;
        add_deviations(&own->before,
                       side_timings(rules, item->before, item->before_group).logarithms, usual);
        add_deviations(&own->after, side_timings(rules, item->after, item->after_group).logarithms,
                       usual);
    }
    own->stalls = stalls_add(own->stalls, item->stalls);
    own->cells++;
}

static check check_pool(const comparison_rules *rules, const pool *own)
{
    double cells = (double)own->cells, shift = own->shifts / cells;
    measurement change =
        rules->paired
            ? (measurement){own->sum.centre / cells, own->sum.error / cells, own->sum.freedom,
                            own->sum.count}
            : statistics_difference(measure_rounds(own->after), measure_rounds(own->before));
    check result = judging_new_check(ASPECT_TIME);
    result.advice = own->advice;
    judging_test_ratio(&result, change, rules->overall_threshold);
    judging_allow_drift(&result, -POOLED_SHARE_OF_REFERENCE_SHIFT * shift, shift);
    return result;
}

void judging_check_overall(comparison *whole)
{
    /* One or two cells are no broad change, and have their own threshold. */
    enum { FEWEST_CELLS = 3 };
    const comparison_rules *rules = &whole->rules;
    intern_table names = {0};
    key name = {0};
    pool *pools = arena_alloc(whole->count, sizeof *pools);
    for (const judgement *item = whole->cells; item < whole->cells + whole->count; item++) {
        const check *time = tested_time(item);
        if (!time)
            continue;
        name.length = 0;
        key_add_text(&name, item->first->allocator);
        key_add_text(&name, item->first->mode);
        key_add_number(&name, time->advice);
        add_to_pool(rules, &pools[intern_add(&names, name.bytes, name.length)], item, time);
    }
    for (const pool *own = pools; own < pools + names.count; own++) {
        judgement item = {.title = arena_format("%zu cells together", own->cells),
                          .first = own->first,
                          .pooled = own->cells,
                          .stalls = own->stalls};
        if (own->cells >= FEWEST_CELLS)
            judging_add(&item, check_pool(rules, own));
        if (own->cells > 1)
            judging_add_stalls(rules, &item, own->advice);
        if (item.check_count)
            ARENA_APPEND(whole->overall, whole->overall_count, item);
    }
}
