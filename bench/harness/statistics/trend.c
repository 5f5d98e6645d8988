#include "statistics/trend.h"

#include "base/arena.h"
#include "base/quantity.h"
#include "statistics/statistics.h"

#include <math.h>
#include <stdbool.h>

enum { STEPS = TREND_WINDOWS - 1 };
static const double HOUR = 3600;

typedef struct level {
    double seconds, bytes;
} level;

/* Returns false if a window has too few points. */
static bool find_levels(const double *seconds, const double *bytes, size_t count, double start,
                        double width, level levels[TREND_WINDOWS])
{
    double *times = arena_alloc(count, sizeof *times);
    double *sizes = arena_alloc(count, sizeof *sizes);
    for (int window = 0; window < TREND_WINDOWS; window++) {
        size_t found = 0;
        for (size_t i = 0; i < count; i++)
            if (fmin(floor((seconds[i] - start) / width), TREND_WINDOWS - 1) == window) {
                times[found] = seconds[i];
                sizes[found++] = bytes[i];
            }
        if (found < TREND_FEWEST_POINTS)
            return false;
        levels[window] = (level){statistics_median(times, found), statistics_median(sizes, found)};
    }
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

trend trend_judge(const double *seconds, const double *bytes, size_t count, double warm_up_seconds,
                  double floor_bytes)
{
    double end = warm_up_seconds;
    for (size_t i = 0; i < count; i++)
        end = fmax(end, seconds[i]);
    trend result = {
        TREND_TOO_FEW, (end - warm_up_seconds) / TREND_WINDOWS, 0, 0, NAN, NAN, NAN, NAN};
    level levels[TREND_WINDOWS];
    if (result.window_seconds <= 0 ||
        !find_levels(seconds, bytes, count, warm_up_seconds, result.window_seconds, levels))
        return result;

    int latest_run = 0;
    double largest_step = 0;
    double shortest_gap = INFINITY;
    for (int i = 1; i < TREND_WINDOWS; i++) {
        double step = levels[i].bytes - levels[i - 1].bytes;
        result.rises += step > floor_bytes;
        latest_run = step > floor_bytes ? latest_run + 1 : 0;
        result.calm_steps = latest_run ? 0 : result.calm_steps + 1;
        largest_step = fmax(largest_step, fabs(step));
        shortest_gap = fmin(shortest_gap, levels[i].seconds - levels[i - 1].seconds);
    }
    if (latest_run >= TREND_RISES) {
        result.verdict = TREND_GROWING;
        estimate_rate(levels, &result);
    } else if (result.rises >= 2 && levels[STEPS].bytes - levels[0].bytes > STEPS * floor_bytes) {
        result.verdict = TREND_UNSETTLED;
    } else {
        /* Growth must clear the floor even in a window where the level falls by itself. */
        result.verdict = TREND_STEADY;
        result.smallest_seen = (floor_bytes + largest_step) / shortest_gap * HOUR;
    }
    return result;
}

/* A block costs more than its size, in headers and rounding: on glibc 32 bytes at least. */
double trend_most_resident(double bytes, double blocks)
{
    return 2 * bytes + 64 * blocks;
}

const char *trend_show_rate(trend growth)
{
    return arena_format("%s an hour (95%% interval %s to %s)", show_bytes(growth.rate),
                        show_bytes(growth.low), show_bytes(growth.high));
}
