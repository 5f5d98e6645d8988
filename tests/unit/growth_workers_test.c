/* The verdicts of exec --watch on single processes, under a sum that looks steady. */
// test_tags=one-thread
#include "program/collect/workers.h"
#include "support/histories.h"

typedef struct career {
    double life, grows_until; /* in seconds of its own age */
    double last_start;        /* after which no other takes its place; 0 for never */
    bool is_killed, frees_all;
    double pause;     /* between two looks, beyond the usual */
    bool takes_turns; /* every second worker grows at another stack */
    double watch;     /* seconds; a minute if 0 */
} career;

/* One worker after another, under a sum that looked steady. */
static growth judge_workers(career each)
{
    worker_list workers = {0};
    stack_totals_live live[2] = {{0}};
    stack_totals_process_state process = {.live = live, .stack_count = 2};
    double start = 0, watch = each.watch > 0 ? each.watch : 60;
    for (int tick = 0;
         tick * (0.02 + each.pause) < watch && (each.last_start <= 0 || start < each.last_start);
         tick++) {
        double now = tick * (0.02 + each.pause), age = now - start,
               blocks = 1e3 * fmin(age, each.grows_until);
        process.has_ended = age >= each.life;
        process.was_killed = process.has_ended && each.is_killed;
        process.allocs = 1e4 * age;
        live[CACHE] = live[LEAK] = (stack_totals_live){0};
        live[each.takes_turns && process.slot % 2 ? CACHE : LEAK] =
            process.has_ended && each.frees_all ? (stack_totals_live){0}
                                                : (stack_totals_live){200 * blocks, blocks};
        workers_note(&workers, &process, now, rules_with(10, 0));
        process.slot += process.has_ended;
        start = process.has_ended ? now : start;
    }
    growth whole = {TREND_STEADY, .seconds = watch};
    workers_judge(&workers, rules_with(10, 0), &whole);
    workers_free(&workers);
    return whole;
}

TEST(workers_that_grow_all_their_lives_are_growing_however_they_end)
{
    assert_only_the_leak(judge_workers((career){2, 2, .is_killed = true}), 2e5);
    assert_only_the_leak(judge_workers((career){2, .grows_until = 2}), 2e5);
    assert_only_the_leak(judge_workers((career){100, .grows_until = 100}), 2e5);
    assert_int_equal(
        judge_workers((career){3, 3, .last_start = 1, .is_killed = true, .watch = 10}).workers, 1);
}

TEST(the_rate_of_a_worker_is_not_the_sum_over_several)
{
    growth found = judge_workers((career){2, 2, .is_killed = true, .takes_turns = true});
    assert_int_equal(found.count, 2);
    assert_in_range(found.workers, 29, 30);
    assert_true(fabs(found.program_rate / 3600 / 2e5 - 1) < 0.05);
}

TEST(workers_that_rose_and_were_seen_too_seldom_are_not_steady)
{
    assert_int_equal(judge_workers((career){2, 2, .pause = 0.2}).verdict, TREND_UNSETTLED);
    assert_int_equal(judge_workers((career){2, 0.5, .pause = 0.2}).verdict, TREND_STEADY);
}

TEST(workers_that_level_off_and_jobs_that_end_are_sound)
{
    assert_int_equal(judge_workers((career){5, .grows_until = 2}).verdict, TREND_STEADY);
    /* The last one has not had the time to fill its cache. */
    assert_int_equal(judge_workers((career){47, .grows_until = 20}).verdict, TREND_STEADY);
    assert_int_equal(judge_workers((career){5, 5, .frees_all = true}).verdict, TREND_STEADY);
    assert_int_equal(judge_workers((career){5, 5, .last_start = 1}).verdict, TREND_STEADY);
    assert_int_equal(judge_workers((career){2, 2, .last_start = 1, .watch = 10}).verdict,
                     TREND_STEADY);
}

TEST(a_watch_that_holds_few_lives_of_leaking_workers_is_not_steady)
{
    assert_int_equal(judge_workers((career){7, 7, .watch = 10}).verdict, TREND_GROWING);
    assert_int_equal(judge_workers((career){9.5, 9.5, .watch = 10}).verdict, TREND_UNSETTLED);
    for (int life = 2; life < 30; life++)
        for (int watch = 10; watch < 20; watch += 3) {
            career each = {life, life, .watch = watch + 0.5};
            assert_int_not_equal(judge_workers(each).verdict, TREND_STEADY);
            each.grows_until = 0.2;
            assert_int_equal(judge_workers(each).verdict, TREND_STEADY);
        }
}

TEST(the_life_of_a_process_that_was_alone_counts_from_its_start)
{
    history past = {0};
    record(&past, (shape){.leak = 1e4});
    worker_list workers = {0};
    stack_totals_live live[] = {[LEAK] = {3e5, 1500}};
    workers_adopt_first(&workers, 0, &past);
    workers_note(&workers,
                 &(stack_totals_process_state){.has_ended = true, .live = live, .stack_count = 2},
                 SECONDS, rules_with(10, 0));
    growth whole = {TREND_STEADY, .seconds = SECONDS + 5};
    workers_judge(&workers, rules_with(10, 0), &whole);
    assert_only_the_leak(whole, 1e4);
    workers_free(&workers);
    history_free(&past);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_that_grow_all_their_lives_are_growing_however_they_end),
        cmocka_unit_test(the_rate_of_a_worker_is_not_the_sum_over_several),
        cmocka_unit_test(workers_that_rose_and_were_seen_too_seldom_are_not_steady),
        cmocka_unit_test(workers_that_level_off_and_jobs_that_end_are_sound),
        cmocka_unit_test(a_watch_that_holds_few_lives_of_leaking_workers_is_not_steady),
        cmocka_unit_test(the_life_of_a_process_that_was_alone_counts_from_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
