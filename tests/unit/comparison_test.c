/* Verdicts on invented runs, and how often noise alone gets a wrong one. */
#include "support/noise.h"
#include "support/unit.h"

#include "analysis/comparison.h"

enum { MIB = 1 << 20 };

typedef struct recipe {
    int workloads, rounds;
    double spread;   /* of a sample; 0 for no noise at all */
    double machine;  /* the logarithm of how much slower everything is */
    double slowdown; /* of je, in the first `slowed` workloads */
    int slowed;
} recipe;

static noise source;

static const comparison_rules usual = {.threshold = 0.1,
                                       .overall_threshold = 0.05,
                                       .latency_threshold = 0.5,
                                       .budget = NAN,
                                       .memory_floor = 4 * MIB};

/* Each workload has system/direct, je/off at 0.8 of its time, and je/on at 0.88. */
static row_list invent(recipe how)
{
    static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    static const char *const modes[] = {"direct", "off", "on"};
    static const double times[] = {1e7, 0.8e7, 0.88e7};
    row_list rows = {arena_alloc(3 * (size_t)how.workloads * (size_t)how.rounds, sizeof(row)), 0};
    for (int i = 0; i < how.rounds * how.workloads; i++) {
        double moment = how.machine + 5 * how.spread * noise_normal(&source);
        for (int m = 0; m < 3; m++) {
            row *sample = &rows.items[rows.count++];
            double own = how.spread > 0 ? noise_timing(&source, how.spread) : 0;
            double slowdown = m > 0 && i % how.workloads < how.slowed ? how.slowdown : 0;
            *sample = row_empty();
            sample->run_id = "run";
            sample->workload = names[i % how.workloads];
            sample->params = "live=1k:sizes=16";
            sample->allocator = m ? "je" : "system";
            sample->mode = modes[m];
            sample->pass = "throughput";
            sample->status = "ok";
            sample->swap_guard = m ? "held" : "";
            sample->cpu_model = "one";
            sample->threads = sample->seed = sample->workload_version = 1;
            sample->round = i / how.workloads;
            sample->ops = 1000;
            sample->wall_ns = llround(times[m] * (1 + slowdown) * exp(moment + own));
            sample->peak_rss_bytes = 100 * MIB;
            sample->live_blocks = m ? 0 : NOT_MEASURED;
            sample->allocs = m == 2 ? 1234567 : NOT_MEASURED;
            sample->bytes_allocated = m == 2 ? 7654321 : NOT_MEASURED;
        }
    }
    return rows;
}

static row_list steady(void)
{
    return invent((recipe){.workloads = 2, .rounds = 10});
}

static comparison judge(row_list before, row_list after, comparison_rules rules)
{
    cell_set *sides = arena_alloc(2, sizeof *sides);
    sides[0] = cells_group(before);
    sides[1] = cells_group(after);
    return comparison_make(&sides[0], &sides[1], rules);
}

/* A steady run, with the statement applied to each `sample` of workload a in that mode. */
#define ALTERED(which, statement)                                                                  \
    ({                                                                                             \
        row_list altered = steady();                                                               \
        for (row *sample = altered.items; sample < altered.items + altered.count; sample++)        \
            if (text_equal(sample->workload, "a") && text_equal(sample->mode, which))              \
                (statement);                                                                       \
        altered;                                                                                   \
    })

/* The cell that is listed first, which must have this verdict for this aspect. */
static const check *assert_first(comparison whole, int status, verdict expected, aspect why)
{
    assert_int_equal(whole.status, status);
    assert_string_equal(verdict_name(whole.cells[0].verdict), verdict_name(expected));
    assert_string_equal(aspect_name(whole.cells[0].deciding->aspect), aspect_name(why));
    return whole.cells[0].deciding;
}

static const check *assert_worse(row_list after, aspect why)
{
    return assert_first(judge(steady(), after, usual), EXIT_FINDING, VERDICT_WORSE, why);
}

static const check *assert_unsure(row_list after, aspect why)
{
    return assert_first(judge(steady(), after, usual), EXIT_WELL, VERDICT_INCONCLUSIVE, why);
}

