/* Sampling: its controls, and that its estimates are unbiased. */
#include "memsys/core/hot_state.h"
#include "support/profiles.h"

#include "profile/capture/sampler.h"

#include <math.h>
#include <stdlib.h>

static int reset(void **state)
{
    (void)state;
    memsys_profile_stop();
    memsys_profile_clear();
    memsys_stats_disable();
    return memsys_profile_set_limit(MEMSYS_DEFAULT_SAMPLE_LIMIT) || memsys_live_blocks() != 0;
}

static void churn(size_t times, size_t size)
{
    while (times-- > 0)
        memsys_free(memsys_alloc(size), size);
}

static void assert_near(double actual, double expected, double tolerance)
{
    if (!(fabs(actual / expected - 1) <= tolerance))
        fail_msg("%.17g is not within %g of %.17g", actual, tolerance, expected);
}

TEST(rate_0_records_nothing_and_rate_1_everything)
{
    assert_int_equal(totals_of(fetch_samples()).records, 0);
    assert_int_equal(memsys_profile_start(0), MEMSYS_OK);
    churn(100, 8);
    assert_int_equal(totals_of(fetch_samples()).records, 0);
    assert_int_equal(memsys_profile_start(1), MEMSYS_OK);
    const size_t sizes[] = {0, 1, 1, 64, 4096, 4097, 100000};
    for (size_t i = 0; i < 7; i++)
        churn(1, sizes[i]);
    assert_int_equal(memsys_profile_start(0), MEMSYS_OK);
    churn(100, 8);
    memsys_profile *profile = fetch_samples();
    for (size_t i = 0; i < 7; i++) {
        const memsys_record *record = memsys_profile_record(profile, i);
        assert_int_equal(record->size, sizes[i]);
        assert_string_equal(record->tag, "unknown");
        assert_true(record->weight == 1 && !record->live);
    }
    assert_int_equal(totals_of(profile).records, 7);
    assert_false(memsys_stats_enabled());
}

