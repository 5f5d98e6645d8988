/* Fault injection, and the library under it. */
#include "support/embed.h"

TEST(the_nth_fails_once_or_from_then_on)
{
    for (memsys_fault_mode mode = MEMSYS_FAIL_ONCE; mode <= MEMSYS_FAIL_FROM_THEN_ON; mode++) {
        assert_ok(memsys_fault_inject(3, mode));
        for (int nth = 1; nth <= 5; nth++) {
            errno = 0;
            void *block = memsys_alloc(8);
            assert_int_equal(!block, nth == 3 || (nth > 3 && mode == MEMSYS_FAIL_FROM_THEN_ON));
            assert_true(block || errno == ENOMEM);
            memsys_free(block, 8);
        }
        assert_int_equal(memsys_fault_attempts(), 5);
        assert_int_equal(memsys_fault_failures(), mode == MEMSYS_FAIL_ONCE ? 1 : 3);
    }
    memsys_fault_clear();
    memsys_free(memsys_alloc(8), 8);
    assert_true(read_stats().allocs == 7 && read_stats().failed == 4);
    assert_int_equal(memsys_fault_inject(0, MEMSYS_FAIL_ONCE), MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(memsys_fault_inject(1, 7), MEMSYS_INVALID_ARGUMENT);
}

static void *allocate_often(void *unused)
{
    for (int i = 0; i < 1000; i++)
        memsys_free(memsys_alloc(8), 8);
    return unused;
}

TEST(exactly_one_fails_among_threads)
{
    assert_ok(memsys_fault_inject(2500, MEMSYS_FAIL_ONCE));
    run_threads(4, allocate_often, NULL);
    assert_true(read_stats().failed == 1 && read_stats().allocs == 3999);
}

static test_pool pool;
static uint64_t failures_seen;

static void *seen(void *block)
{
    failures_seen += !block;
    return block;
}

/* Keeps whichever block is live after a realloc. */
static void grow(void **block, size_t *size, void *grown)
{
    *size = seen(grown) ? 200 : *size;
    *block = grown ? grown : *block;
}

static void use_every_kind(memsys_tag tag)
{
    memsys_free(seen(memsys_alloc_zeroed(2, 4)), 8);
    memsys_free(seen(memsys_alloc_aligned(64, 8)), 8);
    memsys_tagged_free(tag, seen(memsys_tagged_alloc_zeroed(tag, 2, 4)), 8);
    memsys_tagged_free(tag, seen(memsys_tagged_alloc_aligned(tag, 64, 8)), 8);
    memsys_unsized_free(seen(memsys_unsized_calloc(2, 4)));
    memsys_unsized_free(seen(memsys_unsized_aligned_alloc(64, 8)));

    size_t sizes[] = {8, 8, 8, 8};
    void *blocks[] = {seen(memsys_alloc(8)), seen(memsys_tagged_alloc(tag, 8)),
                      seen(memsys_external_alloc(&pool.allocator, 8)),
                      seen(memsys_unsized_malloc(8))};
    grow(&blocks[0], &sizes[0], memsys_realloc(blocks[0], 8, 200));
    grow(&blocks[1], &sizes[1], memsys_tagged_realloc(tag, blocks[1], 8, 200));
    grow(&blocks[2], &sizes[2], memsys_external_realloc(&pool.allocator, blocks[2], 8, 200));
    grow(&blocks[3], &sizes[3], memsys_unsized_realloc(blocks[3], 200));
    memsys_free(blocks[0], sizes[0]);
    memsys_tagged_free(tag, blocks[1], sizes[1]);
    memsys_external_free(&pool.allocator, blocks[2], sizes[2]);
    memsys_unsized_free(blocks[3]);

    memsys_ref_release(seen(memsys_ref_create(8, NULL)));
    memsys_ref_release(seen(memsys_ref_wrap(&pool, 8, NULL)));
    for (int external = 0; external < 2; external++) {
        memsys_ref_options options = {.alignment = 64,
                                      .flags = MEMSYS_REF_RESIZABLE | MEMSYS_REF_ZEROED,
                                      .tag = tag,
                                      .allocator = external ? &pool.allocator : NULL};
        memsys_ref *ref = seen(memsys_ref_create(8, &options));
        failures_seen += ref && memsys_ref_resize(ref, 5000) != MEMSYS_OK;
        assert_true(is_filled(memsys_ref_data(ref), memsys_ref_size(ref), 0));
        memsys_ref_release(ref);
    }
}

static void fail_each_in_turn(void)
{
    memsys_tag tag = new_tag("faults", 0);
    test_pool_open(&pool);
    for (memsys_fault_mode mode = MEMSYS_FAIL_ONCE; mode <= MEMSYS_FAIL_FROM_THEN_ON; mode++) {
        uint64_t nth = 0;
        do {
            failures_seen = 0;
            assert_ok(memsys_fault_inject(++nth, mode));
            use_every_kind(tag);
            assert_int_equal(failures_seen, memsys_fault_failures());
            assert_true(memsys_live_blocks() == 0 && memsys_live_refs() == 0 && pool.live == 0);
            assert_true(read_stats().live_bytes == 0 && !counter_named("tag.faults.live_bytes"));
        } while (failures_seen);
        assert_int_equal(nth, 23);
    }
}

TEST(failing_each_allocation_in_turn_leaves_nothing)
{
    fail_each_in_turn();
}

TEST(nor_in_debug_mode)
{
    assert_ok(memsys_debug_enable());
    fail_each_in_turn();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMBED_TEST(the_nth_fails_once_or_from_then_on),
        EMBED_TEST(exactly_one_fails_among_threads),
        EMBED_TEST(failing_each_allocation_in_turn_leaves_nothing),
        EMBED_TEST(nor_in_debug_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
