/* From the noisy checks' measurements to their verdicts. */
#include "benchmark/analysis/judging.h"

#include <math.h>

/* The chance that noise alone makes any check of one family significant. A verdict must pass its
 * threshold as well. */
#define FALSE_ALARM_RATE 0.01
/* Each side of the interval; "same" is Schuirmann's two one-sided tests at this level. */
#define EQUIVALENCE_LEVEL 0.05
/* A shared machine's speed differs by up to this factor between two runs. */
#define MACHINE_DRIFT 1.5

double judging_margin(measurement difference)
{
    return difference.error > 0
               ? difference.error * statistics_t_critical(EQUIVALENCE_LEVEL, difference.freedom)
               : difference.error;
}

void judging_test_ratio(check *result, measurement logarithm, double threshold)
{
    double margin = judging_margin(logarithm);
    result->difference = logarithm;
    result->tolerance = log1p(threshold);
    result->change = (estimate){expm1(logarithm.centre), expm1(logarithm.centre - margin),
                                expm1(logarithm.centre + margin), logarithm.count};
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

static double p_value_of(const check *test)
{
    if (test->aspect == ASPECT_BUDGET)
        return statistics_p_above(test->difference, test->tolerance);
    return fmin(1, 2 * fmin(statistics_p_above(test->difference, 0),
                            statistics_p_below(test->difference, 0)));
}

static verdict verdict_of(const check *test)
{
    double centre = test->difference.centre, margin = judging_margin(test->difference);
    bool significant = test->p_value <= FALSE_ALARM_RATE;
    if (significant && centre > test->tolerance)
        return VERDICT_WORSE;
    if (test->aspect == ASPECT_BUDGET)
        return centre + margin <= test->tolerance ? VERDICT_SAME : VERDICT_INCONCLUSIVE;
    if (significant && centre < -test->tolerance)
        return VERDICT_BETTER;
    return fabs(centre) + margin <= test->tolerance ? VERDICT_SAME : VERDICT_INCONCLUSIVE;
}

static void doubt_if_the_machine_changed(check *test)
{
    double beyond = fabs(test->difference.centre) - test->tolerance;
    if ((test->verdict == VERDICT_WORSE && beyond <= test->drift_up) ||
        (test->verdict == VERDICT_BETTER && beyond <= test->drift_down)) {
        test->verdict = VERDICT_INCONCLUSIVE;
        test->reason = test->doubt;
    }
}

static void decide_family(judgement *items, size_t count, aspect_family family)
{
    check **tests = NULL;
    size_t test_count = 0;
    for (judgement *item = items; item < items + count; item++)
        for (check *test = item->checks; test < item->checks + item->check_count; test++)
            if (test->family == family && !isnan(test->tolerance))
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
    for (aspect_family family = FAMILY_TIME; family < FAMILY_COUNT; family++)
        decide_family(whole->cells, whole->count, family);
    decide_family(whole->overall, whole->overall_count, FAMILY_TIME);
}