TEST(bad_settings_are_refused)
{
    const double rates[] = {-0.1, 1.5, NAN};
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(memsys_profile_start(rates[i]), MEMSYS_INVALID_ARGUMENT);
    assert_contains(memsys_last_error(), "from 0 to 1");
    assert_int_equal(memsys_profile_start_every(0), MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(memsys_profile_start_bytes(UINT64_MAX), MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(memsys_profile_set_limit(0), MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(memsys_profile_set_limit(MEMSYS_MAX_SAMPLE_LIMIT + 1),
                     MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(memsys_profile_fetch(NULL), MEMSYS_INVALID_ARGUMENT);
    assert_int_equal(memsys_profile_start(1e-320), MEMSYS_OK);
    churn(100, 8);
    assert_int_equal(totals_of(fetch_samples()).records, 0);
}

TEST(frees_are_followed_after_a_stop_and_the_filter_goes_with_a_clear)
{
    void (*plain_free)(void *) = memsys_entry.free;
    assert_int_equal(memsys_profile_start(1), MEMSYS_OK);
    void *first = memsys_alloc(10);
    void *second = memsys_realloc(memsys_alloc(20), 20, 200);
    assert_null(memsys_realloc(second, 200, PTRDIFF_MAX));
    memsys_profile_stop();
    assert_int_equal(totals_of(fetch_samples()).live_bytes, 210);
    memsys_free(first, 10);
    memsys_totals totals = totals_of(fetch_samples());
    assert_int_equal(totals.allocated_bytes, 230);
    assert_int_equal(totals.live_bytes, 200);
    assert_true(memsys_entry.free != plain_free);
    memsys_profile_clear();
    assert_true(memsys_entry.free == plain_free);

    /* The new sample takes the old one's place, and must not pass for live by the old block. */
    assert_int_equal(memsys_profile_start(1), MEMSYS_OK);
    churn(3, 5);
    assert_int_equal(totals_of(fetch_samples()).live_blocks, 0);
    memsys_free(second, 200);
}

TEST(sampling_and_tracking_leave_each_other_alone)
{
    assert_int_equal(memsys_profile_start(1), MEMSYS_OK);
    assert_int_equal(memsys_track_start(), MEMSYS_OK);
    void *first = memsys_alloc(10);
    memsys_profile_clear();
    void *second = memsys_alloc(20);
    assert_int_equal(totals_of(fetch_tracked(0)).live_bytes, 30);
    memsys_track_stop();
    assert_int_equal(totals_of(fetch_samples()).live_bytes, 20);
    memsys_free(first, 10);
    memsys_free(second, 20);
}

TEST(samples_beyond_the_limit_are_counted_and_reported)
{
    assert_int_equal(memsys_profile_set_limit(10), MEMSYS_OK);
    assert_int_equal(memsys_profile_start(1), MEMSYS_OK);
    churn(25, 8);
    memsys_profile *profile = fetch_samples();
    assert_contains(report_of(profile, MEMSYS_FORMAT_TOP, 0), "missing above: 15 records");
    assert_int_equal(totals_of(profile).records, 10);
    memsys_profile_clear();
    assert_int_equal(totals_of(fetch_samples()).dropped, 0);
}

TEST(every_nth_is_exact_on_both_paths_and_leaves_the_stats_right)
{
    memsys_stats_enable();
    memsys_stats_reset();
    assert_int_equal(memsys_profile_start_every(100), MEMSYS_OK);
    for (size_t size = 1; size <= 6000; size++)
        churn(1, size);
    memsys_profile *profile = fetch_samples();
    for (size_t i = 0; i < 60; i++)
        assert_int_equal(memsys_profile_record(profile, i)->size, 100 * (i + 1));
    assert_contains(report_of(profile, MEMSYS_FORMAT_TOP, 0), "biased");
    assert_int_equal(totals_of(profile).allocated_blocks, 6000);
    assert_int_equal(read_stats().allocs, 6000);
    assert_int_equal(read_stats().bytes_allocated, 6000 * 6001 / 2);
}

/* A round of these is exactly the sampling period, in bytes and in allocations. */
enum { PERIOD = 1024, CALLS = 4, ROUNDS = 90000 };

SITE void *site_small(void)
{
    return returned(memsys_alloc(128));
}

SITE void *site_zeroed(void)
{
    return returned(memsys_alloc_zeroed(2, 128));
}

SITE void *site_resized(void *block)
{
    return returned(memsys_realloc(block, 128, 256));
}

SITE void *site_large(void)
{
    return returned(memsys_alloc(384));
}

static void run_sites(size_t rounds)
{
    while (rounds-- > 0) {
        memsys_free(site_resized(site_small()), 256);
        memsys_free(site_zeroed(), 256);
        memsys_free(site_large(), 384);
    }
}

static memsys_totals sum_site(memsys_profile *profile, const char *function)
{
    memsys_totals sum = {0};
    double bytes = 0;
    const memsys_record *record;
    for (size_t i = 0; (record = memsys_profile_record(profile, i)); i++) {
        if (strcmp(site_of(profile, record), function) == 0) {
            sum.records++;
            bytes += record->weight * (double)record->size;
        }
    }
    sum.allocated_bytes = (uint64_t)bytes;
    return sum;
}

static void check_estimates(size_t rounds)
{
    const struct {
        const char *function;
        double size;
    } sites[] = {
        {"site_small", 128}, {"site_resized", 256}, {"site_zeroed", 256}, {"site_large", 384}};
    run_sites(rounds);
    memsys_profile *profile = fetch_samples();
    for (size_t i = 0; i < CALLS; i++) {
        memsys_totals sum = sum_site(profile, sites[i].function);
        assert_in_range(sum.records, 10000, 30000);
        assert_near((double)sum.allocated_bytes, sites[i].size * (double)rounds, 0.05);
    }
    memsys_profile_free(profile);
}

TEST(estimates_by_bytes_are_within_5_percent_in_a_loop_of_the_period)
{
    assert_int_equal(memsys_profile_start_bytes(PERIOD), MEMSYS_OK);
    check_estimates(ROUNDS);
}

TEST(estimates_by_rate_are_within_5_percent_in_a_loop_of_the_period)
{
    assert_int_equal(memsys_profile_start(1.0 / CALLS), MEMSYS_OK);
    check_estimates(ROUNDS / 2);
}

TEST(a_fixed_stride_locks_onto_that_loop)
{
    assert_int_equal(memsys_profile_start_every(CALLS), MEMSYS_OK);
    run_sites(100);
    memsys_profile *profile = fetch_samples();
    assert_int_equal(sum_site(profile, "site_large").records, 100);
    assert_int_equal(totals_of(profile).records, 100);
}

TEST(the_default_is_a_sample_for_each_512_kib)
{
    assert_int_equal(memsys_profile_start_bytes(0), MEMSYS_OK);
    churn(65536, 4000);
    assert_in_range(totals_of(fetch_samples()).records, 400, 600);
}

TEST(weights_agree_with_libm_and_sum_to_the_truth)
{
    for (uint64_t size = 1; size < UINT64_C(1) << 40; size *= 3) {
        memsys_sampler sampler = memsys_sampler_make(MEMSYS_SAMPLING_BY_BYTES, 524288, size);
        sampler.skip = 0;
        assert_near(memsys_sampler_offer(&sampler, size), -1 / expm1(-(double)size / 524288), 1e-9);
    }
    const double periods[] = {1.25, 2, 7.5};
    for (size_t i = 0; i < 6; i++) {
        memsys_sampler sampler = memsys_sampler_make(
            i < 3 ? MEMSYS_SAMPLING_BY_RATE : MEMSYS_SAMPLING_BY_BYTES, periods[i % 3], i);
        double blocks = 0;
        for (uint64_t step = 0; step < 200000; step++)
            blocks += memsys_sampler_offer(&sampler, step % 3);
        assert_near(blocks, 200000, 0.02);
    }
}

#define SAMPLED(test) cmocka_unit_test_teardown(test, reset)

int main(void)
{
    setenv("MEMSYS_PROFILE_SEED", "1", 0);
    const struct CMUnitTest tests[] = {
        SAMPLED(rate_0_records_nothing_and_rate_1_everything),
        SAMPLED(bad_settings_are_refused),
        SAMPLED(frees_are_followed_after_a_stop_and_the_filter_goes_with_a_clear),
        SAMPLED(sampling_and_tracking_leave_each_other_alone),
        SAMPLED(samples_beyond_the_limit_are_counted_and_reported),
        SAMPLED(every_nth_is_exact_on_both_paths_and_leaves_the_stats_right),
        SAMPLED(estimates_by_bytes_are_within_5_percent_in_a_loop_of_the_period),
        SAMPLED(estimates_by_rate_are_within_5_percent_in_a_loop_of_the_period),
        SAMPLED(a_fixed_stride_locks_onto_that_loop),
        SAMPLED(the_default_is_a_sample_for_each_512_kib),
        SAMPLED(weights_agree_with_libm_and_sum_to_the_truth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
