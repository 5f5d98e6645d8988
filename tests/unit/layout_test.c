/* That rounds move the code, the stack and the data. */
#include "support/unit.h"

#include "benchmark/measure/worker/team.h"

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
    team *lanes = team_create(&probing, &(workload_config){.threads = 1, .layout = layout}, &error);
    team_run(lanes, access, 1, NULL, NULL);
    team_run(lanes, access, 1, NULL, NULL);
    team_destroy(lanes);
}

static unsigned quarter_bit(uintptr_t address, uintptr_t whole)
{
    return 1U << (address % whole / (whole / 4));
}

#ifndef MEMSYS_SANITIZED
TEST(any_four_rounds_put_the_code_of_each_mode_in_each_quarter_of_a_line)
{
    for (work_access access = ACCESS_DIRECT; access < ACCESS_INSPECTED; access++) {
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

int main(void)
{
    const struct CMUnitTest tests[] = {
#ifndef MEMSYS_SANITIZED
        cmocka_unit_test(any_four_rounds_put_the_code_of_each_mode_in_each_quarter_of_a_line),
#endif
        cmocka_unit_test(eight_rounds_put_stacks_and_bookkeeping_in_each_quarter_of_a_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
