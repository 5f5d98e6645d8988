/* The counters, and the error bound of the peak. */
#include "support/unit.h"

#include "memsys/core/control.h"

#include <stdlib.h>
#include <unistd.h>

static int start_counting(void **state)
{
    (void)state;
    memsys_stats_enable();
    memsys_stats_reset();
    return 0;
}

TEST(stats_start_off_and_then_give_no_figures)
{
    memsys_stats stats = {.allocs = 77};
    assert_false(memsys_stats_enabled());
    assert_int_equal(memsys_stats_read(&stats), MEMSYS_STATS_OFF);
    assert_int_equal(memsys_thread_stats_read(&stats), MEMSYS_STATS_OFF);
    assert_int_equal(stats.allocs, 77);
    assert_int_equal(memsys_stats_read(NULL), MEMSYS_INVALID_ARGUMENT);
}

TEST(each_call_moves_its_own_counters)
{
    void *block = memsys_realloc(memsys_realloc(memsys_alloc(100), 100, 300), 300, 250);
    assert_null(memsys_alloc(PTRDIFF_MAX / 2));
    memsys_free(NULL, 5);
    memsys_free(memsys_alloc_zeroed(10, 1000), 10000);
    memsys_stats stats = read_stats();
    assert_int_equal(stats.allocs, 2);
    assert_int_equal(stats.frees, 1);
    assert_int_equal(stats.reallocs, 2);
    assert_int_equal(stats.failed, 1);
    assert_int_equal(stats.bytes_allocated, 10300);
    assert_int_equal(stats.bytes_freed, 10050);
    assert_int_equal(stats.live_bytes, 250);
    memsys_free(block, 250);
}

TEST(a_bucket_ends_at_its_power_of_two)
{
    for (unsigned bucket = 1; bucket < 22; bucket++) {
        size_t limit = (size_t)1 << bucket;
        memsys_free(memsys_alloc(limit), limit);
        memsys_free(memsys_alloc(limit / 2 + 1), limit / 2 + 1);
    }
    memsys_free(memsys_alloc(0), 0);
    memsys_free(memsys_alloc(1), 1);
    memsys_stats stats = read_stats();
    for (unsigned bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++)
        assert_int_equal(stats.sizes[bucket], bucket < 22 ? 2 : 0);
}

static void churn_once(void)
{
    for (int i = 0; i < 300; i++)
        memsys_free(memsys_realloc(memsys_alloc(1000), 1000, 700), 700);
}

/* The hot path spends its budget of frees in every mode, and must be believed in only some. */
TEST(freed_bytes_are_counted_once_in_each_mode_and_never_while_off)
{
    for (uint64_t turn = 1; turn <= 3; turn++) {
        churn_once();
        assert_int_equal(memsys_debug_enable(), MEMSYS_OK);
        churn_once();
        memsys_stats_disable();
        churn_once();
        assert_int_equal(memsys_debug_disable(), MEMSYS_OK);
        churn_once();
        memsys_free(memsys_alloc(1), SIZE_MAX);
        churn_once();
        memsys_stats_enable();
        memsys_stats stats = read_stats();
        assert_int_equal(stats.bytes_allocated, turn * 600000);
        assert_int_equal(stats.bytes_freed, turn * 600000);
        assert_in_range(stats.peak_live_bytes, 0, 1000);
    }
}

static void *refuse(void *context, size_t size)
{
    (void)size;
    return context;
}

static void *refuse_resize(void *context, void *block, size_t size)
{
    (void)block;
    return refuse(context, size);
}

static void ignore(void *context, void *block)
{
    refuse_resize(context, block, 0);
}

TEST(a_small_failure_is_only_a_failure)
{
    const memsys_backend *earlier = memsys_get_backend();
    const memsys_backend *full;
    memsys_backend_create(
        &(memsys_functions){.alloc = refuse, .realloc = refuse_resize, .free = ignore}, NULL,
        &full);
    assert_int_equal(memsys_set_backend(full), MEMSYS_OK);
    for (size_t size = 0; size < 1000; size++)
        assert_null(memsys_alloc(size));
    memsys_stats stats = read_stats();
    assert_int_equal(stats.failed, 1000);
    assert_int_equal(stats.allocs + stats.frees + stats.bytes_allocated + stats.sizes[8], 0);
    memsys_stats_disable();
    for (size_t size = 0; size < 10; size++)
        assert_null(memsys_alloc(size));
    assert_int_equal(memsys_set_backend(earlier), MEMSYS_OK);
}

static _Atomic bool stop_failing;
static _Atomic long failures_so_far;

static void *fail_in_every_way(void *unused)
{
    static const size_t sizes[] = {0, 100, 60000, (size_t)1 << 50};
    for (size_t i = 0; !stop_failing; i++, failures_so_far++) {
        size_t size = sizes[i % 4];
        if (memsys_alloc(size) || memsys_alloc_zeroed(1, size) || memsys_unsized_malloc(size))
            abort();
    }
    return unused;
}

static void assert_nothing_was_allocated(const memsys_stats *stats)
{
    assert_int_equal(stats->allocs + stats->frees + stats->allocs_up_to_512, 0);
    assert_int_equal(stats->bytes_allocated + stats->bytes_freed + stats->allocs_larger, 0);
    assert_int_equal(stats->peak_live_bytes, 0);
}

static memsys_stats seen_inside;

static void *read_and_refuse(void *context, size_t size)
{
    if (!pthread_equal(pthread_self(), *(pthread_t *)context))
        return NULL;
    memsys_stats_read(&seen_inside);
    return refuse(NULL, size);
}

