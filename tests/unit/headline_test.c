/* The headline figures, on invented runs: the cost of stats, the ranking, and the second opinion.
 */
// test_tags=one-thread
#include "support/noise.h"
#include "support/unit.h"

#include "benchmark/analysis/ranking.h"
#include "benchmark/analysis/stats_cost.h"
#include "benchmark/analysis/timer_agreement.h"
#include "benchmark/analysis/warnings.h"

enum { ROUNDS = 12 };

static noise source;
static row_list rows;
static row common;
static double spread;

static int reset(void **state)
{
    (void)state;
    source = (noise){{1, 2, 3}};
    rows = (row_list){0};
    spread = 0.01;
    common = row_empty();
    common.run_id = "run";
    common.pass = "throughput";
    common.timer = "internal";
    common.status = "ok";
    common.threads = common.cpu_count = 1;
    common.ops = 1000;
    common.peak_rss_bytes = 8 << 20;
    return 0;
}

static void add(const char *workload, const char *allocator, const char *mode, double time)
{
    for (int round = 1; round <= ROUNDS; round++) {
        row sample = common;
        sample.workload = workload;
        sample.allocator = allocator;
        sample.mode = mode;
        sample.round = round;
        sample.wall_ns = llround(1e7 * time * exp(spread * noise_normal(&source)));
        ARENA_APPEND(rows.items, rows.count, sample);
    }
}

static void add_costs(int cases, double ratio)
{
    for (int i = 0; i < cases; i++) {
        const char *workload = arena_format("w%zu", rows.count);
        add(workload, "a", "off", 1);
        add(workload, "a", "on", ratio);
    }
}

static overall_cost overall(void)
{
    cell_set cells = cells_group(rows);
    return stats_cost_overall(stats_cost_find(&cells), NULL);
}

TEST(a_clearly_negative_cost_is_a_fault_and_in_no_mean)
{
    add_costs(1, 0.55);
    assert_true(overall().faults == 1 && overall().ratio.count == 0);
    add_costs(20, 1.03);
    add_costs(1, 1.45); /* as far out, but possible */
    overall_cost found = overall();
    assert_true(found.faults == 1 && found.ratio.count == 21 && !found.is_fault);
    assert_float_equal(found.ratio.centre, pow(pow(1.03, 20) * 1.45, 1.0 / 21), 0.003);
}

TEST(intervals_that_miss_by_chance_stay_in_the_mean)
{
    enum { RUNS = 100, CASES = 120 };
    size_t below_zero = 0;
    size_t with_faults = 0;
    double sum = 0;
    spread = 0.05;
    for (int run = 0; run < RUNS; run++) {
        rows = (row_list){0};
        add_costs(CASES, 1);
        cell_set cells = cells_group(rows);
        stats_cost_list costs = stats_cost_find(&cells);
        for (size_t i = 0; i < costs.count; i++)
            below_zero += costs.items[i].ratio.high < 1;
        overall_cost found = stats_cost_overall(costs, NULL);
        with_faults += found.faults > 0;
        sum += log(found.ratio.centre);
        arena_release();
    }
    print_message(
        "%zu intervals lay below zero, and %zu of %d runs had a fault; the bias is %.5f\n",
        below_zero, with_faults, RUNS, sum / RUNS);
    assert_true(below_zero > 2 * RUNS);
    assert_true(with_faults <= RUNS / 20);
    /* To drop every interval below zero would add about 0.0012. */
    assert_true(fabs(sum / RUNS) < 0.0006);
}

TEST(a_clearly_negative_mean_is_a_fault_though_no_case_is)
{
    spread = 0.05;
    add_costs(120, 0.985);
    assert_true(overall().is_fault);
    assert_int_equal(overall().faults, 0);
}

TEST(a_sure_cost_just_below_zero_is_no_fault)
{
    spread = 0.001;
    add_costs(1, 0.995);
    add_costs(1, 0.98);
    add_costs(1, 1.05);
    assert_true(overall().faults == 1 && overall().ratio.count == 2);
}

TEST(the_overall_interval_holds_where_a_round_moves_every_allocator_alike)
{
    enum { RUNS = 100, CASES = 10, ALLOCATORS = 4 };
    int misses = 0;
    for (int run = 0; run < RUNS; run++) {
        rows = (row_list){0};
        for (int i = 0; i < CASES; i++) {
            noise of_case = source;
            for (int a = 0; a < ALLOCATORS; a++) {
                source = of_case;
                add(arena_format("w%d", i), arena_format("a%d", a), "off", 1);
                add(arena_format("w%d", i), arena_format("a%d", a), "on", 1.03);
            }
        }
        estimate found = overall().ratio;
        misses += found.low > 1.03 || found.high < 1.03;
        arena_release();
    }
    /* Taken as independent, they would miss in a quarter of the runs. */
    assert_in_range(misses, 0, RUNS / 15);
}

TEST(a_cross_check_counts_only_where_there_is_nothing_else)
{
    common.timer = "hyperfine";
    add_costs(1, 1.5);
    assert_float_equal(overall().ratio.centre, 1.5, 0.02);
    common.timer = "internal";
    add_costs(1, 1.1);
    assert_float_equal(overall().ratio.centre, 1.1, 0.02);
}

