/* The figures of a rest, and their verdicts, on invented curves and runs. */
// test_tags=one-thread
#include "support/invented_runs.h"

#include "benchmark/measure/worker/rest.h"
#include "benchmark/present/summary_sections.h"

/* A point each millisecond, as a letter for its phase, its RSS in MiB and its live MiB. */
static rest_figures figures_of(const char *curve)
{
    static timeline line;
    static const char letters[] = "gsdr";
    work_phase phases[TIMELINE_POINTS];
    text_list words = text_split(curve, ' ');
    for (line.count = 0; line.count < words.count; line.count++) {
        const char *word = words.items[line.count];
        char *slash;
        int64_t rss = strtoll(word + 1, &slash, 10);
        phases[line.count] = (work_phase)(strchr(letters, *word) - letters);
        line.points[line.count] = (timeline_point){(int64_t)line.count * 1000, rss * MIB,
                                                   strtoll(slash + 1, NULL, 10) * MIB};
    }
    return rest_figures_of(&line, phases);
}

#define LOAD "g50/50 s100/100 s105/100 s118/100 s122/100 d122/100 "

TEST(memory_is_back_once_half_of_what_was_freed_stays_away)
{
    rest_figures slow = figures_of(LOAD "d122/20 r100/20 r83/20 r82/20 r30/20 g130/100");
    assert_int_equal(slow.steady_rss, 120 * MIB);
    assert_int_equal(slow.steady_live, 100 * MIB);
    assert_int_equal(slow.rested_rss, 30 * MIB);
    assert_int_equal(slow.return_ns, 4000000);
    assert_int_equal(slow.watched_ns, 5000000);
    assert_int_equal(figures_of(LOAD "d25/20 r25/20 r25/20").return_ns, 1000000);
    assert_int_equal(figures_of(LOAD "d25/20 r99/20 r25/20").return_ns, 3000000);
}

TEST(what_did_not_come_back_or_was_not_measured_is_never_0)
{
    rest_figures kept = figures_of(LOAD "d122/20 r25/20 r83/20 g20/20");
    assert_true(kept.return_ns == -1 && kept.watched_ns == 3000000);
    rest_figures little = figures_of(LOAD "d100/98 r100/98");
    assert_true(little.return_ns == -1 && little.watched_ns == -1);
    rest_figures cut = figures_of(LOAD "d25/20");
    assert_true(cut.steady_rss == -1 && cut.rested_rss == -1 && cut.return_ns == -1);
}

#define NEVER NOT_MEASURED
#define SECOND INT64_C(1000000000)

static row_list resting(int64_t steady_mib, int64_t rested_mib, int64_t return_ns)
{
    return ALTERED("off", (sample->steady_rss_bytes = steady_mib * MIB,
                           sample->rested_rss_bytes = rested_mib * MIB,
                           sample->return_ns = return_ns, sample->watched_ns = 10 * SECOND));
}

static void assert_worse_than_prompt(row_list after, aspect why)
{
    assert_first(judge(resting(90, 20, SECOND), after, usual), EXIT_FINDING, VERDICT_WORSE, why);
}

TEST(each_figure_of_a_rest_can_fail_a_comparison)
{
    assert_all_same(resting(90, 20, SECOND), resting(92, 21, SECOND * 5 / 4), usual);
    assert_all_same(resting(90, 90, NEVER), resting(90, 90, NEVER), usual);
    assert_worse_than_prompt(resting(100, 20, SECOND), ASPECT_STEADY_MEMORY);
    assert_worse_than_prompt(resting(90, 30, SECOND), ASPECT_RESTED_MEMORY);
    assert_worse_than_prompt(resting(90, 20, 2 * SECOND), ASPECT_RETURN_TIME);
    assert_worse_than_prompt(resting(90, 20, NEVER), ASPECT_RETURN_TIME);
    assert_first(judge(resting(90, 20, NEVER), resting(90, 20, SECOND), usual), EXIT_WELL,
                 VERDICT_BETTER, ASPECT_RETURN_TIME);
}

TEST(a_side_without_the_figures_is_not_judged)
{
    assert_int_equal(status_of(judge(resting(90, 20, SECOND), steady(), usual)), EXIT_TROUBLE);
    row_list unwatched = EACH(resting(90, 20, NEVER), sample->watched_ns = NOT_MEASURED);
    assert_first(judge(resting(90, 20, SECOND), unwatched, usual), EXIT_TROUBLE,
                 VERDICT_INCONCLUSIVE, ASPECT_RETURN_TIME);
}

/* Of ten rounds, the first so many return, after 1, 2, 3... seconds. */
static return_times returning_in(int64_t rounds)
{
    cell_set cells = cells_group(
        EACH(resting(90, 20, NEVER),
             sample->return_ns = sample->round < rounds ? (sample->round + 1) * SECOND : NEVER));
    return summary_return_times(cells_find(cells.groups, "je", "off"));
}

TEST(rounds_without_a_return_count_as_the_slowest)
{
    estimate all = returning_in(10).time, most = returning_in(6).time;
    assert_true(all.low == 1e9 && all.centre == 5.5e9 && all.high == 1e10);
    assert_true(most.low == 1e9 && most.centre == 5.5e9 && isnan(most.high) && most.count == 6);
    assert_true(isnan(returning_in(5).time.centre));
    assert_int_equal(returning_in(0).watched, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_back_once_half_of_what_was_freed_stays_away),
        cmocka_unit_test(what_did_not_come_back_or_was_not_measured_is_never_0),
        cmocka_unit_test(each_figure_of_a_rest_can_fail_a_comparison),
        cmocka_unit_test(a_side_without_the_figures_is_not_judged),
        cmocka_unit_test(rounds_without_a_return_count_as_the_slowest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
