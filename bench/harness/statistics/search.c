/* The stages of a search: what their samples come to, and when each ends. */
#include "statistics/search.h"

#include "base/arena.h"
#include "statistics/search_field.h"
#include "statistics/statistics.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum { MOST_STAGES = 4, FEWEST_STAGE_ROUNDS = 4 };
enum { FEWEST_FINAL_ROUNDS = 5, MOST_FINAL_ROUNDS = 1000, USUAL_FINALISTS = 5 };

/* The search's share of the budget, and a stage's share of what is left of that. */
static const double SEARCH_SHARE = 0.72, STAGE_SHARE = 0.55;
/* Until there are enough samples to tell. */
static const double ASSUMED_NOISE = 0.1;
/* No finer standard error is worth paying for. It is of logarithms, so 0.01 is 1%. */
static const double FINEST_ERROR = 0.007;
/* A search that sees no clear gain still goes on, unless it has ruled out one of this size. */
static const double MOST_OVERLOOKED = 0.05;

/* A stall only ever adds to a sample, and one must not sink a contender that has had few rounds.
 * So this leaves out the worst third, and at first all but the best. */
static double level_in(const search_candidate *who, search_measure measure, size_t rounds)
{
    arena_mark mark = arena_set_mark();
    double *sorted =
        memcpy(arena_alloc(rounds, sizeof *sorted), who->samples[measure], rounds * sizeof *sorted);
    statistics_sort(sorted, rounds);
    size_t kept = rounds < 4 ? 1 : 2 * (rounds - 1) / 3;
    double sum = 0;
    for (size_t i = 0; i < kept; i++)
        sum += sorted[i];
    arena_release_to(mark);
    return sum / (double)kept;
}

/* Over the rounds that both had, as the machine's speed drifts. */
static double excess(const search_candidate *a, const search_candidate *b, search_measure measure)
{
    size_t rounds = a->rounds < b->rounds ? a->rounds : b->rounds;
    return rounds ? level_in(a, measure, rounds) - level_in(b, measure, rounds) : (double)INFINITY;
}

/* From the steps between the rounds of neighbours' differences, which no drift is in. */
static void estimate_noise(search *state)
{
    const search_field *field = &state->field;
    double *steps = NULL;
    size_t count = 0;
    for (size_t i = 1; i < field->count; i++) {
        const double *a = field->items[i - 1]->samples[SEARCH_COST];
        const double *b = field->items[i]->samples[SEARCH_COST];
        for (int64_t r = 1; r < state->round; r++)
            ARENA_APPEND(steps, count, exp(a[r] - b[r] - (a[r - 1] - b[r - 1])));
    }
    if (count >= 10)
        state->noise = statistics_spread(steps, count) / 2;
}

/* Of the difference between two candidates. */
static double error_after(const search *state, double rounds)
{
    return state->noise * sqrt(2 / rounds);
}

static double samples_in(const search *state, double time)
{
    return time / state->spent * (double)state->samples;
}

static void start_stage(search *state, search_field field)
{
    state->field = field;
    state->round = 0;
    state->stage++;
    state->stage_end =
        state->spent + STAGE_SHARE * (SEARCH_SHARE * state->task.budget - state->spent);
    for (size_t i = 0; i < field.count; i++)
        *field.items[i] = (search_candidate){field.items[i]->allocator, field.items[i]->settings,
                                             .over_reference = {INFINITY, INFINITY},
                                             .subject = field.items[i]->subject};
}

/* Returns false if there is nothing new to try, or no time for it. */
static bool start_combinations(search *state, const standings *now)
{
    search_field field = search_survivors(state, now, SEARCH_SURVIVORS);
    size_t known = field.count;
    search_enter_combinations(state, &field, now, error_after(state, 1));
    double room =
        samples_in(state, STAGE_SHARE * (SEARCH_SHARE * state->task.budget - state->spent)) / 2;
    while (field.count > known && (double)field.count > room)
        field.count--;
    if (field.count <= known)
        return false;
    start_stage(state, field);
    return true;
}

