/* The checks that are noisy: time, peak RSS and the cost of stats, for each cell, and time for each
 * allocator and mode as a whole. */
#include "analysis/judging.h"

#include "analysis/trust.h"
#include "base/numbering.h"

#include <math.h>

/* The chance that noise alone makes any check of one family significant. There are four families,
 * and a verdict must pass its threshold as well. */
#define FALSE_ALARM_RATE 0.01
/* Each side of the interval; "same" is Schuirmann's two one-sided tests at this level. */
#define EQUIVALENCE_LEVEL 0.05
/* A busy neighbour on the core slows one allocator more than another. jemalloc's ratio on churn
 * moves against the reference's own time, by 0.45 to 0.65 of its logarithm. */
#define SHARE_OF_REFERENCE_SHIFT 0.5

/* A logarithm for each of a cell's samples, in their order; NaN where there is none. */
typedef struct timings {
    series logarithms;
    size_t usable, disturbed;
} timings;

/* Time over that of the divisor's sample in the same round; without a divisor, time per op. */
static timings timings_of(const cell *samples, const cell *divisor)
{
    timings found = {.logarithms = {arena_alloc(samples->count, sizeof(double)), samples->count}};
    for (size_t i = 0; i < samples->count; i++) {
        const row *own = samples->rows[i],
                  *other = divisor ? cells_partner(divisor, samples, i) : own;
        double below =
            other ? cells_value(other, divisor ? ROW_FIELD(wall_ns) : ROW_FIELD(ops)) : 0;
        double logarithm = log(cells_value(own, ROW_FIELD(wall_ns))) - log(below);
        bool measured = other && isfinite(logarithm);
        bool disturbed = measured && (trust_lost_cpu(own) || trust_lost_cpu(other));
        found.logarithms.values[i] = measured && !disturbed ? logarithm : (double)NAN;
        found.usable += measured && !disturbed;
        found.disturbed += disturbed;
    }
    return found;
}

