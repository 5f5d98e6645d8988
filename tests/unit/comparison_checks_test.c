/* Verdicts on health, counts, memory, latency and metrics. */
#include "support/invented_runs.h"

TEST(one_bad_sample_is_enough)
{
    assert_worse(ALTERED("off", sample->status = sample->round == 3 ? "crash" : "ok"),
                 ASPECT_HEALTH);
    assert_worse(ALTERED("off", sample->live_blocks = sample->round == 3), ASPECT_HEALTH);
    assert_worse(ALTERED("off", sample->swap_guard = "broken"), ASPECT_HEALTH);
    assert_worse(ALTERED("on", sample->allocs += sample->round == 3), ASPECT_ALLOCS);
    assert_worse(ALTERED("on", sample->bytes_allocated++), ASPECT_BYTES);
    row_list leaky = ALTERED("off", sample->status = "leak");
    assert_first(judge(leaky, leaky, usual), EXIT_FINDING, VERDICT_WORSE, ASPECT_HEALTH);
    assert_first(judge(leaky, steady(), usual), EXIT_WELL, VERDICT_BETTER, ASPECT_HEALTH);
    assert_worse(ALTERED("off", (sample->status = "oom", sample->mode = "new")), ASPECT_HEALTH);
}

TEST(counts_are_compared_for_one_seed_and_as_far_as_their_digits_go)
{
    assert_all_same(steady(), ALTERED("on", (sample->seed = 2, sample->allocs++)), usual);
    comparison_rules rounded = usual;
    rounded.after_rounding = 0.004;
    assert_all_same(steady(), ALTERED("on", sample->allocs = 1235000), rounded);
    assert_int_equal(status_of(judge(steady(), ALTERED("on", sample->allocs = 1236000), rounded)),
                     EXIT_FINDING);
    assert_worse(ALTERED("on", sample->allocs = 1235000), ASPECT_ALLOCS);
}

static void assert_not_judged(row_list after, aspect why)
{
    assert_first(judge(steady(), after, usual), EXIT_TROUBLE, VERDICT_INCONCLUSIVE, why);
}

TEST(nothing_unmeasured_is_the_same)
{
    assert_not_judged(ALTERED("off", sample->wall_ns = 0), ASPECT_TIME);
    assert_not_judged(ALTERED("direct", sample->wall_ns = NOT_MEASURED), ASPECT_TIME);
    assert_not_judged(ALTERED("off", sample->peak_rss_bytes = NOT_MEASURED), ASPECT_MEMORY);
    assert_not_judged(ALTERED("off", sample->peak_rss_bytes = 0), ASPECT_MEMORY);
    assert_not_judged(ALTERED("off", sample->live_blocks = NOT_MEASURED), ASPECT_HEALTH);
    assert_not_judged(ALTERED("on", sample->allocs = NOT_MEASURED), ASPECT_ALLOCS);
    assert_not_judged(ALTERED("on", sample->allocs = 0), ASPECT_ALLOCS);
}

TEST(memory_must_pass_both_the_threshold_and_the_floor)
{
    assert_worse(ALTERED("off", sample->peak_rss_bytes = 115 * MIB), ASPECT_MEMORY);
    assert_all_same(steady(), ALTERED("off", sample->peak_rss_bytes = 109 * MIB), usual);
    row_list none = ALTERED("off", sample->peak_rss_bytes = 0);
    assert_all_same(none, ALTERED("off", sample->peak_rss_bytes = MIB / 10), usual);
    assert_first(judge(none, steady(), usual), EXIT_FINDING, VERDICT_WORSE, ASPECT_MEMORY);
}

/* Of so many KiB, more and less by turns. */
static row_list heap_of(int64_t size, int64_t swing)
{
    return ALTERED("off",
                   sample->peak_rss_bytes = 1024 * (size + (sample->round % 2 ? swing : -swing)));
}

