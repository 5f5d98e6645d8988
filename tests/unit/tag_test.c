/* The life of a tag: its release and reuse, its peak, unsized blocks, and its own leak check. */
#include "support/embed.h"

static memsys_tag_stats read_tag(memsys_tag tag)
{
    memsys_tag_stats stats;
    assert_ok(memsys_tag_read(tag, &stats));
    return stats;
}

TEST(a_released_tag_makes_room_and_leaves_nothing_behind)
{
    for (int i = 0; i < 3 * MEMSYS_MAX_TAGS; i++) {
        char name[32];
        snprintf(name, sizeof name, "state %d", i);
        memsys_tag tag = new_tag(name, i % 2 ? MEMSYS_ALWAYS : 0);
        memsys_tag_stats fresh = read_tag(tag);
        assert_memory_equal(&fresh, &(memsys_tag_stats){0}, sizeof fresh);
        assert_string_equal(memsys_tag_name(tag), name);
        memsys_tagged_free(tag, memsys_tagged_alloc(tag, 100 * (size_t)i), 1); /* a wrong size */
        memsys_stats_disable();
        assert_ok(memsys_tag_release(tag));
        memsys_stats_enable();
    }
    assert_int_equal(memsys_tag_count(), 1);
}

TEST(the_last_release_ends_a_tag_that_has_no_blocks)
{
    memsys_tag tag = new_tag("shared", 0);
    memsys_tag later = new_tag("later", 0);
    assert_int_equal(new_tag("shared", 0), tag);
    void *block = memsys_tagged_alloc(tag, 10);
    assert_ok(memsys_tag_release(tag));
    assert_int_equal(memsys_tag_release(tag), MEMSYS_BLOCKS_LIVE);
    assert_contains(memsys_last_error(), "'shared': 1");
    memsys_tagged_free(tag, block, 10);
    assert_ok(memsys_tag_release(tag));

    int64_t value;
    assert_int_equal(memsys_tag_release(tag), MEMSYS_NOT_FOUND);
    assert_int_equal(memsys_tag_release(0), MEMSYS_NOT_FOUND);
    assert_null(memsys_tag_name(tag));
    assert_fails_with(memsys_tagged_alloc(tag, 1), EINVAL);
    assert_fails_with(memsys_ref_create(1, &(memsys_ref_options){.tag = tag}), EINVAL);
    assert_int_equal(memsys_counter_value("tag.shared.allocs", &value), MEMSYS_NOT_FOUND);
    assert_int_equal(counter_named("tag.later.allocs"), 0);
    assert_int_equal(new_tag("later", 0), later);
}

enum { SLOTS = 64 };

