/* The stop rule's error rates, by simulation: each trial looks after every round. */
// test_tags=one-thread
#include "support/noise.h"
#include "support/unit.h"

#include "statistics/stop_rule.h"

enum { TRIALS = 2000, MOST_ROUNDS = 60 };
static const double ERROR_RATE = 0.05;
static const double SPREAD = 0.02;

static noise source;

typedef enum stop_rule_answer { STOP_RULE_OPEN, STOP_RULE_BELOW, STOP_RULE_ABOVE } stop_rule_answer;

/* On which side of the threshold the interval lies, if on either. */
static stop_rule_answer stop_rule_test(measurement value, double threshold, double error_rate)
{
    estimate known = stop_rule_interval(value, error_rate);
    return known.high < threshold  ? STOP_RULE_BELOW
           : known.low > threshold ? STOP_RULE_ABOVE
                                   : STOP_RULE_OPEN;
}

static double normal_ratio(void)
{
    return SPREAD * noise_normal(&source);
}

/* Either side of a ratio may meet a stall. */
static double stalling_ratio(void)
{
    return noise_timing(&source, SPREAD / M_SQRT2) - noise_timing(&source, SPREAD / M_SQRT2);
}

/* A process lands in one of two layouts, which is hard on a trimmed mean. */
static double two_humped_ratio(void)
{
    return SPREAD * ((erand48(source.state) < 0.5 ? -1 : 1) + noise_normal(&source) / 2);
}

TEST(looking_after_every_round_misses_less_than_the_error_rate)
{
    double (*const kinds[])(void) = {normal_ratio, stalling_ratio, two_humped_ratio};
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        int misses = 0;
        int ordinary_misses = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            double values[MOST_ROUNDS];
            bool missed = false;
            bool ordinary_missed = false;
            for (size_t count = 1; count <= MOST_ROUNDS; count++) {
                values[count - 1] = kinds[kind]();
                measurement so_far = statistics_measure(values, count);
                missed |= stop_rule_test(so_far, 0, ERROR_RATE) != STOP_RULE_OPEN;
                ordinary_missed = ordinary_missed ||
                                  statistics_p_above(so_far, 0) < ERROR_RATE / 2 ||
                                  statistics_p_below(so_far, 0) < ERROR_RATE / 2;
            }
            misses += missed;
            ordinary_misses += ordinary_missed;
        }
        print_message("noise %zu: %d of %d trials ever missed; with the ordinary interval, %d\n",
                      kind, misses, TRIALS, ordinary_misses);
        assert_in_range(misses, 1, TRIALS * ERROR_RATE);
        assert_true(ordinary_misses > 4 * TRIALS * ERROR_RATE);
    }
}

TEST(a_ratio_is_found_on_its_own_side_of_a_threshold)
{
    const double threshold = log(1.05);
    const double truths[] = {1, 1.1};
    for (size_t slower = 0; slower < 2; slower++) {
        int answers[3] = {0};
        size_t rounds = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            double ratios[MOST_ROUNDS];
            stop_rule_answer answer = STOP_RULE_OPEN;
            for (size_t count = 1; count <= MOST_ROUNDS && answer == STOP_RULE_OPEN; count++) {
                ratios[count - 1] = truths[slower] * exp(stalling_ratio());
                answer = stop_rule_test(statistics_measure_logarithms(ratios, count), threshold,
                                        ERROR_RATE);
                rounds++;
            }
            answers[answer]++;
        }
        print_message("a ratio of %g: %d below 1.05, %d above, after %zu rounds on average\n",
                      truths[slower], answers[STOP_RULE_BELOW], answers[STOP_RULE_ABOVE],
                      rounds / TRIALS);
        assert_true(answers[slower ? STOP_RULE_ABOVE : STOP_RULE_BELOW] >= TRIALS * 99 / 100);
        assert_in_range(rounds / TRIALS, 8, 16);
    }
}

TEST(a_figure_that_stopped_at_a_precision_has_that_precision)
{
    enum { ROOM = 200 };
    const double wanted = 0.75 * SPREAD;
    int beyond = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double values[ROOM];
        measurement so_far;
        size_t count = 0;
        do {
            assert_true(count < ROOM);
            values[count++] = stalling_ratio();
            so_far = statistics_measure(values, count);
        } while (!stop_rule_is_precise(so_far, wanted, ERROR_RATE));
        beyond += fabs(so_far.centre) > wanted;
    }
    print_message("%d of %d figures were further off than was asked\n", beyond, TRIALS);
    assert_true(beyond <= TRIALS * ERROR_RATE);
}

TEST(the_p_value_is_the_error_rate_at_which_the_interval_ends_there)
{
    for (int freedom = 3; freedom < 200; freedom *= 2) {
        measurement value = {1, 0.1, freedom, 0};
        double end = stop_rule_interval(value, ERROR_RATE).low;
        assert_true(fabs(stop_rule_p_value(value, end) - ERROR_RATE) < 1e-9);
    }
}

TEST(too_few_samples_decide_nothing_even_if_they_are_equal)
{
    const double equal[10] = {0};
    for (size_t count = 0; count <= 3; count++) {
        measurement few = statistics_measure(equal, count);
        assert_int_equal(stop_rule_test(few, 1, ERROR_RATE), STOP_RULE_OPEN);
        assert_false(stop_rule_is_precise(few, 1, ERROR_RATE));
    }
    assert_int_equal(stop_rule_test(statistics_measure(equal, 10), 1, ERROR_RATE), STOP_RULE_BELOW);
    assert_int_equal(stop_rule_test(statistics_measure(equal, 10), 0, ERROR_RATE), STOP_RULE_OPEN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(looking_after_every_round_misses_less_than_the_error_rate),
        cmocka_unit_test(a_ratio_is_found_on_its_own_side_of_a_threshold),
        cmocka_unit_test(a_figure_that_stopped_at_a_precision_has_that_precision),
        cmocka_unit_test(the_p_value_is_the_error_rate_at_which_the_interval_ends_there),
        cmocka_unit_test(too_few_samples_decide_nothing_even_if_they_are_equal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
