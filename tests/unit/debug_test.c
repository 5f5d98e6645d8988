/* Debug mode. Every stray access here stays within the fences or the quarantine. */
#include "support/embed.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { QUARANTINE_BLOCKS = 16384 };
static test_pool pools[2];

static char *debug_block(size_t size)
{
    assert_ok(memsys_debug_enable());
    return memsys_alloc(size);
}

TEST(blocks_are_filled)
{
    char *block = debug_block(40);
    assert_true(is_filled(block, 40, 0xCB));
    memset(block, 1, 40);
    char *grown = memsys_realloc(block, 40, 90);
    assert_true(is_filled(grown, 40, 1) && is_filled(grown + 40, 50, 0xCB));
    assert_true(is_filled(block, 40, 0xDE));
    memsys_free(grown, 90);
    assert_true(is_filled(grown, 90, 0xDE));

    block = memsys_alloc_zeroed(5, 5);
    assert_true(is_filled(block, 25, 0));
    memsys_free(block, 25);
    void *empty = memsys_alloc_aligned(4096, 0);
    assert_true(empty && (uintptr_t)empty % 4096 == 0);
    memsys_free(empty, 0);
    assert_fails_with(memsys_alloc(PTRDIFF_MAX), ENOMEM);
    assert_int_equal(read_stats().bytes_freed, 115);
}

TEST(a_double_free_moves_no_count)
{
    char *block = debug_block(24);
    memsys_free(block, 24);
    memsys_free(block, 24);
    assert_ptr_equal(misuses.block, block);
    assert_misuse(MEMSYS_DOUBLE_FREE, "of 24 bytes");
    assert_null(memsys_realloc(block, 24, 48));
    assert_misuse(MEMSYS_DOUBLE_FREE, "realloc");
    assert_int_equal(read_stats().frees, 1);

    memsys_ref *ref = memsys_ref_create(8, NULL);
    memsys_ref_release(ref);
    memsys_ref_release(ref);
    assert_misuse(MEMSYS_DOUBLE_FREE, "release");
    memsys_ref_acquire(ref);
    assert_misuse(MEMSYS_DOUBLE_FREE, "acquire");
}

TEST(a_foreign_pointer_is_not_even_read)
{
    char *block = debug_block(24);
    memsys_free(block + 8, 16);
    assert_misuse(MEMSYS_FOREIGN_POINTER, "not the start");
    memsys_unsized_free((void *)4096);
    assert_misuse(MEMSYS_FOREIGN_POINTER, "0x1000");
    memsys_free(block, 24);
}

TEST(a_wrong_size_or_owner_is_reported_and_put_right)
{
    memsys_free(debug_block(24), 25);
    assert_misuse(MEMSYS_WRONG_SIZE, "has 24 bytes, and came back as 25");
    memsys_free(memsys_realloc(memsys_alloc(24), 2000, 30), 30);
    assert_misuse(MEMSYS_WRONG_SIZE, "came back as 2000");
    memsys_free(memsys_tagged_alloc(new_tag("code", 0), 8), 8);
    assert_misuse(MEMSYS_WRONG_OWNER, "has the tag code");
    memsys_free(memsys_unsized_malloc(8), 8);
    assert_misuse(MEMSYS_WRONG_OWNER, "memsys_unsized_free");
    test_pool_open(&pools[0]);
    memsys_free(memsys_external_alloc(&pools[0].allocator, 8), 8);
    assert_misuse(MEMSYS_WRONG_OWNER, "external allocator");
    assert_true(pools[0].live == 0 && counter_named("tag.code.live_blocks") == 0);
    assert_int_equal(read_stats().live_bytes, 0);
}

static void *start_of_arena(void *arena, __attribute__((unused)) size_t size)
{
    return arena;
}

static void leave_in_arena(__attribute__((unused)) void *arena, __attribute__((unused)) void *block)
{
}

TEST(an_external_block_may_start_where_its_arena_does)
{
    test_pool_open(&pools[0]);
    memsys_allocator arena = {.alloc = start_of_arena,
                              .realloc = pools[0].allocator.realloc,
                              .free = leave_in_arena,
                              .context = debug_block(1000)};
    memsys_external_free(&arena, memsys_external_alloc(&arena, 10), 10);
    memsys_ref_release(memsys_ref_create(10, &(memsys_ref_options){.allocator = &arena}));
    memsys_free(arena.context, 1000);
    assert_int_equal(misuses.count, 0);
}

TEST(an_overrun_by_one_byte_at_either_end)
{
    char *volatile block = debug_block(21);
    block[21] = 0;
    memsys_free(block, 21);
    assert_misuse(MEMSYS_OVERRUN, "offset 21");
    block = memsys_alloc(21);
    block[-1] = 0;
    memsys_free(memsys_realloc(block, 21, 42), 42);
    assert_misuse(MEMSYS_OVERRUN, "offset -1");
}

TEST(a_write_after_free_shows_in_a_flush_or_an_eviction)
{
    char *block = debug_block(64);
    memsys_free(block, 64);
    block[63] = 0;
    memsys_debug_flush();
    assert_misuse(MEMSYS_WRITE_AFTER_FREE, "offset 63");

    block = memsys_alloc(64);
    memsys_free(block, 64);
    block[0] = 0;
    for (int i = 0; i < QUARANTINE_BLOCKS; i++) {
        assert_int_equal(misuses.count, 0);
        memsys_free(memsys_alloc(8), 8);
    }
    assert_misuse(MEMSYS_WRITE_AFTER_FREE, "offset 0");
}

