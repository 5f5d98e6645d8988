#include "statistics/growth.h"

#include "base/arena.h"
#include "statistics/growth_line.h"
#include "statistics/growth_parts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In a window: growth by fewer can leave no sample at all. */
enum { SURE_SAMPLES = 3 };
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
    return (more < 0) - (more > 0);
}

void growth_sort_stacks(growth *found)
{
    qsort(found->stacks, found->count, sizeof *found->stacks, fastest_first);
}

static double resident_step(const growth *found)
{
    return found->resident.rate / 3600 * found->resident.window_seconds;
}

/* An array that doubles rises too seldom for a trend of its own, but RSS shows it being filled. */
static bool is_being_filled(const growth_line *line, double block_bytes, const growth *found)
{
    if (found->resident.verdict != TREND_GROWING)
        return false;
    double rise = growth_line_at(line, line->count - 2) - growth_line_at(line, line->first);
    return block_bytes >= resident_step(found) && rise >= TREND_RISES * resident_step(found) / 2;
}

typedef struct stacks_finding {
    trend_verdict gravest;
    double variance; /* of their sum, by chance */
    bool has_array;
} stacks_finding;

static void load_stack(growth_line *line, const growth_stack_series *each, double sign)
{
    for (size_t i = 0; i < line->count; i++)
        line->bytes[i] = each->bytes ? sign * (double)each->bytes[line->indices[i]] : 0;
}

/* The bytes an hour that stacks lose for good, and not in their ups and downs. */
static double falling_rate(growth_series past, growth_line *line)
{
    double rate = 0;
    for (size_t stack = 0; stack < past.stack_count; stack++) {
        load_stack(line, &past.stacks[stack], -1);
        if (line->bytes[line->count - 1] > line->bytes[line->first] &&
            growth_line_judge(line, 0).verdict != TREND_STEADY)
            rate += growth_line_slope(line);
    }
    return rate;
}

/* Takes out the stacks that gain just what others lose, as when realloc gives old blocks a new
 * stack. A fall that they do not match excuses nothing: a cache can drain beside a leak. */
static void drop_moves(growth_series past, growth_line *line, growth *found)
{
    double fall = falling_rate(past, line), left = fall;
    growth_of_stack *stayed = arena_alloc(found->count, sizeof *stayed);
    size_t count = 0;
    for (size_t i = 0; i < found->count; i++) {
        load_stack(line, &past.stacks[found->stacks[i].stack], 1);
        double rise = growth_line_slope(line);
        if (fabs(left - rise) < fabs(left))
            left -= rise;
        else
            stayed[count++] = found->stacks[i];
    }
    if (fabs(left) < MOVE_TOLERANCE * fall) {
        memcpy(found->stacks, stayed, count * sizeof *stayed);
        found->count = count;
    }
}

/* Lists the stacks that have the gravest verdict. */
static stacks_finding judge_stacks(growth_series past, growth_line *line, double sample_bytes,
                                   growth *found)
{
    stacks_finding all = {.gravest = TREND_STEADY};
    found->stacks = arena_alloc(past.stack_count + past.holder_count, sizeof *found->stacks);
    for (size_t stack = 0; stack < past.stack_count; stack++) {
        const growth_stack_series *each = &past.stacks[stack];
        size_t rises = 0;
        load_stack(line, each, 1);
        for (size_t i = line->first + 1; i < line->count; i++)
            rises += line->bytes[i] > line->bytes[i - 1];
        if (!rises) /* as with most stacks */
            continue;
        double live = line->bytes[line->count - 1];
        double variance =
            growth_line_largest_fall(line) > 0 ? live * fmax(each->block_bytes, sample_bytes) : 0;
        all.variance += variance;
        trend rise = growth_line_judge(line, sqrt(variance));
        if (rise.verdict != TREND_GROWING && is_being_filled(line, each->block_bytes, found)) {
            rise = found->resident;
            all.has_array = true;
        }
        if (rise.verdict != TREND_STEADY)
            found->stacks[found->count++] =
                (growth_of_stack){stack, live, rise, .part = RESIDENT_LIVE};
    }
    growth_sort_stacks(found);
    if (found->count)
        drop_moves(past, line, found);
    if (found->count)
        all.gravest = found->stacks->rise.verdict;
    while (found->count && found->stacks[found->count - 1].rise.verdict != all.gravest)
        found->count--;
    return all;
}

static growth without_verdict(growth found)
{
    found.verdict = TREND_TOO_FEW;
    found.live = found.resident = found.files = trend_unknown(found.resident.window_seconds);
    found.by_program = found.by_allocator = false;
    memset(found.part_rates, 0, sizeof found.part_rates);
    return found;
}

