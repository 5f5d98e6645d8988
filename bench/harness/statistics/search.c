#include "statistics/search.h"

#include "base/arena.h"
#include "statistics/statistics.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum { MOST_STAGES = 4, FEWEST_STAGE_ROUNDS = 4, SURVIVORS = 3, MOST_STACKED = 4 };
enum { FEWEST_FINAL_ROUNDS = 5, MOST_FINAL_ROUNDS = 1000, USUAL_FINALISTS = 5 };

/* The search's share of the budget, and a stage's share of what is left of that. */
static const double SEARCH_SHARE = 0.72, STAGE_SHARE = 0.55;
/* What follows are logarithms, so 0.01 is 1%. A setting must earn its place in what is deployed. */
static const double PRICE_OF_SETTING = 0.006;
/* No smaller gain is worth pursuing, and no finer standard error worth paying for. */
static const double LEAST_GAIN = 0.01, FINEST_ERROR = 0.007;
/* So far behind, a contender is slow and not unlucky. */
static const double HOPELESS = 0.7;
/* Until there are enough samples to tell. */
static const double ASSUMED_NOISE = 0.1;
/* In standard errors. */
static const double CLEAR = 2.5;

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

static double score(const search_candidate *who, search_measure measure)
{
    return who->over_reference[measure] + PRICE_OF_SETTING * __builtin_popcountll(who->settings);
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

static bool has(const search_field *field, const search_candidate *who)
{
    for (size_t i = 0; i < field->count; i++)
        if (field->items[i] == who)
            return true;
    return false;
}

static void enter(search_field *field, search_candidate *who)
{
    if (who && !who->has_failed && field->count < SEARCH_MOST && !has(field, who))
        field->items[field->count++] = who;
}

static search_field reference_alone(const search *state)
{
    return (search_field){{state->tried[0]}, 1};
}

/* Those beyond the limit of cost come last, and go by their cost. */
static search_field sorted_by(search_field field, search_measure measure, double cost_limit)
{
    double keys[SEARCH_MOST];
    for (size_t i = 0; i < field.count; i++) {
        search_candidate *who = field.items[i];
        double cost = who->over_reference[SEARCH_COST];
        double key = cost <= cost_limit ? score(who, measure) : 1000 + cost;
        size_t at = i;
        for (; at > 0 && keys[at - 1] > key; at--) {
            keys[at] = keys[at - 1];
            field.items[at] = field.items[at - 1];
        }
        keys[at] = key;
        field.items[at] = who;
    }
    return field;
}

typedef struct standings {
    search_field by_speed, by_goal;
    double error;
    double gain;    /* of the fastest over the reference */
    double allowed; /* how far behind the fastest the goal lets a contender be */
} standings;

static standings rank(const search *state)
{
    bool by_memory = state->task.wants_least_memory;
    standings now = {sorted_by(state->field, SEARCH_COST, INFINITY),
                     .error = error_after(state, (double)state->round),
                     .allowed = by_memory ? log1p(SEARCH_SLOWER_PERCENT / 100.0) : 0};
    now.gain = -now.by_speed.items[0]->over_reference[SEARCH_COST];
    now.by_goal = by_memory
                      ? sorted_by(state->field, SEARCH_MEMORY, now.allowed + now.error - now.gain)
                      : now.by_speed;
    return now;
}

/* The field shrinks as one over the rounds, so that each halving costs the same. The goal of memory
 * needs the fastest too, as it sets the limit. */
static search_field survivors(const search *state, const standings *now, size_t most)
{
    search_field kept = reference_alone(state);
    double fastest = score(now->by_speed.items[0], SEARCH_COST);
    for (size_t i = 0; i < now->by_goal.count && i < most; i++) {
        if (score(now->by_goal.items[i], SEARCH_COST) - fastest <=
            now->allowed + CLEAR * now->error + (state->round > 2 ? 0 : HOPELESS))
            enter(&kept, now->by_goal.items[i]);
        if (i <= most / 3 && state->task.wants_least_memory)
            enter(&kept, now->by_speed.items[i]);
    }
    return kept;
}

static bool includes(const search_candidate *whole, const search_candidate *part)
{
    return whole->allocator == part->allocator &&
           (whole->settings & part->settings) == part->settings;
}

static search_candidate *candidate(search *state, size_t allocator, uint64_t settings)
{
    search_candidate wanted = {allocator, settings, .over_reference = {INFINITY, INFINITY}};
    for (size_t i = 0; i < state->tried_count; i++) {
        search_candidate *known = state->tried[i];
        if (known->allocator == allocator && known->settings == settings)
            return known;
        wanted.has_failed |= known->has_failed && includes(&wanted, known);
    }
    search_candidate *added = memcpy(arena_alloc(1, sizeof wanted), &wanted, sizeof wanted);
    ARENA_APPEND(state->tried, state->tried_count, added);
    return added;
}

static uint64_t bit(size_t setting)
{
    return UINT64_C(1) << setting;
}

static uint64_t same_knob(const search_task *task, size_t setting)
{
    uint64_t found = 0;
    for (size_t i = 0; i < task->setting_count; i++)
        found |= task->settings[i].knob == task->settings[setting].knob ? bit(i) : 0;
    return found;
}

/* Of the allocator's settings that are not among `taken`; SIZE_MAX if there is none. */
static size_t most_helpful(const search *state, size_t allocator, uint64_t taken)
{
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < state->task.setting_count; i++)
        if (state->task.settings[i].allocator == allocator && !(taken & bit(i)) &&
            (best == SIZE_MAX || state->effects[i] < state->effects[best]))
            best = i;
    return best;
}

