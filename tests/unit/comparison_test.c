/* Verdicts on time and on whole runs, and how often noise alone gets a wrong one. */
// test_tags=one-thread
#include "support/invented_runs.h"

#include "benchmark/analysis/speed.h"

TEST(a_slower_machine_is_no_regression_unless_times_are_absolute)
{
    row_list slower = invent((recipe){2, 10, .machine = M_LN2});
    assert_all_same(steady(), slower, usual);
    comparison_rules absolute = usual;
    absolute.absolute = true;
    assert_int_equal(judge(steady(), slower, absolute).counts[VERDICT_WORSE], 6);
}

TEST(time_must_pass_the_threshold)
{
    row_list slower = invent((recipe){2, 10, .slowdown = 0.25, .slowed = 1});
    assert_true(fabs(assert_worse(slower, ASPECT_TIME)->change.centre - 0.25) < 1e-6);
    assert_int_equal(judge(slower, steady(), usual).counts[VERDICT_BETTER], 2);
    assert_all_same(steady(), invent((recipe){2, 10, .slowdown = 0.09, .slowed = 1}), usual);
}

TEST(a_ratio_that_moved_against_the_reference_must_go_further)
{
    row_list faster = invent((recipe){2, 10, .machine = -0.4, .slowdown = 0.25, .slowed = 1});
    assert_contains(
        assert_first(judge(steady(), faster, usual), EXIT_WELL, VERDICT_BOUNDED, ASPECT_TIME)
            ->reason,
        "moved by -33%");
    row_list beyond = invent((recipe){2, 10, .machine = -0.4, .slowdown = 0.32, .slowed = 1});
    assert_contains(assert_unsure(beyond, ASPECT_TIME)->reason, "moved by -33%");
    assert_int_equal(judge(faster, steady(), usual).counts[VERDICT_BETTER], 0);
    assert_worse(invent((recipe){2, 10, .machine = -0.4, .slowdown = 0.4, .slowed = 1}),
                 ASPECT_TIME);
    assert_worse(invent((recipe){2, 10, .machine = 0.4, .slowdown = 0.25, .slowed = 1}),
                 ASPECT_TIME);
    comparison everywhere =
        judge(invent((recipe){8, .rounds = 10}),
              invent((recipe){8, 10, .machine = -0.4, .slowdown = 0.25, .slowed = 8}), usual);
    assert_int_equal(everywhere.overall_worse, 2);
}

TEST(time_must_be_significant)
{
    row_list erratic = ALTERED("off", sample->wall_ns *= sample->round % 2 + 1);
    assert_true(assert_unsure(erratic, ASPECT_TIME)->change.centre > 0.3);
}

TEST(a_small_slowdown_everywhere_fails_as_a_whole)
{
    comparison whole = judge(invent((recipe){8, .rounds = 10}),
                             invent((recipe){8, 10, .slowdown = 0.07, .slowed = 8}), usual);
    assert_int_equal(status_of(whole), EXIT_FINDING);
    assert_int_equal(whole.counts[VERDICT_WORSE], 0);
    assert_int_equal(whole.overall_worse, 2);
    assert_true(fabs(whole.overall[0].deciding->change.centre - 0.07) < 1e-6);
}

TEST(samples_that_lost_their_cpu_are_not_evidence)
{
    row_list disturbed =
        ALTERED("off", (sample->lost_cpu_ns = sample->wall_ns, sample->wall_ns *= 2));
    assert_contains(assert_unsure(disturbed, ASPECT_TIME)->reason,
                    "10 of 10 rounds in NEW lost their CPU");
    assert_worse(ALTERED("off", (sample->lost_cpu_ns = sample->wall_ns,
                                 sample->cpu_ns = sample->wall_ns *= 2)),
                 ASPECT_TIME);
}

