/* Reference-counted blocks. */
#include "support/embed.h"

static struct {
    int calls;
    void *data, *context;
    size_t size;
} destroyed;

static void note_destruction(void *data, size_t size, void *context)
{
    destroyed.calls++;
    destroyed.data = data;
    destroyed.size = size;
    destroyed.context = context;
}

static const memsys_ref_options noting = {.destructor = note_destruction, .context = &destroyed};

TEST(the_last_release_destroys_and_all_is_counted)
{
    destroyed.calls = 0;
    memsys_ref *ref = memsys_ref_create(100, &noting);
    void *data = memsys_ref_data(ref);
    assert_int_equal(memsys_live_blocks(), 1);
    assert_int_equal(memsys_live_refs(), 1);
    assert_int_equal(memsys_set_backend(open_backend("tbbmalloc")), MEMSYS_BLOCKS_LIVE);
    memsys_ref_acquire(ref);
    assert_int_equal(memsys_ref_count(ref), 2);
    memsys_ref_release(ref);
    assert_int_equal(destroyed.calls, 0);
    memsys_ref_release(ref);
    assert_int_equal(destroyed.calls, 1);
    assert_true(destroyed.data == data && destroyed.size == 100 && destroyed.context == &destroyed);

    memsys_ref_acquire(NULL);
    memsys_ref_release(NULL);
    memsys_stats stats = read_stats();
    assert_true(stats.refs_created == 1 && stats.refs_destroyed == 1 && stats.objects == 1);
    assert_true(stats.acquires == 1 && stats.releases == 2);
    assert_int_equal(stats.bytes_freed, MEMSYS_REF_HEADER_BYTES + 100);
}

TEST(stats_off_keeps_only_the_balance)
{
    memsys_stats_disable();
    memsys_ref_release(memsys_ref_create(0, NULL));
    memsys_ref *ref = memsys_ref_create(0, NULL);
    memsys_ref_acquire(ref);
    memsys_ref_release(ref);
    assert_int_equal(memsys_live_refs(), 1);
    memsys_stats_enable();
    assert_true(read_stats().refs_created == 0 && read_stats().acquires == 0);
    memsys_ref_release(ref);
    assert_int_equal(read_stats().releases, 1);
}

TEST(a_block_without_options_may_be_released_in_any_mode)
{
    memsys_free(memsys_alloc(1), 1);
    memsys_ref *ref = memsys_ref_create(36, NULL);
    assert_ok(memsys_fault_inject(1000, MEMSYS_FAIL_ONCE));
    (memsys_ref_acquire)(ref);
    (memsys_ref_release)(ref);
    (memsys_ref_release)(ref);
    assert_true(read_stats().acquires == 1 && read_stats().releases == 2);
    assert_int_equal(read_stats().live_bytes, 0);
}

TEST(alignment_and_contents_survive_resizes_on_any_allocator)
{
    static test_pool pool;
    test_pool_open(&pool);
    for (size_t alignment = 1; alignment <= 8192; alignment *= 2) {
        memsys_ref_options options = {.alignment = alignment,
                                      .flags = MEMSYS_REF_ZEROED,
                                      .allocator = alignment & 0x555 ? &pool.allocator : NULL};
        memsys_ref *fixed = memsys_ref_create(33, &options);
        assert_int_equal((uintptr_t)memsys_ref_data(fixed) % alignment, 0);
        assert_true(is_filled(memsys_ref_data(fixed), 33, 0));
        assert_int_equal(memsys_ref_resize(fixed, 50), MEMSYS_INVALID_ARGUMENT);

        options.flags |= MEMSYS_REF_RESIZABLE;
        memsys_ref *ref = memsys_ref_create(7, &options);
        for (size_t size = 7; size < 50000; size *= 3) {
            memset(memsys_ref_data(ref), 5, size);
            assert_ok(memsys_ref_resize(ref, 3 * size));
            char *data = memsys_ref_data(ref);
            assert_int_equal((uintptr_t)data % (alignment < 16 ? 16 : alignment), 0);
            assert_true(is_filled(data, size, 5) && is_filled(data + size, 2 * size, 0));
        }
        assert_ok(memsys_ref_resize(ref, 3));
        assert_true(is_filled(memsys_ref_data(ref), 3, 5));
        assert_ok(memsys_ref_resize(ref, 0));
        assert_int_equal(pool.live, options.allocator ? 3 : 0);
        memsys_ref_release(ref);
        memsys_ref_release(fixed);
    }
    assert_true(pool.live == 0 && pool.foreign == 0);
    assert_int_equal(read_stats().live_bytes, 0);
}

