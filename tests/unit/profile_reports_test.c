/* The report side: suppressions, limits, files, and stores that are another process's. */
#include "support/profiles.h"

#include "memsys/core/control.h"
#include "profile/analyse/snapshot.h"
#include "profile/analyse/wildcards.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { STORE_SIZE = 2 << 20 };

static void *blocks[3];

static void *map_small_store(size_t size)
{
    return size <= STORE_SIZE ? memsys_pages_map(size) : NULL;
}

SITE void *make_cache(size_t size)
{
    return returned(memsys_alloc(size));
}

SITE void *make_index(size_t size)
{
    return returned(memsys_alloc(size + 1));
}

static int leak(void **state)
{
    (void)state;
    if (memsys_track_start() || memsys_profile_start(1))
        return 1;
    blocks[0] = make_cache(10);
    blocks[1] = make_index(299);
    blocks[2] = make_cache(20);
    memsys_profile_stop();
    return 0;
}

static memsys_status suppress(memsys_profile *profile, const char *text)
{
    return memsys_profile_suppress(profile, text, strlen(text));
}

TEST(patterns_agree_with_fnmatch)
{
    uint64_t random = 3;
    int matches = 0;
    for (int round = 0; round < 20000; round++) {
        char core[8] = "", name[8] = "", pattern[16], glob[16];
        for (size_t i = next_random(&random) % 6; i-- > 0;)
            core[i] = "ab*"[next_random(&random) % 3];
        for (size_t i = 1 + next_random(&random) % 6; i-- > 0;)
            name[i] = "ab"[next_random(&random) % 2];
        snprintf(pattern, sizeof pattern, "%s%s%s", round & 1 ? "^" : "", core,
                 round & 2 ? "$" : "");
        snprintf(glob, sizeof glob, "%s%s%s", round & 1 ? "" : "*", core, round & 2 ? "" : "*");
        bool expected = fnmatch(glob, name, 0) == 0;
        if (memsys_pattern_matches(pattern, strlen(pattern), name) != expected)
            fail_msg("'%s' on '%s' should give %d", pattern, name, expected);
        matches += expected;
    }
    assert_in_range(matches, 2000, 18000);
    assert_false(memsys_pattern_matches("*", 1, ""));
}

TEST(suppressions_match_function_file_and_module_in_any_frame)
{
    const struct {
        const char *text;
        uint64_t bytes_left;
    } cases[] = {{"", 330},
                 {"# note\r\n\n  leak:make_c*e$ \r\n", 300},
                 {"\xEF\xBB\xBFleak:nothing\r# note\rleak:make_cache$\r", 300},
                 {"leak:^cache\nleak:memsys_inline_alloc", 330},
                 {"leak:nothing\nleak:^leak$", 0},
                 {"leak:profile_reports_test.c", 0},
                 {"leak:libcmocka.so", 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        memsys_profile *profile = fetch_tracked(0);
        assert_int_equal(suppress(profile, cases[i].text), MEMSYS_OK);
        memsys_totals totals = totals_of(profile);
        assert_int_equal(totals.live_bytes, cases[i].bytes_left);
        assert_int_equal(totals.suppressed_bytes, 330 - cases[i].bytes_left);
    }
}

TEST(bad_suppressions_name_the_line_and_remove_nothing)
{
    memsys_profile *profile = fetch_tracked(0);
    const char *texts[] = {"leak:make\nrace:x", "leak:make\nleak: ", "leak:make\nmake"};
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(suppress(profile, texts[i]), MEMSYS_INVALID_ARGUMENT);
        assert_contains(memsys_last_error(), "line 2");
    }
    assert_int_equal(suppress(profile, "leak:a\r\nleak:b\rmake"), MEMSYS_INVALID_ARGUMENT);
    assert_contains(memsys_last_error(), "line 3");
    const char *wide[] = {"\xFF\xFEl", "\xFE\xFF\0l", "l\0e", "\0l\0e"};
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(memsys_profile_suppress(profile, wide[i], 4), MEMSYS_INVALID_ARGUMENT);
        assert_contains(memsys_last_error(), "UTF-16");
    }
    assert_int_equal(memsys_profile_suppress(profile, "leak:a\0b", 8), MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(memsys_profile_suppress_file(profile, "/dev/zero"), MEMSYS_LIMIT);
    assert_int_equal(memsys_profile_suppress_file(profile, "/"), MEMSYS_IO_ERROR);
    assert_int_equal(memsys_profile_suppress_file(profile, "/no/such"), MEMSYS_NOT_FOUND);
    assert_int_equal(totals_of(profile).records, 3);
}

TEST(text_reports_put_the_largest_first_and_sum_up_the_rest)
{
    memsys_profile *profile = fetch_tracked(0);
    const char *text = report_of(profile, MEMSYS_FORMAT_LEAKS, 1);
    assert_memory_equal(text, "300 bytes in 1 block,", 21);
    assert_null(strstr(text, "make_cache"));
    assert_contains(text, "Not shown: 2 more groups, with 30 bytes in 2 blocks.\n"
                          "Not freed: 330 bytes in 3 blocks.\n");
    assert_contains(report_of(profile, MEMSYS_FORMAT_TOP, 0),
                    "      30 B    9.1%           2       30 B        2  make_cache at ");
    assert_contains(report_of(profile, MEMSYS_FORMAT_FOLDED_LIVE, 0), ";leak;make_index 300\n");
    assert_int_equal(memsys_profile_write(profile, 99, 0, stderr), MEMSYS_INVALID_ARGUMENT);
    memsys_profile_free(profile);
}