static measurement measure(series values)
{
    return statistics_measure(values.values, values.count);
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

static bool on_one_cpu_model(const judgement *item)
{
    const char *model = "";
    const cell *sides[] = {item->before, item->after};
    for (size_t s = 0; s < LENGTH(sides); s++) {
        for (size_t i = 0; i < sides[s]->count; i++) {
            const char *own = sides[s]->rows[i]->cpu_model;
            if (*model && *own && !text_equal(model, own))
                return false;
            model = *own ? own : model;
        }
    }
    return true;
}

static double margin_of(measurement difference)
{
    return difference.error > 0
               ? difference.error * statistics_t_critical(EQUIVALENCE_LEVEL, difference.freedom)
               : difference.error;
}

static void set_ratio_test(check *result, measurement logarithm, double threshold)
{
    double margin = margin_of(logarithm);
    result->difference = logarithm;
    result->tolerance = log1p(threshold);
    result->change = (estimate){expm1(logarithm.centre), expm1(logarithm.centre - margin),
                                expm1(logarithm.centre + margin), logarithm.count};
}

static check compare_timings(aspect which, timings before, timings after, double threshold)
{
    check result = judging_new_check(which);
    measurement then = measure(before.logarithms), now = measure(after.logarithms);
    result.before = exp(then.centre);
    result.after = exp(now.centre);
    result.change.centre = expm1(now.centre - then.centre);
    result.reason = shortage(after, "NEW");
    result.reason = result.reason ? result.reason : shortage(before, "BASE");
    if (!result.reason)
        set_ratio_test(&result, statistics_difference(now, then), threshold);
    return result;
}

static timings side_timings(const comparison_rules *rules, const cell *samples,
                            const cell_group *group)
{
    return timings_of(samples, rules->absolute ? NULL : cells_reference(group));
}

static double reference_shift(const judgement *item)
{
    double shift = measure(timings_of(cells_reference(item->after_group), NULL).logarithms).centre -
                   measure(timings_of(cells_reference(item->before_group), NULL).logarithms).centre;
    return isfinite(shift) ? shift : 0;
}

static void check_time(const comparison_rules *rules, judgement *item)
{
    check result = judging_new_check(ASPECT_TIME);
    if (!rules->absolute && row_is_reference(item->first))
        return;
    if (!rules->absolute && !cells_reference(item->after_group))
        result.reason = "NEW has no system/direct samples to divide by";
    else if (!rules->absolute && !cells_reference(item->before_group))
        result.reason = "BASE has no system/direct samples to divide by";
    else
        result =
            compare_timings(ASPECT_TIME, side_timings(rules, item->before, item->before_group),
                            side_timings(rules, item->after, item->after_group), rules->threshold);
    if (!rules->absolute && !result.reason)
        result.reference_shift = reference_shift(item);
    result.advice = !on_one_cpu_model(item);
    judging_add(item, result);
}

/* What queues up between threads depends on when they run, so disturbed samples are left out. */
static measurement peak_of(const cell *samples, size_t *measured)
{
    series peaks = {arena_alloc(samples->count, sizeof(double)), 0};
    for (size_t i = 0; i < samples->count; i++) {
        double peak = cells_value(samples->rows[i], ROW_FIELD(peak_rss_bytes));
        *measured += isnan(peak) ? 0 : 1;
        if (samples->first->threads == 1 || !trust_lost_cpu(samples->rows[i]))
            peaks.values[peaks.count++] = peak;
    }
    return measure(peaks);
}

static void check_memory(const comparison_rules *rules, judgement *item)
{
    size_t in_before = 0, in_after = 0;
    measurement then = peak_of(item->before, &in_before), now = peak_of(item->after, &in_after);
    if (in_before == 0 && in_after == 0)
        return;
    check result = judging_new_check(ASPECT_MEMORY);
    result.before = then.centre;
    result.after = now.centre;
    if (then.count < COMPARISON_FEWEST_ROUNDS || now.count < COMPARISON_FEWEST_ROUNDS) {
        result.reason =
            arena_format("measured in %zu of BASE's samples and %zu of NEW's; a test needs %d",
                         in_before, in_after, COMPARISON_FEWEST_ROUNDS);
        if (in_before >= COMPARISON_FEWEST_ROUNDS && in_after >= COMPARISON_FEWEST_ROUNDS)
            result.reason = "too many samples lost their CPU";
    } else if (now.centre == 0 && then.centre > rules->memory_floor) {
        result.reason = "0 in NEW, so it seems not to have been measured";
    } else {
        result.difference = statistics_difference(now, then);
        result.tolerance = fmax(rules->threshold * then.centre, rules->memory_floor);
        double rise = result.difference.centre, margin = margin_of(result.difference);
        if (then.centre > 0)
            result.change = (estimate){rise / then.centre, (rise - margin) / then.centre,
                                       (rise + margin) / then.centre, result.difference.count};
    }
    judging_add(item, result);
}

static void check_stats_cost(const comparison_rules *rules, judgement *item)
{
    const cell *off = cells_find(item->after_group, item->first->allocator, "off");
    if (!off)
        return;
    timings now = timings_of(item->after, off);
    const cell *off_before = judging_is_comparable(item)
                                 ? cells_find(item->before_group, item->first->allocator, "off")
                                 : NULL;
    if (off_before) {
        check cost = compare_timings(ASPECT_STATS_COST, timings_of(item->before, off_before), now,
                                     rules->threshold);
        cost.advice = !on_one_cpu_model(item);
        judging_add(item, cost);
    }
    if (isnan(rules->budget))
        return;
    check budget = judging_new_check(ASPECT_BUDGET);
    budget.reason = shortage(now, "NEW");
    if (!budget.reason)
        set_ratio_test(&budget, measure(now.logarithms), rules->budget);
    budget.after = 1 + budget.change.centre;
    judging_add(item, budget);
}

void judging_check_measures(const comparison_rules *rules, judgement *item)
{
    if (!item->after || !cells_is_timing(item->after_group))
        return;
    if (judging_is_comparable(item)) {
        check_time(rules, item);
        check_memory(rules, item);
    }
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
} pool;

/* A cell's nth sample counts as round n, which joins shards, and lays repeated runs end to end. */
static void pour(rounds *side, series logarithms, double usual)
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
        centres.values[i] = measure(side.deviations[i]).centre;
    return measure(centres);
}

static const check *tested_time(const judgement *item)
{
    for (size_t i = 0; i < item->check_count; i++)
        if (item->checks[i].aspect == ASPECT_TIME && !isnan(item->checks[i].tolerance))
            return &item->checks[i];
    return NULL;
}