TEST(the_peak_of_one_thread_is_exact)
{
    memsys_tag tag = new_tag("exact", MEMSYS_ALWAYS);
    memsys_stats_disable();
    void *blocks[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    int64_t live = 0, peak = 0;
    uint64_t random = 1;
    for (int step = 0; step < 20000; step++) {
        random = random * 6364136223846793005U + 1;
        size_t slot = random >> 58;
        size_t size = (random >> 20 & 0xFFFF) >> (random >> 40) % 20;
        blocks[slot] = memsys_tagged_realloc(tag, blocks[slot], sizes[slot], size);
        size = blocks[slot] ? size : 0;
        live += (int64_t)size - (int64_t)sizes[slot];
        sizes[slot] = size;
        peak = live > peak ? live : peak;
        if (step % 50 == 0)
            assert_int_equal(read_tag(tag).peak_live_bytes, peak);
        if (step % 300 == 0) {
            memsys_stats_reset();
            peak = live;
        }
    }
    for (size_t slot = 0; slot < SLOTS; slot++)
        memsys_tagged_free(tag, blocks[slot], sizes[slot]);
    assert_int_equal(counter_named("tag.exact.peak_live_bytes"), peak);
}

TEST(the_peak_of_the_process_covers_what_was_counted_and_no_more)
{
    memsys_tag tag = new_tag("small", 0);
    memsys_stats_disable();
    memsys_tagged_free(tag, memsys_tagged_alloc(tag, 200), 200);
    memsys_stats_enable();
    assert_int_equal(read_stats().peak_live_bytes, 0);
    memsys_free(memsys_alloc(100), 100);
    assert_in_range(read_stats().peak_live_bytes, 65, 100);
    memsys_tagged_free(tag, memsys_tagged_alloc(tag, 248), 248);
    assert_int_equal(read_stats().peak_live_bytes, 248);

    memsys_tagged_free(tag, memsys_tagged_alloc(tag, 500), 500);
    memsys_stats_disable();
    memsys_tagged_free(tag, memsys_tagged_alloc(tag, 900), 900);
    memsys_stats_enable();
    assert_int_equal(read_stats().peak_live_bytes, 500);
    memsys_stats_reset();
    assert_int_equal(read_stats().peak_live_bytes, 0);
}

enum { THREADS = 4, BLOCKS = 2000, SIZE = 300 };
static memsys_tag passed_on;
static void *held[THREADS][BLOCKS];
static _Atomic size_t arrivals;
static pthread_barrier_t wave;

static void *fill_and_free_the_next(void *unused)
{
    size_t own = arrivals++;
    for (int round = 0; round < 10; round++) {
        for (size_t i = 0; i < BLOCKS; i++)
            held[own][i] = memsys_tagged_alloc(passed_on, SIZE);
        pthread_barrier_wait(&wave);
        for (size_t i = 0; i < BLOCKS; i++)
            memsys_tagged_free(passed_on, held[(own + 1) % THREADS][i], SIZE);
        /* Tags come and go beside a reader of all of them. */
        memsys_tag passing = 0;
        int64_t value;
        memsys_tag_register(own % 2 ? "odd" : "even", 0, &passing);
        memsys_counter_value("tag.odd.peak_live_bytes", &value);
        memsys_tag_release(passing);
        pthread_barrier_wait(&wave);
    }
    return unused;
}

TEST(the_peak_of_several_threads_keeps_its_bound)
{
    passed_on = new_tag("passed on", 0);
    pthread_barrier_init(&wave, NULL, THREADS);
    run_threads(THREADS, fill_and_free_the_next, NULL);
    assert_in_range(read_tag(passed_on).peak_live_bytes,
                    THREADS * (BLOCKS * SIZE - MEMSYS_TAG_PEAK_ERROR_BYTES),
                    THREADS * (BLOCKS * SIZE + MEMSYS_TAG_PEAK_ERROR_BYTES));
    assert_ok(memsys_tag_release(passed_on));
}

static void use_unsized(memsys_tag tag, bool can_align)
{
    void *first = memsys_tagged_unsized_realloc(tag, memsys_tagged_unsized_malloc(tag, 9), 999);
    void *second = memsys_tagged_unsized_calloc(tag, 3, 11);
    void *third = can_align ? memsys_tagged_unsized_aligned_alloc(tag, 128, 5)
                            : memsys_tagged_unsized_realloc(tag, NULL, 5);
    assert_true(is_filled(second, 33, 0));
    assert_int_equal(read_tag(tag).live_bytes, memsys_unsized_usable_size(first) +
                                                   memsys_unsized_usable_size(second) +
                                                   memsys_unsized_usable_size(third));
    memsys_tagged_unsized_free(tag, first);
    memsys_tagged_unsized_free(tag, second);
    assert_null(memsys_tagged_unsized_realloc(tag, third, 0));
    assert_true(read_tag(tag).live_bytes == 0 && read_tag(tag).live_blocks == 0);
}

TEST(unsized_blocks_are_charged_their_usable_size_with_stats_off_too)
{
    memsys_tag tag = new_tag("hooks", MEMSYS_ALWAYS);
    use_unsized(tag, true);
    memsys_stats_disable();
    use_unsized(tag, true);
    assert_fails_with(memsys_tagged_unsized_malloc(200, 1), EINVAL);
    static test_pool sizeless;
    test_pool_open(&sizeless);
    assert_ok(memsys_set_backend(sizeless.backend));
    use_unsized(tag, false);
    assert_ok(memsys_debug_enable());
    use_unsized(tag, false);
    memsys_unsized_free(memsys_tagged_unsized_malloc(tag, 8));
    assert_misuse(MEMSYS_WRONG_OWNER, "has the tag hooks");
}

static void check_one_tag(memsys_tag mine, memsys_tag other)
{
    memsys_leak_check check;
    memsys_leak_check_begin_tag(&check, mine);
    void *others = memsys_tagged_alloc(other, 8);
    memsys_ref *untagged = memsys_ref_create(8, NULL);
    memsys_tagged_free(mine, memsys_tagged_alloc(mine, 8), 8);
    assert_ok(memsys_leak_check_end(&check));

    memsys_leak_check_begin_tag(&check, mine);
    void *leaked = memsys_tagged_alloc(mine, 8);
    memsys_tagged_free(other, others, 8);
    memsys_ref_release(untagged);
    assert_int_equal(memsys_leak_check_end(&check), MEMSYS_LEAKED);
    assert_int_equal(check.blocks, 1);
    memsys_tagged_free(mine, leaked, 8);
}

TEST(a_leak_check_of_a_tag_sees_that_tag_alone)
{
    memsys_tag mine = new_tag("mine", 0);
    check_one_tag(mine, new_tag("theirs", 0));
    assert_ok(memsys_track_start());
    check_one_tag(mine, new_tag("theirs", 0));
    memsys_track_stop();

    memsys_leak_check check;
    memsys_leak_check_begin_tag(&check, 200);
    assert_int_equal(memsys_leak_check_end(&check), MEMSYS_NOT_FOUND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMBED_TEST(a_released_tag_makes_room_and_leaves_nothing_behind),
        EMBED_TEST(the_last_release_ends_a_tag_that_has_no_blocks),
        EMBED_TEST(the_peak_of_one_thread_is_exact),
        EMBED_TEST(the_peak_of_the_process_covers_what_was_counted_and_no_more),
        EMBED_TEST(the_peak_of_several_threads_keeps_its_bound),
        EMBED_TEST(unsized_blocks_are_charged_their_usable_size_with_stats_off_too),
        EMBED_TEST(a_leak_check_of_a_tag_sees_that_tag_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
