/* The verdicts of exec --watch, on invented histories. */
#include "base/arena.h"
#include "program/collect/workers.h"
#include "support/noise.h"
#include "support/unit.h"

enum { SECONDS = 30, CACHE = 0, LEAK = 1, SAMPLE = 512 << 10, SEEDS = 300 };

typedef struct shape {
    double seconds;      /* SECONDS if 0 */
    double cache_blocks; /* of 20 MB in all, each replaced after `turnover` seconds on average */
    double turnover;
    double fills_until;
    double leak;                  /* bytes a second, in blocks of 200 */
    bool doubles;                 /* or in one array */
    bool is_unseen;               /* or missed by the samples */
    double strands;               /* bytes a second, in RSS alone */
    double idle_from, idle_until; /* it allocates nothing then; an end of 0 is never */
    bool polls;                   /* and so uses the CPU all the same */
    double sample_bytes;
    unsigned short seed;
} shape;

static void record(history *past, shape form)
{
    noise source = {{form.seed, 7, 9}};
    double wander = noise_normal(&source), before = 0;
    for (double now = 0.001; now < (form.seconds > 0 ? form.seconds : SECONDS);) {
        double worked = form.idle_from > 0 ? fmin(now, form.idle_from) : now;
        worked += form.idle_until > 0 ? fmax(now - form.idle_until, 0) : 0;
        double kept = form.turnover > 0 ? exp((before - worked) / form.turnover) : 1;
        wander = kept * wander + sqrt(1 - kept * kept) * noise_normal(&source);
        double filled = form.fills_until > 0 ? fmin(worked / form.fills_until, 1) : 1;
        double all = fmax(form.cache_blocks, 1);
        double blocks = round(filled * all + (form.turnover > 0 ? wander * sqrt(all) : 0));
        double cache = blocks * 2e7 / all, touched = form.leak * worked;
        double leak = form.is_unseen ? 0 : form.doubles ? exp2(ceil(log2(touched))) : touched;
        double leaked_blocks = form.doubles ? 1 : leak / 200;
        double resident = filled * 2e7 + touched + form.strands * worked;
        history_add(past,
                    (growth_point){now, cache + leak, blocks + leaked_blocks, resident, resident,
                                   1e4 * worked, .cpu_seconds = form.polls ? now : worked});
        history_set_stack(past, CACHE, cache, blocks);
        history_set_stack(past, LEAK, leak, leaked_blocks);
        before = worked;
        now = history_next_seconds(past);
    }
}

static growth_rules rules_with(double fewest_seconds, double sample_bytes)
{
    return (growth_rules){.fewest_seconds = fewest_seconds,
                          .resident_floor = GROWTH_RESIDENT_FLOOR,
                          .sample_bytes = sample_bytes,
                          .is_in_mid_work = true};
}

