/* The stages of a search, and when each ends. */
#include "statistics/search.h"

#include "base/arena.h"
#include "statistics/search_field.h"
#include "statistics/search_levels.h"

#include <assert.h>
#include <math.h>

enum { FEWEST_FINAL_ROUNDS = 5, MOST_FINAL_ROUNDS = 1000, USUAL_FINALISTS = 5 };
/* A field stays until the runs have grown by a part, so that the arithmetic stays small. */
enum { GROWTH_PART = 32 };

/* The search's share of the budget, and a stage's share of what is left of that. */
static const double SEARCH_SHARE = 0.72, STAGE_SHARE = 0.5;
/* No stage starts after this share of the budget, or its lucky ones would lead at the end. */
static const double LATEST_STAGE = 0.58;
/* Until there are enough samples to tell. */
static const double ASSUMED_NOISE = 0.1;
/* No finer standard error is worth paying for. It is of logarithms, so 0.01 is 1%. */
static const double FINEST_ERROR = 0.0035;
/* A search that sees no clear gain still goes on, unless it has ruled out one of this size. */
static const double MOST_OVERLOOKED = 0.05;

static double runs_in(const search *state, double time)
{
    return time / state->spent * (double)state->run_count;
}

static double time_left_to_search(const search *state)
{
    return SEARCH_SHARE * state->task.budget - state->spent;
}

static void start_stage(search *state, search_field field)
{
    state->field = field;
    state->stage_end = state->spent + STAGE_SHARE * time_left_to_search(state);
}

/* Returns false if there is nothing new to try, or no time for it. */
static bool start_combinations(search *state, const standings *now)
{
    for (size_t i = 0; i < state->task.setting_count; i++) {
        size_t allocator = state->task.settings[i].allocator;
        const search_candidate *alone = search_candidate_of(state, allocator, UINT64_C(1) << i);
        state->effects[i] = alone->has_failed
                                ? (double)INFINITY
                                : alone->level - search_candidate_of(state, allocator, 0)->level;
    }
    search_field field = search_combinations(state, now);
    double room = runs_in(state, STAGE_SHARE * time_left_to_search(state)) / 2;
    field.count = (size_t)fmax(fmin((double)field.count, room), 0);
    if (field.count == 0 || field.items[field.count - 1]->rounds)
        return false;
    for (size_t i = 0; i < field.count; i++)
        if (!field.items[i]->rounds)
            field.items[i]->level = now->by_speed.items[0]->level;
    start_stage(state, field);
    return true;
}

static void start_final(search *state, const standings *now, bool is_promising)
{
    state->field = search_finalists(state, now);
    state->is_final = true;
    state->round = 0;
    double error = fmax(FINEST_ERROR, state->task.wants_least_memory ? 0 : now->gain / 80);
    double needed = is_promising ? 2 * pow(state->noise / error, 2) : 0;
    state->final_rounds =
        (int64_t)fmax((double)state->task.fewest_rounds, fmin(needed, MOST_FINAL_ROUNDS));
}

static bool is_promising(const search *state, const standings *now)
{
    return now->gain > fmax(SEARCH_LEAST_GAIN, SEARCH_CLEAR * now->error) ||
           now->gain + SEARCH_CLEAR * now->error > MOST_OVERLOOKED ||
           (state->task.wants_least_memory &&
            now->by_goal.items[0]->over_reference[SEARCH_MEMORY] < -2 * SEARCH_LEAST_GAIN);
}

static void choose_field(search *state)
{
    search_fit_levels(state);
    state->fitted_count = state->run_count;
    standings now = search_rank(state);
    state->field = search_hopefuls(state, &now);
    bool is_decided = state->field.count == 1;
    if (!is_decided &&
        runs_in(state, state->stage_end - state->spent) >= (double)state->field.count)
        return;
    if (state->spent < LATEST_STAGE * state->task.budget && is_promising(state, &now) &&
        start_combinations(state, &now))
        return;
    if (!is_decided && runs_in(state, time_left_to_search(state)) >= (double)state->field.count)
        state->stage_end = state->spent + STAGE_SHARE * time_left_to_search(state);
    else
        start_final(state, &now, is_promising(state, &now));
}

size_t search_fewest_samples(const search_task *task)
{
    return task->allocators + task->setting_count + (size_t)USUAL_FINALISTS * FEWEST_FINAL_ROUNDS;
}

search *search_begin(search_task task)
{
    assert(task.allocators > 0 && task.allocators + task.setting_count <= SEARCH_MOST);
    search *state = arena_alloc(1, sizeof *state);
    *state = (search){task, .noise = ASSUMED_NOISE};
    start_stage(state, search_first_field(state));
    return state;
}

void search_record(search *state, search_candidate *who, double cost, double memory)
{
    /* A metric of 0 has no ratio to anything, and so comes last. */
    search_run run = {who, isfinite(log(cost)) ? log(cost) : 100, log(memory)};
    ARENA_APPEND(who->places, who->rounds, state->run_count);
    ARENA_APPEND(state->runs, state->run_count, run);
}

void search_advance(search *state, double spent)
{
    double round_time = spent - state->spent;
    state->spent = spent;
    bool is_stages_first = state->field.items[state->field.count - 1]->rounds == 1;
    state->round++;
    size_t sound = 0;
    for (size_t i = 0; i < state->field.count; i++)
        if (!state->field.items[i]->has_failed)
            state->field.items[sound++] = state->field.items[i];
    state->field.count = sound;
    if (state->tried[0]->has_failed)
        state->is_over = true;
    else if (state->is_final)
        state->is_over =
            state->round >= state->final_rounds ||
            (state->round >= FEWEST_FINAL_ROUNDS && spent + 1.5 * round_time > state->task.budget);
    else if (is_stages_first || sound == 1 ||
             state->run_count > state->fitted_count + state->fitted_count / GROWTH_PART)
        choose_field(state);
}
