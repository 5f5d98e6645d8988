/* Verdicts on counts of instructions, and how they stand in for times. */
#include "support/invented_runs.h"

#include "benchmark/present/changes.h"
#include "benchmark/rows/functions.h"

/* One round of the cells of steady(). */
static row_list counts(void)
{
    return EACH(invent((recipe){.workloads = 2, .rounds = 1}), ({
                    sample->pass = sample->timer = ROW_COUNTED;
                    sample->wall_ns = sample->peak_rss_bytes = NOT_MEASURED;
                    sample->instructions = 100001;
                    sample->system_calls = 100;
                    sample->functions = "malloc=50000 free=30000 refill=20001";
                    sample->compiler = "gcc 12";
                    sample->libc = "glibc 2.36";
                    sample->architecture = "x86_64";
                }));
}

static bool is_changed(const row *sample)
{
    return text_equal(sample->workload, "a") && text_equal(sample->mode, "off");
}

#define CHANGED(statement) EACH(counts(), is_changed(sample) ? (void)(statement) : (void)0)

static row_list elsewhere(row_list rows)
{
    return EACH(rows, sample->cpu_model = "another");
}

static row_list joined(row_list a, row_list b)
{
    row_list both = {0};
    for (size_t i = 0; i < a.count + b.count; i++)
        ARENA_APPEND(both.items, both.count, i < a.count ? a.items[i] : b.items[i - a.count]);
    return both;
}

static comparison against_counts(row_list after)
{
    return judge(counts(), after, usual);
}

static void assert_says(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' lacks '%s'", text, part);
}

TEST(half_a_percent_is_the_threshold_on_any_machine)
{
    comparison same = against_counts(elsewhere(CHANGED(sample->instructions += 500)));
    assert_int_equal(status_of(same), EXIT_WELL);
    assert_int_equal(same.counts[VERDICT_SAME], 6);
    assert_says(changes_summary(&same), "nothing was timed; memory was not measured");
    assert_first(against_counts(elsewhere(CHANGED(sample->instructions += 501))), EXIT_FINDING,
                 VERDICT_WORSE, ASPECT_INSTRUCTIONS);
    assert_first(against_counts(CHANGED(sample->instructions -= 501)), EXIT_WELL, VERDICT_BETTER,
                 ASPECT_INSTRUCTIONS);
}

TEST(more_system_calls_are_worse_even_with_fewer_instructions)
{
    assert_int_equal(status_of(against_counts(CHANGED(sample->system_calls += 4))), EXIT_WELL);
    assert_first(against_counts(CHANGED((sample->system_calls += 5, sample->instructions /= 2))),
                 EXIT_FINDING, VERDICT_WORSE, ASPECT_SYSTEM_CALLS);
}

TEST(the_functions_that_changed_are_named)
{
    comparison whole = against_counts(
        CHANGED((sample->instructions += 4010,
                 sample->functions = "malloc=52000 free=30010 operator==23000 =x junk")));
    assert_string_equal(text_join(whole.cells[0].causes, ", "),
                        "operator= +23.00, refill -20.00, malloc +2.00");
    whole = against_counts(CHANGED((sample->instructions += 4000, sample->functions = "")));
    assert_int_equal(whole.cells[0].causes.count, 0);

    function_counts some = {0};
    functions_add(&some, "tiny", 1);
    functions_add(&some, "operator new", 10000);
    functions_add(&some, "free", 15000);
    functions_add(&some, "operator new", 10000);
    assert_string_equal(functions_spell(some), "operator_new=20000 free=15000");
}

static void assert_not_judged(comparison whole, const char *why)
{
    assert_int_equal(status_of(whole), EXIT_TROUBLE);
    assert_says(last_line(whole), why);
}

TEST(counts_that_cannot_be_compared_are_not_judged)
{
    assert_not_judged(against_counts(CHANGED(sample->seed = 2)), "one --seed");
    assert_not_judged(against_counts(CHANGED(sample->architecture = "aarch64")), "architecture");
    assert_not_judged(against_counts(CHANGED(sample->system_calls = NOT_MEASURED)), "not counted");
    assert_not_judged(against_counts(CHANGED(sample->ops++)), "the work changed");
    row_list unsteady = CHANGED(sample->instructions += 1000);
    assert_not_judged(against_counts(joined(counts(), EACH(unsteady, sample->round = 1))),
                      "differ among themselves");
    comparison_rules rounded = usual;
    rounded.after_rounding = 0.05;
    assert_not_judged(judge(counts(), CHANGED(sample->instructions = 100000), rounded), "rounded");
    row_list reference = {counts().items, 1};
    assert_not_judged(judge(reference, reference, usual), "no timing in common");
}

