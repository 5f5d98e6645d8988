/* The error rates of the search for steps, on seeded series whose truth is known. */
// test_tags=one-thread
#include "support/noise.h"
#include "support/unit.h"

#include "base/arena.h"
#include "statistics/steps.h"

#define THRESHOLD 0.05
enum { MOST_RUNS = 400, TRIALS = 200 };

typedef struct scene {
    size_t count;
    double spread;
    bool has_stalls, drifts, is_exact;
    size_t machines;    /* 0 for one; each has another level */
    bool is_fleet;      /* any machine takes any run; otherwise they follow each other */
    step truth, second; /* a size of 0 for none */
} scene;

typedef struct tally {
    int quiet;  /* series without a step that the machine could not explain */
    int single; /* those with exactly one */
    int exact;  /* and it is a sharp one, at the right run, of about the right size */
    int creeps; /* or a creep of about the right size */
    int pairs;  /* those with the two right steps */
} tally;

static double part_of(step change, size_t run)
{
    double share =
        ((double)run - (double)change.first + 1) / (double)(change.last - change.first + 1);
    return change.size * fmin(fmax(share, 0), 1);
}

static step_list play(scene set, noise *source)
{
    static double values[MOST_RUNS], drifts[MOST_RUNS];
    static size_t machines[MOST_RUNS];
    double slowness = 0, sensitivity = erand48(source->state) - 0.5;
    for (size_t i = 0; i < set.count; i++) {
        machines[i] = set.is_fleet && i >= set.machines
                          ? (size_t)(erand48(source->state) * (double)set.machines)
                      : set.is_fleet ? i
                                     : i * set.machines / set.count;
        /* The machine's speed wanders, and now and then a neighbour moves in or out. */
        if (set.drifts)
            slowness += 0.03 * noise_normal(source) +
                        (erand48(source->state) < 0.03 ? 0.4 * noise_normal(source) : 0);
        drifts[i] = slowness / 2;
        values[i] =
            0.3 * (double)machines[i] + sensitivity * slowness + part_of(set.truth, i) +
            part_of(set.second, i) +
            (set.has_stalls ? noise_timing(source, set.spread) : set.spread * noise_normal(source));
    }
    return steps_find((step_input){values, machines, drifts, set.count, THRESHOLD, set.is_exact});
}

static bool is_right(step found, step truth)
{
    return found.first == truth.first && found.last == truth.first &&
           fabs(found.size / truth.size - 1) < 0.35;
}

static tally simulate(const char *name, scene set)
{
    noise source = {{26, 3, (unsigned short)set.count}};
    tally seen = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        step_list found = play(set, &source);
        size_t count = 0;
        for (size_t i = 0; i < found.count; i++)
            if (fabs(found.items[i].size) - found.items[i].drift >= THRESHOLD)
                found.items[count++] = found.items[i];
        const step *steps = found.items;
        seen.quiet += count == 0;
        seen.single += count == 1;
        seen.exact += count == 1 && is_right(*steps, set.truth);
        seen.creeps += count == 1 && steps->last > steps->first &&
                       fabs(steps->size / set.truth.size - 1) < 0.35;
        seen.pairs += count == 2 && is_right(steps[0], set.truth) && is_right(steps[1], set.second);
        arena_release();
    }
    print_message("%s, %zu runs: of %d, %d quiet, %d single, %d exact, %d creeps, %d pairs\n", name,
                  set.count, TRIALS, seen.quiet, seen.single, seen.exact, seen.creeps, seen.pairs);
    return seen;
}

#define SIMULATE(name, ...) simulate(name, (scene){.count = __VA_ARGS__})
#define assert_at_least(count, least) assert_in_range(count, least, TRIALS)

