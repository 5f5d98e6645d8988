/* The verdicts of exec --watch on the parts of RSS, and on bytes that move between stacks. */
// test_tags=one-thread
#include "base/arena.h"
#include "support/histories.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_move_between_stacks_is_no_growth_and_hides_no_leak),
        cmocka_unit_test(the_fastest_part_leads_with_its_stack_however_seldom_rss_is_split),
        cmocka_unit_test(
            parts_that_only_trade_bytes_are_steady_and_the_smallest_rate_seen_stays_true),
        cmocka_unit_test(no_swing_or_fall_elsewhere_hides_a_part_or_a_stack_that_maps),
        cmocka_unit_test(a_stack_that_rises_and_was_split_too_seldom_is_not_steady),
        cmocka_unit_test(live_bytes_that_are_steady_by_themselves_share_no_blame),
        cmocka_unit_test(what_each_new_process_inherits_is_not_blamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
