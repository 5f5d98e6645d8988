/* Whole searches on invented programs, down to the winner that their fresh rounds give. */
// test_tags=one-thread
#include "support/unit.h"

#include "benchmark/analysis/winner.h"
#include "statistics/search.h"
#include "support/noise.h"

enum { ALLOCATORS = 4, EACH = 8, SETTINGS = ALLOCATORS * EACH };

/* All are logarithms, and the effects of settings add up. */
typedef struct program {
    double plain[ALLOCATORS][SEARCH_MEASURES], effects[SETTINGS][SEARCH_MEASURES];
    uint64_t crashes; /* with any of these settings */
    double spread;
    double slow_spells; /* the machine is so much slower for a dozen runs or so, half of the time */
} program;

typedef struct result {
    bool is_tie;
    double cost, memory, spent;
    uint64_t settings;
} result;

static noise source;

static double truth(const program *it, size_t allocator, uint64_t settings, search_measure measure)
{
    double sum = it->plain[allocator][measure];
    for (size_t i = 0; i < SETTINGS; i++)
        sum += settings >> i & 1 ? it->effects[i][measure] : 0;
    return sum;
}

/* The run in which the machine changes its speed has some of each. */
static double slowness(const program *it, bool *is_slow)
{
    if (erand48(source.state) >= 1.0 / 12)
        return *is_slow ? it->slow_spells : 0;
    *is_slow = !*is_slow;
    return erand48(source.state) * it->slow_spells;
}

static search_field shuffled(search_field field)
{
    for (size_t i = 1; i < field.count; i++) {
        size_t other = (size_t)nrand48(source.state) % (i + 1);
        search_candidate *own = field.items[i];
        field.items[i] = field.items[other];
        field.items[other] = own;
    }
    return field;
}

static row final_row(const search *state, const search_candidate *who, double cost, double memory)
{
    row sample = row_empty();
    sample.workload = "program";
    sample.pass = "throughput";
    sample.status = "ok";
    sample.mode = "direct";
    sample.goal = state->task.wants_least_memory ? "memory" : "speed";
    sample.allocator =
        who->allocator || who->settings
            ? arena_format("%zu %llu", who->allocator, (unsigned long long)who->settings)
            : "system";
    sample.round = state->round;
    sample.wall_ns = (int64_t)(1e8 * cost);
    sample.peak_rss_bytes = (int64_t)(1e8 * memory);
    return sample;
}

/* The budget is in runs on the reference. Each two settings share a knob. */
static result tune(const program *it, double budget, bool wants_least_memory)
{
    arena_mark mark = arena_set_mark();
    search_setting settings[SETTINGS];
    for (size_t i = 0; i < SETTINGS; i++)
        settings[i] = (search_setting){i / EACH, i / 2};
    search *state =
        search_begin((search_task){ALLOCATORS, settings, SETTINGS, wants_least_memory, budget, 15});
    row_list rows = {0};
    result found = {0};
    bool is_slow = false;
    for (; !state->is_over; search_advance(state, found.spent)) {
        double drift = 0.03 * noise_normal(&source);
        search_field order = shuffled(state->field);
        for (size_t i = 0; i < state->field.count; i++) {
            search_candidate *who = order.items[i];
            assert_int_equal(who->settings & who->settings >> 1 & 0x5555555555555555, 0);
            double cost = exp(truth(it, who->allocator, who->settings, SEARCH_COST) + drift +
                              slowness(it, &is_slow) + noise_timing(&source, it->spread));
            double memory = exp(truth(it, who->allocator, who->settings, SEARCH_MEMORY) +
                                0.01 * noise_normal(&source));
            found.spent += cost;
            search_record(state, who, cost, memory);
            if (who->settings & it->crashes)
                search_rule_out(state, who);
            if (state->is_final)
                ARENA_APPEND(rows.items, rows.count, final_row(state, who, cost, memory));
        }
    }
    cell_set cells = cells_group(rows);
    winner best = winner_choose(cells.groups);
    const cell *chosen = winner_to_deploy(cells.groups, &best);
    found.is_tie = !chosen;
    if (chosen) {
        char *rest;
        size_t allocator = strtoul(chosen->first->allocator, &rest, 10);
        found.settings = strtoull(rest, NULL, 10);
        found.cost = truth(it, allocator, found.settings, SEARCH_COST);
        found.memory = truth(it, allocator, found.settings, SEARCH_MEMORY);
    }
    arena_release_to(mark);
    return found;
}