static const standing *speed_of(const char *label, const char *against)
{
    cell_set cells = cells_group(rows);
    ranking order = ranking_make(&cells, against);
    return ranking_find(&order, label);
}

TEST(speeds_are_over_system_in_the_same_mode)
{
    add("one", "system", "direct", 1);
    add("one", "a", "off", 0.6);
    assert_float_equal(speed_of("a", NULL)->ratio.centre, 1.667, 0.03);
    add("one", "system", "off", 1.2);
    assert_float_equal(speed_of("a", NULL)->ratio.centre, 2, 0.03);
    assert_true(speed_of("system", NULL)->ratio.centre == 1);
}

TEST(wins_losses_and_the_worst_case_are_against_the_baseline)
{
    for (int i = 0; i < 60; i++) {
        const char *workload = arena_format("w%d", i);
        spread = 0.05;
        add(workload, "system", "off", 1);
        add(workload, "twin", "off", 1);
        add(workload, "a", "off", i == 7 ? 8 : i < 3 ? 2 : i < 50 ? 0.5 : 1);
    }
    const standing *found = speed_of("a", NULL);
    assert_true(found->wins == 46 && found->losses == 4);
    assert_string_equal(ranking_case_name(found->worst_case), "w7/1");
    assert_float_equal(found->worst_ratio.centre, 0.125, 0.01);
    assert_true(speed_of("twin", NULL)->wins == 0 && speed_of("twin", NULL)->losses == 0);
    assert_null(speed_of("system", NULL)->worst_case);
    assert_true(speed_of("system", "a")->wins == 4 && speed_of("system", "a")->losses == 46);
}

TEST(for_memory_less_wins_and_a_hair_does_not)
{
    const int64_t peaks[] = {4 << 20, 24 << 20, (8 << 20) - 4096};
    for (size_t i = 0; i < LENGTH(peaks); i++) {
        common.peak_rss_bytes = 8 << 20;
        add(arena_format("w%zu", i), "system", "off", 1);
        common.peak_rss_bytes = peaks[i];
        add(arena_format("w%zu", i), "a", "off", 0.5);
    }
    cell_set cells = cells_group(rows);
    const standing *found = &ranking_make(&cells, NULL).allocators[0].by[RANK_BY_MEMORY];
    assert_true(found->wins == 1 && found->losses == 1);
    assert_float_equal(found->worst_ratio.centre, 3, 1e-6);
}

TEST(wide_rounds_are_a_warning_until_enough_of_them_narrow_the_interval)
{
    spread = 0.2;
    for (int runs = 1; runs <= 20; runs += 19) {
        rows = (row_list){0};
        for (int run = 0; run < runs; run++) {
            common.run_id = arena_format("run%d", run);
            add("one", "system", "direct", 1);
            add("one", "a", "off", 1);
        }
        warnings_annotate(rows);
        assert_string_equal(rows.items[ROUNDS].warnings, runs == 1 ? "noisy" : "");
    }
}

static timer_agreement second_opinion(double speed, double its_spread, int64_t startup_ns)
{
    reset(NULL);
    for (int timer = 0; timer < 2; timer++) {
        add("one", "system", "off", 1);
        add("one", "a", "off", 1 / (timer ? speed : 1.94));
        add("one", "a", "on", 1.03 / (timer ? speed : 1.94));
        common.timer = "hyperfine";
        common.startup_ns = startup_ns;
        spread = its_spread;
    }
    cell_set cells = cells_group(rows);
    return timer_agreement_find(&cells, NULL);
}

TEST(the_timers_agree_only_on_evidence)
{
    timer_agreement found = second_opinion(1.9, 0.02, 1000);
    assert_true(found.count == 2 && found.verdict == TIMERS_AGREE);
    found = second_opinion(1.23, 0.02, 1000);
    assert_true(found.verdict == TIMERS_DISAGREE && found.counts[TIMERS_AGREE] == 1);
    assert_int_equal(second_opinion(1.9, 0.3, 1000).verdict, TIMERS_UNDECIDED);
    assert_int_equal(second_opinion(1.23, 0.02, NOT_MEASURED).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_clearly_negative_cost_is_a_fault_and_in_no_mean, reset),
        cmocka_unit_test_setup(intervals_that_miss_by_chance_stay_in_the_mean, reset),
        cmocka_unit_test_setup(a_clearly_negative_mean_is_a_fault_though_no_case_is, reset),
        cmocka_unit_test_setup(a_sure_cost_just_below_zero_is_no_fault, reset),
        cmocka_unit_test_setup(the_overall_interval_holds_where_a_round_moves_every_allocator_alike,
                               reset),
        cmocka_unit_test_setup(a_cross_check_counts_only_where_there_is_nothing_else, reset),
        cmocka_unit_test_setup(speeds_are_over_system_in_the_same_mode, reset),
        cmocka_unit_test_setup(wins_losses_and_the_worst_case_are_against_the_baseline, reset),
        cmocka_unit_test_setup(for_memory_less_wins_and_a_hair_does_not, reset),
        cmocka_unit_test_setup(wide_rounds_are_a_warning_until_enough_of_them_narrow_the_interval,
                               reset),
        cmocka_unit_test(the_timers_agree_only_on_evidence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
