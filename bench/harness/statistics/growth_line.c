#include "statistics/growth_line.h"

#include "base/arena.h"

#include <math.h>

/* A program that ends frees everything, and that fall says nothing of its noise. */
static const double SHARE_BEFORE_THE_END = 0.9;

growth_line growth_line_over(point_selection kept, growth_rules rules)
{
    growth_line line = {.seconds = kept.seconds,
                        .bytes = arena_alloc(kept.count, sizeof *line.bytes),
                        .indices = kept.indices,
                        .count = kept.count,
                        .warm_up_seconds = rules.warm_up_seconds,
                        .is_in_mid_work = rules.is_in_mid_work || rules.may_swing};
    for (size_t i = 0; i + 2 < kept.count; i++)
        line.first += line.seconds[i] < line.warm_up_seconds;
    return line;
}

double growth_line_at(const growth_line *line, size_t i)
{
    double before = line->bytes[i - (i > 0)], after = line->bytes[i + (i + 1 < line->count)];
    return fmin(fmax(line->bytes[i], fmin(before, after)), fmax(before, after));
}

double growth_line_largest_fall(const growth_line *line)
{
    double highest = -INFINITY, fall = 0;
    double end = SHARE_BEFORE_THE_END * line->seconds[line->count - 1];
    for (size_t i = line->first; i < line->count && line->seconds[i] <= end; i++) {
        highest = fmax(highest, growth_line_at(line, i));
        fall = fmax(fall, highest - growth_line_at(line, i));
    }
    return fall;
}

/* With a point for each window, each must rise as fast as a window has to. */
static trend judge_sparse(const growth_line *line, double floor_bytes, trend found)
{
    double least = floor_bytes / found.window_seconds, slope = growth_line_slope(line);
    bool keeps_rising = line->count - line->first >= TREND_WINDOWS;
    for (size_t i = line->first + 1; i < line->count; i++)
        keeps_rising &=
            line->bytes[i] - line->bytes[i - 1] > least * (line->seconds[i] - line->seconds[i - 1]);
    if (keeps_rising) {
        found.verdict = TREND_GROWING;
        found.rate = slope;
    } else if (found.window_seconds > 0 && slope <= least * 3600) {
        found.verdict = TREND_STEADY;
        found.smallest_seen = least * 3600 + fabs(slope);
    } else {
        found.verdict = TREND_UNSETTLED;
    }
    return found;
}

trend growth_line_judge(const growth_line *line, double floor_bytes)
{
    double noise = line->is_in_mid_work ? growth_line_largest_fall(line) / TREND_RISES : 0;
    trend found = trend_judge(line->seconds, line->bytes, line->count, line->warm_up_seconds,
                              fmax(floor_bytes, noise));
    return found.verdict == TREND_TOO_FEW && line->may_be_sparse
               ? judge_sparse(line, floor_bytes, found)
               : found;
}

double growth_line_slope(const growth_line *line)
{
    size_t first = line->first;
    double middle = 0, products = 0, squares = 0;
    for (size_t i = first; i < line->count; i++)
        middle += line->seconds[i] / (double)(line->count - first);
    for (size_t i = first; i < line->count; i++) {
        products += (line->seconds[i] - middle) * (line->bytes[i] - line->bytes[first]);
        squares += (line->seconds[i] - middle) * (line->seconds[i] - middle);
    }
    return squares > 0 ? products / squares * 3600 : 0;
}
