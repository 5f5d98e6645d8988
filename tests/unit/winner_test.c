#include "support/unit.h"

#include "benchmark/analysis/ranking.h"
#include "benchmark/analysis/winner.h"
#include "workloads/work.h"

enum { ROUNDS = 10 };

static row_list rows;

/* Each cell wobbles by a few percent, out of step with the others. */
static row *add_cell(const char *allocator, const char *mode, int64_t milliseconds)
{
    size_t phase = rows.count / ROUNDS;
    for (size_t round = 0; round < ROUNDS; round++) {
        row sample = row_empty();
        sample.run_id = "run";
        sample.workload = "program";
        sample.timer = "hyperfine";
        sample.pass = "throughput";
        sample.status = "ok";
        sample.allocator = allocator;
        sample.mode = mode;
        sample.round = (int64_t)round;
        sample.ops = sample.threads = 1;
        sample.wall_ns = milliseconds * (1000000 + (int64_t)((round + phase) % 5) * 20000);
        ARENA_APPEND(rows.items, rows.count, sample);
    }
    return &rows.items[rows.count - 1];
}

static const char *leaders(void)
{
    cell_set cells = cells_group(rows);
    rows = (row_list){0};
    return text_join(winner_choose(cells.groups).leaders, " ");
}

TEST(the_fastest_direct_run_wins)
{
    add_cell("system", "direct", 1000);
    add_cell("a", "direct", 800);
    add_cell("b", "direct", 900);
    add_cell("b", "off", 500);
    assert_string_equal(leaders(), "a");
}

TEST(a_difference_within_noise_is_a_tie)
{
    add_cell("system", "direct", 1000);
    add_cell("a", "direct", 804);
    add_cell("b", "direct", 800);
    const char *tie = leaders();
    assert_true(text_equal(tie, "a b") || text_equal(tie, "b a"));
}

TEST(a_winner_is_clear_of_all_and_not_only_of_the_second)
{
    row *last = add_cell("system", "direct", 1000);
    for (row *sample = last; sample > last - ROUNDS; sample--)
        sample->wall_ns = sample->wall_ns * (sample->round % 2 ? 70 : 150) / 100;
    add_cell("a", "direct", 900);
    add_cell("b", "direct", 990);
    assert_string_equal(leaders(), "a system");
}

TEST(one_failed_run_rules_an_allocator_out)
{
    add_cell("system", "direct", 1000);
    add_cell("a", "direct", 500)->status = "crash";
    add_cell("b", "direct", 1200);
    assert_string_equal(leaders(), "system");

    add_cell("system", "direct", 1000)->status = "timeout";
    add_cell("a", "direct", 500);
    assert_string_equal(leaders(), "");
}

TEST(a_leader_that_is_not_clear_of_system_is_not_ahead_of_it)
{
    add_cell("system", "direct", 1000);
    add_cell("a", "direct", 800);
    add_cell("b", "direct", 802);
    row *last = add_cell("wild", "direct", 1000);
    for (row *sample = last; sample > last - ROUNDS; sample--)
        sample->wall_ns = sample->wall_ns * (sample->round % 2 ? 55 : 180) / 100;
    cell_set cells = cells_group(rows);
    rows = (row_list){0};
    winner best = winner_choose(cells.groups);
    assert_true(text_list_has(best.leaders, "wild"));
    assert_false(text_list_has(best.leaders, "system"));
    assert_int_equal(best.ahead.count, 2);
    assert_false(text_list_has(best.ahead, "wild"));
}

TEST(one_run_that_was_not_judged_leaves_no_winner)
{
    add_cell("system", "direct", 1000);
    add_cell("a", "direct", 500);
    add_cell("b", "direct", 1200)->status = ROW_UNJUDGED;
    assert_string_equal(leaders(), "");
}

/* All are equally fast. Without the correction, a third of such sweeps would leave system behind.
 */
