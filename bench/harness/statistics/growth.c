#include "statistics/growth.h"

#include "base/arena.h"
#include "statistics/pauses.h"

#include <math.h>
#include <stdlib.h>

/* In a window: growth by fewer can leave no sample at all. */
enum { SURE_SAMPLES = 3 };
/* A program that ends frees everything, and that fall says nothing of its noise. */
static const double SHARE_BEFORE_THE_END = 0.9;

/* One measure, at the points that are judged. */
typedef struct series {
    const double *seconds;
    double *bytes;
    const size_t *indices; /* of those points, among all */
    size_t count;
    size_t first; /* after the warm-up */
    double warm_up_seconds;
    bool is_in_mid_work;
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
    double noise = line->is_in_mid_work ? largest_fall(line) / TREND_RISES : 0;
    return trend_judge(line->seconds, line->bytes, line->count, line->warm_up_seconds,
                       fmax(floor_bytes, noise));
}

static int fastest_first(const void *one, const void *other)
{
    const growth_of_stack *a = one;
    const growth_of_stack *b = other;
    double more = a->rise.verdict == TREND_GROWING ? a->rise.rate - b->rise.rate
                                                   : a->live_bytes - b->live_bytes;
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
static stacks_finding judge_stacks(growth_series past, series *line, double sample_bytes,
                                   growth *found)
{
    stacks_finding all = {.gravest = TREND_STEADY};
    found->stacks = arena_alloc(past.stack_count, sizeof *found->stacks);
    for (size_t stack = 0; stack < past.stack_count; stack++) {
        const growth_stack_series *each = &past.stacks[stack];
        size_t rises = 0;
        for (size_t i = 0; each->bytes && i < line->count; i++) {
            line->bytes[i] = each->bytes[line->indices[i]];
            rises += i > line->first && line->bytes[i] > line->bytes[i - 1];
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
    growth_sort_stacks(found);
    return all;
}

static growth judge_points(growth_series past, point_selection kept, growth_rules rules)
{
    const growth_point *points = past.points;
    size_t count = kept.count;
    double sample_bytes = rules.sample_bytes;
    series line = {.seconds = kept.seconds,
                   .bytes = arena_alloc(count, sizeof *line.bytes),
                   .indices = kept.indices,
                   .count = count,
                   .warm_up_seconds = rules.warm_up_seconds > 0 ? rules.warm_up_seconds
                                                                : kept.seconds[count - 1] / 4,
                   .is_in_mid_work = rules.is_in_mid_work};
    growth found = {.verdict = TREND_TOO_FEW,
                    .seconds = points[past.count - 1].seconds,
                    .warm_up_seconds = line.warm_up_seconds};
    found.idle_seconds = found.seconds - kept.seconds[count - 1];
    for (size_t i = 0; i < count; i++) {
        line.first += line.seconds[i] < line.warm_up_seconds;
        line.bytes[i] = points[kept.indices[i]].anonymous;
    }
    found.resident = judge(&line, rules.resident_floor);
    found.live = trend_unknown(found.resident.window_seconds);
    found.lacks_points = found.resident.verdict == TREND_TOO_FEW;
    if (found.lacks_points)
        return found;
    for (size_t i = 0; i < count; i++)
        line.bytes[i] -= trend_most_resident(points[kept.indices[i]].live_bytes,
                                             points[kept.indices[i]].live_blocks);
    trend unexplained = judge(&line, rules.resident_floor);
    stacks_finding stacks = judge_stacks(past, &line, sample_bytes, &found);
    for (size_t i = 0; i < count; i++)
        line.bytes[i] = points[kept.indices[i]].live_bytes;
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
    for (size_t i = 0; found.by_program && i < found.count; i++)
        found.program_rate += found.stacks[i].rise.rate;
    if (found.live.verdict == TREND_GROWING)
        found.program_rate = fmax(found.program_rate, found.live.rate);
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
        return (growth){TREND_TOO_FEW, .live = trend_unknown(0), .resident = trend_unknown(0)};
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
        found.verdict = TREND_TOO_FEW;
        found.live = found.resident = trend_unknown(found.live.window_seconds);
        found.lacks_points = found.by_program = found.by_allocator = false;
    }
    return found;
}
