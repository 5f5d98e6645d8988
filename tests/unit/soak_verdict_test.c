/* A soak's verdict on RSS that swings, on invented series. */
#include "commands/soak/series.h"
#include "support/unit.h"

/* In 8 s, of which 2 are warm-up, a cache takes two steps of 6 MiB. A short swing of 8 MiB comes in
 * each second. */
static trend judge(int64_t leaked_a_second)
{
    static soak_series series;
    series.plan.rules = (growth_rules){.resident_floor = GROWTH_RESIDENT_FLOOR, .may_swing = true};
    series.count = 400;
    for (int64_t i = 0; i < 400; i++) {
        int64_t mebibytes = 8 + 6 * (i >= 150) + 6 * (i >= 200) + 8 * (i % 50 / 3 == 1);
        series.points[i] =
            (timeline_point){(i + 1) * 20000, mebibytes * MIB + leaked_a_second * i / 50, 0};
    }
    return soak_find_growth(&series).resident;
}

TEST(a_swing_does_not_make_a_leak_level_off)
{
    assert_int_equal(judge(MIB).verdict, TREND_UNSETTLED);
}

TEST(a_cache_that_has_levelled_off_is_steady_and_states_its_limit)
{
    trend found = judge(0);
    assert_int_equal(found.verdict, TREND_STEADY);
    assert_true(found.smallest_seen > 0 && found.smallest_seen < 3600.0 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_swing_does_not_make_a_leak_level_off),
        cmocka_unit_test(a_cache_that_has_levelled_off_is_steady_and_states_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