TEST(the_floor_of_memory_follows_the_noise_but_never_hides_a_doubling)
{
    assert_first(judge(heap_of(200, 30), heap_of(400, 30), usual), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_MEMORY);
    assert_first(judge(heap_of(2000, 1), heap_of(2400, 1), usual), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_MEMORY);
    assert_int_equal(status_of(judge(heap_of(2000, 150), heap_of(2400, 150), usual)), EXIT_WELL);
    assert_int_not_equal(status_of(judge(heap_of(2000, 1500), heap_of(4000, 1500), usual)),
                         EXIT_WELL);
    comparison shrunk = judge(heap_of(2000, 1900), heap_of(100, 1), usual);
    for (const judgement *item = shrunk.cells; item < shrunk.cells + shrunk.count; item++)
        for (const check *each = item->checks; each < item->checks + item->check_count; each++)
            assert_false(each->change.low < -1);
}

TEST(the_memory_of_the_reference_is_not_judged)
{
    assert_all_same(steady(), ALTERED("direct", sample->peak_rss_bytes *= 2), usual);
}

TEST(what_moved_with_a_regression_is_named)
{
    row_list before = ALTERED("off", (sample->minor_faults = 100, sample->context_switches = 900,
                                      sample->huge_page_bytes = 8 * MIB, sample->system_ns = 0,
                                      sample->munmap_calls = sample->round ? NOT_MEASURED : 0));
    row_list after =
        ALTERED("off", (sample->wall_ns *= 3, sample->minor_faults = 4100,
                        sample->context_switches = 950, sample->huge_page_bytes = 0,
                        sample->system_ns = sample->round % 2 * 4000000, sample->mmap_calls = 500,
                        sample->munmap_calls = sample->round ? NOT_MEASURED : 1200));
    comparison whole = judge(before, after, usual);
    const char *named =
        "41 times the page faults, 1,200 more munmap calls, 8.00 MiB less in huge pages";
    assert_string_equal(text_join(whole.cells[0].causes, ", "), named);
    assert_contains(last_line(whole), named);
}

static const char *causes_with(int64_t cpu_ns, int64_t switches)
{
    row_list before = ALTERED("off", (sample->cpu_ns = 8000000, sample->context_switches = 20));
    row_list after = ALTERED("off", (sample->wall_ns *= 5, sample->cpu_ns = cpu_ns,
                                     sample->context_switches = switches));
    comparison whole = judge(before, after, usual);
    assert_int_equal(whole.cells[0].verdict, VERDICT_WORSE);
    return text_join(whole.cells[0].causes, ", ");
}

TEST(what_grows_only_with_the_time_is_no_cause)
{
    assert_string_equal(causes_with(40000000, 100), "");
    assert_string_equal(causes_with(40000000, 400), "20 times the context switches");
    assert_string_equal(causes_with(8000000, 100), "5.0 times the context switches");
}

static row_list program(double slower, int64_t frees)
{
    return EACH(invent((recipe){1, 10, .machine = log(slower)}),
                (sample->workload = "program", sample->timer = "hyperfine",
                 sample->live_blocks = NOT_MEASURED, sample->frees = frees));
}

TEST(a_program_is_judged_by_its_own_time_and_its_frees)
{
    assert_int_equal(judge(program(1, 9), program(1.05, 9), usual).counts[VERDICT_SAME], 3);
    assert_first(judge(program(1, 9), program(3.5, 9), usual), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_OWN_TIME);
    assert_contains(last_line(judge(program(1, 9), program(1.3, 9), usual)), "use gate");
    assert_first(judge(program(1, 20000), program(1, 0), usual), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_FREES);
    assert_first(judge(program(1, 1234567), program(1, 1234566), usual), EXIT_FINDING,
                 VERDICT_WORSE, ASPECT_FREES);
}

/* Under a load of fixed length. */
static row_list server(const char *metrics)
{
    return EACH(program(1, 9), sample->metrics = metrics);
}

