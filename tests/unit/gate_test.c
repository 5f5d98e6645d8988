/* The gate's rules as a whole, by simulation: its own scheduler and review, on invented samples. */
// test_tags=one-thread
#include "support/invented_runs.h"

#include "base/quantity.h"
#include "commands/gate/gate.h"

enum { CELLS = 4, TRIALS = 50, MOST_ROUNDS = 60 };

/* Only the first cell is slower. Stalls are tenfold, and strike every cell. */
typedef struct world {
    double slowdown, stalls_of_old, stalls_of_new;
    double spread; /* of a sample, on top of the machine's own stalls; 0 for 2% */
    bool stalls_are_lost_cpu;
    double slowdown_of_all;
    int budget_rounds; /* of each cell; 0 for MOST_ROUNDS */
} world;

static const int64_t HOUR = 3600 * SECOND;
static world truth;
static gate job = {.settings.verdict = {NAN, NAN, 50, NAN, .memory_floor = MIB / 8},
                   .labels = {"old", "new"}};

static void prepare(schedule_group *group, const sample_order *order)
{
    (void)group;
    (void)order;
}

static bool take(const sample_order *order, row *result)
{
    bool is_new = text_equal(result->allocator, "new");
    double ns = 1e7 * exp(noise_timing(&source, truth.spread > 0 ? truth.spread : 0.02));
    ns *= is_new && order->group == job.planned.groups ? 1 + truth.slowdown : 1;
    ns *= is_new ? 1 + truth.slowdown_of_all : 1;
    bool is_stalled = erand48(source.state) < (is_new ? truth.stalls_of_new : truth.stalls_of_old);
    /* A round stands for an hour, so that the real clock has no say. */
    job.planned.groups[order->group - job.planned.groups].spent_ns =
        order->round * HOUR + (order->group - job.planned.groups) * 60 * SECOND;
    result->status = "ok";
    result->ops = 1000;
    result->wall_ns = llround(is_stalled ? 10 * ns : ns);
    result->lost_cpu_ns = is_stalled && truth.stalls_are_lost_cpu ? llround(9 * ns) : 0;
    return true;
}

static void review(const schedule *planned, row_list rows)
{
    gate_review(planned, rows);
    for (size_t g = 0; g < CELLS; g++)
        planned->groups[g].is_settled |= rows.count >= (size_t)SIDES * CELLS * MOST_ROUNDS;
}

static row_list run_gate(void)
{
    static const executor invented = {prepare, .take = take};
    static allocator sides[SIDES] = {{.label = "old", .name = "", .version = "", .file = ""},
                                     {.label = "new", .name = "", .version = "", .file = ""}};
    static contender both[SIDES] = {{&sides[0], .mode = MODE_off}, {&sides[1], .mode = MODE_off}};
    static const char *const names[CELLS] = {"a", "b", "c", "d"};
    job.quiet_budget_ns = HOUR * CELLS * (truth.budget_rounds ? truth.budget_rounds : MOST_ROUNDS);
    job.planned = (schedule){&invented,
                             arena_alloc(CELLS, sizeof(schedule_group)),
                             CELLS,
                             .rounds = 1,
                             .fewest_rounds = COMPARISON_FEWEST_ROUNDS,
                             .review = review,
                             .context = &job,
                             .budget_ns = job.quiet_budget_ns};
    for (size_t g = 0; g < CELLS; g++) {
        schedule_group *group = &job.planned.groups[g];
        *group = (schedule_group){names[g], row_empty(), both, .count = SIDES};
        group->common.run_id = "run";
        group->common.workload = names[g];
        group->common.pass = "throughput";
        group->common.threads = group->common.sequential = 1;
    }
    return schedule_run(&job.planned, NULL);
}

typedef struct tally {
    int passed, failed, not_judged;
    size_t rounds;    /* of a cell, on average */
    int named_a_cell; /* as worse */
} tally;