static void start_final(search *state, const standings *now, bool is_promising)
{
    state->field = search_finalists(state, now);
    state->is_final = true;
    state->round = 0;
    double error = fmax(FINEST_ERROR / 2, state->task.wants_least_memory ? 0 : now->gain / 40);
    double needed = is_promising ? pow(error_after(state, 1) / error, 2) : 0;
    state->final_rounds =
        (int64_t)fmax((double)state->task.fewest_rounds, fmin(needed, MOST_FINAL_ROUNDS));
}

static void end_stage(search *state, const standings *now)
{
    for (size_t i = 0; state->stage == 1 && i < state->task.setting_count; i++) {
        size_t allocator = state->task.settings[i].allocator;
        state->effects[i] = excess(search_candidate_of(state, allocator, UINT64_C(1) << i),
                                   search_candidate_of(state, allocator, 0), SEARCH_COST);
    }
    const search_candidate *leader = now->by_goal.items[0];
    bool is_promising = now->gain > fmax(SEARCH_LEAST_GAIN, SEARCH_CLEAR * now->error) ||
                        now->gain + SEARCH_CLEAR * now->error > MOST_OVERLOOKED ||
                        (state->task.wants_least_memory &&
                         leader->over_reference[SEARCH_MEMORY] < -2 * SEARCH_LEAST_GAIN);
    const search_candidate *rival = search_rival(state, now);
    bool has_moved = leader != state->former_leader || rival != state->former_rival;
    state->former_rival = rival;
    state->former_leader = leader;
    if (!is_promising || !has_moved || state->stage == MOST_STAGES ||
        !start_combinations(state, now))
        start_final(state, now, is_promising);
}

static void advance_stage(search *state)
{
    search_field *field = &state->field;
    for (search_measure measure = 0; measure < SEARCH_MEASURES; measure++) {
        double usual = level_in(field->items[0], measure, (size_t)state->round);
        for (size_t i = 0; i < field->count; i++)
            field->items[i]->over_reference[measure] =
                level_in(field->items[i], measure, (size_t)state->round) - usual;
    }
    if (state->round < 16 || state->round % 16 == 0)
        estimate_noise(state);
    standings now = search_rank(state, error_after(state, (double)state->round));
    if (state->round == 1) {
        /* A field of breadth / round takes this many samples on its way down to the survivors. */
        double count = (double)field->count;
        double samples = count + samples_in(state, state->stage_end - state->spent);
        state->breadth = samples / (1.3 + log(fmax(count / SEARCH_SURVIVORS, 1)));
    }
    double fine = fmax(FINEST_ERROR, state->task.wants_least_memory ? 0 : now.gain / 60);
    double rounds_needed = fmax(FEWEST_STAGE_ROUNDS, pow(error_after(state, 1) / fine, 2));
    double breadth = fmin(state->breadth,
                          fmax(2.5 * (double)state->tried_count, SEARCH_SURVIVORS * rounds_needed));
    search_field next = search_survivors(
        state, &now, (size_t)fmax(SEARCH_SURVIVORS, breadth / (double)(state->round + 1)));
    bool is_decided = state->round >= FEWEST_STAGE_ROUNDS &&
                      next.count <= (now.gain > 2 * SEARCH_CLEAR * now.error ? 2 : 1);
    if (is_decided || (double)state->round >= rounds_needed ||
        samples_in(state, state->stage_end - state->spent) < (double)next.count)
        end_stage(state, &now);
    else
        *field = next;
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

void search_record(search_candidate *who, double cost, double memory)
{
    /* A metric of 0 has no ratio to anything, and memory that is unknown favours no one. */
    const double values[] = {[SEARCH_COST] = log(cost), [SEARCH_MEMORY] = log(memory)};
    for (search_measure measure = 0; measure < SEARCH_MEASURES; measure++) {
        size_t count = who->rounds;
        ARENA_APPEND(who->samples[measure], count,
                     isfinite(values[measure]) ? values[measure] : 100);
    }
    who->rounds++;
}

void search_advance(search *state, double spent)
{
    double round_time = spent - state->spent;
    state->spent = spent;
    state->samples += (int64_t)state->field.count;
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
    else
        advance_stage(state);
}
