/* What a runtime tells the profiler: frames, tasks, generated code and objects. */
#include "support/embed.h"

#include <stdlib.h>
#include <sys/mman.h>

static memsys_profile *profile;

static int tear_down(void **state)
{
    memsys_guest_set(NULL);
    memsys_profile_stop();
    memsys_profile_clear();
    memsys_profile_free(profile);
    profile = NULL;
    return embed_tear_down(state);
}

static const memsys_totals *fetch(void)
{
    memsys_profile_free(profile);
    assert_ok(memsys_profile_fetch(&profile));
    return memsys_profile_totals(profile);
}

static const memsys_frame *frame_of(size_t record, size_t depth)
{
    return memsys_profile_frame(profile, memsys_profile_record(profile, record), depth);
}

static void assert_report(memsys_report_format format, const char *part)
{
    char text[8192] = "";
    FILE *out = fmemopen(text, sizeof text - 1, "w");
    assert_ok(memsys_profile_write(profile, format, 3, out));
    fclose(out);
    assert_contains(text, part);
}

static __thread struct {
    const char *function, *file;
    size_t repeats, allocates;
    bool is_native_first;
    uint64_t task;
} script;

static void add_frames(memsys_guest_stack *stack, void *context)
{
    if (script.allocates)
        memsys_free(memsys_alloc(script.allocates), script.allocates);
    if (script.is_native_first)
        memsys_guest_add_native(stack);
    for (size_t i = 0; i < script.repeats; i++)
        if (!memsys_guest_add_frame(stack, script.function, script.file, 7))
            return;
    if (script.repeats)
        memsys_guest_add_frame(stack, context, NULL, 0);
}

static uint64_t task(__attribute__((unused)) void *context)
{
    return script.task;
}

static const memsys_guest guest = {add_frames, task, (char[]){"top"}, {0}};

static __attribute__((noinline)) void hook(size_t size)
{
    memsys_free(memsys_alloc(size), size);
}

static void act(const char *function, size_t repeats, uint64_t running)
{
    script = (__typeof__(script)){function, "game.lua", repeats, .task = running};
}

TEST(a_sample_has_the_guests_frames_and_task_or_else_the_native_stack)
{
    memsys_guest_set(&guest);
    assert_ok(memsys_profile_start(1));
    char changing[] = "spawn";
    act(changing, 1, UINT64_MAX);
    hook(300);
    strcpy(changing, "draw");
    script.is_native_first = true;
    hook(20);
    act(NULL, 0, 0);
    hook(10);
    act("recurse", 1000, 5);
    hook(1);

    assert_int_equal(fetch()->records, 4);
    assert_true(memsys_profile_record(profile, 0)->task == UINT64_MAX);
    assert_true(frame_of(0, 0)->guest && frame_of(0, 0)->line == 7 && !frame_of(0, 2));
    assert_report(MEMSYS_FORMAT_TOP, "spawn at game.lua:7\n");
    assert_report(MEMSYS_FORMAT_FOLDED, "top;spawn 300\n");
    assert_report(MEMSYS_FORMAT_FOLDED, "top;draw;");
    assert_string_equal(frame_of(1, 0)->function, "hook");
    assert_string_equal(frame_of(2, 0)->function, "hook");
    assert_true(!frame_of(2, 0)->guest && memsys_profile_record(profile, 2)->task == 0);
    assert_true(frame_of(3, MEMSYS_STACK_DEPTH - 1) && !frame_of(3, MEMSYS_STACK_DEPTH));

    assert_ok(memsys_profile_suppress(profile, "leak:^spawn$", 12));
    assert_int_equal(memsys_profile_totals(profile)->records, 3);
}

TEST(a_tracked_block_has_them_too_and_long_names_are_cut_between_characters)
{
    char name[601] = "";
    for (size_t i = 0; i < 600; i += 2)
        memcpy(name + i, "\xc3\xa9", 3);
    char function[602], file[602];
    snprintf(function, sizeof function, "f%s", name);
    snprintf(file, sizeof file, "%sc", name);
    memsys_guest_set(&guest);
    assert_ok(memsys_track_start());
    act(function, 1, 9);
    script.file = file;
    void *block = memsys_alloc(8);
    assert_ok(memsys_track_fetch(0, &profile));
    memsys_free(block, 8);
    memsys_track_stop();
    assert_string_equal(frame_of(0, 0)->function + 1, name + 600 - MEMSYS_MAX_GUEST_NAME + 2);
    assert_string_equal(frame_of(0, 0)->file, file + 600 - MEMSYS_MAX_GUEST_NAME + 2);
    assert_int_equal(memsys_profile_record(profile, 0)->task, 9);
    assert_report(MEMSYS_FORMAT_LEAKS, "#1 top\n");
}

TEST(what_the_guest_allocates_is_counted_and_not_recorded)
{
    memsys_guest_set(&guest);
    assert_ok(memsys_profile_start(1));
    act("f", 1, 0);
    script.allocates = 1 << 24;
    for (int i = 0; i < 10; i++)
        hook(100000);
    assert_int_equal(fetch()->records, 10);
    assert_int_equal(read_stats().sizes[24], 10);
    assert_int_equal(read_stats().bytes_allocated, 10 * (100000 + (1 << 24)));
}

/* Copies a function that calls its second argument with its first. */
static void (*generate(size_t *size))(size_t, void (*)(size_t))
{
#ifdef __x86_64__
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#else
    static const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, *size = sizeof code);
    assert_int_equal(mprotect(page, 4096, PROT_READ | PROT_EXEC), 0);
    __builtin___clear_cache(page, page + sizeof code);
    return (void (*)(size_t, void (*)(size_t)))(void *)page;
}

