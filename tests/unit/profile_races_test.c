/* Starting, stopping, fetching and forking while threads allocate. A hang ends in an alarm. */
#include "support/profiles.h"

#include "profile/analyse/snapshot.h"
#include "profile/capture/live.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORKERS = 3, SLOTS = 64, SIZE = 48 };

static atomic_bool stop;
static atomic_int running;
static pthread_t workers[WORKERS];

/* Like a program's own lock, which its fork handlers take and under which it allocates. */
static pthread_mutex_t program_lock = PTHREAD_MUTEX_INITIALIZER;

/* The sanitizers' allocators can be left locked in a forked child, so blocks come from slots. */
static _Thread_local struct {
    _Alignas(16) char cells[2 * SLOTS][SIZE];
    bool taken[2 * SLOTS];
    size_t next;
} pool;

static void *pool_alloc(void *context, size_t size)
{
    (void)context;
    (void)size;
    while (pool.taken[pool.next])
        pool.next = (pool.next + 1) % (2 * SLOTS);
    pool.taken[pool.next] = true;
    return pool.cells[pool.next];
}

static void pool_free(void *context, void *block)
{
    (void)context;
    pool.taken[((char *)block - pool.cells[0]) / SIZE] = false;
}

static void *pool_realloc(void *context, void *block, size_t size)
{
    void *moved = pool_alloc(context, size);
    pool_free(context, block);
    return moved;
}

static void *allocate_until_stopped(void *unused)
{
    void *slots[SLOTS] = {0};
    running++;
    for (size_t step = 0; !stop; step++) {
        void **slot = &slots[step % SLOTS];
        if (step % 3 == 0) {
            *slot = memsys_realloc(*slot, SIZE, SIZE);
        } else {
            memsys_free(*slot, SIZE);
            *slot = memsys_alloc(SIZE);
        }
        if (step % 256 == 0)
            sched_yield();
    }
    for (size_t i = 0; i < SLOTS; i++)
        memsys_free(slots[i], SIZE);
    return unused;
}

static void start_workers(void *(*first)(void *))
{
    stop = false;
    running = 0;
    for (size_t i = 0; i < WORKERS; i++)
        assert_int_equal(
            pthread_create(&workers[i], NULL, i ? allocate_until_stopped : first, NULL), 0);
    while (running < WORKERS)
        sched_yield();
}

