#include "statistics/search_field.h"

#include "base/arena.h"

#include <math.h>
#include <string.h>

enum { MOST_STACKED = 4 };
/* These two are logarithms, so 0.01 is 1%. A setting must earn its place in what is deployed. */
static const double PRICE_OF_SETTING = 0.006;
/* So far behind, a contender is slow and not unlucky. */
static const double HOPELESS = 0.7;

static double score(const search_candidate *who, search_measure measure)
{
    return who->over_reference[measure] + PRICE_OF_SETTING * __builtin_popcountll(who->settings);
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

standings search_rank(const search *state, double error)
{
    bool by_memory = state->task.wants_least_memory;
    standings now = {sorted_by(state->field, SEARCH_COST, INFINITY), .error = error,
                     .allowed = by_memory ? log1p(SEARCH_SLOWER_PERCENT / 100.0) : 0};
    now.gain = -now.by_speed.items[0]->over_reference[SEARCH_COST];
    now.by_goal = by_memory
                      ? sorted_by(state->field, SEARCH_MEMORY, now.allowed + now.error - now.gain)
                      : now.by_speed;
    return now;
}

/* The field shrinks as one over the rounds, so that each halving costs the same. The goal of memory
 * needs the fastest too, as it sets the limit. */
search_field search_survivors(const search *state, const standings *now, size_t most)
{
    search_field kept = reference_alone(state);
    double fastest = score(now->by_speed.items[0], SEARCH_COST);
    for (size_t i = 0; i < now->by_goal.count && i < most; i++) {
        if (score(now->by_goal.items[i], SEARCH_COST) - fastest <=
            now->allowed + SEARCH_CLEAR * now->error + (state->round > 2 ? 0 : HOPELESS))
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

search_candidate *search_candidate_of(search *state, size_t allocator, uint64_t settings)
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
    double hoped = search_candidate_of(state, allocator, 0)->over_reference[SEARCH_COST];
    uint64_t stacked = 0, taken = 0;
    for (size_t count = 1; count <= MOST_STACKED; count++) {
        size_t next = most_helpful(state, allocator, taken);
        if (next == SIZE_MAX || state->effects[next] > -SEARCH_LEAST_GAIN)
            return;
        stacked |= bit(next);
        taken |= same_knob(&state->task, next);
        hoped += state->effects[next];
        if (count > 1 && hoped < to_beat)
            enter(field, search_candidate_of(state, allocator, stacked));
    }
}

/* With one setting more, one fewer, or one exchanged. The likeliest come first. */
static void enter_neighbours(search *state, search_field *field, const search_candidate *of)
{
    uint64_t seen = 0;
    for (size_t i; (i = most_helpful(state, of->allocator, seen)) != SIZE_MAX; seen |= bit(i)) {
        uint64_t others = of->settings & ~same_knob(&state->task, i);
        if (of->settings & bit(i))
            enter(field, search_candidate_of(state, of->allocator, others));
        else if (state->effects[i] < HOPELESS)
            enter(field, search_candidate_of(state, of->allocator, others | bit(i)));
    }
}

search_field search_first_field(search *state)
{
    search_field field = {0};
    for (size_t i = 0; i < state->task.allocators; i++)
        enter(&field, search_candidate_of(state, i, 0));
    for (size_t i = 0; i < state->task.setting_count; i++)
        enter(&field, search_candidate_of(state, state->task.settings[i].allocator, bit(i)));
    return field;
}

void search_enter_combinations(search *state, search_field *field, const standings *now,
                               double error_of_a_round)
{
    for (size_t i = 0; state->stage == 1 && i < state->task.allocators; i++)
        enter_stacks(state, field, i, SEARCH_CLEAR * error_of_a_round - now->gain);
    enter_neighbours(state, field, now->by_goal.items[0]);
    enter_neighbours(state, field, now->by_speed.items[0]);
    if (state->former_rival)
        enter_neighbours(state, field, state->former_rival);
}

search_candidate *search_rival(const search *state, const standings *now)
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
search_field search_finalists(const search *state, const standings *now)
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

void search_rule_out(search *state, const search_candidate *who)
{
    for (size_t i = 0; i < state->tried_count; i++)
        state->tried[i]->has_failed |= includes(state->tried[i], who);
}
