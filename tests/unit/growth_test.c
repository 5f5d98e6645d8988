/* The verdicts of exec --watch on live bytes and on RSS as a whole. */
// test_tags=one-thread
#include "base/arena.h"
#include "support/histories.h"

enum { SAMPLE = 512 << 10, SEEDS = 300 };

static growth judge(shape form)
{
    history past = {0};
    record(&past, form);
    growth found = growth_judge(history_series(&past), rules_with(10, form.sample_bytes));
    history_free(&past);
    return found;
}

TEST(a_small_leak_is_found_beside_a_large_and_restless_cache)
{
    assert_only_the_leak(judge((shape){.cache_blocks = 2e4, .turnover = 1, .leak = 200}), 200);
}

TEST(a_cache_is_growing_while_it_fills_and_steady_once_it_has_levelled_off)
{
    assert_int_equal(judge((shape){.cache_blocks = 2e4, .fills_until = 40}).verdict, TREND_GROWING);
    assert_int_equal(judge((shape){.cache_blocks = 2e4, .fills_until = 24}).verdict,
                     TREND_UNSETTLED);
    for (int until = 1; until <= 20; until++)
        assert_int_equal(judge((shape){.cache_blocks = 2e4, .fills_until = until}).verdict,
                         TREND_STEADY);
}

/* A real server has hundreds of such stacks. */
TEST(a_cache_that_wanders_is_not_growing)
{
    static const double turnovers[] = {1, 5, 20, 100};
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        arena_mark mark = arena_set_mark();
        shape form = {
            .cache_blocks = 2e4, .turnover = turnovers[seed % 4], .seed = (unsigned short)seed};
        assert_int_not_equal(judge(form).verdict, TREND_GROWING);
        form.sample_bytes = SAMPLE;
        form.cache_blocks = 2e7 / SAMPLE;
        assert_int_not_equal(judge(form).verdict, TREND_GROWING);
        arena_release_to(mark);
    }
}

TEST(an_array_that_doubles_is_the_programs_growth)
{
    for (int seconds = 20; seconds <= 40; seconds++)
        assert_only_the_leak(judge((shape){seconds, .leak = 1e6, .doubles = true}), 1e6);
}

TEST(rss_alone_is_the_allocators_growth)
{
    growth found = judge((shape){.strands = 1e5});
    assert_true(found.verdict == TREND_GROWING && found.by_allocator && !found.by_program);
    found = judge((shape){.strands = 1e6, .leak = 1e4});
    assert_true(found.by_allocator && found.by_program);
}

TEST(what_samples_could_have_missed_is_not_blamed_on_the_allocator)
{
    growth found = judge((shape){.leak = 1e5, .is_unseen = true, .sample_bytes = SAMPLE});
    assert_int_equal(found.verdict, TREND_UNSETTLED);
    assert_true(judge((shape){.strands = 1e6, .sample_bytes = SAMPLE}).by_allocator);
    found = judge((shape){.sample_bytes = SAMPLE});
    assert_true(found.live.smallest_seen > SAMPLE * 3600 / found.live.window_seconds);
}

TEST(idle_time_does_not_change_the_verdict_on_the_work)
{
    growth found = judge((shape){.leak = 1e4, .idle_from = 15});
    assert_only_the_leak(found, 1e4);
    assert_true(fabs(found.idle_seconds - 15) < 0.5);
    assert_int_equal(judge((shape){.idle_from = 15}).verdict, TREND_STEADY);
    assert_int_equal(judge((shape){60, .leak = 1e4, .idle_from = 12, .idle_until = 59}).verdict,
                     TREND_GROWING);
    assert_true(judge((shape){0}).idle_seconds <= 0);
}

TEST(too_little_work_has_no_verdict_however_long_the_watch)
{
    growth found = judge((shape){.leak = 1e4, .idle_from = 8});
    assert_true(found.verdict == TREND_TOO_FEW && found.grew_while_allocating);
    assert_int_equal(found.stacks->stack, LEAK);
    assert_int_equal(judge((shape){.idle_from = 0.01}).verdict, TREND_TOO_FEW);
    assert_int_equal(judge((shape){.idle_from = 0.01, .idle_until = 25}).verdict, TREND_TOO_FEW);
}

TEST(a_busy_program_need_not_allocate_but_only_the_warm_up_suppresses_its_growth)
{
    assert_int_equal(judge((shape){.leak = 1e4, .idle_from = 5, .polls = true}).verdict,
                     TREND_STEADY);
    assert_int_equal(judge((shape){.idle_from = 9, .polls = true}).verdict, TREND_STEADY);
    assert_int_equal(judge((shape){.leak = 1e4, .idle_from = 15, .polls = true}).verdict,
                     TREND_UNSETTLED);
}

TEST(rss_that_steps_up_between_pauses_is_not_called_idle)
{
    history past = {0};
    for (int look = 1; look <= 120; look++)
        history_add(&past, (growth_point){0.1 * look, .anonymous = 4e6 * floor(look / 25.0)});
    growth found = growth_judge(history_series(&past), rules_with(5, 0));
    assert_true(found.verdict == TREND_UNSETTLED && found.idle_seconds <= 0);
}

TEST(a_short_history_has_no_verdict_and_a_month_takes_no_more_room)
{
    assert_int_equal(judge((shape){9, .leak = 1e6}).verdict, TREND_TOO_FEW);
    history past = {0};
    assert_int_equal(growth_judge(history_series(&past), rules_with(0, 0)).verdict, TREND_TOO_FEW);
    record(&past, (shape){30 * 86400, .leak = 1});
    assert_in_range(past.count, HISTORY_POINTS / 2, HISTORY_POINTS);
    assert_only_the_leak(growth_judge(history_series(&past), rules_with(10, 0)), 1);
    history_free(&past);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_leak_is_found_beside_a_large_and_restless_cache),
        cmocka_unit_test(a_cache_is_growing_while_it_fills_and_steady_once_it_has_levelled_off),
        cmocka_unit_test(a_cache_that_wanders_is_not_growing),
        cmocka_unit_test(an_array_that_doubles_is_the_programs_growth),
        cmocka_unit_test(rss_alone_is_the_allocators_growth),
        cmocka_unit_test(what_samples_could_have_missed_is_not_blamed_on_the_allocator),
        cmocka_unit_test(idle_time_does_not_change_the_verdict_on_the_work),
        cmocka_unit_test(too_little_work_has_no_verdict_however_long_the_watch),
        cmocka_unit_test(
            a_busy_program_need_not_allocate_but_only_the_warm_up_suppresses_its_growth),
        cmocka_unit_test(rss_that_steps_up_between_pauses_is_not_called_idle),
        cmocka_unit_test(a_short_history_has_no_verdict_and_a_month_takes_no_more_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
