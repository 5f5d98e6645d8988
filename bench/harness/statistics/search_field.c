#include "statistics/search_field.h"

#include "base/arena.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum { MOST_STACKED = 4, MOST_HOPEFULS = 10, BEST_IN_FINAL = 3 };
/* Nobody is judged by fewer runs, unless hopeless, and the leader needs twice as many. */
enum { FEWEST_ROUNDS = 4 };
/* These two are logarithms, so 0.01 is 1%. A setting must earn its place in what is deployed. */
static const double PRICE_OF_SETTING = 0.006;
/* So far behind, a contender is slow and not unlucky. */
static const double HOPELESS = 0.7;

/* A contender may be better than it seems by so many standard errors. */
static const double HOPE = 1.6;

static double score(const search_candidate *who, search_measure measure)
{
    return who->over_reference[measure] + PRICE_OF_SETTING * __builtin_popcountll(who->settings);
}

static double error_of(const search *state, const search_candidate *who)
{
    return state->noise / sqrt((double)who->rounds);
}

/* How much of its cost may be owed to a stall, while it has few runs. */
static double stall_in(const search_candidate *who)
{
    return who->rounds < FEWEST_ROUNDS ? HOPELESS / (double)who->rounds : 0;
}

/* The cost that it may yet prove to have. */
static double at_best(const search *state, const search_candidate *who)
{
    return score(who, SEARCH_COST) - HOPE * error_of(state, who) - stall_in(who);
}