TEST(another_compiler_or_libc_is_said)
{
    comparison whole = against_counts(EACH(counts(), sample->compiler = "gcc 14"));
    assert_int_equal(whole.notes.count, 1);
    assert_says(whole.notes.items[0], "BASE: gcc 12; NEW: gcc 14");
    assert_says(changes_summary(&whole), "the compiler differs");
    whole = against_counts(EACH(counts(), sample->libc = "glibc 2.41"));
    assert_says(changes_summary(&whole), "the libc differs");
    whole = judge(EACH(counts(), sample->allocator_digest = "1"),
                  EACH(counts(), sample->allocator_digest = "2"), usual);
    assert_says(changes_summary(&whole), "the libc differs");
    assert_int_equal(against_counts(counts()).notes.count, 0);
}

static row_list times(double slowdown)
{
    return invent((recipe){.workloads = 3, .rounds = 10, .slowdown = slowdown, .slowed = 3});
}

static row_list with_counts(row_list timed, row_list counted)
{
    row_list third = EACH(((row_list){counts().items, 3}), sample->workload = "c");
    return joined(joined(timed, counted), third);
}

TEST(counts_stand_in_for_times_only_between_unlike_machines)
{
    row_list base = with_counts(times(0), counts());
    assert_int_equal(status_of(judge(base, with_counts(times(1), counts()), usual)), EXIT_FINDING);
    comparison whole = judge(base, elsewhere(with_counts(times(1), counts())), usual);
    assert_int_equal(status_of(whole), EXIT_WELL);
    assert_int_equal(whole.overall_worse, 0);
    assert_says(changes_summary(&whole), "counts stand in for the times");
    assert_first(
        judge(base, elsewhere(with_counts(times(0), CHANGED(sample->instructions *= 2))), usual),
        EXIT_FINDING, VERDICT_WORSE, ASPECT_INSTRUCTIONS);
}

TEST(a_time_without_its_own_count_is_not_judged_elsewhere)
{
    comparison whole =
        judge(joined(times(0), counts()), elsewhere(joined(times(0), counts())), usual);
    assert_not_judged(whole, "c x1: time is only advice");
    assert_false(whole.instructions.stand_in);
    assert_not_judged(judge(times(0), elsewhere(with_counts(times(0), counts())), usual), "advice");
}

static comparison with_memory(int64_t more, const char *kernel, const char *pages)
{
    row_list before = EACH(times(0), sample->peak_rss_bytes = MIB);
    row_list after = EACH(times(0), sample->peak_rss_bytes = MIB + more);
    return judge(
        EACH(with_counts(before, counts()), (sample->kernel = "6.1", sample->thp_mode = "never")),
        EACH(elsewhere(with_counts(after, counts())),
             (sample->kernel = kernel, sample->thp_mode = pages)),
        usual);
}

TEST(counts_do_not_stand_in_for_memory)
{
    assert_first(with_memory(MIB, "6.1", "never"), EXIT_FINDING, VERDICT_WORSE, ASPECT_MEMORY);
    assert_int_equal(status_of(with_memory(MIB, "6.12", "never")), EXIT_WELL);
    assert_first(with_memory(3 * (int64_t)MIB, "6.12", "never"), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_MEMORY);
    assert_not_judged(with_memory(0, "6.1", "always"), "peak RSS is only advice");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(half_a_percent_is_the_threshold_on_any_machine),
        cmocka_unit_test(more_system_calls_are_worse_even_with_fewer_instructions),
        cmocka_unit_test(the_functions_that_changed_are_named),
        cmocka_unit_test(counts_that_cannot_be_compared_are_not_judged),
        cmocka_unit_test(another_compiler_or_libc_is_said),
        cmocka_unit_test(counts_stand_in_for_times_only_between_unlike_machines),
        cmocka_unit_test(a_time_without_its_own_count_is_not_judged_elsewhere),
        cmocka_unit_test(counts_do_not_stand_in_for_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