void judging_check_overall(comparison *whole)
{
    /* One or two cells are no broad change, and have their own threshold. */
    enum { FEWEST_CELLS = 3 };
    const comparison_rules *rules = &whole->rules;
    numbering names = {0};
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
        pool *own = &pools[numbering_add(&names, name.bytes, name.length)];
        own->first = item->first;
        own->advice = time->advice;
        own->cells++;
        double usual = (log(time->before) + log(time->after)) / 2;
        pour(&own->before, side_timings(rules, item->before, item->before_group).logarithms, usual);
        pour(&own->after, side_timings(rules, item->after, item->after_group).logarithms, usual);
    }
    for (const pool *own = pools; own < pools + names.count; own++) {
        if (own->cells < FEWEST_CELLS)
            continue;
        check result = judging_new_check(ASPECT_TIME);
        result.advice = own->advice;
        set_ratio_test(
            &result, statistics_difference(measure_rounds(own->after), measure_rounds(own->before)),
            rules->overall_threshold);
        judgement item = {.title = arena_format("%zu cells together", own->cells),
                          .first = own->first,
                          .pooled = own->cells};
        judging_add(&item, result);
        ARENA_APPEND(whole->overall, whole->overall_count, item);
    }
}

static double p_value_of(const check *test)
{
    if (test->aspect == ASPECT_BUDGET)
        return statistics_p_above(test->difference, test->tolerance);
    return fmin(1, 2 * fmin(statistics_p_above(test->difference, 0),
                            statistics_p_below(test->difference, 0)));
}

static verdict verdict_of(const check *test)
{
    double centre = test->difference.centre, margin = margin_of(test->difference);
    bool significant = test->p_value <= FALSE_ALARM_RATE;
    if (significant && centre > test->tolerance)
        return VERDICT_WORSE;
    if (test->aspect == ASPECT_BUDGET)
        return centre + margin <= test->tolerance ? VERDICT_SAME : VERDICT_INCONCLUSIVE;
    if (significant && centre < -test->tolerance)
        return VERDICT_BETTER;
    return fabs(centre) + margin <= test->tolerance ? VERDICT_SAME : VERDICT_INCONCLUSIVE;
}

/* A ratio that rose while the reference itself got faster, or the reverse, must go further. */
static void doubt_if_the_machine_changed(check *test)
{
    double centre = test->difference.centre, shift = test->reference_shift;
    if ((test->verdict != VERDICT_WORSE && test->verdict != VERDICT_BETTER) ||
        centre * shift >= 0 ||
        fabs(centre) > test->tolerance + SHARE_OF_REFERENCE_SHIFT * fabs(shift))
        return;
    test->verdict = VERDICT_INCONCLUSIVE;
    test->reason = arena_format("the reference's own time moved by %+.0f%%; run both again",
                                100 * expm1(shift));
}

/* Corrects for the number of tests with these aspects, given as bits, and decides them. */
static void decide_family(judgement *items, size_t count, unsigned aspects)
{
    check **tests = NULL;
    size_t test_count = 0;
    for (judgement *item = items; item < items + count; item++)
        for (check *test = item->checks; test < item->checks + item->check_count; test++)
            if (aspects >> test->aspect & 1 && !isnan(test->tolerance))
                ARENA_APPEND(tests, test_count, test);
    double *p_values = arena_alloc(test_count, sizeof *p_values);
    for (size_t i = 0; i < test_count; i++)
        p_values[i] = p_value_of(tests[i]);
    statistics_holm(p_values, test_count);
    for (size_t i = 0; i < test_count; i++) {
        tests[i]->p_value = p_values[i];
        tests[i]->verdict = verdict_of(tests[i]);
        doubt_if_the_machine_changed(tests[i]);
    }
}

void judging_decide(comparison *whole)
{
    decide_family(whole->cells, whole->count, 1U << ASPECT_TIME | 1U << ASPECT_STATS_COST);
    decide_family(whole->cells, whole->count, 1U << ASPECT_MEMORY);
    decide_family(whole->cells, whole->count, 1U << ASPECT_BUDGET);
    decide_family(whole->overall, whole->overall_count, 1U << ASPECT_TIME);
}