/* Half of the settings do nothing. The others help or harm, a few of them much. */
static program invent(double spread)
{
    program it = {.spread = spread};
    for (size_t i = 1; i < ALLOCATORS; i++)
        it.plain[i][SEARCH_COST] = -0.05 + 0.08 * noise_normal(&source);
    for (size_t i = 0; i < SETTINGS; i++) {
        double kind = erand48(source.state);
        it.effects[i][SEARCH_COST] = (kind < 0.5    ? 0
                                      : kind < 0.85 ? 0.03
                                                    : 0.15) *
                                     noise_normal(&source);
    }
    return it;
}

static double best_cost(const program *it)
{
    double best = 0;
    for (size_t allocator = 0; allocator < ALLOCATORS; allocator++) {
        double cost = it->plain[allocator][SEARCH_COST];
        for (size_t i = allocator * EACH; i < (allocator + 1) * EACH; i += 2)
            cost += fmin(0, fmin(it->effects[i][SEARCH_COST], it->effects[i + 1][SEARCH_COST]));
        best = fmin(best, cost);
    }
    return best;
}

TEST(where_nothing_differs_it_is_a_tie_19_times_in_20_and_soon)
{
    enum { TRIALS = 100, BUDGET = 1800 };
    source = (noise){{1, 2, 3}};
    for (int by_memory = 0; by_memory < 2; by_memory++) {
        int ties = 0, short_ties = 0;
        double spent = 0;
        for (int i = 0; i < TRIALS; i++) {
            result found = tune(&(program){.spread = 0.02}, BUDGET, by_memory);
            ties += found.is_tie;
            spent += found.spent / TRIALS;
            short_ties += tune(&(program){.spread = 0.08}, 180, by_memory).is_tie;
        }
        print_message("ties: %d, on a short budget %d, after %.0f runs\n", ties, short_ties, spent);
        assert_in_range(ties, 95, TRIALS);
        assert_in_range(short_ties, 95, TRIALS);
        assert_in_range(spent, 1, BUDGET / 3);
    }
}

/* Returns the mean share of the best gain, and counts the programs on which it is 90% or more. */
static double share_of_gain(double spread, double slow_spells, double budget, int trials, int *good)
{
    double sum = 0, spent = 0;
    *good = 0;
    for (int i = 0; i < trials; i++) {
        program it;
        do
            it = invent(spread);
        while (best_cost(&it) > -0.1);
        it.slow_spells = slow_spells;
        result found = tune(&it, budget, false);
        double share = expm1(-found.cost) / expm1(-best_cost(&it));
        assert_in_range(found.spent, 1, budget * 1.03);
        sum += share;
        spent += found.spent;
        *good += share >= 0.9;
    }
    print_message("noise %.0f%%, %.0f of %.0f runs: %.1f%% of the gain; 90%% in %d of %d\n",
                  100 * spread, spent / trials, budget, 100 * sum / trials, *good, trials);
    return sum / trials;
}

/* Three minutes are 1,800 runs of 100 ms, and 180 of a second. */
TEST(where_something_differs_it_finds_nine_tenths_of_the_best_gain)
{
    source = (noise){{4, 5, 6}};
    int good;
    assert_true(share_of_gain(0.03, 0, 1800, 100, &good) >= 0.95);
    assert_in_range(good, 90, 100);
    assert_true(share_of_gain(0.08, 0, 1800, 20, &good) >= 0.9);
    assert_true(share_of_gain(0.02, 0, 180, 100, &good) >= 0.8);
}

