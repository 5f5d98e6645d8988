#include "program/analysis/growth.h"

#include "base/arena.h"

#include <math.h>
#include <stdlib.h>

enum {
    RESIDENT_FLOOR = 128 << 10, /* soak's, since RSS moves in steps */
    CALM_STEPS = 2,             /* after so many without a rise, a cache has levelled off */
    SURE_SAMPLES = 3,           /* in a window: growth by fewer can leave no sample at all */
    IDLE_ONE_IN = 100,          /* of the earlier rate of allocation */
    MOST_IDLE_ALLOCS = 100      /* a second, which leaves room for timers */
};
/* A program that ends frees everything, and that fall says nothing of its noise. */
static const double SHARE_BEFORE_THE_END = 0.9;

typedef struct series {
    double seconds[HISTORY_POINTS], bytes[HISTORY_POINTS];
    size_t count;
    size_t first; /* after the warm-up */
    double warm_up_seconds;
} series;

/* One look can come in the middle of a realloc, or of a burst. */
static double without_outlier(const series *line, size_t i)
{
    double before = line->bytes[i - (i > 0)], after = line->bytes[i + (i + 1 < line->count)];
    return fmin(fmax(line->bytes[i], fmin(before, after)), fmax(before, after));
}

static double largest_fall(const series *line)
{
    double highest = -INFINITY, fall = 0;
    double end = SHARE_BEFORE_THE_END * line->seconds[line->count - 1];
    for (size_t i = line->first; i < line->count && line->seconds[i] <= end; i++) {
        highest = fmax(highest, without_outlier(line, i));
        fall = fmax(fall, highest - without_outlier(line, i));
    }
    return fall;
}

static trend judge(const series *line, double floor_bytes)
{
    trend found = trend_judge(line->seconds, line->bytes, line->count, line->warm_up_seconds,
                              fmax(floor_bytes, largest_fall(line) / TREND_RISES));
    if (found.verdict == TREND_UNSETTLED && found.calm_steps >= CALM_STEPS)
        found.verdict = TREND_STEADY;
    return found;
}

static int fastest_first(const void *one, const void *other)
{
    const growth_of_stack *a = one;
    const growth_of_stack *b = other;
    double more = a->rise.verdict == TREND_GROWING ? a->rise.rate - b->rise.rate
                                                   : a->live_bytes - b->live_bytes;
    return (more < 0) - (more > 0);
}

static double resident_step(const growth *found)
{
    return found->resident.rate / 3600 * found->resident.window_seconds;
}

/* An array that doubles rises too seldom for a trend of its own, but RSS shows it being filled. */
static bool is_being_filled(const series *line, double block_bytes, const growth *found)
{
    if (found->resident.verdict != TREND_GROWING)
        return false;
    double rise = without_outlier(line, line->count - 2) - without_outlier(line, line->first);
    return block_bytes >= resident_step(found) && rise >= TREND_RISES * resident_step(found) / 2;
}

typedef struct stacks_finding {
    trend_verdict gravest;
    double variance; /* of their sum, by chance */
    bool has_array;
} stacks_finding;

/* Lists the stacks that have the gravest verdict. */
static stacks_finding judge_stacks(const history *past, series *line, double sample_bytes,
                                   growth *found)
{
    stacks_finding all = {.gravest = TREND_STEADY};
    found->stacks = arena_alloc(past->stacks.count, sizeof *found->stacks);
    for (size_t stack = 0; stack < past->stacks.count; stack++) {
        const history_stack *each = &past->stacks.items[stack];
        size_t rises = 0;
        for (size_t i = 0; each->bytes && i < line->count; i++) {
            line->bytes[i] = each->bytes[i];
            rises += i > line->first && each->bytes[i] > each->bytes[i - 1];
        }
        if (!rises) /* as with most stacks */
            continue;
        double live = line->bytes[line->count - 1];
        double variance = largest_fall(line) > 0 ? live * fmax(each->block_bytes, sample_bytes) : 0;
        all.variance += variance;
        trend rise = judge(line, sqrt(variance));
        if (rise.verdict != TREND_GROWING && is_being_filled(line, each->block_bytes, found)) {
            rise = found->resident;
            all.has_array = true;
        }
        if (rise.verdict == TREND_STEADY ||
            (all.gravest == TREND_GROWING && rise.verdict != TREND_GROWING))
            continue;
        found->count = rise.verdict == all.gravest ? found->count : 0;
        all.gravest = rise.verdict;
        found->stacks[found->count++] = (growth_of_stack){stack, live, rise};
    }
    qsort(found->stacks, found->count, sizeof *found->stacks, fastest_first);
    return all;
}

