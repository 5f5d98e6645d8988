/* The verdicts of exec --watch, on invented histories. */
#include "base/arena.h"
#include "program/analysis/growth.h"
#include "support/noise.h"
#include "support/unit.h"

enum { SECONDS = 30, CACHE = 0, LEAK = 1, SAMPLE = 512 << 10, SEEDS = 300 };

typedef struct shape {
    double seconds;      /* SECONDS if 0 */
    double cache_blocks; /* of 20 MB in all, each replaced after `turnover` seconds on average */
    double turnover;
    double fills_until;
    double leak;    /* bytes a second, in blocks of 200 */
    bool doubles;   /* or in one array */
    bool is_unseen; /* or missed by the samples */
    double strands; /* bytes a second, in RSS alone */
    double idle_from;
    double sample_bytes;
    unsigned short seed;
} shape;

static void record(history *past, shape form)
{
    noise source = {{form.seed, 7, 9}};
    double wander = noise_normal(&source), before = 0;
    for (double now = 0.001; now < (form.seconds > 0 ? form.seconds : SECONDS);) {
        double worked = form.idle_from > 0 ? fmin(now, form.idle_from) : now;
        double kept = form.turnover > 0 ? exp((before - worked) / form.turnover) : 1;
        wander = kept * wander + sqrt(1 - kept * kept) * noise_normal(&source);
        double filled = form.fills_until > 0 ? fmin(worked / form.fills_until, 1) : 1;
        double all = fmax(form.cache_blocks, 1);
        double blocks = round(filled * all + (form.turnover > 0 ? wander * sqrt(all) : 0));
        double cache = blocks * 2e7 / all, touched = form.leak * worked;
        double leak = form.is_unseen ? 0 : form.doubles ? exp2(ceil(log2(touched))) : touched;
        double leaked_blocks = form.doubles ? 1 : leak / 200;
        double resident = filled * 2e7 + touched + form.strands * worked;
        history_add(past, (history_point){now, cache + leak, blocks + leaked_blocks, resident,
                                          resident, 1e4 * worked});
        history_set_stack(past, CACHE, cache, blocks);
        history_set_stack(past, LEAK, leak, leaked_blocks);
        before = worked;
        now = history_next_seconds(past);
    }
}

static growth judge(shape form)
{
    history past = {0};
    record(&past, form);
    growth found = growth_judge(&past, 10, form.sample_bytes);
    history_free(&past);
    return found;
}

static void assert_only_the_leak(growth found, double bytes_a_second)
{
    assert_int_equal(found.verdict, TREND_GROWING);
    assert_true(found.by_program && !found.by_allocator);
    assert_int_equal(found.count, 1);
    assert_int_equal(found.stacks->stack, LEAK);
    assert_true(fabs(found.stacks->rise.rate / 3600 / bytes_a_second - 1) < 0.02);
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

TEST(a_leak_that_stopped_with_the_load_is_still_named)
{
    growth found = judge((shape){.leak = 1e4, .idle_from = 15});
    assert_int_equal(found.verdict, TREND_STEADY);
    assert_true(fabs(found.idle_seconds - 15) < 0.5);
    assert_non_null(found.until_idle);
    assert_int_equal(found.until_idle->stack, LEAK);
    assert_null(judge((shape){.idle_from = 15}).until_idle);
    assert_true(judge((shape){0}).idle_seconds <= 0);
}

TEST(a_short_history_has_no_verdict_and_a_month_takes_no_more_room)
{
    assert_int_equal(judge((shape){9, .leak = 1e6}).verdict, TREND_TOO_FEW);
    history past = {0};
    assert_int_equal(growth_judge(&past, 0, 0).verdict, TREND_TOO_FEW);
    record(&past, (shape){30 * 86400, .leak = 1});
    assert_in_range(past.count, HISTORY_POINTS / 2, HISTORY_POINTS);
    assert_only_the_leak(growth_judge(&past, 10, 0), 1);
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
        cmocka_unit_test(a_leak_that_stopped_with_the_load_is_still_named),
        cmocka_unit_test(a_short_history_has_no_verdict_and_a_month_takes_no_more_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