static void assert_all_same(row_list before, row_list after, comparison_rules rules)
{
    comparison whole = judge(before, after, rules);
    assert_int_equal(whole.status, EXIT_WELL);
    assert_int_equal(whole.tally[VERDICT_SAME], 4);
}

TEST(a_slower_machine_is_no_regression_unless_times_are_absolute)
{
    row_list slower = invent((recipe){2, 10, .machine = M_LN2});
    assert_all_same(steady(), slower, usual);
    comparison_rules absolute = usual;
    absolute.absolute = true;
    assert_int_equal(judge(steady(), slower, absolute).tally[VERDICT_WORSE], 6);
}

TEST(time_must_pass_the_threshold)
{
    row_list slower = invent((recipe){2, 10, .slowdown = 0.25, .slowed = 1});
    assert_true(fabs(assert_worse(slower, ASPECT_TIME)->change.centre - 0.25) < 1e-6);
    assert_int_equal(judge(slower, steady(), usual).tally[VERDICT_BETTER], 2);
    assert_all_same(steady(), invent((recipe){2, 10, .slowdown = 0.09, .slowed = 1}), usual);
}

TEST(a_ratio_that_moved_against_the_reference_must_go_further)
{
    row_list faster = invent((recipe){2, 10, .machine = -0.4, .slowdown = 0.25, .slowed = 1});
    assert_contains(assert_unsure(faster, ASPECT_TIME)->reason, "moved by -33%");
    assert_int_equal(judge(faster, steady(), usual).tally[VERDICT_BETTER], 0);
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
    assert_int_equal(whole.status, EXIT_FINDING);
    assert_int_equal(whole.tally[VERDICT_WORSE], 0);
    assert_int_equal(whole.overall_worse, 2);
    assert_true(fabs(whole.overall[0].deciding->change.centre - 0.07) < 1e-6);
}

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
    assert_int_equal(judge(steady(), ALTERED("on", sample->allocs = 1236000), rounded).status,
                     EXIT_FINDING);
    assert_worse(ALTERED("on", sample->allocs = 1235000), ASPECT_ALLOCS);
}