/* The first `count` points. */
static growth judge_until(const history *past, size_t count, double sample_bytes)
{
    const history_point *points = past->points;
    growth found = {.verdict = TREND_TOO_FEW, .seconds = points[count - 1].seconds};
    found.warm_up_seconds = found.seconds / 4;
    series line = {.count = count, .warm_up_seconds = found.warm_up_seconds};
    for (size_t i = 0; i < count; i++) {
        line.seconds[i] = points[i].seconds;
        line.first += points[i].seconds < line.warm_up_seconds;
        line.bytes[i] = points[i].anonymous;
    }
    found.resident = judge(&line, RESIDENT_FLOOR);
    found.lacks_points = found.resident.verdict == TREND_TOO_FEW;
    if (found.lacks_points)
        return found;
    for (size_t i = 0; i < count; i++)
        line.bytes[i] -= trend_most_resident(points[i].live_bytes, points[i].live_blocks);
    trend unexplained = judge(&line, RESIDENT_FLOOR);
    stacks_finding stacks = judge_stacks(past, &line, sample_bytes, &found);
    for (size_t i = 0; i < count; i++)
        line.bytes[i] = points[i].live_bytes;
    found.live = judge(&line, sqrt(stacks.variance));
    double unseen = SURE_SAMPLES * sample_bytes;
    found.live.smallest_seen += unseen / found.live.window_seconds * 3600;

    found.by_program = stacks.gravest == TREND_GROWING || found.live.verdict == TREND_GROWING;
    found.by_allocator = found.resident.verdict == TREND_GROWING && !stacks.has_array &&
                         resident_step(&found) > unseen &&
                         (unexplained.verdict == TREND_GROWING ||
                          (!found.by_program && found.live.verdict == TREND_STEADY));
    bool is_steady = stacks.gravest == TREND_STEADY && found.live.verdict == TREND_STEADY &&
                     found.resident.verdict == TREND_STEADY;
    found.verdict = found.by_program || found.by_allocator ? TREND_GROWING
                    : is_steady                            ? TREND_STEADY
                                                           : TREND_UNSETTLED;
    if (found.verdict != stacks.gravest)
        found.count = 0;
    return found;
}

/* The earliest point after which the program has allocated next to nothing. */
static size_t end_of_work(const history *past)
{
    const history_point *last = &past->points[past->count - 1];
    size_t end = past->count - 1;
    for (; end > 0; end--) {
        const history_point *point = &past->points[end - 1];
        double rate = (last->allocs - point->allocs) / (last->seconds - point->seconds);
        if (rate > MOST_IDLE_ALLOCS || rate * IDLE_ONE_IN > point->allocs / point->seconds)
            break;
    }
    return end;
}

growth growth_judge(const history *past, double fewest_seconds, double sample_bytes)
{
    double seconds = past->count ? past->points[past->count - 1].seconds : 0;
    if (!past->count || seconds < fewest_seconds)
        return (growth){TREND_TOO_FEW, .seconds = seconds, .warm_up_seconds = seconds / 4};
    growth found = judge_until(past, past->count, sample_bytes);
    size_t end = end_of_work(past);
    double worked = past->points[end].seconds;
    if (found.verdict == TREND_GROWING || found.verdict == TREND_TOO_FEW ||
        seconds - worked < found.live.window_seconds / 2)
        return found;
    found.idle_seconds = seconds - worked;
    growth earlier = judge_until(past, end + 1, sample_bytes);
    if (earlier.verdict == TREND_GROWING && earlier.count)
        found.until_idle = earlier.stacks;
    return found;
}