static growth judge_points(growth_series past, point_selection kept, growth_rules rules)
{
    const growth_point *points = past.points;
    size_t count = kept.count;
    double sample_bytes = rules.sample_bytes;
    if (rules.warm_up_seconds <= 0)
        rules.warm_up_seconds = kept.seconds[count - 1] / 4;
    growth_line line = growth_line_over(kept, rules);
    growth found = {.seconds = points[past.count - 1].seconds,
                    .warm_up_seconds = rules.warm_up_seconds};
    found.idle_seconds = found.seconds - kept.seconds[count - 1];
    for (size_t i = 0; i < count; i++)
        line.bytes[i] = points[kept.indices[i]].files;
    found.files = growth_line_judge(&line, rules.resident_floor);
    for (size_t i = 0; i < count; i++)
        line.bytes[i] = points[kept.indices[i]].anonymous;
    found.resident = growth_line_judge(&line, rules.resident_floor);
    found.lacks_points = found.resident.verdict == TREND_TOO_FEW;
    if (found.lacks_points)
        return without_verdict(found);
    for (size_t i = 0; i < count; i++)
        line.bytes[i] -= trend_most_resident(points[kept.indices[i]].live_bytes,
                                             points[kept.indices[i]].live_blocks);
    trend unexplained = growth_line_judge(&line, rules.resident_floor);
    stacks_finding stacks = judge_stacks(past, &line, sample_bytes, &found);
    for (size_t i = 0; i < count; i++)
        line.bytes[i] = points[kept.indices[i]].live_bytes;
    found.live = growth_line_judge(&line, sqrt(stacks.variance));
    double unseen = SURE_SAMPLES * sample_bytes;
    found.live.smallest_seen += unseen / found.live.window_seconds * 3600;

    found.by_program = stacks.gravest == TREND_GROWING || found.live.verdict == TREND_GROWING;
    found.by_allocator = found.resident.verdict == TREND_GROWING && !stacks.has_array &&
                         resident_step(&found) > unseen &&
                         (unexplained.verdict == TREND_GROWING ||
                          (!found.by_program && found.live.verdict == TREND_STEADY));
    size_t listed = found.count;
    found.count = stacks.gravest == TREND_GROWING ? listed : 0;
    for (size_t i = 0; i < found.count; i++)
        found.program_rate += found.stacks[i].rise.rate;
    if (found.live.verdict == TREND_GROWING)
        found.program_rate = fmax(found.program_rate, found.live.rate);
    growth_find_parts(past, kept, rules, &found);
    bool is_steady = stacks.gravest == TREND_STEADY && found.live.verdict == TREND_STEADY &&
                     found.resident.verdict == TREND_STEADY && found.files.verdict == TREND_STEADY;
    found.verdict = found.by_allocator || growth_fastest_part(&found) != RESIDENT_NO_PART
                        ? TREND_GROWING
                    : is_steady ? TREND_STEADY
                                : TREND_UNSETTLED;
    if (found.verdict == TREND_UNSETTLED)
        found.count = listed;
    growth_sort_stacks(&found);
    return found;
}

/* A program that stops allocating and stays busy may have filled a cache, or may be polling for
 * a load that has ended. Only the warm-up suppresses growth that lasted until then. */
static growth judge_quiet_time(growth_series past, growth_rules rules, growth steady)
{
    point_selection kept = pauses_remove(past, PAUSES_QUIET);
    if (kept.count == past.count ||
        past.points[kept.indices[kept.count - 1]].seconds <= steady.warm_up_seconds)
        return steady;
    growth active = judge_points(past, kept, rules);
    if (active.verdict == TREND_GROWING || (active.lacks_points && steady.live.rises)) {
        steady.verdict = TREND_UNSETTLED;
        steady.grew_while_allocating = true;
        steady.stacks = active.stacks;
        steady.count = active.count;
    }
    return steady;
}

growth growth_judge(growth_series past, growth_rules rules)
{
    if (!past.count)
        return without_verdict((growth){0});
    growth found = judge_points(past, pauses_remove(past, PAUSES_NONE), rules);
    /* Growth in bursts is growth, however idle the time between them. */
    if (rules.is_in_mid_work && found.verdict != TREND_GROWING) {
        point_selection working = pauses_remove(past, PAUSES_IDLE);
        if (working.count < past.count)
            found = judge_points(past, working, rules);
        if (found.verdict == TREND_STEADY)
            found = judge_quiet_time(past, rules, found);
    }
    if (found.seconds - found.idle_seconds < rules.fewest_seconds) {
        found.grew_while_allocating = found.verdict == TREND_GROWING && found.idle_seconds > 0;
        found.count = found.grew_while_allocating ? found.count : 0;
        found.lacks_points = false;
        return without_verdict(found);
    }
    return found;
}

resident_part growth_fastest_part(const growth *found)
{
    resident_part fastest = RESIDENT_LIVE;
    for (resident_part part = 0; part < RESIDENT_PARTS; part++)
        if (found->part_rates[part] > found->part_rates[fastest])
            fastest = part;
    return found->part_rates[fastest] > 0 ? fastest : RESIDENT_NO_PART;
}

double growth_smallest_seen(const growth *found)
{
    double live = found->live.smallest_seen, resident = found->resident.smallest_seen,
           files = found->files.smallest_seen;
    return found->verdict == TREND_STEADY && !isnan(live + resident + files)
               ? fmax(live, fmax(resident, files))
               : (double)NAN;
}