static tally simulate(const char *name, world how)
{
    truth = how;
    source = (noise){{4, 5, 6}};
    int statuses[3] = {0}, named_a_cell = 0;
    size_t samples = 0;
    for (int i = 0; i < TRIALS; i++) {
        row_list rows = run_gate();
        comparison whole = gate_judge(&job, rows);
        statuses[status_of(whole)]++;
        named_a_cell += whole.counts[VERDICT_WORSE] > 0;
        samples += rows.count;
        arena_release();
    }
    tally found = {statuses[EXIT_WELL], statuses[EXIT_FINDING], statuses[EXIT_TROUBLE],
                   samples / TRIALS / CELLS / SIDES, named_a_cell};
    print_message("# %s: %d passed, %d failed, %d not judged, after %zu rounds\n", name,
                  found.passed, found.failed, found.not_judged, found.rounds);
    return found;
}

TEST(identical_code_passes_and_stops_early)
{
    tally found = simulate("identical", (world){0});
    assert_in_range(found.passed, 48, TRIALS);
    assert_in_range(found.failed, 0, 1);
    assert_in_range(found.rounds, 8, MOST_ROUNDS / 2);
}

TEST(a_slowdown_of_one_cell_is_caught)
{
    assert_in_range(simulate("5% slower", (world){.slowdown = 0.05}).failed, 45, TRIALS);
    assert_int_equal(simulate("25% slower", (world){.slowdown = 0.25}).failed, TRIALS);
}

TEST(a_failure_of_the_cells_together_goes_on_to_name_one)
{
    tally found = simulate("all 5% slower", (world){.slowdown_of_all = 0.05, .budget_rounds = 15});
    assert_int_equal(found.failed, TRIALS);
    assert_in_range(found.named_a_cell, 40, TRIALS);
}

TEST(noise_buys_no_pass_and_no_failure)
{
    assert_in_range(simulate("9% slower, in noise", (world){0.09, .spread = 0.1}).passed, 0, 2);
    tally found = simulate("identical, in noise", (world){.spread = 0.1});
    assert_in_range(found.passed, 45, TRIALS);
    assert_in_range(found.failed, 0, 1);
}

TEST(stalls_fail_only_if_they_are_one_sided_and_its_own)
{
    const double often = 1.0 / 7;
    tally found = simulate("NEW stalls", (world){.stalls_of_new = often});
    assert_in_range(found.failed, 45, TRIALS);
    assert_in_range(found.passed, 0, 2);
    found = simulate("both stall", (world){0, .stalls_of_old = often, often});
    assert_in_range(found.passed, 40, TRIALS);
    assert_in_range(found.failed, 0, 1);
    found =
        simulate("NEW loses its CPU", (world){.stalls_of_new = often, .stalls_are_lost_cpu = true});
    assert_in_range(found.failed, 0, 1);
}

/* One cell, whose samples all take a second. */
static row_list even_pair(int rounds)
{
    row_list rows = invent((recipe){1, .rounds = rounds});
    for (row *sample = rows.items; sample < rows.items + rows.count; sample++) {
        if (row_is_reference(sample))
            continue;
        sample->allocator = text_equal(sample->mode, "on") ? "new" : "old";
        sample->mode = "off";
        sample->allocs = sample->bytes_allocated = NOT_MEASURED;
        sample->wall_ns = SECOND;
        sample->lost_cpu_ns = 0;
    }
    return rows;
}

/* NEW takes four times as long in round 5, and OLD in another. */
static int status_with_stall(int rounds, int round_of_old, bool is_lost_cpu)
{
    row_list rows = even_pair(rounds);
    for (row *sample = rows.items; sample < rows.items + rows.count; sample++) {
        if (sample->round != (text_equal(sample->allocator, "new") ? 5 : round_of_old))
            continue;
        sample->wall_ns = 4 * SECOND;
        sample->lost_cpu_ns = is_lost_cpu ? 3 * SECOND : 0;
    }
    return status_of(gate_judge(&job, rows));
}

/* NEW takes 1.8 times as long in the first rounds of 80. */
static int status_with_short_stalls(int count)
{
    row_list rows = even_pair(80);
    for (row *sample = rows.items; sample < rows.items + rows.count; sample++)
        if (text_equal(sample->allocator, "new") && sample->round < count)
            sample->wall_ns = SECOND * 18 / 10;
    return status_of(gate_judge(&job, rows));
}

