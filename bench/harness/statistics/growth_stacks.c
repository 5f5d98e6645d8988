#include "statistics/growth_stacks.h"

#include "base/arena.h"

#include <math.h>
#include <stdlib.h>

/* Two rates that differ by less than this share are those of one move. */
static const double MOVE_TOLERANCE = 0.1;

static int fastest_first(const void *one, const void *other)
{
    const growth_of_stack *a = one;
    const growth_of_stack *b = other;
    bool grows = a->rise.verdict == TREND_GROWING;
    if (grows != (b->rise.verdict == TREND_GROWING))
        return grows ? -1 : 1;
    double more = grows ? a->rise.rate - b->rise.rate : a->bytes - b->bytes;
    return ORDER(0, more);
}

void growth_sort_stacks(growth_of_stack *stacks, size_t count)
{
    if (count)
        qsort(stacks, count, sizeof *stacks, fastest_first);
}

/* An array that doubles rises too seldom for a trend of its own, but RSS shows it being filled. */
static bool is_being_filled(const growth_line *line, double block_bytes, trend resident)
{
    if (resident.verdict != TREND_GROWING)
        return false;
    double rise = growth_line_at(line, line->count - 2) - growth_line_at(line, line->first);
    return block_bytes >= trend_step(resident) && rise >= TREND_RISES * trend_step(resident) / 2;
}

static void load_stack(growth_line *line, const growth_stack_series *each, double sign)
{
    for (size_t i = 0; i < line->count; i++)
        line->bytes[i] = each->bytes ? sign * (double)each->bytes[line->indices[i]] : 0;
}

/* The bytes an hour that stacks lose for good, and not in their ups and downs. */
static double falling_rate(stacks_question asked, growth_line *line)
{
    double rate = 0;
    for (size_t i = 0; i < asked.count; i++) {
        load_stack(line, &asked.stacks[i], -1);
        if (line->bytes[line->count - 1] > line->bytes[line->first] &&
            growth_line_judge(line, 0).verdict != TREND_STEADY)
            rate += growth_line_slope(line);
    }
    return rate;
}

/* Takes out the stacks that gain just what others lose, as when realloc gives old blocks a new
 * stack. A fall that they do not match excuses nothing: a cache can drain beside a leak. */
static void drop_moves(stacks_question asked, growth_line *line, stacks_finding *all)
{
    double fall = falling_rate(asked, line), left = fall;
    growth_of_stack *stayed = arena_alloc(all->count, sizeof *stayed);
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        load_stack(line, &asked.stacks[all->stacks[i].stack], 1);
        double rise = growth_line_slope(line);
        if (fabs(left - rise) < fabs(left))
            left -= rise;
        else
            stayed[count++] = all->stacks[i];
    }
    if (fabs(left) < MOVE_TOLERANCE * fall) {
        all->stacks = stayed;
        all->count = count;
    }
}

/* Here a stack is known by its place in the question. */
static void judge_stack(stacks_question asked, size_t place, growth_line *line, stacks_finding *all)
{
    const growth_stack_series *each = &asked.stacks[place];
    size_t rises = 0;
    load_stack(line, each, 1);
    for (size_t i = line->first + 1; i < line->count; i++)
        rises += line->bytes[i] > line->bytes[i - 1];
    if (!rises) /* as with most stacks */
        return;
    double bytes = line->bytes[line->count - 1];
    double variance = growth_line_largest_fall(line) > 0
                          ? bytes * fmax(each->block_bytes, asked.sample_bytes)
                          : 0;
    all->variance += variance;
    trend rise = growth_line_judge(line, fmax(asked.floor_bytes, sqrt(variance)));
    if (rise.verdict != TREND_GROWING && is_being_filled(line, each->block_bytes, asked.resident)) {
        rise = asked.resident;
        all->has_array = true;
    }
    if (rise.verdict != TREND_STEADY)
        all->stacks[all->count++] =
            (growth_of_stack){place, bytes, rise, each->part, each->part != RESIDENT_LIVE};
}

stacks_finding growth_judge_stacks(stacks_question asked, growth_line *line)
{
    stacks_finding all = {TREND_STEADY, .stacks = arena_alloc(asked.count, sizeof *all.stacks)};
    for (size_t place = 0; place < asked.count; place++)
        judge_stack(asked, place, line, &all);
    growth_sort_stacks(all.stacks, all.count);
    if (all.count)
        drop_moves(asked, line, &all);
    if (all.count)
        all.gravest = all.stacks->rise.verdict;
    while (all.count && all.stacks[all.count - 1].rise.verdict != all.gravest)
        all.count--;
    for (size_t i = 0; i < all.count; i++)
        all.stacks[i].stack = asked.stacks[all.stacks[i].stack].stack;
    return all;
}
