/* Scopes, and the list of threads. */
#include "support/embed.h"

#include <unistd.h>

static void *allocate_elsewhere(void *unused)
{
    memsys_free(memsys_alloc(1000), 1000);
    return unused;
}

TEST(scopes_nest_and_see_their_own_thread_alone)
{
    memsys_scope outer;
    memsys_scope inner;
    memsys_scope_begin(&outer);
    void *block = memsys_alloc(100);
    memsys_scope_begin(&inner);
    block = memsys_realloc(memsys_realloc(block, 100, 300000), 300000, 50);
    memsys_ref_release(memsys_ref_create(6, NULL));
    memsys_note_objects(4);
    assert_null(memsys_alloc(SIZE_MAX));
    run_threads(2, allocate_elsewhere, NULL);
    memsys_stats_reset();
    assert_ok(memsys_scope_end(&inner));
    memsys_free(block, 50);
    assert_ok(memsys_scope_end(&outer));

    assert_true(inner.objects == 5 && inner.allocs == 1 && inner.reallocs == 2);
    assert_int_equal(inner.bytes, 299900 + MEMSYS_REF_HEADER_BYTES + 6);
    assert_true(outer.objects == 5 && outer.allocs == 2 && outer.bytes == inner.bytes + 100);
}

TEST(a_scope_with_a_gap_gives_no_figures)
{
    memsys_scope scope = {.allocs = 99};
    memsys_scope_begin(&scope);
    memsys_stats_disable();
    memsys_stats_enable();
    assert_int_equal(memsys_scope_end(&scope), MEMSYS_STATS_OFF);
    memsys_stats_disable();
    memsys_scope_begin(&scope);
    memsys_stats_enable();
    assert_int_equal(memsys_scope_end(&scope), MEMSYS_STATS_OFF);
    assert_int_equal(scope.allocs, 99);
}

static memsys_status ended;

static void *begin_scope(void *scope)
{
    memsys_scope_begin(scope);
    return NULL;
}

static void *end_scope(void *scope)
{
    ended = memsys_scope_end(scope);
    return NULL;
}

TEST(a_scope_ends_once_and_on_its_own_thread)
{
    memsys_scope scope = {0};
    assert_int_equal(memsys_scope_end(&scope), MEMSYS_INVALID_ARGUMENT);
    memsys_scope_begin(NULL);
    assert_int_equal(memsys_scope_end(NULL), MEMSYS_INVALID_ARGUMENT);
    memsys_scope_begin(&scope);
    run_threads(1, end_scope, &scope);
    assert_int_equal(ended, MEMSYS_WRONG_THREAD);
    assert_ok(memsys_scope_end(&scope));
    assert_int_equal(memsys_scope_end(&scope), MEMSYS_INVALID_ARGUMENT);

    /* The second thread is given the first one's record. */
    run_threads(1, begin_scope, &scope);
    run_threads(1, end_scope, &scope);
    assert_int_equal(ended, MEMSYS_WRONG_THREAD);
}

static void *run_a_turn(void *scope)
{
    allocate_elsewhere(NULL);
    ended = memsys_scope_resume(scope);
    memsys_free(memsys_realloc(memsys_alloc(20), 20, 50), 50);
    memsys_note_objects(2);
    if (ended == MEMSYS_OK)
        ended = memsys_scope_pause(scope);
    return allocate_elsewhere(NULL);
}

TEST(a_paused_scope_follows_its_task_from_thread_to_thread)
{
    memsys_scope task;
    memsys_scope_begin(&task);
    memsys_free(memsys_alloc(7), 7);
    assert_int_equal(memsys_scope_resume(&task), MEMSYS_INVALID_ARGUMENT);
    assert_ok(memsys_scope_pause(&task));
    assert_int_equal(memsys_scope_pause(&task), MEMSYS_INVALID_ARGUMENT);
    for (int turn = 0; turn < 3; turn++) {
        allocate_elsewhere(NULL);
        run_threads(1, run_a_turn, &task);
        assert_ok(ended);
    }
    memsys_stats_reset();
    run_threads(1, end_scope, &task);
    assert_ok(ended);
    assert_true(task.allocs == 4 && task.reallocs == 3 && task.objects == 6);
    assert_int_equal(task.bytes, 7 + 3 * 50);
    assert_int_equal(memsys_scope_resume(&task), MEMSYS_INVALID_ARGUMENT);

    memsys_scope_begin(&task);
    assert_ok(memsys_scope_pause(&task));
    memsys_stats_disable();
    assert_ok(memsys_scope_resume(&task));
    memsys_stats_enable();
    assert_int_equal(memsys_scope_end(&task), MEMSYS_STATS_OFF);
}

static pthread_barrier_t step;
static pid_t waiting_id;

static void *allocate_and_wait(void *unused)
{
    waiting_id = gettid();
    allocate_elsewhere(NULL);
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    return unused;
}

TEST(live_threads_are_listed_with_their_own_counts)
{
    run_threads(3, allocate_elsewhere, NULL);
    memsys_free(memsys_alloc(5), 5);
    pthread_t thread;
    pthread_barrier_init(&step, NULL, 2);
    pthread_create(&thread, NULL, allocate_and_wait, NULL);
    pthread_barrier_wait(&step);
    memsys_thread_stats list[4];
    size_t needed = 0;
    size_t count = 0;
    memsys_status too_short = memsys_thread_stats_list(NULL, 0, &needed);
    memsys_status status = memsys_thread_stats_list(list, 4, &count);
    pthread_barrier_wait(&step);
    pthread_join(thread, NULL);

    assert_true(too_short == MEMSYS_LIMIT && needed == 2 && status == MEMSYS_OK && count == 2);
    size_t other = list[0].thread_id == gettid();
    assert_true(list[other].thread_id == waiting_id && list[other].stats.bytes_allocated == 1000);
    assert_int_equal(list[!other].stats.bytes_allocated, 5);
    memsys_stats_disable();
    assert_int_equal(memsys_thread_stats_list(list, 4, &count), MEMSYS_STATS_OFF);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMBED_TEST(scopes_nest_and_see_their_own_thread_alone),
        EMBED_TEST(a_scope_with_a_gap_gives_no_figures),
        EMBED_TEST(a_scope_ends_once_and_on_its_own_thread),
        EMBED_TEST(a_paused_scope_follows_its_task_from_thread_to_thread),
        EMBED_TEST(live_threads_are_listed_with_their_own_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
