#include "statistics/trend.h"

#include "base/arena.h"
#include "base/quantity.h"
#include "statistics/statistics.h"

#include <math.h>
#include <stdbool.h>

enum {
    STEPS = TREND_WINDOWS - 1,
    CALM_STEPS = 2, /* after so many without a rise, a cache has levelled off */
    LAST_PARTS = 4  /* into which the last window is cut, to see growth that has only just begun */
};
static const double HOUR = 3600;

typedef struct level {
    double seconds, bytes;
} level;

typedef struct points {
    const double *seconds, *bytes;
    size_t count;
} points;

/* Cuts the time from `start` into so many windows. Returns the fewest points that one has. */
static size_t find_levels(points all, double start, double width, int windows, level *levels)
{
    arena_mark mark = arena_set_mark();
    double *times = arena_alloc(all.count, sizeof *times);
    double *sizes = arena_alloc(all.count, sizeof *sizes);
    size_t fewest = all.count;
    for (int window = 0; window < windows; window++) {
        size_t found = 0;
        for (size_t i = 0; i < all.count; i++)
            if (fmin(floor((all.seconds[i] - start) / width), windows - 1) == window) {
                times[found] = all.seconds[i];
                sizes[found++] = all.bytes[i];
            }
        fewest = found < fewest ? found : fewest;
        levels[window] = (level){statistics_median(times, found), statistics_median(sizes, found)};
    }
    arena_release_to(mark);
    return fewest;
}

/* Growth that begins late makes only one rise between windows, as a single step does. Unlike the
 * step, it goes on through the last window, to where the series has never been. */
static bool is_still_rising(points all, double start, double width, double floor_bytes)
{
    level parts[LAST_PARTS];
    if (!find_levels(all, start, width / LAST_PARTS, LAST_PARTS, parts))
        return false;
    for (int i = 1; i < LAST_PARTS; i++)
        if (parts[i].bytes - parts[i - 1].bytes <= floor_bytes / LAST_PARTS)
            return false;
    for (size_t i = 0; i < all.count; i++)
        if (all.seconds[i] < start && all.seconds[i] >= start - STEPS * width &&
            all.bytes[i] + floor_bytes >= parts[LAST_PARTS - 1].bytes)
            return false;
    return true;
}

/* Neighbouring points are far from independent, so the interval comes from the rises themselves. */
static void estimate_rate(const level levels[TREND_WINDOWS], trend *result)
{
    double rates[TREND_RISES];
    double mean = 0;
    double squares = 0;
    for (int i = 0; i < TREND_RISES; i++) {
        const level *to = &levels[TREND_WINDOWS - 1 - i];
        rates[i] = (to->bytes - to[-1].bytes) / (to->seconds - to[-1].seconds) * HOUR;
        mean += rates[i] / TREND_RISES;
    }
    for (int i = 0; i < TREND_RISES; i++)
        squares += (rates[i] - mean) * (rates[i] - mean);
    double margin = statistics_t_critical(0.025, TREND_RISES - 1) *
                    sqrt(squares / (TREND_RISES - 1) / TREND_RISES);
    result->rate = mean;
    result->low = fmax(mean - margin, 0);
    result->high = mean + margin;
}

trend trend_unknown(double window_seconds)
{
    return (trend){TREND_TOO_FEW, window_seconds, 0, NAN, NAN, NAN, NAN};
}

trend trend_judge(const double *seconds, const double *bytes, size_t count, double warm_up_seconds,
                  double floor_bytes)
{
    double end = warm_up_seconds;
    for (size_t i = 0; i < count; i++)
        end = fmax(end, seconds[i]);
    double width = (end - warm_up_seconds) / TREND_WINDOWS;
    points all = {seconds, bytes, count};
    trend result = trend_unknown(width);
    level levels[TREND_WINDOWS];
    if (width <= 0 ||
        find_levels(all, warm_up_seconds, width, TREND_WINDOWS, levels) < TREND_FEWEST_POINTS)
        return result;

    int latest_run = 0, calm_steps = 0;
    double largest_step = 0;
    double shortest_gap = INFINITY;
    for (int i = 1; i < TREND_WINDOWS; i++) {
        double step = levels[i].bytes - levels[i - 1].bytes;
        result.rises += step > floor_bytes;
        latest_run = step > floor_bytes ? latest_run + 1 : 0;
        calm_steps = latest_run ? 0 : calm_steps + 1;
        largest_step = fmax(largest_step, fabs(step));
        shortest_gap = fmin(shortest_gap, levels[i].seconds - levels[i - 1].seconds);
    }
    if (latest_run >= TREND_RISES) {
        result.verdict = TREND_GROWING;
        estimate_rate(levels, &result);
    } else if (is_still_rising(all, end - width, width, floor_bytes)) {
        result.verdict = TREND_UNSETTLED;
    } else if (result.rises >= 2 && levels[STEPS].bytes - levels[0].bytes > STEPS * floor_bytes) {
        result.verdict = calm_steps >= CALM_STEPS ? TREND_STEADY : TREND_UNSETTLED;
    } else {
        /* Growth must clear the floor even in a window where the level falls by itself. */
        result.verdict = TREND_STEADY;
        result.smallest_seen = (floor_bytes + largest_step) / shortest_gap * HOUR;
    }
    return result;
}

double trend_step(trend growth)
{
    return growth.rate / HOUR * growth.window_seconds;
}

/* A block costs more than its size, in headers and rounding: on glibc 32 bytes at least. */
double trend_most_resident(double bytes, double blocks)
{
    return 2 * bytes + 64 * blocks;
}

const char *trend_show_rate(trend growth)
{
    if (isnan(growth.low))
        return arena_format("%s an hour", show_bytes(growth.rate));
    return arena_format("%s an hour (95%% interval %s to %s)", show_bytes(growth.rate),
                        show_bytes(growth.low), show_bytes(growth.high));
}
