/* Tags, the program's own counters, and reading by name. */
#include "support/embed.h"

#include <unistd.h>

static memsys_tag passed_tag;

static memsys_tag_stats read_tag(memsys_tag tag)
{
    memsys_tag_stats stats = {0};
    assert_ok(memsys_tag_read(tag, &stats));
    return stats;
}

static memsys_counter new_counter(const char *name, memsys_counter_kind kind, unsigned flags)
{
    memsys_counter counter = 0;
    assert_ok(memsys_counter_register(name, kind, flags, &counter));
    return counter;
}

static void *free_tagged(void *block)
{
    memsys_tagged_free(passed_tag, block, 300);
    return NULL;
}

TEST(a_tag_follows_its_blocks_to_other_threads)
{
    memsys_tag tag = passed_tag = new_tag("Array{Int64, 1}", 0);
    assert_int_equal(new_tag("Array{Int64, 1}", 0), tag);
    assert_string_equal(memsys_tag_name(tag), "Array{Int64, 1}");
    void *block = memsys_tagged_realloc(tag, memsys_tagged_alloc_zeroed(tag, 10, 10), 100, 300);
    void *aligned = memsys_tagged_alloc_aligned(tag, 512, 8);
    memsys_free(memsys_alloc(77), 77);
    assert_int_equal((uintptr_t)aligned % 512, 0);
    assert_true(read_tag(tag).live_blocks == 2 && read_tag(tag).live_bytes == 308);
    run_threads(1, free_tagged, block);
    assert_int_equal(counter_named("tag.Array{Int64, 1}.live_bytes"), 8);
    memsys_tagged_free(tag, aligned, 8);
    assert_true(read_tag(tag).frees == 2 && read_tag(tag).bytes_freed == 308);
}

TEST(only_an_always_tag_is_counted_with_stats_off)
{
    memsys_tag usual = new_tag("usual", 0);
    memsys_tag always = new_tag("always", MEMSYS_ALWAYS);
    memsys_stats_disable();
    void *first = memsys_tagged_alloc(usual, 10);
    void *second = memsys_tagged_alloc(always, 20);
    memsys_tag_stats untouched = {.allocs = 99};
    assert_int_equal(memsys_tag_read(usual, &untouched), MEMSYS_STATS_OFF);
    assert_int_equal(untouched.allocs, 99);
    assert_int_equal(read_tag(always).allocs, 1);
    memsys_stats_enable();
    assert_true(read_tag(usual).allocs == 0 && read_tag(usual).live_bytes == 10);
    memsys_stats_reset();
    assert_true(read_tag(always).allocs == 0 && read_tag(always).live_bytes == 20);
    memsys_tagged_free(usual, first, 10);
    memsys_tagged_free(always, second, 20);
}

TEST(sums_high_water_marks_and_timers)
{
    memsys_counter hits = new_counter("hits", MEMSYS_SUM, 0);
    memsys_counter depth = new_counter("depth", MEMSYS_HIGH_WATER, MEMSYS_ALWAYS);
    memsys_counter collect = new_counter("collect", MEMSYS_TIMER, 0);
    memsys_sum_add(hits, 5);
    memsys_sum_add(hits, -7);
    uint64_t started = memsys_timer_start(collect);
    usleep(2000);
    memsys_timer_stop(collect, started);

    memsys_stats_disable();
    memsys_sum_add(hits, 100);
    memsys_high_water_note(depth, 9);
    memsys_high_water_note(depth, 4);
    started = memsys_timer_start(collect);
    int64_t value = 42;
    assert_int_equal(memsys_counter_value("hits", &value), MEMSYS_STATS_OFF);
    assert_int_equal(memsys_counter_value("memsys.allocs", &value), MEMSYS_STATS_OFF);
    assert_int_equal(value, 42);
    assert_int_equal(counter_named("depth"), 9);
    memsys_stats_enable();
    memsys_timer_stop(collect, started);

    assert_true(counter_named("hits") == -2 && counter_named("collect") >= 2000000);
    assert_int_equal(counter_named("collect.calls"), 1);
    memsys_stats_reset();
    assert_true(!counter_named("hits") && !counter_named("depth") && !counter_named("collect"));
}

static void compare_with_a_read(const char *name, int64_t value, void *listed)
{
    assert_int_equal(counter_named(name), value);
    *(int *)listed += !strcmp(name, "memsys.allocs_larger") || !strcmp(name, "listed") ||
                      !strcmp(name, "tag.listed.frees") || !strcmp(name, "memsys.live_blocks");
}

