/* The trend of one series, on invented series. */
#include "statistics/trend.h"
#include "support/unit.h"
#include "workloads/work.h"

#include <math.h>

enum { POINTS = 400, SECONDS = 80, WARM_UP = 20, FLOOR = 128 << 10, SEEDS = 100 };

typedef struct shape {
    double per_hour; /* even growth */
    double quantum;  /* in which it is taken from the system; 0 for none */
    double noise;
    double jump, jump_at, second_jump_at;
    double begins_at, ends_at; /* of the growth; an end of 0 is never */
    uint64_t seed;
} shape;

static trend judge(shape form)
{
    double seconds[POINTS];
    double bytes[POINTS];
    for (size_t i = 0; i < POINTS; i++) {
        double now = seconds[i] = (double)(i + 1) * SECONDS / POINTS;
        double grown = form.per_hour / 3600 *
                       fmax((form.ends_at > 0 ? fmin(now, form.ends_at) : now) - form.begins_at, 0);
        int jumps = (now > form.jump_at) + (form.second_jump_at > 0 && now > form.second_jump_at);
        bytes[i] = 1e8 + (form.quantum > 0 ? floor(grown / form.quantum) * form.quantum : grown) +
                   form.noise * (double)work_below(work_random(&form.seed), 1000) / 1000 +
                   form.jump * jumps;
    }
    return trend_judge(seconds, bytes, POINTS, WARM_UP, FLOOR);
}

TEST(a_flat_series_is_steady_and_states_its_limit)
{
    trend found = judge((shape){0});
    assert_int_equal(found.verdict, TREND_STEADY);
    assert_true(fabs(found.smallest_seen / (FLOOR * 360.0) - 1) < 0.03);
    assert_true(isnan(found.rate));
}

TEST(one_step_at_any_time_is_not_growth)
{
    for (int at = 0; at < SECONDS; at++)
        assert_int_equal(judge((shape){.jump = 2e6, .jump_at = at}).verdict, TREND_STEADY);
}

TEST(growth_in_the_warm_up_is_not_judged)
{
    assert_int_equal(judge((shape){.per_hour = 1e10, .ends_at = WARM_UP}).verdict, TREND_STEADY);
}

TEST(growth_that_is_not_in_every_window_is_too_short_to_tell)
{
    assert_int_equal(judge((shape){.jump = 2e6, .jump_at = 30, .second_jump_at = 60}).verdict,
                     TREND_UNSETTLED);
    assert_int_equal(judge((shape){.per_hour = 1e10, .ends_at = 62}).verdict, TREND_UNSETTLED);
}

TEST(growth_that_has_levelled_off_is_steady_and_states_no_limit)
{
    trend found = judge((shape){.per_hour = 1e10, .ends_at = 50});
    assert_true(found.verdict == TREND_STEADY && isnan(found.smallest_seen));
}

TEST(growth_that_begins_late_is_not_steady)
{
    for (int at = 0; at <= 72; at++)
        assert_int_not_equal(judge((shape){.per_hour = 1e9, .begins_at = at}).verdict,
                             TREND_STEADY);
}

TEST(growth_in_steps_is_found)
{
    trend found = judge((shape){.per_hour = 1e9, .quantum = 2 << 20});
    assert_int_equal(found.verdict, TREND_GROWING);
    assert_true(found.low <= 1e9 && 1e9 <= found.high);
}

TEST(the_interval_holds_the_true_rate)
{
    int held = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        trend found = judge((shape){.per_hour = 1e9, .noise = 2e6, .seed = seed});
        assert_int_equal(found.verdict, TREND_GROWING);
        assert_true(found.high - found.low < 1e9);
        held += found.low <= 1e9 && 1e9 <= found.high;
    }
    assert_in_range(held, SEEDS * 9 / 10, SEEDS);
}

TEST(noise_is_not_growth_and_the_stated_limit_would_have_been_seen)
{
    int steady = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        shape form = {.noise = 1e6, .seed = seed};
        trend found = judge(form);
        assert_int_not_equal(found.verdict, TREND_GROWING);
        if (found.verdict != TREND_STEADY)
            continue;
        steady++;
        form.per_hour = 1.25 * found.smallest_seen; /* a slope moves each median a little */
        assert_int_equal(judge(form).verdict, TREND_GROWING);
    }
    assert_in_range(steady, SEEDS * 9 / 10, SEEDS);
}

TEST(too_few_points_give_no_verdict)
{
    const double values[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    assert_int_equal(trend_judge(values, values, 12, 0, 0).verdict, TREND_TOO_FEW);
    assert_int_equal(trend_judge(values, values, 12, 20, 0).verdict, TREND_TOO_FEW);
    assert_int_equal(trend_judge(values, values, 0, 0, 0).verdict, TREND_TOO_FEW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flat_series_is_steady_and_states_its_limit),
        cmocka_unit_test(one_step_at_any_time_is_not_growth),
        cmocka_unit_test(growth_in_the_warm_up_is_not_judged),
        cmocka_unit_test(growth_that_is_not_in_every_window_is_too_short_to_tell),
        cmocka_unit_test(growth_that_has_levelled_off_is_steady_and_states_no_limit),
        cmocka_unit_test(growth_that_begins_late_is_not_steady),
        cmocka_unit_test(growth_in_steps_is_found),
        cmocka_unit_test(the_interval_holds_the_true_rate),
        cmocka_unit_test(noise_is_not_growth_and_the_stated_limit_would_have_been_seen),
        cmocka_unit_test(too_few_points_give_no_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