TEST(short_stalls_of_new_alone_do_not_pass_on_their_mean_cost)
{
    assert_int_equal(status_with_short_stalls(2), EXIT_WELL);
    assert_int_equal(status_with_short_stalls(7), EXIT_TROUBLE); /* 7% in all, below the bound */
    assert_int_equal(status_with_short_stalls(10), EXIT_FINDING);
}

TEST(one_long_stall_of_new_alone_is_not_passed_until_it_proves_cheap)
{
    assert_int_equal(status_with_stall(22, -1, false), EXIT_TROUBLE);
    assert_int_equal(status_with_stall(90, -1, false), EXIT_TROUBLE);
    assert_int_equal(status_with_stall(110, -1, false), EXIT_WELL);
    assert_int_equal(status_with_stall(22, 9, false), EXIT_WELL);
    assert_int_equal(status_with_stall(22, -1, true), EXIT_WELL);
}

TEST(the_whole_budget_is_there_for_the_first_32_rounds)
{
    truth = (world){0};
    source = (noise){{4, 5, 6}};
    row_list rows = run_gate();
    for (int rounds = 7; rounds <= 8; rounds++) {
        for (size_t g = 0; g < CELLS; g++) {
            job.planned.groups[g].rounds = rounds;
            job.planned.groups[g].spent_ns = job.planned.budget_ns / CELLS / 2;
        }
        gate_review(&job.planned, rows);
        assert_int_equal(job.planned.groups[0].is_settled, rounds * CELLS >= 32);
    }
}

TEST(stalls_fail_between_two_runs_unless_base_or_the_reference_had_them_too)
{
#define STALLING(when) EACH(invent((recipe){2, .rounds = 70}), sample->wall_ns *= (when) ? 10 : 1)
    row_list calm = invent((recipe){2, .rounds = 70});
    row_list stalling = STALLING(sample->round % 7 == 0 && text_equal(sample->mode, "off"));
    const check *found =
        assert_first(judge(calm, stalling, usual), EXIT_FINDING, VERDICT_WORSE, ASPECT_STALLS);
    assert_true(fabs(found->change.centre - 9.0 / 7) < 1e-6);
    assert_all_same(stalling, stalling, usual);
    assert_all_same(calm, STALLING(sample->round % 14 == !row_is_reference(sample)), usual);
}

/* In multiples of the budget that it began with. */
static int64_t budget_in(world how, int64_t users_budget_ns)
{
    truth = how;
    job.settings.run.budget_ns = users_budget_ns;
    run_gate();
    job.settings.run.budget_ns = 0;
    return job.planned.budget_ns / job.quiet_budget_ns;
}

TEST(only_a_busy_machine_doubles_the_budget_and_never_the_users)
{
    source = (noise){{7, 8, 9}};
    world busy = {.stalls_of_old = 0.3, .stalls_of_new = 0.3, .stalls_are_lost_cpu = true};
    assert_int_equal(budget_in(busy, 0), 2);
    assert_int_equal(budget_in(busy, HOUR * CELLS * MOST_ROUNDS), 1);
    busy.stalls_are_lost_cpu = false;
    assert_int_equal(budget_in(busy, 0), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(identical_code_passes_and_stops_early),
        cmocka_unit_test(a_slowdown_of_one_cell_is_caught),
        cmocka_unit_test(a_failure_of_the_cells_together_goes_on_to_name_one),
        cmocka_unit_test(noise_buys_no_pass_and_no_failure),
        cmocka_unit_test(stalls_fail_only_if_they_are_one_sided_and_its_own),
        cmocka_unit_test(short_stalls_of_new_alone_do_not_pass_on_their_mean_cost),
        cmocka_unit_test(one_long_stall_of_new_alone_is_not_passed_until_it_proves_cheap),
        cmocka_unit_test(the_whole_budget_is_there_for_the_first_32_rounds),
        cmocka_unit_test(stalls_fail_between_two_runs_unless_base_or_the_reference_had_them_too),
        cmocka_unit_test(only_a_busy_machine_doubles_the_budget_and_never_the_users),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