static growth judge(shape form)
{
    history past = {0};
    record(&past, form);
    growth found = growth_judge(history_series(&past), rules_with(10, form.sample_bytes));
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

/* Bytes a second, on top of 100 MB in each. */
typedef struct flows {
    double stacks[3];
    double parts[RESIDENT_PARTS]; /* beside what is live */
    size_t looks_to_a_split;
} flows;

static growth judge_flows(flows rates)
{
    history past = {0};
    resident_split split = {0};
    for (size_t look = 1; look <= 150; look++) {
        double now = 0.2 * (double)look, live = 0, whole = 0;
        for (size_t stack = 0; stack < LENGTH(rates.stacks); stack++)
            live += 1e8 + rates.stacks[stack] * now;
        resident_split_empty(&split);
        for (resident_part part = 0; part <= RESIDENT_OTHER; part++) {
            split.parts[part] = part == RESIDENT_LIVE ? live : 1e8 + rates.parts[part] * now;
            whole += part == RESIDENT_FILES || part == RESIDENT_MEMSYS ? 0 : split.parts[part];
            memsys_list_push(&split.holders,
                             (&(resident_holder){part, 10 + part, split.parts[part]}));
        }
        history_add(&past, (growth_point){now, live, live / 200, whole, whole, 1e4 * now, now,
                                          .files = split.parts[RESIDENT_FILES]});
        for (size_t stack = 0; stack < LENGTH(rates.stacks); stack++)
            history_set_stack(&past, stack, 1e8 + rates.stacks[stack] * now, 5e5);
        if (!rates.looks_to_a_split || look % rates.looks_to_a_split == 0)
            history_set_split(&past, &split);
    }
    growth found = growth_judge(history_series(&past), rules_with(10, 0));
    history_free(&past);
    memsys_list_free(&split.holders);
    return found;
}

TEST(a_move_between_stacks_is_no_growth_and_hides_no_leak)
{
    assert_int_equal(judge_flows((flows){.stacks = {-1e6, 1e6}}).verdict, TREND_STEADY);
    assert_int_equal(judge_flows((flows){.stacks = {-1e6, 7e5, 3e5}}).verdict, TREND_STEADY);
    assert_only_the_leak(judge_flows((flows){.stacks = {-1e6, 1e3, 1e6}}), 1e3);
    assert_only_the_leak(judge_flows((flows){.stacks = {-1e6, 1e3}}), 1e3);
    assert_int_equal(judge_flows((flows){.stacks = {-1e6, 1.05e6}}).verdict, TREND_GROWING);
}

TEST(the_fastest_part_leads_with_its_stack_however_seldom_rss_is_split)
{
    for (resident_part part = RESIDENT_PINNED; part <= RESIDENT_OTHER; part++) {
        for (size_t looks = 1; part != RESIDENT_MEMSYS && looks <= 50; looks += 49) {
            flows rates = {{0, 1e3}, .looks_to_a_split = looks};
            rates.parts[part] = 1e6;
            growth found = judge_flows(rates);
            assert_int_equal(growth_fastest_part(&found), part);
            assert_true(fabs(found.part_rates[part] / 3600 / 1e6 - 1) < 0.02);
            assert_int_equal(found.count, 2);
            assert_true(found.stacks[0].stack == 10 + part && found.stacks[1].stack == LEAK);
            assert_int_equal(isnan(found.stacks->rise.low) != 0, looks > 1);
        }
    }
    flows rates = {
        {0, 1e6}, {[RESIDENT_MAPPED] = 1.1e6}, 50}; /* live blocks could explain it all */
    growth found = judge_flows(rates);
    assert_int_equal(growth_fastest_part(&found), RESIDENT_MAPPED);
}

TEST(parts_that_only_trade_bytes_are_steady_and_the_smallest_rate_seen_stays_true)
{
    growth found =
        judge_flows((flows){.parts = {[RESIDENT_PINNED] = 1e6, [RESIDENT_RETAINED] = -1e6}});
    assert_int_equal(found.verdict, TREND_STEADY);
    assert_true(growth_smallest_seen(&found) > 0.99e6 * 3600);
    found = judge_flows((flows){.parts = {[RESIDENT_MAPPED] = 1e6, [RESIDENT_RETAINED] = -1e6}});
    assert_int_equal(growth_fastest_part(&found), RESIDENT_MAPPED);
    found = judge_flows((flows){.parts = {[RESIDENT_MEMSYS] = 1e6}});
    assert_int_equal(found.verdict, TREND_STEADY);
    for (resident_part part = RESIDENT_PINNED; part <= RESIDENT_FILES; part++) {
        flows rates = {0};
        rates.parts[part] = 1.01 * growth_smallest_seen(&found) / 3600;
        assert_int_equal(judge_flows(rates).verdict, TREND_GROWING);
    }
}

/* Two stacks with 100 MB each: the first changes evenly, and the second also swings. */
typedef struct pair {
    resident_part parts[2];
    double rates[2]; /* bytes a second */
    double swing;
    size_t looks_to_a_split;
    double forks; /* processes a second, each of which has the second stack's pages again */
} pair;

static growth judge_pair(pair two)
{
    history past = {0};
    resident_split split = {0};
    for (size_t look = 1; look <= 150; look++) {
        double now = 0.2 * (double)look, processes = 1 + floor(two.forks * now);
        double bytes[] = {1e8 + two.rates[0] * now,
                          1e8 + two.rates[1] * now + (look % 14 < 7 ? two.swing : 0)};
        history_add(&past,
                    (growth_point){now, .anonymous = bytes[0] + bytes[1], .allocs = 1e4 * now,
                                   .cpu_seconds = now, .processes = processes});
        bytes[1] *= processes;
        resident_split_empty(&split);
        for (uint32_t i = 0; i < 2; i++) {
            split.parts[two.parts[i]] = fmax(split.parts[two.parts[i]], 0) + bytes[i];
            memsys_list_push(&split.holders, (&(resident_holder){two.parts[i], i, bytes[i]}));
        }
        if (!two.looks_to_a_split || look % two.looks_to_a_split == 0)
            history_set_split(&past, &split);
    }
    growth_rules rules = rules_with(10, 0);
    rules.parts_overlap = true;
    growth found = growth_judge(history_series(&past), rules);
    history_free(&past);
    memsys_list_free(&split.holders);
    return found;
}

static void assert_first_is_not_hidden(resident_part first, resident_part second)
{
    const pair leaks[] = {{{first, second}, {1e5}, .swing = 3e7},
                          {{first, second}, .rates = {1e5, -2e5}}};
    for (size_t i = 0; i < LENGTH(leaks); i++) {
        growth found = judge_pair(leaks[i]);
        assert_int_equal(found.verdict, TREND_GROWING);
        assert_int_equal(growth_fastest_part(&found), first);
        assert_true(fabs(found.part_rates[first] / 3600 / 1e5 - 1) < 0.02);
        assert_true(found.count == 1 && found.stacks->stack == 0);
    }
    pair calm = {{first, second}, .swing = 3e7};
    growth found = judge_pair(calm);
    assert_int_equal(found.verdict, TREND_STEADY);
    calm.rates[1] = 1.01 * growth_smallest_seen(&found) / 3600;
    assert_int_equal(judge_pair(calm).verdict, TREND_GROWING);
}

TEST(no_swing_or_fall_elsewhere_hides_a_part_or_a_stack_that_maps)
{
    for (resident_part own = RESIDENT_MAPPED; own <= RESIDENT_SHARED; own++) {
        assert_first_is_not_hidden(own, RESIDENT_MAPPED);
        assert_first_is_not_hidden(own, own);
        assert_first_is_not_hidden(own, RESIDENT_RETAINED);
        assert_first_is_not_hidden(RESIDENT_PINNED, own);
        assert_first_is_not_hidden(RESIDENT_OTHER, own);
        assert_int_equal(judge_pair((pair){{own, own}, .rates = {1e6, -1e6}}).verdict,
                         TREND_STEADY);
    }
    assert_first_is_not_hidden(RESIDENT_HEAP, RESIDENT_ANONYMOUS);
    assert_first_is_not_hidden(RESIDENT_ANONYMOUS, RESIDENT_HEAP);
}

TEST(a_stack_that_rises_and_was_split_too_seldom_is_not_steady)
{
    pair two = {{RESIDENT_MAPPED, RESIDENT_MAPPED}, {1e5, -2e5}, .looks_to_a_split = 50};
    growth found = judge_pair(two);
    assert_true(found.verdict == TREND_UNSETTLED && found.count == 1 && found.stacks->stack == 0);
    two.looks_to_a_split = 15;
    assert_int_equal(judge_pair(two).verdict, TREND_GROWING);
    two.rates[0] = 0;
    assert_int_equal(judge_pair(two).verdict, TREND_STEADY);
    two.looks_to_a_split = 150;
    assert_int_equal(judge_pair(two).verdict, TREND_UNSETTLED);
}

TEST(live_bytes_that_are_steady_by_themselves_share_no_blame)
{
    growth found = judge_pair((pair){{RESIDENT_PINNED, RESIDENT_LIVE}, .rates = {5e4, 2e4}});
    assert_int_equal(growth_fastest_part(&found), RESIDENT_PINNED);
    assert_true(found.part_rates[RESIDENT_LIVE] <= 0);
}

TEST(what_each_new_process_inherits_is_not_blamed)
{
    growth found = judge_pair((pair){{RESIDENT_OTHER, RESIDENT_FILES}, {1e6}, .forks = 3});
    assert_true(found.verdict == TREND_GROWING && found.part_rates[RESIDENT_FILES] <= 0);
    assert_true(fabs(found.processes.rate / 3600 / 3 - 1) < 0.05);
}

TEST(rss_that_steps_up_between_pauses_is_not_called_idle)
{
    history past = {0};
    for (int look = 1; look <= 120; look++)
        history_add(&past, (growth_point){0.1 * look, .anonymous = 4e6 * floor(look / 25.0)});
    growth found = growth_judge(history_series(&past), rules_with(5, 0));
    assert_true(found.verdict == TREND_UNSETTLED && found.idle_seconds <= 0);
}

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
        cmocka_unit_test(a_move_between_stacks_is_no_growth_and_hides_no_leak),
        cmocka_unit_test(the_fastest_part_leads_with_its_stack_however_seldom_rss_is_split),
        cmocka_unit_test(
            parts_that_only_trade_bytes_are_steady_and_the_smallest_rate_seen_stays_true),
        cmocka_unit_test(no_swing_or_fall_elsewhere_hides_a_part_or_a_stack_that_maps),
        cmocka_unit_test(a_stack_that_rises_and_was_split_too_seldom_is_not_steady),
        cmocka_unit_test(live_bytes_that_are_steady_by_themselves_share_no_blame),
        cmocka_unit_test(what_each_new_process_inherits_is_not_blamed),
        cmocka_unit_test(rss_that_steps_up_between_pauses_is_not_called_idle),
        cmocka_unit_test(a_watch_that_holds_few_lives_of_leaking_workers_is_not_steady),
        cmocka_unit_test(the_life_of_a_process_that_was_alone_counts_from_its_start),
        cmocka_unit_test(workers_that_grow_all_their_lives_are_growing_however_they_end),
        cmocka_unit_test(the_rate_of_a_worker_is_not_the_sum_over_several),
        cmocka_unit_test(workers_that_rose_and_were_seen_too_seldom_are_not_steady),
        cmocka_unit_test(workers_that_level_off_and_jobs_that_end_are_sound),
        cmocka_unit_test(a_short_history_has_no_verdict_and_a_month_takes_no_more_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