/* Among so many, a few runs give someone a lead by luck, and the machine's jumps a large one. */
static double at_worst(const search *state, const search_candidate *who)
{
    return score(who, SEARCH_COST) + SEARCH_CLEAR * error_of(state, who);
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

typedef double cost_estimate(const search *state, const search_candidate *who);

/* The best of all that have run. Those within the limit of cost come first, by their memory. */
static search_field sorted_by(const search *state, cost_estimate *cost_of, double limit)
{
    search_field field = {0};
    double keys[SEARCH_MOST];
    for (search_candidate **each = state->tried; each < state->tried + state->tried_count; each++) {
        if ((*each)->has_failed || !(*each)->rounds)
            continue;
        double key = (*each)->over_reference[SEARCH_COST] <= limit + error_of(state, *each)
                         ? score(*each, SEARCH_MEMORY) - 1000
                         : cost_of(state, *each);
        if (field.count == SEARCH_MOST && key >= keys[SEARCH_MOST - 1])
            continue;
        field.count += field.count < SEARCH_MOST;
        size_t at = field.count - 1;
        for (; at > 0 && keys[at - 1] > key; at--) {
            keys[at] = keys[at - 1];
            field.items[at] = field.items[at - 1];
        }
        keys[at] = key;
        field.items[at] = *each;
    }
    return field;
}

standings search_rank(const search *state)
{
    standings now = {.by_speed = sorted_by(state, at_worst, -INFINITY)};
    const search_candidate *fastest = now.by_speed.items[0];
    assert(fastest); /* the reference has run, and a search ends when that fails */
    now.gain = -fastest->over_reference[SEARCH_COST];
    now.error = hypot(error_of(state, fastest), error_of(state, state->tried[0]));
    now.limit = log1p(SEARCH_SLOWER_PERCENT / 100.0) - now.gain;
    now.by_goal =
        state->task.wants_least_memory ? sorted_by(state, at_worst, now.limit) : now.by_speed;
    return now;
}

/* Those that may be fast enough and need less than the leader, or whose place is still in doubt. */
static void enter_smaller(const search *state, search_field *field, const standings *now)
{
    search_field by_memory = sorted_by(state, at_best, INFINITY);
    const search_candidate *fastest = now->by_speed.items[0];
    for (size_t i = 0; i < by_memory.count && field->count <= MOST_HOPEFULS / 2; i++) {
        search_candidate *each = by_memory.items[i];
        double error = HOPE * hypot(error_of(state, each), error_of(state, fastest));
        double beyond = each->over_reference[SEARCH_COST] - now->limit;
        if (score(each, SEARCH_MEMORY) > score(fastest, SEARCH_MEMORY) - 2 * SEARCH_LEAST_GAIN ||
            beyond + error < 0)
            return;
        if (beyond - error < stall_in(each) && error > SEARCH_LEAST_GAIN)
            enter(field, each);
    }
}

search_field search_hopefuls(const search *state, const standings *now)
{
    search_field field = reference_alone(state), by_hope = sorted_by(state, at_best, -INFINITY);
    search_candidate *fastest = now->by_speed.items[0];
    if (state->task.wants_least_memory)
        enter_smaller(state, &field, now);
    double to_beat = score(fastest, SEARCH_COST) - fmax(SEARCH_LEAST_GAIN, now->gain / 50);
    for (size_t i = 0; i < by_hope.count && field.count < MOST_HOPEFULS; i++)
        if (by_hope.items[i] != fastest && at_best(state, by_hope.items[i]) < to_beat)
            enter(&field, by_hope.items[i]);
    if (field.count > 1 || fastest->rounds < 2 * FEWEST_ROUNDS)
        enter(&field, fastest);
    return field;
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

static void enter_if_new(search *state, search_field *field, size_t allocator, uint64_t settings)
{
    search_candidate *who = search_candidate_of(state, allocator, settings);
    if (!who->rounds)
        enter(field, who);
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
            enter_if_new(state, field, allocator, stacked);
    }
}

/* With one setting more, one fewer, or one exchanged. The likeliest come first. */
static void enter_neighbours(search *state, search_field *field, const search_candidate *of)
{
    uint64_t seen = 0;
    for (size_t i; (i = most_helpful(state, of->allocator, seen)) != SIZE_MAX; seen |= bit(i)) {
        uint64_t others = of->settings & ~same_knob(&state->task, i);
        if (of->settings & bit(i))
            enter_if_new(state, field, of->allocator, others);
        else if (state->effects[i] < HOPELESS)
            enter_if_new(state, field, of->allocator, others | bit(i));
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

/* The fastest with another allocator than the leader's, if it has a third of the best gain. One
 * more setting may put it ahead. */
static const search_candidate *rival_of(const standings *now)
{
    for (size_t i = 0; i < now->by_speed.count; i++) {
        const search_candidate *each = now->by_speed.items[i];
        if (each->allocator != now->by_goal.items[0]->allocator)
            return score(each, SEARCH_COST) < -now->gain / 3 ? each : NULL;
    }
    return NULL;
}

search_field search_combinations(search *state, const standings *now)
{
    search_field field = reference_alone(state);
    enter(&field, now->by_speed.items[0]);
    for (size_t i = 0; i < state->task.allocators; i++)
        enter_stacks(state, &field, i, SEARCH_CLEAR * M_SQRT2 * state->noise - now->gain);
    enter_neighbours(state, &field, now->by_goal.items[0]);
    enter_neighbours(state, &field, now->by_speed.items[0]);
    if (rival_of(now))
        enter_neighbours(state, &field, rival_of(now));
    return field;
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

/* A runner-up that is the leader with idle settings added could only win by luck. Beside the best
 * stand those that show what less memory would cost in speed. */
search_field search_finalists(const search *state, const standings *now)
{
    const double notable = 0.05;
    search_field field = reference_alone(state);
    const search_candidate *leader = now->by_goal.items[0];
    for (size_t i = 0; i < now->by_goal.count && field.count <= BEST_IN_FINAL; i++) {
        search_candidate *each = now->by_goal.items[i];
        if (field.count == 1 || !includes(each, leader) ||
            at_best(state, each) < score(leader, SEARCH_COST) - SEARCH_LEAST_GAIN)
            enter(&field, each);
    }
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