TEST(metrics_are_judged_in_their_own_direction)
{
    row_list before = server("rps:higher:1000 p99:lower:2000:ns errors:lower:0");
    row_list faster = EACH(server("rps:higher:3000 p99:lower:2800:ns errors:lower:0"),
                           (sample->allocs = 2000000, sample->frees = 2000000 - 1234558));
    assert_first(judge(before, faster, usual), EXIT_WELL, VERDICT_BETTER, ASPECT_OWN_METRIC);
    assert_int_equal(judge(before, before, usual).counts[VERDICT_SAME], 3);
    const char *const worse[][2] = {
        {"rps:higher:400 p99:lower:2000:ns errors:lower:0", "own metric rps"},
        {"rps:higher:1000 p99:lower:5000:ns errors:lower:0", "own metric p99"},
        {"rps:higher:1000 p99:lower:2000:ns errors:lower:3", "own metric errors"}};
    for (size_t i = 0; i < LENGTH(worse); i++)
        assert_string_equal(
            check_name(assert_first(judge(before, server(worse[i][0]), usual), EXIT_FINDING,
                                    VERDICT_WORSE, ASPECT_OWN_METRIC)),
            worse[i][1]);
    const char *without_p99 =
        last_line(judge(before, server("rps:higher:1000 errors:lower:0"), usual));
    assert_contains(without_p99, "in 0 rounds");
    assert_null(strstr(without_p99, "raise --rounds"));
    row_list behind =
        EACH(server("rps:higher:1000"),
             sample->metrics = row_is_reference(sample) ? sample->metrics : "rps:higher:800");
    assert_first(judge(server("rps:higher:1000"), behind, usual), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_METRIC);
}

static row_list with_tails(int64_t p99, int64_t p999)
{
    return ALTERED(
        "off", (sample->pass = "latency", sample->free_p99_ns = p99, sample->alloc_p999_ns = p999));
}

TEST(tail_latency_has_a_threshold_and_a_floor)
{
    row_list before = with_tails(30, 400);
    assert_int_equal(judge(before, with_tails(75, 580), usual).counts[VERDICT_SAME], 4);
    assert_first(judge(before, with_tails(30, 640), usual), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_ALLOC_P999);
    assert_first(judge(before, with_tails(90, 400), usual), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_FREE_P99);
    assert_first(judge(before, with_tails(30, NOT_MEASURED), usual), EXIT_TROUBLE,
                 VERDICT_INCONCLUSIVE, ASPECT_ALLOC_P999);
}

TEST(memory_and_cpu_outside_the_peak_and_the_wall_time_are_judged)
{
#define GROWN(column, from, to)                                                                    \
    judge(ALTERED("off", sample->column = (from)), ALTERED("off", sample->column = (to)), usual)
    assert_first(GROWN(idle_rss_bytes, 3 * MIB, 60 * MIB), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_IDLE_MEMORY);
    assert_first(GROWN(freed_rss_bytes, 0, 60 * MIB), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_FREED_MEMORY);
    assert_first(GROWN(released_rss_bytes, 0, 9 * MIB), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_RELEASED_MEMORY);
    assert_int_equal(GROWN(released_rss_bytes, 9 * MIB, 0).counts[VERDICT_SAME], 4);
    assert_first(GROWN(cpu_ns, 8000000, 16000000), EXIT_FINDING, VERDICT_WORSE, ASPECT_CPU);
    comparison waits_less =
        judge(EACH(invent((recipe){2, 10, .machine = M_LN2}), sample->cpu_ns = 8000000),
              EACH(steady(), sample->cpu_ns = 8000000), usual);
    assert_int_equal(status_of(waits_less), EXIT_WELL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_bad_sample_is_enough),
        cmocka_unit_test(counts_are_compared_for_one_seed_and_as_far_as_their_digits_go),
        cmocka_unit_test(nothing_unmeasured_is_the_same),
        cmocka_unit_test(memory_must_pass_both_the_threshold_and_the_floor),
        cmocka_unit_test(the_floor_of_memory_follows_the_noise_but_never_hides_a_doubling),
        cmocka_unit_test(the_memory_of_the_reference_is_not_judged),
        cmocka_unit_test(what_moved_with_a_regression_is_named),
        cmocka_unit_test(what_grows_only_with_the_time_is_no_cause),
        cmocka_unit_test(a_program_is_judged_by_its_own_time_and_its_frees),
        cmocka_unit_test(metrics_are_judged_in_their_own_direction),
        cmocka_unit_test(tail_latency_has_a_threshold_and_a_floor),
        cmocka_unit_test(memory_and_cpu_outside_the_peak_and_the_wall_time_are_judged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