TEST(generated_code_has_the_name_that_it_had_at_the_time)
{
    size_t size;
    void (*compiled)(size_t, void (*)(size_t)) = generate(&size);
    char *start = (void *)compiled;
    assert_ok(memsys_code_name(start + size, 10, "after", NULL, 0));
    assert_ok(memsys_code_name(start - 10, 10, "before", NULL, 0));
    assert_ok(memsys_profile_start(1));
    for (int step = 0; step < 5; step++) {
        if (step == 1)
            assert_ok(memsys_code_name(start, size, "first", "a.jl", 3));
        else if (step == 2)
            assert_ok(memsys_code_name(start - 1, size + 2, "second", NULL, 0));
        else if (step == 3)
            memsys_code_forget(start + size + 1, SIZE_MAX);
        else if (step == 4)
            memsys_code_forget(start, 1);
        compiled(8, hook);
    }
    fetch();
    static const char *const names[] = {"", "first", "second", "second", ""};
    for (size_t step = 0; step < 5; step++)
        assert_string_equal(frame_of(step, 1)->function, names[step]);
    assert_string_equal(frame_of(1, 1)->file, "a.jl");
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
    assert_contains(frame_of(1, 2)->function, "generated_code_has");
#endif
    assert_int_equal(memsys_code_name(start, 0, "empty", NULL, 0), MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(memsys_code_name(start, SIZE_MAX, "all", NULL, 0), MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(memsys_code_name(start, 1, NULL, NULL, 0), MEMSYS_INVALID_ARGUMENT);
}

TEST(objects_have_any_number_of_types_and_are_followed_until_they_die)
{
    enum { TYPES = 4 * MEMSYS_MAX_TAGS };
    char *heap = memsys_alloc(TYPES);
    memsys_object_freed(heap);
    assert_false(memsys_object_offer(heap, 8, "too early"));
    assert_ok(memsys_profile_start(1));
    for (size_t i = 0; i < TYPES; i++) {
        char type[32];
        snprintf(type, sizeof type, "Tuple{%zu}", i);
        assert_true(memsys_object_offer(heap + i, 1 + i, type));
    }
    assert_true(memsys_object_offer(NULL, 1, NULL));
    assert_int_equal(fetch()->live_blocks, TYPES);
    assert_int_equal(read_stats().allocs, 1);
    assert_report(MEMSYS_FORMAT_TAGS, " Tuple{1019}\n");
    assert_contains(frame_of(0, 0)->function, "objects_have_any_number");

    static char elsewhere;
    memsys_object_moved(heap + 1, &elsewhere);
    for (size_t i = 1; i < TYPES; i++)
        memsys_object_freed(heap + i);
    uintptr_t first = (uintptr_t)heap;
    memsys_free(heap, TYPES); /* the first object is not this block */
    assert_int_equal(fetch()->live_bytes, 1 + 2);
    assert_int_equal(memsys_profile_record(profile, 0)->address, first);
    assert_int_equal(memsys_profile_record(profile, 1)->address, (uintptr_t)&elsewhere);
    memsys_object_freed(&elsewhere);
    assert_int_equal(fetch()->live_bytes, 1);
}

static void *offer_and_allocate(void *unused)
{
    act("worker", 1, 1);
    for (size_t i = 0; i < 50000; i++) {
        memsys_object_offer(NULL, i % 2 ? 48 : 16, i % 2 ? "large" : "small");
        hook(32);
        if (i % 5000 == 0)
            memsys_code_name(&script, 1, "churning", NULL, (uint32_t)i);
    }
    return unused;
}

TEST(objects_and_blocks_are_both_estimated_without_bias)
{
    memsys_guest_set(&guest);
    assert_ok(memsys_profile_start_bytes(1000));
    run_threads(4, offer_and_allocate, NULL);
    double bytes[3] = {0};
    for (size_t i = fetch()->records; i-- > 0;) {
        const memsys_record *record = memsys_profile_record(profile, i);
        bytes[record->size / 16 - 1] += record->weight * (double)record->size;
    }
    /* The fewest samples are 1,600, so this is six standard errors. */
    static const double truth[] = {1.6e6, 6.4e6, 4.8e6};
    for (size_t i = 0; i < 3; i++)
        assert_in_range(100 * bytes[i] / truth[i], 85, 115);
}

TEST(a_record_keeps_the_name_of_a_tag_that_is_reused)
{
    assert_ok(memsys_profile_start(1));
    static const char *const names[] = {"first", "second"};
    for (size_t i = 0; i < 2; i++) {
        memsys_tag tag = new_tag(names[i], 0);
        memsys_tagged_free(tag, memsys_tagged_realloc(tag, memsys_tagged_alloc(tag, 8), 8, 9), 9);
        assert_ok(memsys_tag_release(tag));
    }
    fetch();
    for (size_t i = 0; i < 4; i++)
        assert_string_equal(memsys_profile_record(profile, i)->tag, names[i / 2]);
}

#define GUEST_TEST(name) cmocka_unit_test_setup_teardown(name, embed_set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUEST_TEST(objects_have_any_number_of_types_and_are_followed_until_they_die),
        GUEST_TEST(a_sample_has_the_guests_frames_and_task_or_else_the_native_stack),
        GUEST_TEST(a_tracked_block_has_them_too_and_long_names_are_cut_between_characters),
        GUEST_TEST(what_the_guest_allocates_is_counted_and_not_recorded),
        GUEST_TEST(generated_code_has_the_name_that_it_had_at_the_time),
        GUEST_TEST(objects_and_blocks_are_both_estimated_without_bias),
        GUEST_TEST(a_record_keeps_the_name_of_a_tag_that_is_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