static memsys_profile *read_copy(const void *store, size_t size, bool samples, int times)
{
    memsys_profile *profile = memsys_snapshot_create();
    memsys_snapshot_source source = {.store = store, .store_size = size, .samples = samples};
    while (times-- > 0)
        assert_true(memsys_snapshot_add(profile, &source));
    return profile;
}

TEST(copies_of_a_store_can_be_read_anywhere_and_joined)
{
    void *copy = memcpy(malloc(STORE_SIZE), memsys_own_store, STORE_SIZE);
    memsys_profile *profile = read_copy(copy, STORE_SIZE, false, 2);
    free(copy);
    assert_contains(report_of(profile, MEMSYS_FORMAT_LEAKS, 0), "600 bytes in 2 blocks");

    /* As if the program had been rebuilt. */
    memsys_profile *stale = read_copy(memsys_own_store, STORE_SIZE, true, 1);
    stale->modules.items[0].build_id = "00";
    assert_contains(report_of(stale, MEMSYS_FORMAT_LEAKS, 0), "profile_reports_test+0x");
    assert_null(strstr(report_of(stale, MEMSYS_FORMAT_LEAKS, 0), "make_index"));
    memsys_profile_free(stale);
    memsys_profile_free(profile);
}

TEST(a_damaged_store_is_never_read_outside)
{
    size_t size = memsys_own_store->used;
    uint32_t *copy = memcpy(malloc(size), memsys_own_store, size);
    MEMSYS_LIST(size_t) in_use = {0};
    for (size_t i = 0; i < size / sizeof *copy; i++)
        if (copy[i])
            memsys_list_push(&in_use, &i);
    uint64_t random = 4, records = 0;
    for (int round = 0; round < 60; round++) {
        for (size_t i = 0; i < in_use.count; i++) {
            size_t at = in_use.items[i];
            uint64_t choice = next_random(&random) % 32;
            copy[at] = choice == 0   ? UINT32_MAX
                       : choice == 1 ? (uint32_t)(size / MEMSYS_STORE_UNIT - 1)
                                     : ((uint32_t *)memsys_own_store)[at] + (choice == 2);
        }
        memsys_profile *profile = read_copy(copy, size, round % 2, 1);
        for (size_t i = 0; i < profile->records.count; i++)
            assert_true(profile->records.items[i].stack < profile->stacks.count);
        records += totals_of(profile).records;
    }
    assert_true(records > 0);
    assert_int_equal(totals_of(read_copy(copy, 100, false, 1)).records, 0);
    memsys_list_free(&in_use);
    free(copy);
}

static int overflow_the_store(void)
{
    enum { MANY = 50000 };
    memsys_profile *profile;
    memsys_free(blocks[0], 10);
    if (memsys_track_fetch(0, &profile) || totals_of(profile).records != 0)
        return 1;
    for (int i = 0; i < MANY; i++)
        make_cache(1);
    if (memsys_track_fetch(0, &profile))
        return 2;
    memsys_totals totals = totals_of(profile);
    if (totals.dropped == 0 || totals.records + totals.dropped != MANY)
        return 3;
    return memsys_track_report(memsys_track_mark(), stderr) == MEMSYS_LIMIT ? 0 : 4;
}

TEST(a_child_starts_a_shared_store_anew_and_a_full_one_counts_its_drops)
{
    assert_int_equal(run_forked(overflow_the_store), 0);
}

#define LIMITED_FILE BUILD_FOLDER "/tests/unit/profile_reports.kept"

static int save_beyond_file_limit(void)
{
    memsys_profile *profile;
    signal(SIGXFSZ, SIG_IGN);
    return setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, 10}) || memsys_profile_fetch(&profile) ||
           memsys_profile_save(profile, MEMSYS_FORMAT_PPROF, LIMITED_FILE) != MEMSYS_IO_ERROR;
}

TEST(a_failed_save_keeps_the_old_file)
{
    FILE *file = fopen(LIMITED_FILE, "w");
    fputs("good", file);
    fclose(file);
    assert_int_equal(run_forked(save_beyond_file_limit), 0);
    char text[16] = "";
    file = fopen(LIMITED_FILE, "r");
    assert_string_equal(fgets(text, sizeof text, file), "good");
    fclose(file);
    unlink(LIMITED_FILE);
}

int main(void)
{
    memsys_host.map_store = map_small_store;
    memsys_host.shares_store = true;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_agree_with_fnmatch),
        cmocka_unit_test(suppressions_match_function_file_and_module_in_any_frame),
        cmocka_unit_test(bad_suppressions_name_the_line_and_remove_nothing),
        cmocka_unit_test(text_reports_put_the_largest_first_and_sum_up_the_rest),
        cmocka_unit_test(copies_of_a_store_can_be_read_anywhere_and_joined),
        cmocka_unit_test(a_damaged_store_is_never_read_outside),
        cmocka_unit_test(a_child_starts_a_shared_store_anew_and_a_full_one_counts_its_drops),
        cmocka_unit_test(a_failed_save_keeps_the_old_file),
    };
    return cmocka_run_group_tests(tests, leak, NULL);
}