TEST(nothing_unmeasured_is_the_same)
{
    assert_unsure(ALTERED("off", sample->wall_ns = 0), ASPECT_TIME);
    assert_unsure(ALTERED("direct", sample->wall_ns = NOT_MEASURED), ASPECT_TIME);
    assert_unsure(ALTERED("off", sample->peak_rss_bytes = NOT_MEASURED), ASPECT_MEMORY);
    assert_unsure(ALTERED("off", sample->peak_rss_bytes = 0), ASPECT_MEMORY);
    assert_unsure(ALTERED("off", sample->live_blocks = NOT_MEASURED), ASPECT_HEALTH);
    assert_unsure(ALTERED("on", sample->allocs = NOT_MEASURED), ASPECT_ALLOCS);
    assert_unsure(ALTERED("on", sample->allocs = 0), ASPECT_ALLOCS);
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

TEST(memory_must_pass_both_the_threshold_and_the_floor)
{
    assert_worse(ALTERED("off", sample->peak_rss_bytes = 115 * MIB), ASPECT_MEMORY);
    assert_all_same(steady(), ALTERED("off", sample->peak_rss_bytes = 109 * MIB), usual);
    row_list none = ALTERED("off", sample->peak_rss_bytes = 0);
    assert_all_same(none, ALTERED("off", sample->peak_rss_bytes = 3 * MIB), usual);
    assert_first(judge(none, steady(), usual), EXIT_FINDING, VERDICT_WORSE, ASPECT_MEMORY);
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
        assert_int_equal(whole.status, EXIT_WELL);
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
    assert_contains(judge(steady(), other, strict).refusal, "only advice");
    other.items[2].allocs++;
    assert_worse(other, ASPECT_ALLOCS);
}

TEST(between_huge_page_modes_memory_is_advice_too)
{
    row_list before = ALTERED("off", sample->thp_mode = "madvise");
    row_list after = ALTERED("off", (sample->thp_mode = "always", sample->peak_rss_bytes *= 3));
    comparison whole = judge(before, after, usual);
    assert_int_equal(assert_first(whole, EXIT_WELL, VERDICT_INCONCLUSIVE, ASPECT_MEMORY)->verdict,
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

TEST(strict_wants_most_timings_decided)
{
    comparison_rules strict = usual;
    strict.strict = true;
    assert_all_same(steady(), steady(), strict);
    row_list wild = invent((recipe){2, 10, .spread = 0.5});
    assert_contains(judge(steady(), wild, usual).refusal, "nothing was judged");
    assert_contains(judge(steady(), wild, strict).refusal, "only 0 of 4 timings");
}

/* Applies the statement to each `sample` of the rows. */
#define EACH(rows, statement)                                                                      \
    ({                                                                                             \
        row_list all = (rows);                                                                     \
        for (row *sample = all.items; sample < all.items + all.count; sample++)                    \
            (statement);                                                                           \
        all;                                                                                       \
    })

static row_list with_second_allocator(void)
{
    return EACH(invent((recipe){4, .rounds = 10}),
                sample->allocator = text_equal(sample->workload, "a") && !row_is_reference(sample)
                                        ? "mine"
                                        : sample->allocator);
}

TEST(strict_holds_for_each_allocator)
{
    row_list hidden =
        EACH(with_second_allocator(),
             sample->lost_cpu_ns = text_equal(sample->allocator, "mine") * sample->wall_ns);
    assert_string_equal(text_join(judge(with_second_allocator(), hidden, usual).unjudged, ","),
                        "mine");
    comparison_rules strict = usual;
    strict.strict = true;
    assert_contains(judge(with_second_allocator(), hidden, strict).refusal,
                    "0 of 2 timings of 'mine'");
}

TEST(the_whole_allows_for_the_speed_of_the_machine)
{
    row_list before = invent((recipe){8, .rounds = 10});
    comparison whole = judge(
        before, invent((recipe){8, 10, .machine = -0.22, .slowdown = 0.07, .slowed = 8}), usual);
    assert_int_equal(whole.status, EXIT_WELL);
    assert_contains(whole.overall[0].deciding->reason, "moved by -20%");
    whole = judge(before, invent((recipe){8, 10, .machine = 0.22, .slowdown = 0.07, .slowed = 8}),
                  usual);
    assert_int_equal(whole.overall_worse, 2);
}

static row_list program(double slower, int64_t frees)
{
    return EACH(invent((recipe){1, 10, .machine = log(slower)}),
                (sample->workload = "program", sample->timer = "hyperfine",
                 sample->live_blocks = NOT_MEASURED, sample->frees = frees));
}

TEST(a_program_is_judged_by_its_own_time_and_its_frees)
{
    assert_int_equal(judge(program(1, 9), program(1.05, 9), usual).tally[VERDICT_SAME], 3);
    assert_first(judge(program(1, 9), program(3.5, 9), usual), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_OWN_TIME);
    assert_contains(judge(program(1, 9), program(1.3, 9), usual).refusal, "use gate");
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
    assert_int_equal(judge(before, before, usual).tally[VERDICT_SAME], 3);
    const char *const worse[][2] = {
        {"rps:higher:400 p99:lower:2000:ns errors:lower:0", "own metric rps"},
        {"rps:higher:1000 p99:lower:5000:ns errors:lower:0", "own metric p99"},
        {"rps:higher:1000 p99:lower:2000:ns errors:lower:3", "own metric errors"}};
    for (size_t i = 0; i < LENGTH(worse); i++)
        assert_string_equal(
            check_name(assert_first(judge(before, server(worse[i][0]), usual), EXIT_FINDING,
                                    VERDICT_WORSE, ASPECT_OWN_METRIC)),
            worse[i][1]);
    assert_contains(judge(before, server("rps:higher:1000 errors:lower:0"), usual).refusal,
                    "in 0 rounds");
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
    assert_int_equal(judge(before, with_tails(75, 580), usual).tally[VERDICT_SAME], 4);
    assert_first(judge(before, with_tails(30, 640), usual), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_ALLOC_P999);
    assert_first(judge(before, with_tails(90, 400), usual), EXIT_FINDING, VERDICT_WORSE,
                 ASPECT_FREE_P99);
    assert_first(judge(before, with_tails(30, NOT_MEASURED), usual), EXIT_WELL,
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
    assert_int_equal(GROWN(released_rss_bytes, 9 * MIB, 0).tally[VERDICT_SAME], 4);
    assert_first(GROWN(cpu_ns, 8000000, 16000000), EXIT_FINDING, VERDICT_WORSE, ASPECT_CPU);
    comparison waits_less =
        judge(EACH(invent((recipe){2, 10, .machine = M_LN2}), sample->cpu_ns = 8000000),
              EACH(steady(), sample->cpu_ns = 8000000), usual);
    assert_int_equal(waits_less.status, EXIT_WELL);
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
    assert_contains(comparison_between(apart, "old", "new", rules).refusal, "0 usable rounds");
}

TEST(noise_alone_seldom_fails_and_a_quarter_slower_is_caught)
{
    enum { TRIALS = 100 };
    /* With no threshold to hide behind, what is left is the rate of the tests themselves. */
    comparison_rules bare = {.budget = NAN};
    int alarms = 0, bare_alarms = 0, caught = 0;
    size_t same = 0;
    source = (noise){{7, 8, 9}};
    for (int trial = 0; trial < TRIALS; trial++) {
        row_list before = invent((recipe){5, 20, .spread = 0.04});
        row_list after = invent((recipe){5, 20, 0.04, .machine = 0.5});
        comparison whole = judge(before, after, usual);
        alarms += whole.status != EXIT_WELL;
        same += whole.tally[VERDICT_SAME];
        bare_alarms += judge(before, after, bare).status == EXIT_FINDING;
        row_list slower = invent((recipe){5, 20, 0.04, .slowdown = 0.25, .slowed = 1});
        caught += judge(before, slower, usual).status == EXIT_FINDING;
        arena_release();
    }
    print_message("# of %d: %d false alarms, %d without a threshold, %d caught; %zu cells same\n",
                  TRIALS, alarms, bare_alarms, caught, same);
    assert_in_range(alarms, 0, 1);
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
    series ratios = cells_ratios(off, cells_reference(&cells.groups[2]), ROW_FIELD(wall_ns));
    assert_int_equal(ratios.count, 9);
    assert_true(ratios.values[0] == 0.8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slower_machine_is_no_regression_unless_times_are_absolute),
        cmocka_unit_test(time_must_pass_the_threshold),
        cmocka_unit_test(a_ratio_that_moved_against_the_reference_must_go_further),
        cmocka_unit_test(time_must_be_significant),
        cmocka_unit_test(a_small_slowdown_everywhere_fails_as_a_whole),
        cmocka_unit_test(one_bad_sample_is_enough),
        cmocka_unit_test(counts_are_compared_for_one_seed_and_as_far_as_their_digits_go),
        cmocka_unit_test(nothing_unmeasured_is_the_same),
        cmocka_unit_test(samples_that_lost_their_cpu_are_not_evidence),
        cmocka_unit_test(memory_must_pass_both_the_threshold_and_the_floor),
        cmocka_unit_test(stats_are_judged_against_base_and_against_a_budget),
        cmocka_unit_test(changed_work_is_not_comparable),
        cmocka_unit_test(between_cpu_models_only_timing_is_advice),
        cmocka_unit_test(between_huge_page_modes_memory_is_advice_too),
        cmocka_unit_test(a_sliced_run_is_compared_with_an_unsliced_one_by_totals),
        cmocka_unit_test(strict_wants_most_timings_decided),
        cmocka_unit_test(strict_holds_for_each_allocator),
        cmocka_unit_test(the_whole_allows_for_the_speed_of_the_machine),
        cmocka_unit_test(a_program_is_judged_by_its_own_time_and_its_frees),
        cmocka_unit_test(metrics_are_judged_in_their_own_direction),
        cmocka_unit_test(tail_latency_has_a_threshold_and_a_floor),
        cmocka_unit_test(memory_and_cpu_outside_the_peak_and_the_wall_time_are_judged),
        cmocka_unit_test(two_labels_of_a_run_are_judged_round_by_round),
        cmocka_unit_test(noise_alone_seldom_fails_and_a_quarter_slower_is_caught),
        cmocka_unit_test(cells_do_not_depend_on_the_order_of_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