TEST(no_reader_sees_an_allocation_that_fails)
{
    const memsys_backend *earlier = memsys_get_backend();
    const memsys_backend *full;
    static pthread_t self;
    self = pthread_self();
    memsys_backend_create(
        &(memsys_functions){.alloc = read_and_refuse, .realloc = refuse_resize, .free = ignore},
        &self, &full);
    assert_int_equal(memsys_set_backend(full), MEMSYS_OK);
    for (size_t size = 1; size < (size_t)1 << 51; size *= 4) {
        assert_null(memsys_alloc(size));
        assert_nothing_was_allocated(&seen_inside);
    }

    pthread_t failing;
    pthread_create(&failing, NULL, fail_in_every_way, NULL);
    for (int readings = 0; readings < 5000 || failures_so_far < 5000; readings++) {
        memsys_stats stats = read_stats();
        assert_nothing_was_allocated(&stats);
        assert_in_range(memsys_live_blocks(), 0, 1); /* the call in flight */
    }
    stop_failing = true;
    pthread_join(failing, NULL);
    assert_int_equal(memsys_set_backend(earlier), MEMSYS_OK);
}

TEST(an_unsized_block_is_classed_by_the_size_asked_for)
{
    memsys_unsized_free(memsys_unsized_malloc(512));
    memsys_unsized_free(memsys_unsized_calloc(64, 64));
    memsys_unsized_free(memsys_unsized_aligned_alloc(256, 1));
    memsys_stats stats = read_stats();
    assert_int_equal(stats.sizes[0], 1);
    assert_int_equal(stats.sizes[9], 1);
    assert_int_equal(stats.sizes[12], 1);
    assert_int_equal(stats.allocs_up_to_512, 2);
    assert_int_equal(stats.allocs_larger, 0);
    assert_int_equal(stats.live_bytes, 0);
}

enum { BLOCKS = 4000, SIZE = 500, WAVES = 20 };
static void *blocks[BLOCKS];
static pthread_barrier_t turn;

static void *consume(void *unused)
{
    for (int wave = 0; wave < WAVES; wave++) {
        pthread_barrier_wait(&turn);
        for (size_t i = 0; i < BLOCKS; i++)
            memsys_free(blocks[i], SIZE);
        pthread_barrier_wait(&turn);
    }
    return unused;
}

TEST(the_peak_keeps_its_bound_when_one_thread_only_frees)
{
    pthread_t consumer;
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&consumer, NULL, consume, NULL);
    for (int wave = 0; wave < WAVES; wave++) {
        for (size_t i = 0; i < BLOCKS; i++)
            blocks[i] = memsys_alloc(SIZE);
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
    }
    pthread_join(consumer, NULL);
    memsys_stats stats = read_stats();
    assert_int_equal(stats.live_bytes, 0);
    assert_in_range(stats.peak_live_bytes, BLOCKS * SIZE - 2 * MEMSYS_PEAK_ERROR_BYTES,
                    BLOCKS * SIZE + 2 * MEMSYS_PEAK_ERROR_BYTES);

    memsys_stats own;
    assert_int_equal(memsys_thread_stats_read(&own), MEMSYS_OK);
    assert_int_equal(own.allocs, WAVES * BLOCKS);
    assert_int_equal(own.frees, 0);
}

static void *count_own(void *allocs)
{
    memsys_stats own;
    memsys_free(memsys_alloc(8), 8);
    memsys_thread_stats_read(&own);
    *(uint64_t *)allocs = own.allocs;
    return NULL;
}

TEST(a_new_thread_starts_from_zero_in_a_used_record)
{
    for (uint64_t i = 1; i <= 3; i++) {
        uint64_t allocs = 0;
        run_threads(1, count_own, &allocs);
        assert_int_equal(allocs, 1);
        assert_int_equal(read_stats().allocs, i);
    }
}

static void *churn_between_turns(void *unused)
{
    memsys_free(memsys_alloc(8), 8);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    for (size_t i = 0; i < 100000; i += 50)
        memsys_free(memsys_realloc(memsys_alloc(i), i, i + 1), i + 1);
    pthread_barrier_wait(&turn);
    return unused;
}

/* The lock is all that a reader holds. A worker that needed it would hang here, until the alarm. */
TEST(a_reader_never_stalls_a_worker)
{
    pthread_t worker;
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&worker, NULL, churn_between_turns, NULL);
    pthread_barrier_wait(&turn);
    alarm(200);
    memsys_lock();
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    memsys_unlock();
    alarm(0);
    pthread_join(worker, NULL);
    assert_int_equal(read_stats().allocs, 2001);
}

int main(void)
{
    unsetenv("MEMSYS_STATS");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stats_start_off_and_then_give_no_figures),
        cmocka_unit_test_setup(each_call_moves_its_own_counters, start_counting),
        cmocka_unit_test_setup(a_bucket_ends_at_its_power_of_two, start_counting),
        cmocka_unit_test_setup(freed_bytes_are_counted_once_in_each_mode_and_never_while_off,
                               start_counting),
        cmocka_unit_test_setup(no_reader_sees_an_allocation_that_fails, start_counting),
        cmocka_unit_test_setup(an_unsized_block_is_classed_by_the_size_asked_for, start_counting),
        cmocka_unit_test_setup(a_small_failure_is_only_a_failure, start_counting),
        cmocka_unit_test_setup(the_peak_keeps_its_bound_when_one_thread_only_frees, start_counting),
        cmocka_unit_test_setup(a_new_thread_starts_from_zero_in_a_used_record, start_counting),
        cmocka_unit_test_setup(a_reader_never_stalls_a_worker, start_counting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
