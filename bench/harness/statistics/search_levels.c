#include "statistics/search_levels.h"

#include "base/arena.h"
#include "statistics/statistics.h"

#include <math.h>

/* The runs on each side that a run is compared with. */
enum { REACH = 3 };
/* Each level depends on the others, so all are worked out several times in turn. */
enum { SWEEPS = 4 };
/* The noise is told from so many steps between runs of candidates that have had so many rounds. */
enum { FEWEST_STEPS = 10, SETTLED_ROUNDS = 3 };
/* A run is ordinary within so many times the noise. */
static const double NEAR = 2.5;
/* Most settings do nothing. So a candidate's relatives count as so many of its own ordinary runs.
 */
static const double WEIGHT_OF_RELATIVES = 0.5;

/* The machine's share in a run, or NaN. */
static double slowness_at(const search *state, size_t place)
{
    const search_run *run = place < state->run_count ? &state->runs[place] : NULL;
    return run && !run->who->has_failed ? run->cost - run->who->level : (double)NAN;
}

static bool is_combination(const search_candidate *who)
{
    return __builtin_popcountll(who->settings) > 1;
}

/* Those of its allocator that entered as it did: at the start, or as promising combinations. */
static double level_of_relatives(const search *state, const search_candidate *who)
{
    double *levels = arena_alloc(state->tried_count, sizeof *levels);
    size_t count = 0;
    for (search_candidate **each = state->tried; each < state->tried + state->tried_count; each++)
        if ((*each)->allocator == who->allocator && is_combination(*each) == is_combination(who) &&
            (*each)->rounds && !(*each)->has_failed)
            levels[count++] = (*each)->level;
    return statistics_median(levels, count);
}

/* The run's cost without the machine's share, as the runs of others around it tell that. */
static double net_cost(const search *state, size_t place)
{
    double around[2 * REACH];
    size_t count = 0;
    for (size_t other = place - REACH; other != place + REACH + 1; other++)
        if (other < state->run_count && state->runs[other].who != state->runs[place].who)
            around[count++] = slowness_at(state, other);
    return state->runs[place].cost - statistics_median(around, count);
}

/* The mean of those near the median. A stall only ever adds, so of two middle values it takes the
 * lower one. */
static double centre_of(double *costs, size_t count, double noise)
{
    statistics_sort(costs, count);
    double middle = costs[(count - 1) / 2], sum = 0, near = 0;
    for (size_t i = 0; i < count; i++) {
        if (fabs(costs[i] - middle) <= NEAR * noise) {
            sum += costs[i];
            near++;
        }
    }
    return sum / near;
}

static void fit_level(const search *state, search_candidate *who)
{
    arena_mark mark = arena_set_mark();
    double *costs = arena_alloc(who->rounds, sizeof *costs);
    size_t count = 0;
    for (size_t i = 0; i < who->rounds; i++) {
        costs[count] = net_cost(state, who->places[i]);
        count += isnan(costs[count]) ? 0 : 1;
    }
    if (count) {
        double centre = centre_of(costs, count, state->noise), most = NEAR * state->noise;
        double pull = fmax(-most, fmin(level_of_relatives(state, who) - centre, most));
        who->level = centre + pull * WEIGHT_OF_RELATIVES / ((double)count + WEIGHT_OF_RELATIVES);
    }
    arena_release_to(mark);
}

static double usual_memory(const search *state, const search_candidate *who)
{
    double *values = arena_alloc(who->rounds, sizeof *values);
    for (size_t i = 0; i < who->rounds; i++)
        values[i] = state->runs[who->places[i]].memory;
    return statistics_median(values, who->rounds);
}

/* A level that rests on a run or two has taken up their noise, and would hide it. */
static void estimate_noise(search *state)
{
    double *steps = arena_alloc(state->run_count, sizeof *steps);
    size_t count = 0;
    for (size_t i = 1; i < state->run_count; i++)
        if (state->runs[i - 1].who->rounds >= SETTLED_ROUNDS &&
            state->runs[i].who->rounds >= SETTLED_ROUNDS)
            steps[count++] = slowness_at(state, i) - slowness_at(state, i - 1);
    measurement step = statistics_measure(steps, count);
    if (step.count >= FEWEST_STEPS)
        state->noise = step.error * sqrt((double)step.count / 2);
}

void search_fit_levels(search *state)
{
    search_candidate **end = state->tried + state->tried_count;
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (search_candidate **each = state->tried; each < end; each++)
            if (!(*each)->has_failed)
                fit_level(state, *each);
    arena_mark mark = arena_set_mark();
    const search_candidate *reference = state->tried[0];
    double its_memory = usual_memory(state, reference);
    for (search_candidate **each = state->tried; each < end; each++) {
        if (!(*each)->rounds)
            continue;
        double memory = usual_memory(state, *each) - its_memory;
        (*each)->over_reference[SEARCH_COST] = (*each)->level - reference->level;
        (*each)->over_reference[SEARCH_MEMORY] = isnan(memory) ? 0 : memory;
    }
    estimate_noise(state);
    arena_release_to(mark);
}
