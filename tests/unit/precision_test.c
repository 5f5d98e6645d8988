/* --precision on invented runs, whose time is counted and not taken: where the rounds go, and
 * whether the intervals still hold afterwards. */
// test_tags=one-thread
#include "support/noise.h"
#include "support/unit.h"

#include "benchmark/analysis/stats_cost.h"
#include "benchmark/analysis/warnings.h"
#include "benchmark/measure/precision.h"

enum { CASES = 6, FEWEST_ROUNDS = 8, ROUNDS_BETWEEN_REVIEWS = 8 };
static const double TRUE_COST = 1.03;
static const allocator labels[] = {{.label = "a"}, {.label = "system"}};

static noise source = {{4, 5, 6}};

typedef struct invented_case {
    double spread;
    int64_t round_ns;
    double glibc_spread;
} invented_case;

static void take_round(schedule_group *group, row_list *rows)
{
    const invented_case *job = group->work;
    group->rounds++;
    group->spent_ns += job->round_ns;
    for (size_t i = 0; i < group->count; i++) {
        contender who = group->contenders[i];
        row sample = schedule_row(&(sample_order){group, who, .round = group->rounds});
        double spread = job->spread + (who.allocator == &labels[1] ? job->glibc_spread : 0);
        sample.wall_ns = llround(1e7 * (who.mode == MODE_on ? TRUE_COST : 1) *
                                 exp(spread * noise_normal(&source)));
        ARENA_APPEND(rows->items, rows->count, sample);
    }
}

static schedule make(invented_case *cases, size_t count, double *precision)
{
    static contender contenders[] = {{&labels[0], .mode = MODE_off},
                                     {&labels[0], .mode = MODE_on},
                                     {&labels[1], .mode = MODE_direct},
                                     {&labels[1], .mode = MODE_off}};
    schedule made = {.context = precision, .fewest_rounds = FEWEST_ROUNDS};
    for (size_t i = 0; i < count; i++) {
        schedule_group group = {"", row_empty(), contenders, LENGTH(contenders), .work = &cases[i]};
        group.common.workload = arena_format("w%zu", i);
        group.common.pass = "throughput";
        group.common.status = "ok";
        group.common.ops = 1000;
        ARENA_APPEND(made.groups, made.count, group);
    }
    return made;
}

static row_list spend(const schedule *planned, int64_t budget_ns)
{
    row_list rows = {0};
    for (size_t taken = 1; budget_ns > 0; taken++) {
        schedule_group *next = NULL;
        for (schedule_group *each = planned->groups; each < planned->groups + planned->count;
             each++)
            if (!each->is_settled && (!next || schedule_comes_before(planned, each, next)))
                next = each;
        if (!next)
            break;
        take_round(next, &rows);
        budget_ns -= ((const invented_case *)next->work)->round_ns;
        if (taken >= FEWEST_ROUNDS * planned->count && taken % ROUNDS_BETWEEN_REVIEWS == 0)
            precision_review(planned, rows);
    }
    return rows;
}

TEST(rounds_go_to_the_wide_and_the_quick_and_a_sharp_case_stops)
{
    invented_case cases[] = {{0.001, .round_ns = SECOND},
                             {0.03, .round_ns = SECOND},
                             {0.12, .round_ns = SECOND},
                             {0.12, .round_ns = 16 * SECOND}};
    schedule planned = make(cases, LENGTH(cases), &(double){0.01});
    spend(&planned, 900 * SECOND);
    const schedule_group *groups = planned.groups;
    assert_true(groups[0].is_settled && groups[0].rounds == FEWEST_ROUNDS);
    assert_true(!groups[2].is_settled && groups[2].rounds > 2 * groups[1].rounds);
    assert_true(groups[2].rounds > 2 * groups[3].rounds && groups[3].rounds > 2 * FEWEST_ROUNDS);
    /* The costs of `a` need no glibc. */
    assert_int_equal(groups[2].count, 2);
}

TEST(intervals_hold_although_their_widths_chose_the_rounds)
{
    enum { RUNS = 1000 };
    invented_case cases[CASES] = {{0.004, .round_ns = SECOND},    {0.01, .round_ns = SECOND},
                                  {0.01, .round_ns = 2 * SECOND}, {0.02, .round_ns = SECOND},
                                  {0.02, .round_ns = 2 * SECOND}, {0.06, .round_ns = SECOND}};
    int case_misses = 0;
    int overall_misses = 0;
    for (int run = 0; run < RUNS; run++) {
        schedule planned = make(cases, CASES, &(double){0.01});
        cell_set cells = cells_group(spend(&planned, 160 * SECOND));
        stats_cost_list costs = stats_cost_find(&cells);
        for (size_t i = 0; i < costs.count; i++)
            case_misses +=
                costs.items[i].ratio.low > TRUE_COST || costs.items[i].ratio.high < TRUE_COST;
        estimate overall = stats_cost_overall(costs, NULL).ratio;
        overall_misses += overall.low > TRUE_COST || overall.high < TRUE_COST;
        arena_release();
    }
    print_message("%d of %d intervals of a case missed, and %d of %d overall ones\n", case_misses,
                  RUNS * CASES, overall_misses, RUNS);
    /* One in twenty, and what chance adds in so many runs. */
    assert_in_range(case_misses, 1, RUNS * CASES * 7 / 100);
    assert_in_range(overall_misses, 1, RUNS * 9 / 100);
}

TEST(glibc_stays_until_no_speed_is_noisy)
{
    invented_case sharp_cost = {0.001, SECOND, .glibc_spread = 0.5};
    schedule planned = make(&sharp_cost, 1, &(double){0.01});
    cell_set cells = cells_group(spend(&planned, 900 * SECOND));
    assert_true(planned.groups->is_settled && planned.groups->rounds > 2 * FEWEST_ROUNDS);
    for (size_t i = 0; i < cells.groups->count; i++)
        assert_false(warnings_is_noisy(cells.groups, &cells.groups->cells[i]));
}

TEST(a_noisy_speed_gets_no_more_rounds_than_the_precision_asks_for)
{
    invented_case sharp_cost = {0.001, SECOND, .glibc_spread = 0.5};
    schedule planned = make(&sharp_cost, 1, &(double){1});
    cell_set cells = cells_group(spend(&planned, 900 * SECOND));
    assert_true(planned.groups->is_settled && planned.groups->rounds <= 3 * FEWEST_ROUNDS);
    assert_true(warnings_is_noisy(cells.groups, cells_find(cells.groups, "system", "off")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_go_to_the_wide_and_the_quick_and_a_sharp_case_stops),
        cmocka_unit_test(intervals_hold_although_their_widths_chose_the_rounds),
        cmocka_unit_test(glibc_stays_until_no_speed_is_noisy),
        cmocka_unit_test(a_noisy_speed_gets_no_more_rounds_than_the_precision_asks_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