TEST(every_listed_counter_can_be_read_by_name)
{
    new_tag("listed", 0);
    memsys_sum_add(new_counter("listed", MEMSYS_SUM, 0), 3);
    for (size_t size = 512; size <= 4096; size *= 8) {
        memsys_free(memsys_alloc(size), size);
        memsys_free(memsys_alloc(size + 1), size + 1);
    }
    assert_int_equal(counter_named("memsys.allocs_up_to_512"), 1);
    assert_int_equal(counter_named("memsys.allocs_up_to_4096"), 2);
    assert_int_equal(counter_named("memsys.allocs_larger"), 1);
    assert_int_equal(counter_named("memsys.sizes.up_to_1024"), 1);
    int listed = 0;
    assert_ok(memsys_counter_each(compare_with_a_read, &listed));
    assert_int_equal(listed, 4);
    memsys_stats_disable();
    listed = 0;
    assert_ok(memsys_counter_each(compare_with_a_read, &listed));
    assert_int_equal(listed, 1);
    int64_t value;
    assert_int_equal(memsys_counter_value("listed.calls", &value), MEMSYS_NOT_FOUND);
}

TEST(bad_names_and_handles_are_refused)
{
    char long_name[MEMSYS_MAX_NAME + 2] = {0};
    memset(long_name, 'x', MEMSYS_MAX_NAME + 1);
    const char *bad[] = {NULL, "", "two\nlines", "\xff", long_name};
    uint32_t number;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(memsys_tag_register(bad[i], 0, &number), MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(
        counter_named(strcat(
            strcat((char[100]){"tag."}, memsys_tag_name(new_tag(long_name + 1, 0))), ".allocs")),
        0);
    assert_int_equal(memsys_tag_register("flags", 2, &number), MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(memsys_counter_register("a.b", MEMSYS_SUM, 0, &number),
                     MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(memsys_counter_register("kind", 0, 0, &number), MEMSYS_INVALID_ARGUMENT);
    memsys_counter sum = new_counter("twice", MEMSYS_SUM, 0);
    assert_int_equal(memsys_counter_register("twice", MEMSYS_TIMER, 0, &number),
                     MEMSYS_INVALID_ARGUMENT);

    memsys_high_water_note(sum, 1);
    assert_misuse(MEMSYS_BAD_HANDLE, "of another kind");
    memsys_sum_add(0, 1);
    assert_misuse(MEMSYS_BAD_HANDLE, "not registered");
    assert_null(memsys_tag_name(0));
    assert_int_equal(memsys_tag_read(999, &(memsys_tag_stats){0}), MEMSYS_NOT_FOUND);
    assert_fails_with(memsys_tagged_alloc(999, 8), EINVAL);
    memsys_tagged_free(999, memsys_alloc(8), 8);
    assert_misuse(MEMSYS_BAD_HANDLE, "unregistered tag 999");
}

TEST(the_limits_are_as_stated)
{
    char name[32];
    memsys_tag tag = 0;
    memsys_counter counter = 0;
    for (int i = 0; counter < MEMSYS_MAX_COUNTERS; i++) {
        snprintf(name, sizeof name, "filler%d", i);
        tag = tag < MEMSYS_MAX_TAGS ? new_tag(name, 0) : tag;
        counter = new_counter(name, MEMSYS_SUM, 0);
    }
    assert_int_equal(memsys_tag_register("one more", 0, &tag), MEMSYS_LIMIT);
    assert_contains(memsys_last_error(), "the limit is 255");
    assert_int_equal(memsys_counter_register("one more", MEMSYS_SUM, 0, &counter), MEMSYS_LIMIT);
    memsys_sum_add(counter, 4);
    assert_int_equal(counter_named(name), 4);
    memsys_tagged_free(tag, memsys_tagged_alloc(tag, 8), 8);
    assert_int_equal(read_tag(tag).frees, 1);
    new_tag("filler0", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMBED_TEST(a_tag_follows_its_blocks_to_other_threads),
        EMBED_TEST(only_an_always_tag_is_counted_with_stats_off),
        EMBED_TEST(sums_high_water_marks_and_timers),
        EMBED_TEST(every_listed_counter_can_be_read_by_name),
        EMBED_TEST(bad_names_and_handles_are_refused),
        EMBED_TEST(the_limits_are_as_stated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