TEST(the_quarantine_is_bounded_and_a_swap_empties_it)
{
    test_pool_open(&pools[0]);
    assert_ok(memsys_set_backend(pools[0].backend));
    static void *blocks[20000];
    for (size_t i = 0; i < 20000; i++)
        blocks[i] = debug_block(1);
    for (size_t i = 0; i < 20000; i++)
        memsys_free(blocks[i * 7 % 20000], 1);
    assert_int_equal(pools[0].live, QUARANTINE_BLOCKS);
#ifndef MEMSYS_SANITIZED /* which would take seconds to watch so many bytes */
    for (int i = 0; i < 4; i++)
        memsys_free(memsys_alloc(20 << 20), 20 << 20);
    assert_int_equal(pools[0].live, 3);
    memsys_free(memsys_alloc(64 << 20), 64 << 20);
    assert_int_equal(pools[0].live, 3);
#endif
    assert_ok(memsys_set_backend(open_backend("system")));
    assert_int_equal(pools[0].live, 0);
}

TEST(entering_and_leaving_are_guarded)
{
    void *block = memsys_alloc(8);
    assert_int_equal(memsys_debug_enable(), MEMSYS_BLOCKS_LIVE);
    assert_contains(memsys_last_error(), "before entering debug mode");
    assert_false(memsys_debug_enabled());
    memsys_free(block, 8);
    block = debug_block(8);
    assert_int_equal(memsys_debug_disable(), MEMSYS_BLOCKS_LIVE);
    assert_true(memsys_debug_enabled());
    memsys_free(block, 8);
}

static int misuse_without_a_handler(void)
{
    signal(SIGABRT, SIG_DFL);
    close(STDERR_FILENO);
    memsys_set_misuse_handler(NULL, NULL);
    memsys_free(debug_block(8), 9);
    return 0;
}

TEST(misuse_aborts_by_default)
{
    assert_int_equal(run_forked(misuse_without_a_handler), 128 + SIGABRT);
}

static atomic_bool stop;

static void *allocate_until_stopped(void *unused)
{
    for (unsigned turn = 0; !stop; turn++) {
        memsys_free(memsys_realloc(memsys_alloc(24), 24, 40), 40);
        memsys_unsized_free(memsys_unsized_malloc(8));
        if (turn % 8 == 0)
            usleep(1);
    }
    return unused;
}

TEST(modes_and_backends_change_under_running_threads)
{
    test_pool_open(&pools[0]);
    test_pool_open(&pools[1]);
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, allocate_until_stopped, NULL);
    long left_behind = 0;
    for (unsigned made = 0; made < 400;) {
        unsigned next = made / 2 % 2;
        memsys_status status = made % 2 == 0 ? memsys_set_backend(pools[next].backend)
                               : memsys_debug_enabled() && made % 3 ? memsys_debug_disable()
                                                                    : memsys_debug_enable();
        if (status == MEMSYS_OK && made++ % 2 == 0)
            left_behind += pools[!next].live;
        memsys_stats_reset();
        if (made % 4 == 0)
            usleep(1);
    }
    stop = true;
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    assert_true(left_behind == 0 && pools[0].foreign == 0 && pools[1].foreign == 0);
}

/* Takes a shard's lock and calls no allocator, whose own locks a sanitizer would not reset. */
static void *look_up_until_stopped(void *block)
{
    while (!stop)
        memsys_unsized_usable_size(block);
    return NULL;
}

static void *looked_up;

static int free_and_leave_debug_mode(void)
{
    memsys_unsized_free(looked_up);
    return (int)memsys_debug_disable();
}

TEST(a_fork_leaves_no_shard_locked)
{
    assert_ok(memsys_debug_enable());
    looked_up = memsys_unsized_malloc(8);
    stop = false;
    pthread_t thread;
    pthread_create(&thread, NULL, look_up_until_stopped, looked_up);
    int failures = 0;
    for (int i = 0; i < 10; i++)
        failures += run_forked(free_and_leave_debug_mode) != 0;
    stop = true;
    pthread_join(thread, NULL);
    memsys_unsized_free(looked_up);
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMBED_TEST(blocks_are_filled),
        EMBED_TEST(a_double_free_moves_no_count),
        EMBED_TEST(a_foreign_pointer_is_not_even_read),
        EMBED_TEST(a_wrong_size_or_owner_is_reported_and_put_right),
        EMBED_TEST(an_external_block_may_start_where_its_arena_does),
        EMBED_TEST(an_overrun_by_one_byte_at_either_end),
        EMBED_TEST(a_write_after_free_shows_in_a_flush_or_an_eviction),
        EMBED_TEST(the_quarantine_is_bounded_and_a_swap_empties_it),
        EMBED_TEST(entering_and_leaving_are_guarded),
        EMBED_TEST(misuse_aborts_by_default),
        EMBED_TEST(modes_and_backends_change_under_running_threads),
        EMBED_TEST(a_fork_leaves_no_shard_locked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
