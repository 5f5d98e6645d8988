/* The stress mix and the threaded checks in this process, where the sanitizers see them, and the
 * findings about memsys itself, which no allocator can provoke. */
#include "base/pattern.h"
#include "commands/check/check_runner.h"
#include "commands/probe.h"
#include "commands/stress/worker_state.h"
#include "support/unit.h"

#include <stdlib.h>
#include <sys/mman.h>

static stress_exchange *shared;

static int share_memory(void **state)
{
    (void)state;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return 1;
    probe_shared = &shared->report;
    return 0;
}

static int run_for(size_t threads, int64_t duration_ns)
{
    const memsys_backend *backend = memsys_backend_system();
    shared->plan = (stress_plan){1, threads, duration_ns, .max_memory = 64 * MIB};
    stress_run(shared, &backend, 1);
    return 0;
}

TEST(a_pattern_shows_any_changed_byte)
{
    uint8_t bytes[40];
    for (size_t size = 1; size < sizeof bytes; size++)
        for (size_t at = 0; at < size; at++) {
            pattern_fill(bytes + 1, size, size);
            assert_int_equal(pattern_compare(bytes + 1, size, size).bytes, 0);
            bytes[1 + at] ^= 0x10;
            pattern_damage damage = pattern_compare(bytes + 1, size, size);
            assert_int_equal(damage.bytes, 1);
            assert_int_equal(damage.first, at);
            assert_int_equal(damage.found ^ damage.expected, 0x10);
        }
}

TEST(the_sweep_rises_through_every_power_of_two)
{
    size_t powers = 0;
    for (size_t size = 1, last = 0; size; last = size, size = probe_next_size(size)) {
        assert_true(size > last);
        powers += __builtin_popcountll(size) == 1;
    }
    assert_int_equal(powers, 1 + __builtin_ctz(PROBE_LARGEST_SIZE));
}

static int run_with_a_leak(void)
{
    return memsys_alloc(1) ? run_for(1, 1) : 0;
}

TEST(a_balance_that_is_not_zero_is_found)
{
    assert_int_equal(run_forked(run_with_a_leak), EXIT_FINDING);
    assert_int_equal(shared->report.state, PROBE_LEAK);
    assert_contains(shared->report.detail, "live blocks after everything was freed: 1");
}

/* The free of a block that memsys never counted lets a swap through with one block live. */
static int swap_under_a_live_block(void)
{
    static stress_state state = {.allocator_count = 1, .backend_count = 1};
    state.shared = shared;
    state.backends[0] = memsys_backend_system();
    stress_add_twin(&state);
    stress_actor actor = {.state = &state, .counts = shared->actors, .random = 1};
    stress_block block = {0};
    stress_block_create(&actor, &block);
    stress_try_swap(&actor);
    stress_block_verify(&actor, &block);
    if (state.current != 0)
        return 0;
    while (memsys_live_blocks() > 0)
        memsys_free(malloc(1), 1);
    stress_try_swap(&actor);
    stress_block_verify(&actor, &block);
    return 0;
}

TEST(a_swap_under_a_live_block_is_found)
{
    assert_int_equal(run_forked(swap_under_a_live_block), EXIT_FINDING);
    assert_int_equal(shared->report.state, PROBE_GUARD_BROKEN);
    assert_contains(shared->report.detail, "swapped while it was live");
}

TEST(the_mix_runs_clean_on_several_threads)
{
    *shared = (stress_exchange){0};
    run_for(4, 200 * MILLISECOND);
    assert_int_equal(shared->report.state, PROBE_RUNNING);
    assert_int_equal(memsys_live_blocks(), 0);
    assert_true(shared->actors[3].allocations > 0);
}

TEST(the_threaded_checks_run_clean)
{
    memsys_backend linked = {.plain = memsys_backend_system()->plain,
                             .kind = memsys_backend_system()->kind};
    probe_start(&linked);
    check_remote_free();
    check_free_after_exit();
    check_key_destructor();
    assert_int_equal(shared->report.state, PROBE_RUNNING);
    assert_true(channel_beat() > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pattern_shows_any_changed_byte),
        cmocka_unit_test(the_sweep_rises_through_every_power_of_two),
        cmocka_unit_test(a_balance_that_is_not_zero_is_found),
        cmocka_unit_test(a_swap_under_a_live_block_is_found),
        cmocka_unit_test(the_mix_runs_clean_on_several_threads),
        cmocka_unit_test(the_threaded_checks_run_clean),
    };
    return cmocka_run_group_tests(tests, share_memory, NULL);
}
