/* That rounds move the code, the stack and the data, and that ratios count every layout. */
#include "support/unit.h"

#include "base/arena.h"
#include "benchmark/analysis/slices.h"
#include "benchmark/analysis/speed.h"
#include "benchmark/measure/worker/team.h"

#include <math.h>

static struct {
    uintptr_t code, stack, new_stack, shared, own;
} seen;

static __attribute__((noinline)) void note_caller(void)
{
    seen.code = (uintptr_t)__builtin_return_address(0);
    seen.stack = (uintptr_t)__builtin_frame_address(0);
}

static void note_new_stack(workload_thread *thread)
{
    (void)thread;
    seen.new_stack = (uintptr_t)__builtin_frame_address(0);
}

enum { BOOKKEEPING_BYTES = 2 * WORK_PAGE };

WORK_INLINE void probe(work on)
{
    note_caller();
    work_in_new_thread(on, note_new_stack);
    seen.shared = (uintptr_t)memset(on.thread->run->shared, 1, BOOKKEEPING_BYTES);
    assert_null(memchr(on.thread->own, 1, BOOKKEEPING_BYTES));
    seen.own = (uintptr_t)memset(on.thread->own, 1, BOOKKEEPING_BYTES);
}
WORK_INSTANTIATE(probe)

static const char *plan(const workload_config *config, workload_plan *needs)
{
    (void)config;
    needs->shared_bytes = needs->thread_bytes = BOOKKEEPING_BYTES;
    return NULL;
}

static void run_probe(work_access access, uint64_t layout)
{
    static const workload probing = {.plan = plan, .body = WORK_INSTANCES(probe)};
    problem error;
    team_use_backend(memsys_get_backend());
    team *pool = team_create(&probing, &(workload_config){.threads = 1, .layout = layout}, &error);
    team_run(pool, access, 1, NULL, NULL);
    team_run(pool, access, 1, NULL, NULL);
    team_destroy(pool);
}

static unsigned quarter_bit(uintptr_t address, uintptr_t whole)
{
    return 1U << (address % whole / (whole / 4));
}

#ifndef MEMSYS_SANITIZED
TEST(any_four_rounds_put_the_code_of_each_mode_in_each_quarter_of_a_line)
{
    for (work_access access = ACCESS_DIRECT; access <= ACCESS_MEMSYS; access++) {
        unsigned quarters = 0;
        for (uint64_t layout = 3; layout < 7; layout++) {
            run_probe(access, layout);
            quarters |= quarter_bit(seen.code, WORK_CACHE_LINE);
        }
        assert_int_equal(quarters, 0xf);
    }
}
#endif

TEST(eight_rounds_put_stacks_and_bookkeeping_in_each_quarter_of_a_page)
{
    unsigned stack = 0, new_stack = 0, shared = 0, own = 0;
    for (uint64_t layout = 0; layout < 8; layout++) {
        run_probe(ACCESS_DIRECT, layout);
        assert_int_equal((seen.shared | seen.own) % 128, 0);
        stack |= quarter_bit(seen.stack, WORK_PAGE);
        new_stack |= quarter_bit(seen.new_stack, WORK_PAGE);
        shared |= quarter_bit(seen.shared, WORK_PAGE);
        own |= quarter_bit(seen.own, WORK_PAGE);
    }
    assert_int_equal(stack & new_stack & shared & own, 0xf);
}

typedef struct invention {
    int64_t rounds, slices;
    double last_layout_cost; /* of `on`, in its first slice */
    int64_t disturbed_round;
    double noise;
} invention;

static uint64_t seed = 1;

static double normal(void)
{
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += (double)work_below(work_random(&seed), 1 << 30) / (1 << 30);
    return sum;
}

static row invent_row(invention wanted, int64_t round, bool on)
{
    row sample = row_empty();
    sample.allocator = "a";
    sample.mode = on ? "on" : "off";
    sample.status = "ok";
    sample.pass = "throughput";
    sample.round = round;
    sample.code_layout = (round - 1) % WORKLOAD_CODE_LAYOUTS + 1;
    sample.slices = wanted.slices;
    sample.wall_ns = 0;
    double usual =
        1e6 * exp(wanted.noise * normal()) * (on && round == wanted.disturbed_round ? 2 : 1);
    for (int64_t k = 0; k < wanted.slices; k++) {
        bool is_slow = on && k == 0 && sample.code_layout == WORKLOAD_CODE_LAYOUTS;
        long time = lround(usual * (is_slow ? 1 + wanted.last_layout_cost : 1));
        sample.wall_ns += time;
        sample.slice_ns = arena_format("%s%s%ld", sample.slice_ns, k ? " " : "", time);
    }
    return sample;
}

static time_ratio cost_of(invention wanted)
{
    row_list rows = {0};
    for (int64_t round = 1; round <= wanted.rounds; round++) {
        row off = invent_row(wanted, round, false), on = invent_row(wanted, round, true);
        ARENA_APPEND(rows.items, rows.count, off);
        ARENA_APPEND(rows.items, rows.count, on);
    }
    const cell_group *group = cells_group(rows).groups;
    return slices_compare(cells_find(group, "a", "on"), cells_find(group, "a", "off"));
}

TEST(one_slow_layout_counts_for_a_quarter_at_any_number_of_rounds)
{
    for (int64_t slices = 1; slices <= 8; slices *= 8) {
        for (int64_t rounds = 4; rounds <= 23; rounds++) {
            time_ratio cost =
                cost_of((invention){rounds, slices, .last_layout_cost = 0.1, .noise = 1e-4});
            assert_true(fabs(cost.logarithm.centre - log(1.1) / 4 / (double)slices) < 0.0004);
            assert_true(cost.logarithm.error > 0.004 / (double)slices);
            assert_false(cost.has_wandering_stalls);
        }
    }
}

TEST(a_disturbed_round_is_not_taken_for_a_layout)
{
    for (int64_t rounds = 8; rounds <= 23; rounds++)
        for (int64_t disturbed = 1; disturbed <= rounds; disturbed++)
            assert_true(
                fabs(cost_of((invention){rounds, 1, .disturbed_round = disturbed, .noise = 1e-3})
                         .logarithm.centre) < 0.003);
}

TEST(intervals_hold_the_truth_where_layouts_do_not_differ)
{
    enum { RUNS = 400 };
    for (int64_t rounds = 6; rounds <= 12; rounds += 2) {
        size_t held = 0;
        for (size_t run = 0; run < RUNS; run++) {
            time_ratio cost = cost_of((invention){rounds, 1, .noise = 0.01});
            held += !statistics_ratio_differs(statistics_ratio_interval(cost.logarithm));
            arena_release();
        }
        assert_in_range(held, RUNS * 92 / 100, RUNS * 99 / 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
#ifndef MEMSYS_SANITIZED
        cmocka_unit_test(any_four_rounds_put_the_code_of_each_mode_in_each_quarter_of_a_line),
#endif
        cmocka_unit_test(eight_rounds_put_stacks_and_bookkeeping_in_each_quarter_of_a_page),
        cmocka_unit_test(one_slow_layout_counts_for_a_quarter_at_any_number_of_rounds),
        cmocka_unit_test(a_disturbed_round_is_not_taken_for_a_layout),
        cmocka_unit_test(intervals_hold_the_truth_where_layouts_do_not_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
