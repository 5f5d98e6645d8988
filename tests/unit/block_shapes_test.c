/* External blocks and the malloc-shaped family. */
#include "support/embed.h"

static test_pool pool;

TEST(external_blocks_are_counted_and_go_home)
{
    test_pool_open(&pool);
    char *block = memsys_external_alloc(&pool.allocator, 10);
    memset(block, 3, 10);
    assert_true(pool.live == 1 && memsys_live_blocks() == 1);
    block = memsys_external_realloc(&pool.allocator, block, 10, 5000);
    pool.refusing = true;
    assert_fails_with(memsys_external_realloc(&pool.allocator, block, 5000, 9000), ENOMEM);
    assert_fails_with(memsys_external_alloc(&pool.allocator, 1), ENOMEM);
    pool.refusing = false;
    assert_true(is_filled(block, 10, 3));
    assert_int_equal(read_stats().live_bytes, 5000);
    memsys_external_free(&pool.allocator, block, 5000);

    block = memsys_external_alloc(&pool.allocator, 0);
    assert_non_null(block);
    assert_null(memsys_external_realloc(&pool.allocator, block, 0, 0));
    assert_true(pool.live == 0 && pool.foreign == 0);
    memsys_stats stats = read_stats();
    assert_true(stats.allocs == 2 && stats.frees == 2 && stats.reallocs == 1 && stats.failed == 2);
}

TEST(an_allocator_must_be_whole)
{
    test_pool_open(&pool);
    memsys_allocator partial = pool.allocator;
    partial.free = NULL;
    assert_fails_with(memsys_external_alloc(&partial, 8), EINVAL);
    assert_fails_with(memsys_external_alloc(NULL, 8), EINVAL);
    void *block = memsys_external_alloc(&pool.allocator, 8);
    memsys_external_free(NULL, block, 8);
    assert_misuse(MEMSYS_BAD_HANDLE, "needs the allocator");
    memsys_external_free(&pool.allocator, block, 8);
}

static void use_unsized_family(bool can_align)
{
    memsys_stats_reset();
    char *block = memsys_unsized_calloc(3, 7);
    size_t usable = memsys_unsized_usable_size(block);
    assert_true(usable >= 21 && is_filled(block, 21, 0));
    assert_int_equal(read_stats().live_bytes, usable);
    memset(block, 9, usable);
    block = memsys_unsized_realloc(block, 70001);
    assert_true(is_filled(block, 21, 9));
    assert_int_equal(read_stats().live_bytes, memsys_unsized_usable_size(block));
    assert_fails_with(memsys_unsized_realloc(block, PTRDIFF_MAX), ENOMEM);
    assert_null(memsys_unsized_realloc(block, 0));

    if (can_align) {
        block = memsys_unsized_aligned_alloc(256, 256);
        assert_true(block && (uintptr_t)block % 256 == 0);
        memsys_unsized_free(memsys_unsized_realloc(block, 1000));
    } else {
        assert_fails_with(memsys_unsized_aligned_alloc(256, 256), ENOTSUP);
    }
    memsys_unsized_free(memsys_unsized_malloc(0));
    memsys_unsized_free(NULL);
    assert_fails_with(memsys_unsized_calloc(SIZE_MAX / 2, 3), ENOMEM);
    assert_fails_with(memsys_unsized_aligned_alloc(3, 8), EINVAL);
    assert_int_equal(memsys_unsized_usable_size(NULL), 0);
    assert_int_equal(read_stats().live_bytes, 0);
    assert_int_equal(read_stats().allocs, read_stats().frees);
}

TEST(unsized_blocks_count_usable_bytes_on_real_backends)
{
#ifdef MEMSYS_SANITIZED
    const char *names[] = {"system", "tbbmalloc"};
#else
    const char *names[] = {"system", "jemalloc", "mimalloc", "tcmalloc", "tbbmalloc"};
#endif
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        assert_ok(memsys_set_backend(open_backend(names[i])));
        use_unsized_family(true);
    }
}

TEST(and_where_the_backend_cannot_tell_a_size)
{
    test_pool_open(&pool);
    assert_ok(memsys_set_backend(pool.backend));
    use_unsized_family(false);
    assert_true(pool.live == 0 && pool.foreign == 0);
}

TEST(and_in_debug_mode)
{
    assert_ok(memsys_debug_enable());
    use_unsized_family(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMBED_TEST(external_blocks_are_counted_and_go_home),
        EMBED_TEST(an_allocator_must_be_whole),
        EMBED_TEST(unsized_blocks_count_usable_bytes_on_real_backends),
        EMBED_TEST(and_where_the_backend_cannot_tell_a_size),
        EMBED_TEST(and_in_debug_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