TEST(wrapped_memory_goes_back_through_the_destructor)
{
    char owned[10];
    memsys_ref *ref = memsys_ref_wrap(owned, sizeof owned, &noting);
    assert_ptr_equal(memsys_ref_data(ref), owned);
    assert_int_equal(memsys_ref_size(ref), sizeof owned);
    assert_int_equal(read_stats().live_bytes, MEMSYS_REF_HEADER_BYTES);
    memsys_ref_release(ref);
    assert_ptr_equal(destroyed.data, owned);
    assert_int_equal(read_stats().live_bytes, 0);
}

TEST(bad_requests_fail_and_change_nothing)
{
    assert_fails_with(memsys_ref_create(SIZE_MAX - 8, NULL), ENOMEM);
    assert_fails_with(memsys_ref_create(PTRDIFF_MAX, NULL), ENOMEM);
    assert_fails_with(memsys_ref_create(8, &(memsys_ref_options){.alignment = SIZE_MAX / 2 + 1}),
                      ENOMEM);
    assert_fails_with(memsys_ref_create(8, &(memsys_ref_options){.alignment = 24}), EINVAL);
    assert_fails_with(memsys_ref_create(8, &(memsys_ref_options){.flags = 4}), EINVAL);
    assert_fails_with(memsys_ref_create(8, &(memsys_ref_options){.tag = 200}), EINVAL);
    memsys_ref_options resizable = {.flags = MEMSYS_REF_RESIZABLE};
    assert_fails_with(memsys_ref_wrap(&destroyed, 8, &resizable), EINVAL);

    memsys_ref *ref = memsys_ref_create(8, &resizable);
    memset(memsys_ref_data(ref), 7, 8);
    assert_int_equal(memsys_ref_resize(ref, SIZE_MAX), MEMSYS_NO_MEMORY);
    assert_true(memsys_ref_size(ref) == 8 && is_filled(memsys_ref_data(ref), 8, 7));
    memsys_ref_release(ref);
    assert_int_equal(read_stats().failed, 8);
}

enum { THREADS = 4, SHARED_REFS = 2000 };
static memsys_ref *shared[SHARED_REFS];
static _Atomic int next_writer, whole;

/* Plain reads of plain writes: under TSan this checks the order that a release gives. */
static void check_all_wrote(void *data, size_t size, __attribute__((unused)) void *context)
{
    whole += is_filled(data, size, 1);
}

static void *write_and_release(void *unused)
{
    int writer = next_writer++;
    for (size_t i = 0; i < SHARED_REFS; i++) {
        memsys_ref_acquire(shared[i]);
        memsys_ref_release(shared[i]);
        ((char *)memsys_ref_data(shared[i]))[writer] = 1;
        memsys_ref_release(shared[i]);
    }
    return unused;
}

TEST(racing_releases_destroy_once_and_after_every_write)
{
    for (size_t i = 0; i < SHARED_REFS; i++) {
        shared[i] = memsys_ref_create(THREADS, &(memsys_ref_options){.destructor = check_all_wrote,
                                                                     .flags = MEMSYS_REF_ZEROED});
        for (int more = 1; more < THREADS; more++)
            memsys_ref_acquire(shared[i]);
    }
    run_threads(THREADS, write_and_release, NULL);
    assert_int_equal(whole, SHARED_REFS);
    assert_int_equal(read_stats().releases, 2 * THREADS * SHARED_REFS);
}

static int release_after_shutdown(void)
{
    destroyed.calls = 0;
    memsys_ref *ref = memsys_ref_create(8, &noting);
    memsys_shutdown();
    memsys_ref_release(ref);
    return destroyed.calls + (int)memsys_live_blocks();
}

TEST(after_shutdown_blocks_are_freed_without_destructors)
{
    assert_int_equal(run_forked(release_after_shutdown), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMBED_TEST(the_last_release_destroys_and_all_is_counted),
        EMBED_TEST(stats_off_keeps_only_the_balance),
        EMBED_TEST(a_block_without_options_may_be_released_in_any_mode),
        EMBED_TEST(alignment_and_contents_survive_resizes_on_any_allocator),
        EMBED_TEST(wrapped_memory_goes_back_through_the_destructor),
        EMBED_TEST(bad_requests_fail_and_change_nothing),
        EMBED_TEST(racing_releases_destroy_once_and_after_every_write),
        EMBED_TEST(after_shutdown_blocks_are_freed_without_destructors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