TEST(noise_strays_and_machines_are_no_steps)
{
    static const size_t counts[] = {8, 20, 150};
    for (const size_t *count = counts; count < counts + LENGTH(counts); count++) {
        assert_at_least(SIMULATE("noise", *count, 0.02).quiet, 199);
        assert_at_least(SIMULATE("heavy noise", *count, 0.1).quiet, 198);
        assert_at_least(SIMULATE("stalls", *count, 0.02, .has_stalls = true).quiet, 198);
        assert_at_least(SIMULATE("drift", *count, 0.02, .drifts = true).quiet, 198);
        assert_at_least(SIMULATE("new machines", *count, 0.02, .machines = 3).quiet, 199);
        assert_at_least(SIMULATE("fleet", *count, 0.02, .machines = 3, .is_fleet = true).quiet,
                        199);
    }
}

TEST(a_step_is_found_at_its_run)
{
    const step rise = {12, 12, .size = 0.1}, late = {97, 97, .size = -0.1};
    assert_at_least(SIMULATE("step", 20, 0.01, .truth = rise).exact, 198);
    assert_at_least(SIMULATE("noisier step", 20, 0.02, .truth = rise).exact, 180);
    assert_at_least(SIMULATE("late fall", 100, 0.01, .truth = late).exact, 190);
    tally stalled = SIMULATE("step in stalls", 40, 0.01, .has_stalls = true, .truth = rise);
    assert_at_least(stalled.single, 190);
    assert_at_least(stalled.exact, 170);
    assert_at_least(
        SIMULATE("step in a fleet", 40, 0.01, .machines = 3, .is_fleet = true, .truth = rise).exact,
        190);
    assert_at_least(
        SIMULATE("step in drift", 40, 0.01, .drifts = true, .truth = {12, 12, .size = 0.3}).single,
        160);
}

TEST(each_of_two_steps_is_named)
{
    const step rise = {60, 60, .size = 0.1};
    assert_at_least(
        SIMULATE("two rises", 150, 0.01, .truth = rise, .second = {70, 70, .size = 0.1}).pairs,
        195);
    assert_at_least(
        SIMULATE("rise and revert", 150, 0.01, .truth = rise, .second = {65, 65, .size = -0.1})
            .pairs,
        190);
    assert_at_least(SIMULATE("exact neighbours", 62, 0.001, .is_exact = true, .truth = rise,
                             .second = {61, 61, .size = 0.1})
                        .pairs,
                    TRIALS);
}

TEST(many_small_steps_are_one_creep)
{
    const step creep = {20, 59, .size = 0.2};
    assert_at_least(SIMULATE("creep", 80, 0.01, .truth = creep).creeps, 190);
    assert_at_least(SIMULATE("noisier creep", 80, 0.02, .truth = creep).creeps, 180);
    assert_at_least(SIMULATE("endless creep", 60, 0.01, .truth = {1, 59, .size = 0.15}).creeps,
                    190);
    assert_at_least(SIMULATE("exact creep", 80, 0, .is_exact = true, .truth = creep).creeps,
                    TRIALS);
    assert_at_least(SIMULATE("two halves", 80, 0.002, .truth = {20, 20, .size = 0.03},
                             .second = {50, 50, .size = 0.03})
                        .single,
                    TRIALS);
}

TEST(what_stays_within_the_threshold_is_no_step)
{
    assert_at_least(SIMULATE("small step", 40, 0.002, .truth = {20, 20, .size = 0.04}).quiet,
                    TRIALS);
    assert_at_least(SIMULATE("there and back", 80, 0.002, .truth = {20, 20, .size = 0.04},
                             .second = {50, 50, .size = -0.04})
                        .quiet,
                    TRIALS);
    assert_at_least(SIMULATE("one run", 1, 0.01).quiet, TRIALS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_strays_and_machines_are_no_steps),
        cmocka_unit_test(a_step_is_found_at_its_run),
        cmocka_unit_test(each_of_two_steps_is_named),
        cmocka_unit_test(many_small_steps_are_one_creep),
        cmocka_unit_test(what_stays_within_the_threshold_is_no_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
