#include "support/noise.h"
#include "support/unit.h"

#include "base/arena.h"
#include "statistics/statistics.h"

#define assert_near(actual, expected, margin)                                                      \
    do {                                                                                           \
        double got = (actual);                                                                     \
        if (!(fabs(got - (expected)) <= (margin)))                                                 \
            fail_msg("%.12g is not %.12g", got, (double)(expected));                               \
    } while (0)

TEST(t_tails_match_the_closed_forms)
{
    static const double points[] = {-30, -1, 0, 0.1, 1, 1.5, 3.9, 4.1, 50, 1e4};
    for (size_t i = 0; i < LENGTH(points); i++) {
        double t = points[i];
        double cauchy = atan2(1, t) / M_PI, two = 0.5 - t / (2 * sqrt(2 + t * t));
        assert_near(statistics_t_tail(t, 1), cauchy, 1e-10 * cauchy);
        assert_near(statistics_t_tail(t, 2), two, 1e-6 * two);
    }
    assert_near(statistics_t_tail(INFINITY, 10), 0, 1e-100);
    assert_true(isnan(statistics_t_tail(NAN, 10)) && isnan(statistics_t_tail(1, 0)));
}

TEST(critical_values_match_the_printed_tables)
{
    static const double table[][3] = {{0.025, 1, 12.706}, {0.025, 4, 2.776},   {0.025, 10, 2.228},
                                      {0.025, 30, 2.042}, {0.025, 120, 1.980}, {0.05, 7, 1.895},
                                      {0.005, 20, 2.845}, {0.0005, 5, 6.869},  {0.0005, 60, 3.460}};
    for (size_t i = 0; i < LENGTH(table); i++)
        assert_near(statistics_t_critical(table[i][0], table[i][1]), table[i][2], 0.0005);
    assert_near(statistics_t_critical(0.025, 1e9), 1.960, 0.002);
}

TEST(a_trimmed_mean_matches_its_definition)
{
    /* Kept: 3 to 8. Winsorized: 3 3 3 4 5 6 7 8 8 8, whose squares about 5.5 add up to 42.5. */
    const double values[] = {7, -500, 3, 2, NAN, 4, 5, 6, 9000, 8, 9, INFINITY};
    measurement found = statistics_measure(values, LENGTH(values));
    assert_int_equal(found.count, 10);
    assert_near(found.centre, 5.5, 1e-12);
    assert_near(found.error, sqrt(42.5 / (6 * 5)), 1e-12);
    assert_near(found.freedom, 5, 0);
    assert_near(statistics_interval(statistics_measure(values, LENGTH(values))).high,
                5.5 + 2.5706 * found.error, 1e-3);
    assert_near(statistics_median(values, LENGTH(values)), 5.5, 0);
    assert_near(values[1], -500, 0);
}

TEST(yuen_matches_its_definition)
{
    const double a[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, b[] = {0, 1, 2};
    measurement found = statistics_difference(statistics_measure(a, 10), statistics_measure(b, 3));
    double of_a = 42.5 / 30, of_b = 1.0 / 3;
    assert_near(found.centre, 4.5, 1e-12);
    assert_near(found.error, sqrt(1.75), 1e-12);
    assert_near(found.freedom, 1.75 * 1.75 / (of_a * of_a / 5 + of_b * of_b / 2), 1e-9);
    /* By Simpson's rule on the density, at t = 3.4017 with 6.7022 degrees of freedom. */
    assert_near(statistics_p_above(found, 0), 0.006099776, 1e-8);
    assert_near(statistics_p_below(found, 0), 1 - 0.006099776, 1e-8);
}

TEST(ratios_are_averaged_as_logarithms)
{
    const double ratios[] = {0.5, 2, 0, -1, 1};
    estimate found = statistics_ratio(ratios, LENGTH(ratios));
    assert_int_equal(found.count, 3);
    assert_near(found.centre, 1, 1e-12);
    assert_near(found.low * found.high, 1, 1e-12);
    assert_near(statistics_spread(ratios, LENGTH(ratios)), 1.4826 * M_LN2, 1e-4);
}

TEST(too_few_values_prove_nothing)
{
    const double one = 3;
    assert_true(isnan(statistics_interval(statistics_measure(NULL, 0)).centre) &&
                isnan(statistics_median(NULL, 0)));
    assert_near(statistics_interval(statistics_measure(&one, 1)).centre, 3, 0);
    assert_true(isnan(statistics_interval(statistics_measure(&one, 1)).low) &&
                isnan(statistics_spread(&one, 1)));
    assert_near(statistics_p_above(statistics_measure(&one, 1), 0), 1, 0);
    assert_near(statistics_p_below(statistics_measure(&one, 1), 9), 1, 0);
}

TEST(holm_scales_by_rank_and_keeps_the_order)
{
    double p_values[] = {0.01, 0.04, 0.03, 0.005, 0.9};
    const double expected[] = {0.04, 0.09, 0.09, 0.025, 0.9};
    statistics_holm(p_values, LENGTH(p_values));
    for (size_t i = 0; i < LENGTH(p_values); i++)
        assert_near(p_values[i], expected[i], 1e-12);
}

TEST(a_test_at_five_percent_is_wrong_about_that_often)
{
    enum { TRIALS = 2000, ROUNDS = 15 };
    noise source = {{1, 2, 3}};
    int alarms = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double a[ROUNDS], b[ROUNDS];
        for (int i = 0; i < ROUNDS; i++) {
            a[i] = noise_timing(&source, 0.03) - noise_timing(&source, 0.03);
            b[i] = noise_timing(&source, 0.1) - noise_timing(&source, 0.1);
        }
        measurement difference =
            statistics_difference(statistics_measure(a, ROUNDS), statistics_measure(b, ROUNDS));
        alarms += statistics_p_above(difference, 0) < 0.05;
    }
    assert_in_range(alarms, TRIALS * 3 / 100, TRIALS * 65 / 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(t_tails_match_the_closed_forms),
        cmocka_unit_test(critical_values_match_the_printed_tables),
        cmocka_unit_test(a_trimmed_mean_matches_its_definition),
        cmocka_unit_test(yuen_matches_its_definition),
        cmocka_unit_test(ratios_are_averaged_as_logarithms),
        cmocka_unit_test(too_few_values_prove_nothing),
        cmocka_unit_test(holm_scales_by_rank_and_keeps_the_order),
        cmocka_unit_test(a_test_at_five_percent_is_wrong_about_that_often),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