static void stop_workers(void)
{
    stop = true;
    for (size_t i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
}

static void change_something(uint64_t *random)
{
    memsys_profile *profile = NULL;
    switch (next_random(random) % 8) {
    case 0:
        memsys_profile_start(0.5);
        break;
    case 1:
        memsys_profile_start_bytes(500);
        break;
    case 2:
        memsys_profile_stop();
        break;
    case 3:
        memsys_profile_clear();
        break;
    case 4:
        memsys_profile_fetch(&profile);
        break;
    case 5:
        memsys_track_fetch(0, &profile);
        break;
    default:
        if (memsys_track_enabled())
            memsys_track_stop();
        else
            memsys_track_start();
    }
    memsys_profile_free(profile);
}

static void *change_until_stopped(void *unused)
{
    running++;
    for (uint64_t random = 2; !stop; usleep(100))
        change_something(&random);
    return unused;
}

/* Every block has been freed, so a record that is still live was left behind by a race. */
static void expect_nothing_live(void)
{
    assert_int_equal(memsys_track_start(), MEMSYS_OK);
    assert_int_equal(totals_of(fetch_tracked(0)).records, 0);
    assert_int_equal(totals_of(fetch_samples()).live_blocks, 0);
    assert_true(memsys_live_is_empty());
    while (memsys_track_enabled())
        memsys_track_stop();
    memsys_profile_stop();
    memsys_profile_clear();
}

TEST(controls_race_with_allocating_threads)
{
    start_workers(change_until_stopped);
    uint64_t random = 1;
    for (int i = 0; i < 200; i++)
        change_something(&random);
    stop_workers();
    expect_nothing_live();
}

static int use_in_child(void)
{
    memsys_profile *profile;
    if (memsys_track_start() || memsys_profile_start(1))
        return 1;
    memsys_profile_clear();
    uint64_t mark = memsys_track_mark();
    void *block = memsys_alloc(17);
    if (memsys_track_fetch(mark, &profile) || totals_of(profile).live_bytes != 17)
        return 2;
    memsys_free(block, 17);
    if (memsys_profile_fetch(&profile))
        return 3;
    memsys_totals totals = totals_of(profile);
    return totals.allocated_bytes == 17 && totals.live_bytes == 0 ? 0 : 4;
}

TEST(forks_race_with_both)
{
    start_workers(change_until_stopped);
    for (int i = 0; i < 20; i++)
        assert_int_equal(run_forked(use_in_child), 0);
    stop_workers();
    expect_nothing_live();
}

static void *allocate_once(void *done)
{
    memsys_free(memsys_alloc(SIZE), SIZE);
    sem_post(done);
    return NULL;
}

/* Detached, because to ThreadSanitizer in a child, a thread that was not yet joined is a leak. */
static void *start_threads_until_stopped(void *unused)
{
    static sem_t done;
    sem_init(&done, 0, 0);
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    running++;
    for (pthread_t thread; !stop; sem_wait(&done))
        if (pthread_create(&thread, &detached, allocate_once, &done) != 0)
            abort();
    pthread_attr_destroy(&detached);
    return unused;
}

/* The child has a stack only if the fork found no thread inside the unwinder. */
static int unwind_in_child(void)
{
    memsys_profile *profile;
    uint64_t mark = memsys_track_mark();
    memsys_alloc(SIZE);
    return memsys_track_fetch(mark, &profile) || profile->calls.count == 0;
}

TEST(a_child_can_unwind_though_threads_came_and_went)
{
    assert_int_equal(memsys_track_start(), MEMSYS_OK);
    start_workers(start_threads_until_stopped);
    for (int i = 0; i < 10; i++)
        assert_int_equal(run_forked(unwind_in_child), 0);
    stop_workers();
    expect_nothing_live();
}

TEST(a_child_opens_the_spinlocks_that_other_threads_held)
{
    assert_int_equal(memsys_track_start(), MEMSYS_OK);
    for (size_t shard = 0; shard < MEMSYS_SHARDS; shard++)
        memsys_live_lock(shard);
    int status = run_forked(use_in_child);
    for (size_t shard = 0; shard < MEMSYS_SHARDS; shard++)
        memsys_live_unlock(shard);
    assert_int_equal(status, 0);
    expect_nothing_live();
}

static void *allocate_under_program_lock(void *unused)
{
    pthread_mutex_lock(&program_lock);
    memsys_free(memsys_alloc(SIZE), SIZE);
    running++;
    for (int i = 0; i < 20; i++) {
        usleep(1000);
        memsys_free(memsys_alloc(SIZE), SIZE);
    }
    pthread_mutex_unlock(&program_lock);
    while (!stop)
        usleep(1000);
    return unused;
}

TEST(a_fork_handler_may_wait_for_a_thread_that_allocates)
{
    assert_int_equal(memsys_track_start(), MEMSYS_OK);
    running = 0;
    stop = false;
    assert_int_equal(pthread_create(&workers[0], NULL, allocate_under_program_lock, NULL), 0);
    while (!running)
        sched_yield();
    assert_int_equal(run_forked(use_in_child), 0);
    stop = true;
    pthread_join(workers[0], NULL);
    expect_nothing_live();
}

static void lock_program(void)
{
    pthread_mutex_lock(&program_lock);
}

static void unlock_program(void)
{
    pthread_mutex_unlock(&program_lock);
}

static void allocate_in_child(void)
{
    unlock_program();
    memsys_free(memsys_alloc(SIZE), SIZE);
}

int main(void)
{
    alarm(240);
    const memsys_backend *backend;
    memsys_functions functions = {.alloc = pool_alloc, .realloc = pool_realloc, .free = pool_free};
    if (memsys_backend_create(&functions, NULL, &backend) || memsys_set_backend(backend))
        return 1;
    /* Registered before the profiler's own, so these run between its two handlers. */
    pthread_atfork(lock_program, unlock_program, allocate_in_child);
    if (memsys_profile_set_limit(5000) || memsys_profile_start(1))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controls_race_with_allocating_threads),
        cmocka_unit_test(forks_race_with_both),
        cmocka_unit_test(a_child_can_unwind_though_threads_came_and_went),
        cmocka_unit_test(a_child_opens_the_spinlocks_that_other_threads_held),
        cmocka_unit_test(a_fork_handler_may_wait_for_a_thread_that_allocates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
