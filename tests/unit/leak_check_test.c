/* The leak check for tests. */
#include "support/embed.h"

#include <unistd.h>

TEST(a_leak_of_either_kind_is_found)
{
    memsys_leak_check check;
    memsys_leak_check_begin(&check);
    void *block = memsys_alloc(8);
    memsys_stats_reset();
    assert_int_equal(memsys_leak_check_end(&check), MEMSYS_LEAKED);
    assert_true(check.blocks == 1 && check.refs == 0);
    assert_contains(memsys_last_error(), "not freed: 1");

    memsys_leak_check_begin(&check);
    memsys_free(block, 8);
    memsys_ref *ref = memsys_ref_create(8, NULL);
    assert_int_equal(memsys_leak_check_end(&check), MEMSYS_LEAKED);
    assert_true(check.blocks == 0 && check.refs == 1);

    memsys_leak_check_begin(&check);
    memsys_ref_release(ref);
    assert_ok(memsys_leak_check_end(&check));
    assert_true(check.blocks == -1 && check.refs == -1);
    assert_int_equal(memsys_leak_check_end(&check), MEMSYS_INVALID_ARGUMENT);
}

TEST(the_last_end_restores_the_stats)
{
    for (int were_on = 1; were_on >= 0; were_on--) {
        (were_on ? memsys_stats_enable : memsys_stats_disable)();
        memsys_leak_check first;
        memsys_leak_check second;
        memsys_leak_check_begin(&first);
        memsys_leak_check_begin(&second);
        assert_ok(memsys_leak_check_end(&first));
        assert_true(memsys_stats_enabled());
        if (were_on)
            memsys_stats_disable();
        assert_ok(memsys_leak_check_end(&second));
        assert_int_equal(memsys_stats_enabled(), were_on);
    }
}

TEST(the_end_looks_through_the_quarantine)
{
    assert_ok(memsys_debug_enable());
    memsys_leak_check check;
    memsys_leak_check_begin(&check);
    char *block = memsys_alloc(8);
    memsys_free(block, 8);
    block[1] = 0;
    assert_ok(memsys_leak_check_end(&check));
    assert_misuse(MEMSYS_WRITE_AFTER_FREE, "offset 1");
}

static __attribute__((noinline)) memsys_status trade_old_for_new(void **block)
{
    memsys_leak_check check;
    memsys_leak_check_begin(&check);
    memsys_free(*block, 8);
    *block = memsys_alloc(8);
    return memsys_leak_check_end(&check);
}

TEST(the_free_of_an_older_block_hides_no_leak)
{
    void *block = memsys_alloc(8);
    FILE *report = tmpfile();
    int standard_error = dup(STDERR_FILENO);
    dup2(fileno(report), STDERR_FILENO);
    memsys_status status = trade_old_for_new(&block);
    dup2(standard_error, STDERR_FILENO);
    close(standard_error);
    char text[4096] = {0};
    assert_true(pread(fileno(report), text, sizeof text - 1, 0) > 0);
    fclose(report);
    assert_int_equal(status, MEMSYS_LEAKED);
    assert_contains(text, "trade_old_for_new");

    memsys_leak_check check;
    memsys_leak_check_begin(&check);
    memsys_ref_release(memsys_ref_create(8, &(memsys_ref_options){.flags = MEMSYS_REF_RESIZABLE}));
    memsys_unsized_free(memsys_unsized_realloc(memsys_unsized_malloc(8), 9000));
    assert_ok(memsys_leak_check_end(&check));
    assert_false(memsys_track_enabled());
    memsys_free(block, 8);
}

TEST(an_older_block_that_grows_is_no_leak)
{
    void *block = memsys_unsized_malloc(8);
    memsys_ref *ref = memsys_ref_create(8, &(memsys_ref_options){.flags = MEMSYS_REF_RESIZABLE});
    memsys_leak_check check;
    memsys_leak_check_begin(&check);
    block = memsys_unsized_realloc(memsys_unsized_realloc(block, 9000), 900000);
    assert_ok(memsys_ref_resize(ref, 9000));
    assert_ok(memsys_leak_check_end(&check));
    memsys_unsized_free(block);
    memsys_ref_release(ref);
}

TEST(a_check_leaves_the_tracking_of_others_alone_and_never_passes_without_its_own)
{
    memsys_leak_check check;
    assert_ok(memsys_track_start());
    memsys_leak_check_begin(&check);
    assert_ok(memsys_leak_check_end(&check));
    assert_true(memsys_track_enabled());
    memsys_track_stop();

    memsys_leak_check_begin(&check);
    memsys_track_stop();
    assert_int_equal(memsys_leak_check_end(&check), MEMSYS_UNSUPPORTED);

    /* Tracking that is started anew has forgotten the block, but the balance has not. */
    memsys_leak_check_begin(&check);
    void *block = memsys_alloc(8);
    memsys_track_stop();
    assert_ok(memsys_track_start());
    assert_int_equal(memsys_leak_check_end(&check), MEMSYS_LEAKED);
    memsys_free(block, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMBED_TEST(a_leak_of_either_kind_is_found),
        EMBED_TEST(the_last_end_restores_the_stats),
        EMBED_TEST(the_end_looks_through_the_quarantine),
        EMBED_TEST(the_free_of_an_older_block_hides_no_leak),
        EMBED_TEST(an_older_block_that_grows_is_no_leak),
        EMBED_TEST(a_check_leaves_the_tracking_of_others_alone_and_never_passes_without_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
