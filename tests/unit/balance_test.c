/* The live-block count, through everything that could skew it. */
#include "support/unit.h"

#include "memsys/core/thread.h"

#include <limits.h>
#include <stdatomic.h>

enum { BLOCKS = 100 };
static void *blocks[BLOCKS];

static void *fill(void *unused)
{
    for (size_t i = 0; i < BLOCKS; i++)
        blocks[i] = memsys_alloc(i * 100);
    return unused;
}

static void *drain(void *unused)
{
    for (size_t i = 0; i < BLOCKS; i++)
        memsys_free(blocks[i], i * 100);
    return unused;
}

static size_t count_records(void)
{
    size_t count = 0;
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        count++;
    return count;
}

TEST(counts_with_stats_off)
{
    assert_false(memsys_stats_enabled());
    fill(NULL);
    assert_int_equal(memsys_live_blocks(), BLOCKS);
    drain(NULL);
    assert_int_equal(memsys_live_blocks(), 0);
}

TEST(survives_toggles_and_resets_with_blocks_live)
{
    fill(NULL);
    memsys_stats_enable();
    assert_int_equal(memsys_live_blocks(), BLOCKS);
    drain(NULL);
    assert_int_equal(memsys_live_blocks(), 0);
    fill(NULL);
    memsys_stats_reset();
    memsys_stats_disable();
    assert_int_equal(memsys_live_blocks(), BLOCKS);
    drain(NULL);
    assert_int_equal(memsys_live_blocks(), 0);
}

TEST(survives_thread_exit_and_frees_on_another_thread)
{
    run_threads(1, fill, NULL);
    assert_int_equal(memsys_live_blocks(), BLOCKS);
    run_threads(1, drain, NULL);
    assert_int_equal(memsys_live_blocks(), 0);
}

static pthread_key_t late_key;
static uintptr_t late_round;

/* Puts itself off until the chosen round of destructors. */
static void fill_late(void *round)
{
    if ((uintptr_t)round < late_round)
        pthread_setspecific(late_key, (char *)round + 1);
    else
        fill(NULL);
}

static void *arm_destructor(void *attach_first)
{
    if (attach_first)
        memsys_free(memsys_alloc(1), 1);
    pthread_setspecific(late_key, (void *)1);
    return NULL;
}

TEST(counts_allocation_in_key_destructors_with_bounded_memory)
{
    assert_int_equal(pthread_key_create(&late_key, fill_late), 0);
    uintptr_t last_round = PTHREAD_DESTRUCTOR_ITERATIONS;
#if defined(__SANITIZE_ADDRESS__)
    last_round--; /* a sanitizer takes its own thread state down in the last round */
#elif defined(MEMSYS_SANITIZED)
    /* After that, ThreadSanitizer cannot follow the lock of a thread's detaching either, which
     * comes one round after its first call. */
    last_round -= 2;
#endif
    memsys_stats_enable();
    memsys_stats_reset();
    uint64_t allocs = 0;
    for (late_round = 1; late_round <= last_round; late_round++) {
        for (int i = 0; i < 200; i++) {
            run_threads(1, arm_destructor, i % 2 ? &late_key : NULL);
            allocs += BLOCKS + (uint64_t)(i % 2);
            assert_int_equal(memsys_live_blocks(), BLOCKS);
            drain(NULL);
        }
    }
    assert_int_equal(read_stats().allocs, allocs);
    assert_int_equal(read_stats().live_bytes, 0);
    assert_in_range(count_records(), 1, 24);
    memsys_stats_disable();
}

static void *touch(void *unused)
{
    memsys_free(memsys_alloc(8), 8);
    return unused;
}

TEST(memory_is_bounded_by_the_threads_alive)
{
    size_t before = count_records();
    for (int i = 0; i < 200; i++)
        run_threads(4, touch, NULL);
    assert_in_range(count_records(), before, before + 4);
}

static atomic_bool stop;
static _Atomic(void *) passed;

static void *pass_blocks(void *unused)
{
    while (!stop)
        memsys_free(atomic_exchange(&passed, memsys_alloc(32)), 32);
    return unused;
}

TEST(is_never_too_low_while_blocks_change_hands)
{
    passed = memsys_alloc(32);
    stop = false;
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, pass_blocks, NULL);
    int64_t lowest = INT64_MAX;
    for (int i = 0; i < 100000; i++) {
        int64_t live = memsys_live_blocks();
        lowest = live < lowest ? live : lowest;
    }
    stop = true;
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    assert_true(lowest >= 1);
    memsys_free(passed, 32);
    assert_int_equal(memsys_live_blocks(), 0);
}

static void *keep_the_lock_busy(void *unused)
{
    memsys_stats stats;
    while (!stop) {
        memsys_stats_enable();
        memsys_stats_read(&stats);
        memsys_stats_disable();
    }
    return unused;
}

static int drain_and_swap_in_child(void)
{
    const memsys_backend *other = open_backend("tbbmalloc");
    if (memsys_live_blocks() != BLOCKS || memsys_set_backend(other) != MEMSYS_BLOCKS_LIVE)
        return 1;
    drain(NULL);
    return memsys_live_blocks() == 0 && memsys_set_backend(other) == MEMSYS_OK ? 0 : 2;
}

TEST(a_forked_child_inherits_the_balance_and_no_lock)
{
    open_backend("tbbmalloc");
    run_threads(1, fill, NULL);
    stop = false;
    pthread_t thread;
    pthread_create(&thread, NULL, keep_the_lock_busy, NULL);
    int failures = 0;
    for (int i = 0; i < 30; i++)
        failures += run_forked(drain_and_swap_in_child) != 0;
    stop = true;
    pthread_join(thread, NULL);
    assert_int_equal(failures, 0);
    drain(NULL);
    assert_int_equal(memsys_live_blocks(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_with_stats_off),
        cmocka_unit_test(survives_toggles_and_resets_with_blocks_live),
        cmocka_unit_test(survives_thread_exit_and_frees_on_another_thread),
        cmocka_unit_test(counts_allocation_in_key_destructors_with_bounded_memory),
        cmocka_unit_test(memory_is_bounded_by_the_threads_alive),
        cmocka_unit_test(is_never_too_low_while_blocks_change_hands),
        cmocka_unit_test(a_forked_child_inherits_the_balance_and_no_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