/* An allocator whose settings each help a little may beat the leader with all of them. */
static void enter_stacks(search *state, search_field *field, size_t allocator, double to_beat)
{
    double hoped = candidate(state, allocator, 0)->over_reference[SEARCH_COST];
    uint64_t stacked = 0, taken = 0;
    for (size_t count = 1; count <= MOST_STACKED; count++) {
        size_t next = most_helpful(state, allocator, taken);
        if (next == SIZE_MAX || state->effects[next] > -LEAST_GAIN)
            return;
        stacked |= bit(next);
        taken |= same_knob(&state->task, next);
        hoped += state->effects[next];
        if (count > 1 && hoped < to_beat)
            enter(field, candidate(state, allocator, stacked));
    }
}

/* With one setting more, one fewer, or one exchanged. The likeliest come first. */
static void enter_neighbours(search *state, search_field *field, const search_candidate *of)
{
    uint64_t seen = 0;
    for (size_t i; (i = most_helpful(state, of->allocator, seen)) != SIZE_MAX; seen |= bit(i)) {
        uint64_t others = of->settings & ~same_knob(&state->task, i);
        if (of->settings & bit(i))
            enter(field, candidate(state, of->allocator, others));
        else if (state->effects[i] < HOPELESS)
            enter(field, candidate(state, of->allocator, others | bit(i)));
    }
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

/* The fastest with another allocator than the leader's, if it has a third of the best gain. One
 * more setting may put it ahead, although it has been dropped. */
static search_candidate *rival_of(const search *state, const standings *now)
{
    search_candidate *best = NULL;
    for (size_t i = 1; i < state->tried_count; i++) {
        search_candidate *each = state->tried[i];
        if (!each->has_failed && each->allocator != now->by_goal.items[0]->allocator &&
            score(each, SEARCH_COST) < (best ? score(best, SEARCH_COST) : -now->gain / 3))
            best = each;
    }
    return best;
}

/* Returns false if there is nothing new to try, or no time for it. */
static bool start_combinations(search *state, const standings *now)
{
    search_field field = survivors(state, now, SURVIVORS);
    size_t known = field.count;
    const search_candidate *leader = now->by_goal.items[0];
    for (size_t i = 0; state->stage == 1 && i < state->task.allocators; i++)
        enter_stacks(state, &field, i, CLEAR * error_after(state, 1) - now->gain);
    enter_neighbours(state, &field, leader);
    enter_neighbours(state, &field, now->by_speed.items[0]);
    if (state->former_rival)
        enter_neighbours(state, &field, state->former_rival);
    double room =
        samples_in(state, STAGE_SHARE * (SEARCH_SHARE * state->task.budget - state->spent)) / 2;
    while (field.count > known && (double)field.count > room)
        field.count--;
    if (field.count <= known)
        return false;
    start_stage(state, field);
    return true;
}

/* The fastest of all that were tried, but for the reference, and that need no more memory. */
static search_candidate *fastest_within(const search *state, double memory)
{
    search_candidate *best = NULL;
    for (size_t i = 1; i < state->tried_count; i++) {
        search_candidate *each = state->tried[i];
        if (!each->has_failed && each->over_reference[SEARCH_MEMORY] <= memory &&
            (!best || score(each, SEARCH_COST) < score(best, SEARCH_COST)))
            best = each;
    }
    return best;
}

/* A runner-up that is the leader with idle settings added could only win by luck. Beside the two
 * stand those that show what less memory would cost in speed. */
static search_field finalists(const search *state, const standings *now)
{
    const double notable = 0.05;
    search_field field = reference_alone(state);
    for (size_t i = 0; i < now->by_goal.count && field.count < 3; i++)
        if (i == 0 || !includes(now->by_goal.items[i], now->by_goal.items[0]) || field.count == 1)
            enter(&field, now->by_goal.items[i]);
    enter(&field, now->by_speed.items[0]);
    double least = INFINITY, leaders = now->by_speed.items[0]->over_reference[SEARCH_MEMORY];
    for (size_t i = 0; i < state->tried_count; i++)
        if (!state->tried[i]->has_failed)
            least = fmin(least, state->tried[i]->over_reference[SEARCH_MEMORY]);
    if (field.count == 1)
        enter(&field, fastest_within(state, INFINITY));
    search_candidate *between = fastest_within(state, (least + leaders) / 2);
    if (least < leaders - 2 * notable && between && score(between, SEARCH_COST) < -notable)
        enter(&field, between);
    if (least < fmin(leaders, 0) - notable)
        enter(&field, fastest_within(state, least + notable / 2));
    return field;
}

static void start_final(search *state, const standings *now, bool is_promising)
{
    state->field = finalists(state, now);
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
        state->effects[i] = excess(candidate(state, allocator, bit(i)),
                                   candidate(state, allocator, 0), SEARCH_COST);
    }
    const search_candidate *leader = now->by_goal.items[0];
    bool is_promising =
        now->gain > fmax(LEAST_GAIN, CLEAR * now->error) ||
        (state->task.wants_least_memory && leader->over_reference[SEARCH_MEMORY] < -2 * LEAST_GAIN);
    const search_candidate *rival = rival_of(state, now);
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
    standings now = rank(state);
    if (state->round == 1) {
        /* A field of breadth / round takes this many samples on its way down to the survivors. */
        double count = (double)field->count;
        double samples = count + samples_in(state, state->stage_end - state->spent);
        state->breadth = samples / (1.3 + log(fmax(count / SURVIVORS, 1)));
    }
    double fine = fmax(FINEST_ERROR, state->task.wants_least_memory ? 0 : now.gain / 60);
    double rounds_needed = fmax(FEWEST_STAGE_ROUNDS, pow(error_after(state, 1) / fine, 2));
    double breadth =
        fmin(state->breadth, fmax(2.5 * (double)state->tried_count, SURVIVORS * rounds_needed));
    search_field next =
        survivors(state, &now, (size_t)fmax(SURVIVORS, breadth / (double)(state->round + 1)));
    bool is_decided = state->round >= FEWEST_STAGE_ROUNDS &&
                      next.count <= (now.gain > 2 * CLEAR * now.error ? 2 : 1);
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
    search_field field = {0};
    for (size_t i = 0; i < task.allocators; i++)
        enter(&field, candidate(state, i, 0));
    for (size_t i = 0; i < task.setting_count; i++)
        enter(&field, candidate(state, task.settings[i].allocator, bit(i)));
    start_stage(state, field);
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

void search_rule_out(search *state, const search_candidate *who)
{
    for (size_t i = 0; i < state->tried_count; i++)
        state->tried[i]->has_failed |= includes(state->tried[i], who);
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