TEST(the_best_of_many_equals_is_seldom_ahead_of_system)
{
    enum { SWEEPS = 100, VARIANTS = 30 };
    uint64_t random = work_seed(1, 0);
    int advised = 0, placed = 0;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int i = 0; i <= VARIANTS; i++)
            add_cell(i ? arena_format("v%d", i) : "system", "direct", 1000);
        for (size_t i = 0; i < rows.count; i++)
            rows.items[i].wall_ns = 1000000 + (int64_t)work_below(work_random(&random), 50000) +
                                    (int64_t)work_below(work_random(&random), 50000);
        cell_set cells = cells_group(rows);
        ranking order = ranking_make(&cells, NULL);
        placed += ranking_find(&order, "system")->place > 1;
        advised += !strstr(leaders(), "system");
    }
    assert_in_range(advised, 0, 6);
    assert_in_range(placed, 0, 6);
}

static void give_metrics(row *last, const char *metrics)
{
    for (row *sample = last; sample > last - ROUNDS; sample--)
        sample->metrics = metrics;
}

TEST(the_first_metric_ranks_in_its_own_direction)
{
    give_metrics(add_cell("system", "direct", 500), "rps:higher:100 p99:lower:1:ns");
    give_metrics(add_cell("a", "direct", 1000), "rps:higher:200 p99:lower:2:ns");
    assert_string_equal(leaders(), "a");
    give_metrics(add_cell("system", "direct", 1000), "p99:lower:1:ns rps:higher:100");
    give_metrics(add_cell("a", "direct", 500), "p99:lower:2:ns rps:higher:200");
    assert_string_equal(leaders(), "system");
}

TEST(long_stalls_that_outweigh_a_lead_leave_the_win_to_the_next)
{
    add_cell("system", "direct", 1000);
    add_cell("a", "direct", 800)->wall_ns *= 10;
    add_cell("b", "direct", 900);
    assert_string_equal(leaders(), "b");

    add_cell("system", "direct", 1000);
    add_cell("a", "direct", 400)->wall_ns *= 10;
    add_cell("b", "direct", 900);
    assert_string_equal(leaders(), "a");

    add_cell("system", "direct", 1000);
    row *last = add_cell("a", "direct", 950);
    for (row *sample = last; sample > last - ROUNDS; sample--)
        sample->wall_ns = sample->wall_ns * (sample->round % 2 ? 90 : 110) / 100;
    last->wall_ns *= 10;
    assert_non_null(strchr(leaders(), ' '));
}

/* The small one is as fast as the reference, give or take so many percent from round to round. */
static const char *leaders_by_memory(int64_t swing, int64_t stall)
{
    add_cell("system", "direct", 1000);
    add_cell("small", "direct", 1000)->wall_ns *= stall;
    for (size_t i = 0; i < rows.count; i++) {
        rows.items[i].goal = "memory";
        rows.items[i].peak_rss_bytes = i < ROUNDS ? 100 << 20 : 50 << 20;
        if (i >= ROUNDS)
            rows.items[i].wall_ns += rows.items[i].wall_ns * (i % 2 ? swing : -swing) / 100;
    }
    return leaders();
}

TEST(less_memory_does_not_win_while_a_large_loss_of_speed_is_open)
{
    assert_string_equal(leaders_by_memory(1, 1), "small");
    assert_string_equal(leaders_by_memory(20, 1), "small system");
    assert_string_equal(leaders_by_memory(1, 10), "system");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_direct_run_wins),
        cmocka_unit_test(a_difference_within_noise_is_a_tie),
        cmocka_unit_test(a_winner_is_clear_of_all_and_not_only_of_the_second),
        cmocka_unit_test(one_failed_run_rules_an_allocator_out),
        cmocka_unit_test(a_leader_that_is_not_clear_of_system_is_not_ahead_of_it),
        cmocka_unit_test(one_run_that_was_not_judged_leaves_no_winner),
        cmocka_unit_test(the_best_of_many_equals_is_seldom_ahead_of_system),
        cmocka_unit_test(the_first_metric_ranks_in_its_own_direction),
        cmocka_unit_test(long_stalls_that_outweigh_a_lead_leave_the_win_to_the_next),
        cmocka_unit_test(less_memory_does_not_win_while_a_large_loss_of_speed_is_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
