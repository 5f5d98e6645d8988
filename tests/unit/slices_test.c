/* The ratio of sliced times, and the rule for further rounds, on invented samples. */
// test_tags=one-thread
#include "support/unit.h"

#include "benchmark/analysis/slices.h"
#include "benchmark/analysis/speed.h"
#include "benchmark/measure/precision.h"
#include "benchmark/measure/turns.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLICES = 16, USUAL_NS = 100000 };

static uint64_t seed;

static struct {
    double even;     /* what `on` costs in every slice */
    double stall_ns; /* and in one of them */
    bool wanders;
    const size_t *places;  /* if set, the slice that stalls in each round */
    double process_spread; /* of what a process's addresses do to all its slices */
} costs;

static double uniform(void)
{
    return ((double)work_below(work_random(&seed), 1 << 30) + 0.5) / (1 << 30);
}

static double normal(void)
{
    return sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform());
}

/* One slice in twenty meets a neighbour, and takes half as long again. */
static bool take(const sample_order *order, row *result)
{
    bool on = order->who.mode == MODE_on;
    double speed = exp(costs.process_spread * normal()) * (on ? 1 + costs.even : 1);
    size_t stalled = costs.wanders ? work_below(work_random(&seed), SLICES) : 3;
    stalled = costs.places ? costs.places[order->round - 1] : stalled;
    char words[SLICES * 24];
    char *end = words;
    result->wall_ns = 0;
    for (size_t k = 0; k < SLICES; k++) {
        double time = USUAL_NS * speed * exp(0.01 * normal()) * (uniform() < 0.05 ? 1.5 : 1) +
                      (on && k == stalled ? costs.stall_ns : 0);
        result->wall_ns += lround(time);
        end += sprintf(end, "%s%ld", k ? " " : "", lround(time));
    }
    result->slices = SLICES;
    result->slice_ns = arena_format("%s", words);
    result->status = "ok";
    return true;
}

static void prepare(schedule_group *group, const sample_order *order)
{
    (void)group;
    (void)order;
}

static row_list simulate(int64_t rounds, double precision)
{
    static const executor fake = {.prepare = prepare, .take = take};
    static const allocator only = {.label = "a"};
    contender both[] = {{&only, .mode = MODE_off}, {&only, .mode = MODE_on}};
    schedule_group group = {"fake", row_empty(), both, .count = 2};
    group.common.pass = "throughput";
    schedule planned = {&fake,
                        &group,
                        1,
                        rounds,
                        .review = precision > 0 ? precision_review : NULL,
                        .context = &precision,
                        .budget_ns = 3600 * SECOND};
    return schedule_run(&planned, NULL);
}

static estimate cost_of(row_list rows)
{
    const cell_group *group = cells_group(rows).groups;
    return speed_time_ratio(cells_find(group, "a", "on"), cells_find(group, "a", "off"));
}

static int reset(void **state)
{
    (void)state;
    seed = 1;
    memset(&costs, 0, sizeof costs);
    return 0;
}

TEST(slices_are_sharper_than_totals_and_edited_rows_go_by_totals)
{
    costs.even = 0.03;
    row_list rows = simulate(20, 0);
    estimate sliced = cost_of(rows);
    assert_float_equal(sliced.centre, 1.03, 0.004);
    rows.items[7].wall_ns++;
    estimate whole = cost_of(rows);
    assert_true(whole.high - whole.low > 3 * (sliced.high - sliced.low));
    for (size_t i = 0; i < rows.count; i++)
        rows.items[i].slice_ns = "";
    assert_true(cost_of(rows).centre == whole.centre);
}

TEST(a_stall_is_charged_whether_it_recurs_in_its_slice_or_wanders)
{
    costs.stall_ns = 0.1 * SLICES * USUAL_NS;
    assert_float_equal(cost_of(simulate(20, 0)).centre, 1.1, 0.006);
    costs.wanders = true;
    double centres[21];
    for (size_t run = 0; run < LENGTH(centres); run++)
        assert_true((centres[run] = cost_of(simulate(20, 0)).centre) > 1.06);
    assert_float_equal(statistics_median(centres, LENGTH(centres)), 1.1, 0.01);
}

TEST(a_stall_in_each_of_few_rounds_is_charged_though_two_fall_in_one_slice)
{
    costs.stall_ns = SLICES * USUAL_NS;
    costs.places = (const size_t[]){2, 2, 7, 9, 11};
    estimate found = cost_of(simulate(5, 0));
    assert_true(found.low < 2 && found.high > 1.9);
    assert_float_equal(found.centre, 2, 0.1);
}

TEST(intervals_stay_honest_when_the_rounds_stop_at_a_precision)
{
    enum { RUNS = 400 };
    costs.process_spread = 0.014;
    size_t held = 0;
    size_t rounds = 0;
    for (size_t run = 0; run < RUNS; run++) {
        row_list rows = simulate(4, 0.01);
        estimate found = cost_of(rows);
        assert_true(found.high - found.low <= 0.02);
        held += !statistics_ratio_differs(found);
        rounds += rows.count / 2;
        arena_release();
    }
    print_message("%zu of %d held, after %zu rounds on average\n", held, RUNS, rounds / RUNS);
    assert_in_range(held, RUNS * 92 / 100, RUNS * 99 / 100);
    /* The stop rule's interval is about 1.6 times as wide as the ordinary one, which would be
     * narrow enough after about 20 rounds. */
    assert_in_range(rounds / RUNS, 35, 70);
}

TEST(a_large_working_set_gets_long_slices_and_few_companions)
{
    assert_int_equal(turns_slices(30 * MILLISECOND, 200 * KIB, 0, 0), 64);
    assert_int_equal(turns_slices(30 * MILLISECOND, 3 * MIB, 0, 0), 4);
    assert_int_equal(turns_slices(3 * MILLISECOND, MIB, 0, 0), 1);
    assert_int_equal(turns_slices(30 * MILLISECOND, 200 * KIB, 5 * MILLISECOND, 0), 4);
    assert_int_equal(turns_slices(30 * MILLISECOND, 9 * MIB, 20 * MILLISECOND, 8), 8);
    assert_int_equal(turns_slices(3 * MILLISECOND, MIB, 0, 8), 4);
    assert_int_equal(turns_slices(100, 0, 0, 0), 1);
    assert_int_equal(turns_slices(100 * SECOND, 8 * GIB, 0, 0), 128);
    assert_int_equal(turns_together(GIB, 9 * GIB, 1), 4);
    assert_int_equal(turns_together(6 * GIB, 9 * GIB, 1), 0);
    assert_int_equal(turns_together(MIB, 9 * GIB, 256), 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(slices_are_sharper_than_totals_and_edited_rows_go_by_totals, reset),
        cmocka_unit_test_setup(a_stall_is_charged_whether_it_recurs_in_its_slice_or_wanders, reset),
        cmocka_unit_test_setup(
            a_stall_in_each_of_few_rounds_is_charged_though_two_fall_in_one_slice, reset),
        cmocka_unit_test_setup(intervals_stay_honest_when_the_rounds_stop_at_a_precision, reset),
        cmocka_unit_test(a_large_working_set_gets_long_slices_and_few_companions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