TEST(a_machine_with_two_speeds_does_not_decide_who_wins)
{
    source = (noise){{6, 5, 4}};
    int good;
    assert_true(share_of_gain(0.04, 0.45, 1200, 100, &good) >= 0.93);
    assert_in_range(good, 80, 100);

    /* One setting of one allocator has twice the gain of any other. */
    program it = {.spread = 0.04, .slow_spells = 0.45, .plain = {{0}, {0.02}, {-0.03}, {0.01}}};
    it.effects[0][SEARCH_COST] = it.effects[2][SEARCH_COST] = -0.03;
    it.effects[2 * EACH][SEARCH_COST] = -0.09;
    int found_it = 0;
    for (int i = 0; i < 100; i++)
        found_it += tune(&it, 800, false).cost < -0.11;
    print_message("found in %d of 100\n", found_it);
    assert_in_range(found_it, 90, 100);
}

TEST(small_gains_that_add_up_beat_one_large_gain_and_idle_settings_are_left_out)
{
    source = (noise){{7, 8, 9}};
    program it = {.spread = 0.02, .plain[1] = {-0.2}};
    for (size_t i = 0; i < 3; i++)
        it.effects[2 * EACH + 2 * i][SEARCH_COST] = -0.09;
    int exact = 0;
    for (int i = 0; i < 20; i++) {
        result found = tune(&it, 1800, false);
        assert_true(found.cost < -0.26);
        exact += __builtin_popcountll(found.settings) == 3;
    }
    assert_in_range(exact, 12, 20);
}

TEST(a_gain_that_noise_hides_at_first_gets_the_rest_of_the_budget)
{
    enum { TRIALS = 40, BUDGET = 1800 };
    source = (noise){{3, 3, 3}};
    program it = {.spread = 0.15, .plain[1] = {-0.06}};
    int found_it = 0;
    double spent = 0;
    for (int i = 0; i < TRIALS; i++) {
        result found = tune(&it, BUDGET, false);
        found_it += found.cost < -0.05;
        spent += found.spent / TRIALS;
    }
    print_message("found in %d of %d, after %.0f runs\n", found_it, TRIALS, spent);
    assert_in_range(found_it, TRIALS * 3 / 4, TRIALS);
    assert_in_range(spent, BUDGET * 9 / 10, BUDGET * 1.03);
}

TEST(a_setting_that_crashes_never_wins_however_fast)
{
    source = (noise){{1, 1, 1}};
    program it = {.spread = 0.02, .crashes = 1 << EACH};
    it.effects[EACH][SEARCH_COST] = -1;
    it.effects[EACH + 2][SEARCH_COST] = -0.2;
    result found = tune(&it, 1800, false);
    assert_int_equal(found.settings & (1 << EACH | 4 << EACH), 4 << EACH);
}

TEST(the_goal_of_memory_takes_the_smallest_of_those_that_are_nearly_the_fastest)
{
    source = (noise){{2, 2, 2}};
    program it = {
        .spread = 0.03,
        .plain = {{0, 0}, {-0.2, 0.5}, {-0.1, -0.6}},
        .effects = {[EACH] = {-0.1, 0.3}, [EACH + 2] = {0.01, -0.4}, [EACH + 4] = {0.08, -0.7}}};
    int right = 0;
    for (int i = 0; i < 40; i++) {
        result found = tune(&it, 1800, true);
        right += fabs(found.cost + 0.29) < 1e-9 && fabs(found.memory - 0.4) < 1e-9;
    }
    assert_in_range(right, 38, 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(where_nothing_differs_it_is_a_tie_19_times_in_20_and_soon),
        cmocka_unit_test(where_something_differs_it_finds_nine_tenths_of_the_best_gain),
        cmocka_unit_test(a_machine_with_two_speeds_does_not_decide_who_wins),
        cmocka_unit_test(
            small_gains_that_add_up_beat_one_large_gain_and_idle_settings_are_left_out),
        cmocka_unit_test(a_gain_that_noise_hides_at_first_gets_the_rest_of_the_budget),
        cmocka_unit_test(a_setting_that_crashes_never_wins_however_fast),
        cmocka_unit_test(
            the_goal_of_memory_takes_the_smallest_of_those_that_are_nearly_the_fastest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
