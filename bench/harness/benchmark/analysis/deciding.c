/* From the noisy checks' measurements to their intervals and verdicts. */
#include "benchmark/analysis/judging.h"

#include "statistics/stop_rule.h"

#include <math.h>

/* The chance that noise alone makes any check of one family significant, either way and at any
 * look. A verdict must pass its threshold as well. */
#define FALSE_ALARM_RATE 0.02
/* Each side of the interval. A pass needs every check's bound, so a check that is truly beyond its
 * own passes no more often than this, however many others there are. */
#define MISS_RATE 0.05
/* Stalls that are this unlikely to be the machine's keep a cell from passing, though they do not
 * fail it. */
#define SUSPECT_STALLS 0.3
/* A shared machine's speed differs by up to this factor between two runs. */
#define MACHINE_DRIFT 1.5

void judging_test_ratio(check *result, measurement logarithm, double threshold)
{
    result->difference = logarithm;
    result->tolerance = log1p(threshold);
    result->is_ratio = true;
    result->change.centre = expm1(logarithm.centre);
}

void judging_allow_drift(check *result, double drift, double shift)
{
    result->drift_up = fmax(drift, 0);
    result->drift_down = fmax(-drift, 0);
    result->doubt = arena_format("the reference's own time moved by %+.0f%%; gate measures both "
                                 "sides in one run",
                                 100 * expm1(shift));
}

void judging_allow_any_drift(check *result)
{
    result->drift_up = result->drift_down = log(MACHINE_DRIFT);
    result->doubt =
        "two runs cannot tell the program from the machine; use gate OLD NEW -- ARGUMENTS";
}

/* Half of the 90% interval. */
static double margin_of(const comparison_rules *rules, measurement difference)
{
    if (rules->sequential)
        return stop_rule_interval(difference, 2 * MISS_RATE).high - difference.centre;
    return difference.error > 0
               ? difference.error * statistics_t_critical(MISS_RATE, difference.freedom)
               : difference.error;
}

static double p_value_of(const comparison_rules *rules, const check *test)
{
    if (test->aspect == ASPECT_STALLS)
        return test->p_value;
    double from = test->aspect == ASPECT_BUDGET ? test->tolerance : 0;
    return fmin(1, rules->sequential ? stop_rule_p_value(test->difference, from)
                                     : 2 * fmin(statistics_p_above(test->difference, from),
                                                statistics_p_below(test->difference, from)));
}

static double bound_of(const comparison_rules *rules, const check *test)
{
    double times = rules->strict ? 1 : COMPARISON_BOUND;
    if (test->aspect == ASPECT_BUDGET)
        return log1p(rules->budget + (times - 1) * rules->threshold);
    return test->is_ratio ? log1p(times * expm1(test->tolerance)) : times * test->tolerance;
}

static double as_change(const check *test, double difference)
{
    if (!isfinite(difference) || isnan(test->change.centre))
        return NAN;
    return test->is_ratio ? expm1(difference) : fmax(difference / test->before, -1);
}

static verdict verdict_of(const comparison_rules *rules, check *test)
{
    double centre = test->difference.centre, margin = margin_of(rules, test->difference);
    test->change = (estimate){test->change.centre, as_change(test, centre - margin),
                              as_change(test, centre + margin), test->difference.count};
    test->may_exceed = !(centre + margin <= test->tolerance);
    bool significant = test->p_value <= FALSE_ALARM_RATE;
    if (significant && centre > test->tolerance + test->drift_up)
        return VERDICT_WORSE;
    if (test->aspect == ASPECT_BUDGET ? !test->may_exceed
                                      : fabs(centre) + margin <= test->tolerance)
        return VERDICT_SAME;
    if (significant && centre < -test->tolerance - test->drift_down)
        return VERDICT_BETTER;
    bool is_bounded = centre + margin <= bound_of(rules, test);
    bool may_be_drift = (significant && fabs(centre) > test->tolerance) ||
                        (is_bounded && centre + margin + test->drift_down > bound_of(rules, test));
    if (may_be_drift && test->doubt)
        test->reason = test->doubt;
    return centre + margin + test->drift_down <= bound_of(rules, test) ? VERDICT_BOUNDED
                                                                       : VERDICT_INCONCLUSIVE;
}

/* There is no interval for what may happen once in many rounds. A few stalls say little of their
 * true cost, so none that seem to be NEW's own pass while they cost more than the threshold. */
static verdict verdict_on_stalls(check *test, double own_p_value)
{
    test->may_exceed = true;
    if (test->p_value <= FALSE_ALARM_RATE)
        return VERDICT_WORSE;
    return test->doubt || own_p_value <= SUSPECT_STALLS ? VERDICT_INCONCLUSIVE : VERDICT_BOUNDED;
}

static void decide_family(const comparison_rules *rules, judgement *items, size_t count,
                          aspect_family family)
{
    check **tests = NULL;
    size_t test_count = 0, unlisted = 0;
    for (judgement *item = items; item < items + count; item++) {
        size_t before = test_count;
        for (check *test = item->checks; test < item->checks + item->check_count; test++)
            if (test->family == family && !isnan(test->tolerance))
                ARENA_APPEND(tests, test_count, test);
        /* A cell without stalls has no such check, but had its chance of one. */
        unlisted += family == FAMILY_STALLS && item->stalls.rounds && test_count == before;
    }
    double *p_values = arena_alloc(test_count + unlisted, sizeof *p_values);
    for (size_t i = 0; i < test_count + unlisted; i++)
        p_values[i] = i < test_count ? p_value_of(rules, tests[i]) : 1;
    statistics_holm(p_values, test_count + unlisted);
    for (size_t i = 0; i < test_count; i++) {
        double own_p_value = tests[i]->p_value;
        tests[i]->p_value = p_values[i];
        tests[i]->verdict = family == FAMILY_STALLS ? verdict_on_stalls(tests[i], own_p_value)
                                                    : verdict_of(rules, tests[i]);
    }
}

void judging_decide(comparison *whole)
{
    for (aspect_family family = FAMILY_TIME; family < FAMILY_COUNT; family++) {
        decide_family(&whole->rules, whole->cells, whole->count, family);
        decide_family(&whole->rules, whole->overall, whole->overall_count, family);
    }
}
