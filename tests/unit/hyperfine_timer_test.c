/* The two processes of a sample that hyperfine times, with invented rows and times. */
// test_tags=one-thread
#include "support/unit.h"

#include "benchmark/measure/hyperfine_timer.h"

#include <math.h>

enum { START_NS = 5000000, OPS = 1000, NS_PER_OP = 20 };

static int64_t uncounted_in_longer;

static bool take(const sample_order *order, sample_extras extras, row *result)
{
    (void)order;
    *result = row_empty();
    result->status = "ok";
    result->workload = "churn";
    result->mode = "on";
    result->live_blocks = 0;
    result->wall_ns = 1;
    result->ops = result->allocs = llround(OPS * (1 + extras.added_scale));
    result->frees = result->allocs - (extras.added_scale > 0 ? uncounted_in_longer : 0);
    *extras.by_hyperfine = (hyperfine_timing){.wall_ns = START_NS + NS_PER_OP * result->ops};
    return true;
}

static row sample_with(int64_t uncounted)
{
    schedule_group group = {.common = row_empty()};
    group.common.scale = 1;
    uncounted_in_longer = uncounted;
    row result;
    assert_true(
        hyperfine_timer_take(&(sample_order){.group = &group}, (sample_extras){0}, take, &result));
    return result;
}

TEST(the_start_of_a_process_is_not_in_the_time)
{
    row result = sample_with(0);
    assert_false(row_is_finding(&result));
    assert_int_equal(result.ops, OPS);
    assert_int_equal(result.wall_ns, OPS * NS_PER_OP);
    assert_int_equal(result.startup_ns, START_NS);
}

TEST(counts_that_disagree_only_in_the_longer_process_are_a_finding)
{
    row result = sample_with(1);
    assert_true(row_is_finding(&result));
    assert_int_equal(result.allocs - result.frees, 1);
    assert_int_equal(result.wall_ns, OPS * NS_PER_OP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_start_of_a_process_is_not_in_the_time),
        cmocka_unit_test(counts_that_disagree_only_in_the_longer_process_are_a_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
