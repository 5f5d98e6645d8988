/* Tracking: what a record holds, and that the table follows every kind of call. */
#include "support/profiles.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static int start_tracking(void **state)
{
    (void)state;
    return (int)memsys_track_start();
}

static int stop_tracking(void **state)
{
    (void)state;
    memsys_track_stop();
    return memsys_track_enabled() || memsys_live_blocks() != 0;
}

SITE void *make_tagged(memsys_tag tag, size_t size, unsigned *line)
{
    *line = __LINE__ + 1;
    return returned(memsys_tagged_alloc(tag, size));
}

SITE void *make_plain(size_t size)
{
    return returned(memsys_alloc(size));
}

SITE void *grow(void *block, size_t old_size, size_t new_size)
{
    return returned(memsys_realloc(block, old_size, new_size));
}

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec);
}

TEST(a_record_has_size_tag_thread_time_and_stack)
{
    memsys_tag tag;
    assert_int_equal(memsys_tag_register("parser", 0, &tag), MEMSYS_OK);
    unsigned line;
    uint64_t before = clock_ns(CLOCK_MONOTONIC_COARSE);
    void *block = make_tagged(tag, 123, &line);
    uint64_t after = clock_ns(CLOCK_MONOTONIC);

    memsys_profile *profile = fetch_tracked(0);
    const memsys_record *record = memsys_profile_record(profile, 0);
    assert_null(memsys_profile_record(profile, 1));
    assert_int_equal(record->address, (uintptr_t)block);
    assert_int_equal(record->size, 123);
    assert_string_equal(record->tag, "parser");
    assert_int_equal(record->thread, gettid());
    assert_in_range(record->time_ns, before, after);
    assert_true(record->live && record->weight == 1);
    const memsys_frame *frame = memsys_profile_frame(profile, record, 0);
    assert_string_equal(frame->function, "make_tagged");
    assert_contains(frame->file, "track_test.c");
    assert_contains(frame->module, "/track_test");
    assert_int_equal(frame->line, line);
    assert_string_equal(memsys_profile_frame(profile, record, 1)->function, __func__);
    assert_null(memsys_profile_frame(profile, record, 1000));
    assert_contains(report_of(profile, MEMSYS_FORMAT_LEAKS, 0),
                    "123 bytes in 1 block tagged parser");
    memsys_profile_free(profile);
    memsys_tagged_free(tag, block, 123);
}

TEST(a_mark_shows_a_leak_that_an_older_free_hides)
{
    void *older = make_plain(10);
    void *resized = make_plain(30);
    int64_t balance = memsys_live_blocks();
    uint64_t mark = memsys_track_mark();
    memsys_free(older, 10);
    resized = grow(resized, 30, 3000);
    void *leaked = make_plain(20);
    assert_int_equal(memsys_live_blocks(), balance);
    assert_int_equal(totals_of(fetch_tracked(mark)).live_bytes, 20);
    assert_int_equal(totals_of(fetch_tracked(0)).live_bytes, 3020);
    memsys_free(leaked, 20);
    memsys_free(resized, 3000);
    assert_int_equal(memsys_track_report(mark, stderr), MEMSYS_OK);
}

TEST(a_realloc_moves_the_record_and_a_failed_one_keeps_it)
{
    void *block = grow(make_plain(8), 8, 100000);
    assert_null(memsys_realloc(block, 100000, PTRDIFF_MAX));
    assert_int_equal(errno, ENOMEM);
    memsys_profile *profile = fetch_tracked(0);
    const memsys_record *record = memsys_profile_record(profile, 0);
    assert_int_equal(record->address, (uintptr_t)block);
    assert_string_equal(site_of(profile, record), "grow");
    assert_int_equal(totals_of(profile).live_bytes, 100000);
    memsys_free(block, 100000);
}

TEST(starts_nest_and_the_last_stop_forgets)
{
    void *block = make_plain(10);
    assert_int_equal(memsys_track_start(), MEMSYS_OK);
    memsys_track_stop();
    assert_int_equal(totals_of(fetch_tracked(0)).records, 1);
    memsys_track_stop();
    memsys_profile *profile;
    assert_int_equal(memsys_track_fetch(0, &profile), MEMSYS_UNSUPPORTED);
    assert_contains(memsys_last_error(), "memsys_track_start");
    memsys_track_stop();
    assert_int_equal(memsys_track_start(), MEMSYS_OK);
    block = grow(block, 10, 20);
    assert_int_equal(totals_of(fetch_tracked(0)).records, 0);
    memsys_free(block, 20);
}

SITE void *recurse(int depth)
{
    return returned(depth ? recurse(depth - 1) : make_plain(1));
}