TEST(stats_are_judged_against_base_and_against_a_budget)
{
    assert_worse(ALTERED("off", sample->wall_ns /= 2), ASPECT_STATS_COST);
    comparison_rules budget = usual;
    budget.budget = 0.11;
    assert_all_same(steady(), steady(), budget);
    budget.budget = 0.09;
    assert_first(judge(steady(), steady(), budget), EXIT_FINDING, VERDICT_WORSE, ASPECT_BUDGET);
}

TEST(changed_work_is_not_comparable)
{
    const struct {
        row_list rows;
        const char *reason;
    } cases[] = {
        {ALTERED("on", sample->workload_version = 2), "workload version changed from 1 to 2"},
        {ALTERED("on", sample->params = "live=2k:sizes=16"),
         "parameters changed from live=1k to live=2k"},
        {ALTERED("on", (sample->ops *= 2, sample->allocs *= 2)), "from 1,000 to 2,000 operations"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        comparison whole = judge(steady(), cases[i].rows, usual);
        assert_int_equal(status_of(whole), EXIT_TROUBLE);
        comparison_rules lenient = usual;
        lenient.allow_missing = true;
        assert_int_equal(status_of(judge(steady(), cases[i].rows, lenient)), EXIT_WELL);
        assert_int_equal(whole.cells[0].verdict, VERDICT_NOT_COMPARABLE);
        assert_contains(whole.cells[0].reason, cases[i].reason);
    }
}

TEST(between_cpu_models_only_timing_is_advice)
{
    row_list other = invent((recipe){2, 10, .slowdown = 1, .slowed = 2});
    for (size_t i = 0; i < other.count; i++)
        other.items[i].cpu_model = "two";
    comparison whole = judge(steady(), other, usual);
    assert_int_equal(assert_first(whole, EXIT_TROUBLE, VERDICT_INCONCLUSIVE, ASPECT_TIME)->verdict,
                     VERDICT_WORSE);
    assert_contains(whole.notes.items[0], "BASE: one; NEW: two");
    comparison_rules strict = usual;
    strict.strict = true;
    assert_contains(last_line(judge(steady(), other, strict)), "only advice");
    other.items[2].allocs++;
    assert_worse(other, ASPECT_ALLOCS);
}

TEST(between_huge_page_modes_memory_is_advice_too)
{
    row_list before = ALTERED("off", sample->thp_mode = "madvise");
    row_list after = ALTERED("off", (sample->thp_mode = "always", sample->peak_rss_bytes *= 3));
    comparison whole = judge(before, after, usual);
    assert_int_equal(
        assert_first(whole, EXIT_TROUBLE, VERDICT_INCONCLUSIVE, ASPECT_MEMORY)->verdict,
        VERDICT_WORSE);
    assert_contains(whole.notes.items[0], "huge-page modes (BASE: madvise; NEW: always)");
    assert_first(judge(steady(), after, usual), EXIT_FINDING, VERDICT_WORSE, ASPECT_MEMORY);
    whole = judge(ALTERED("off", sample->page_size = 4096),
                  ALTERED("off", sample->page_size = 65536), usual);
    assert_contains(whole.notes.items[0], "page sizes");
}

TEST(a_sliced_run_is_compared_with_an_unsliced_one_by_totals)
{
    row_list sliced = ALTERED("off", sample->slice_ns = "4000000 4000000");
    assert_all_same(steady(), sliced, usual);
    assert_contains(judge(steady(), sliced, usual).notes.items[0],
                    "Only NEW was measured in slices");
}

/* Its rounds are that share longer and shorter by turns. */
static row_list wavering(int percent)
{
    return EACH(steady(), sample->wall_ns +=
                          text_equal(sample->workload, "a") && !row_is_reference(sample)
                              ? sample->wall_ns * (sample->round % 2 ? percent : -percent) / 100
                              : 0);
}

TEST(a_pass_rules_out_three_thresholds_in_every_cell_and_strict_one)
{
    comparison_rules strict = usual;
    strict.strict = true;
    assert_all_same(steady(), steady(), strict);
    const check *time =
        assert_first(judge(steady(), wavering(20), usual), EXIT_WELL, VERDICT_BOUNDED, ASPECT_TIME);
    assert_true(time->change.high > 0.1 && time->change.high < 0.3);
    assert_first(judge(steady(), wavering(20), strict), EXIT_TROUBLE, VERDICT_INCONCLUSIVE,
                 ASPECT_TIME);
    comparison wild = judge(steady(), wavering(60), usual);
    assert_first(wild, EXIT_TROUBLE, VERDICT_INCONCLUSIVE, ASPECT_TIME);
    assert_int_equal(wild.counts[VERDICT_SAME], 2);
    assert_contains(last_line(wild), "raise --rounds");
}

TEST(a_gain_in_memory_does_not_pass_a_time_that_is_not_known)
{
    assert_unsure(EACH(wavering(60), sample->peak_rss_bytes /= 2), ASPECT_TIME);
}

TEST(the_whole_allows_for_the_speed_of_the_machine)
{
    row_list before = invent((recipe){8, .rounds = 10});
    comparison whole = judge(
        before, invent((recipe){8, 10, .machine = -0.22, .slowdown = 0.07, .slowed = 8}), usual);
    assert_int_equal(status_of(whole), EXIT_WELL);
    assert_contains(whole.overall[0].deciding->reason, "moved by -20%");
    whole = judge(before, invent((recipe){8, 10, .machine = 0.22, .slowdown = 0.07, .slowed = 8}),
                  usual);
    assert_int_equal(whole.overall_worse, 2);
}

/* je's two modes as two labels of one run: the second takes a tenth longer. */
static row_list two_labels(const char *first, const char *second)
{
    return EACH(invent((recipe){4, 12, .spread = 0.002}),
                row_is_reference(sample)
                    ? NULL
                    : (sample->allocator = text_equal(sample->mode, "off") ? first : second,
                       sample->allocs = sample->bytes_allocated = NOT_MEASURED,
                       sample->lost_cpu_ns = sample->wall_ns, sample->mode = "off"));
}

TEST(two_labels_of_a_run_are_judged_round_by_round)
{
    comparison_rules rules = {.threshold = 0.03, .overall_threshold = 0.015, .budget = NAN};
    source = (noise){{1, 2, 3}};
    comparison whole = comparison_between(two_labels("old", "new"), "old", "new", rules);
    assert_true(fabs(assert_first(whole, EXIT_FINDING, VERDICT_WORSE, ASPECT_TIME)->change.centre -
                     0.1) < 0.02);
    assert_int_equal(whole.count, 4);
    assert_true(fabs(whole.overall[0].deciding->change.centre - 0.1) < 0.01);
    whole = comparison_between(two_labels("a/je", "b/je"), "b", "a", rules);
    assert_first(whole, EXIT_WELL, VERDICT_BETTER, ASPECT_TIME);
    assert_string_equal(whole.cells[0].first->allocator, "je");
    row_list apart = EACH(two_labels("old", "new"), sample->run_id = sample->allocator);
    assert_contains(last_line(comparison_between(apart, "old", "new", rules)), "0 usable rounds");
}

TEST(noise_alone_seldom_fails_and_a_quarter_slower_is_caught)
{
    enum { TRIALS = 100 };
    /* With no threshold to hide behind, what is left is the rate of the tests themselves. */
    comparison_rules bare = {.budget = NAN};
    int alarms = 0, bare_alarms = 0, caught = 0, passes = 0;
    size_t same = 0;
    source = (noise){{7, 8, 9}};
    for (int trial = 0; trial < TRIALS; trial++) {
        row_list before = invent((recipe){5, 20, .spread = 0.04});
        row_list after = invent((recipe){5, 20, 0.04, .machine = 0.5});
        comparison whole = judge(before, after, usual);
        alarms += status_of(whole) == EXIT_FINDING;
        /* A machine that changed as much as that one could hide a slowdown, but not this one. */
        passes +=
            status_of(judge(before, invent((recipe){5, 20, .spread = 0.04}), usual)) == EXIT_WELL;
        same += whole.counts[VERDICT_SAME];
        bare_alarms += status_of(judge(before, after, bare)) == EXIT_FINDING;
        row_list slower = invent((recipe){5, 20, 0.04, .slowdown = 0.25, .slowed = 1});
        caught += status_of(judge(before, slower, usual)) == EXIT_FINDING;
        arena_release();
    }
    print_message("# of %d: %d false alarms, %d without a threshold, %d caught; %zu cells same\n",
                  TRIALS, alarms, bare_alarms, caught, same);
    assert_in_range(alarms, 0, 1);
    assert_in_range(passes, 90, TRIALS);
    assert_in_range(bare_alarms, 0, 3);
    assert_in_range(caught, 90, TRIALS);
    assert_in_range(same, TRIALS * 10 / 2, TRIALS * 10);
}

TEST(cells_do_not_depend_on_the_order_of_rows)
{
    row_list rows = ALTERED("on", sample->params = "live=2k:sizes=16");
    for (size_t i = 0; i < rows.count / 2; i++) {
        row first = rows.items[i];
        rows.items[i] = rows.items[rows.count - 1 - i];
        rows.items[rows.count - 1 - i] = first;
    }
    rows.items[1].status = "crash";
    cell_set cells = cells_group(rows);
    assert_int_equal(cells.count, 3);
    assert_string_equal(cells.groups[0].title, "a:live=1k");
    assert_string_equal(cells.groups[1].title, "a:live=2k");
    assert_string_equal(cells.groups[2].title, "b");
    assert_null(cells_reference(&cells.groups[1]));
    const cell *off = cells_find(&cells.groups[2], "je", "off");
    assert_ptr_equal(off, &cells.groups[2].cells[1]);
    assert_int_equal(off->first->round, 0);
    row_pairs pairs = cells_pair(off, cells_reference(&cells.groups[2]));
    assert_int_equal(pairs.count, 10);
    for (size_t i = 0; i < pairs.count; i++)
        assert_true(pairs.items[i].a->round == (int64_t)i && pairs.items[i].b->round == (int64_t)i);
    estimate time = speed_time_ratio(off, cells_reference(&cells.groups[2]));
    assert_int_equal(time.count, 9);
    assert_true(fabs(time.centre - 0.8) < 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slower_machine_is_no_regression_unless_times_are_absolute),
        cmocka_unit_test(time_must_pass_the_threshold),
        cmocka_unit_test(a_ratio_that_moved_against_the_reference_must_go_further),
        cmocka_unit_test(time_must_be_significant),
        cmocka_unit_test(a_small_slowdown_everywhere_fails_as_a_whole),
        cmocka_unit_test(samples_that_lost_their_cpu_are_not_evidence),
        cmocka_unit_test(stats_are_judged_against_base_and_against_a_budget),
        cmocka_unit_test(changed_work_is_not_comparable),
        cmocka_unit_test(between_cpu_models_only_timing_is_advice),
        cmocka_unit_test(between_huge_page_modes_memory_is_advice_too),
        cmocka_unit_test(a_sliced_run_is_compared_with_an_unsliced_one_by_totals),
        cmocka_unit_test(a_pass_rules_out_three_thresholds_in_every_cell_and_strict_one),
        cmocka_unit_test(a_gain_in_memory_does_not_pass_a_time_that_is_not_known),
        cmocka_unit_test(the_whole_allows_for_the_speed_of_the_machine),
        cmocka_unit_test(two_labels_of_a_run_are_judged_round_by_round),
        cmocka_unit_test(noise_alone_seldom_fails_and_a_quarter_slower_is_caught),
        cmocka_unit_test(cells_do_not_depend_on_the_order_of_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