TEST(equal_stacks_are_stored_once_and_deep_ones_are_cut)
{
    void *blocks[100];
    for (volatile int i = 0; i < 100; i++)
        blocks[i] = recurse(500 + i);
    memsys_profile *profile = fetch_tracked(0);
    for (size_t i = 0; i < 100; i++)
        assert_int_equal(memsys_profile_record(profile, i)->stack, 0);
    const memsys_record *record = memsys_profile_record(profile, 0);
    assert_string_equal(site_of(profile, record), "make_plain");
    assert_non_null(memsys_profile_frame(profile, record, MEMSYS_STACK_DEPTH - 4));
    assert_null(memsys_profile_frame(profile, record, MEMSYS_STACK_DEPTH));
    memsys_profile_free(profile);
    for (size_t i = 0; i < 100; i++)
        memsys_free(blocks[i], 1);
}

TEST(random_calls_agree_with_a_model)
{
    enum { SLOTS = 20000 };
    static struct {
        void *block;
        size_t size;
    } slots[SLOTS];
    uint64_t random = 6;
    uint64_t blocks = 0, bytes = 0;
    for (int step = 1; step <= 60000; step++) {
        __typeof__(*slots) *slot = &slots[next_random(&random) % SLOTS];
        size_t size = next_random(&random) % 4 ? 1 + next_random(&random) % 64 : 0;
        blocks -= slot->block != NULL;
        if (!slot->block)
            slot->block = step % 2 ? memsys_alloc_aligned(32, size) : memsys_alloc_zeroed(1, size);
        else
            slot->block = memsys_realloc(slot->block, slot->size, size);
        blocks += slot->block != NULL;
        bytes += size - slot->size;
        slot->size = size;
        if (step % 10000 == 0) {
            memsys_totals totals = totals_of(fetch_tracked(0));
            assert_int_equal(totals.live_blocks, blocks);
            assert_int_equal(totals.live_bytes, bytes);
        }
    }
    for (size_t i = 0; i < SLOTS; i++)
        memsys_free(slots[i].block, slots[i].size);
    assert_int_equal(totals_of(fetch_tracked(0)).records, 0);
}

/* An allocator that has another thread take an address in the very call that gives it up. */
static char cells[2][64];
static bool hand_over;
static void *taken;

static void *take_first_cell(void *unused)
{
    taken = make_plain(7);
    return unused;
}

static void *cell_alloc(void *context, size_t size)
{
    (void)context;
    (void)size;
    return cells[0];
}

static void cell_free(void *context, void *block)
{
    (void)context;
    (void)block;
    if (hand_over)
        run_threads(1, take_first_cell, NULL);
}

static void *cell_realloc(void *context, void *block, size_t size)
{
    (void)size;
    cell_free(context, block);
    return cells[1];
}

TEST(another_thread_may_reuse_an_address_during_a_free_or_a_realloc)
{
    const memsys_backend *backend;
    memsys_functions functions = {.alloc = cell_alloc, .realloc = cell_realloc, .free = cell_free};
    assert_int_equal(memsys_backend_create(&functions, NULL, &backend), MEMSYS_OK);
    assert_int_equal(memsys_set_backend(backend), MEMSYS_OK);
    hand_over = true;
    memsys_free(make_plain(50), 50);
    assert_int_equal(totals_of(fetch_tracked(0)).live_bytes, 7);
    void *moved = grow(taken, 7, 40);
    assert_int_equal(totals_of(fetch_tracked(0)).live_bytes, 47);
    hand_over = false;
    memsys_free(moved, 40);
    assert_int_equal(totals_of(fetch_tracked(0)).live_bytes, 7);
    memsys_free(taken, 7);
    assert_int_equal(memsys_set_backend(open_backend("system")), MEMSYS_OK);
}

static void *pass_blocks_on(void *mailbox)
{
    for (int i = 0; i < 3000; i++)
        memsys_free(atomic_exchange((void *_Atomic *)mailbox, grow(make_plain(8), 8, 200)), 200);
    return NULL;
}

TEST(blocks_may_be_freed_on_other_threads)
{
    void *_Atomic mailbox = NULL;
    run_threads(4, pass_blocks_on, (void *)&mailbox);
    memsys_profile *profile = fetch_tracked(0);
    assert_int_equal(memsys_profile_record(profile, 0)->address, (uintptr_t)mailbox);
    assert_int_not_equal(memsys_profile_record(profile, 0)->thread, gettid());
    assert_int_equal(totals_of(profile).records, 1);
    memsys_free(mailbox, 200);
}

#define TRACKED(test) cmocka_unit_test_setup_teardown(test, start_tracking, stop_tracking)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACKED(a_record_has_size_tag_thread_time_and_stack),
        TRACKED(a_mark_shows_a_leak_that_an_older_free_hides),
        TRACKED(a_realloc_moves_the_record_and_a_failed_one_keeps_it),
        TRACKED(starts_nest_and_the_last_stop_forgets),
        TRACKED(equal_stacks_are_stored_once_and_deep_ones_are_cut),
        TRACKED(random_calls_agree_with_a_model),
        TRACKED(another_thread_may_reuse_an_address_during_a_free_or_a_realloc),
        TRACKED(blocks_may_be_freed_on_other_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
