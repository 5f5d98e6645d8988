#include "statistics/pauses.h"

#include "base/arena.h"

#include <math.h>

/* Half of a window, which is the least that can move a window's median. */
static const double SHORTEST_SHARE = 0.75 / TREND_WINDOWS / 2;
/* Both limits leave room for timers. The first is of the mean rate of allocation. */
static const double QUIET_SHARE = 0.01, MOST_QUIET_ALLOCS_A_SECOND = 100;
static const double MOST_IDLE_CPU_SHARE = 0.002;

/* The last point of the longest pause that starts at `first`, or `first` if none does. */
static size_t end_of_pause(growth_series series, size_t first, pause_kind kind)
{
    const growth_point *from = &series.points[first], *last = &series.points[series.count - 1];
    double most_allocs =
        fmin(MOST_QUIET_ALLOCS_A_SECOND, QUIET_SHARE * last->allocs / last->seconds);
    for (const growth_point *to = last; kind != PAUSES_NONE && to > from; to--) {
        double seconds = to->seconds - from->seconds;
        if (seconds < SHORTEST_SHARE * last->seconds)
            break;
        if (to->allocs - from->allocs <= most_allocs * seconds &&
            (kind == PAUSES_QUIET ||
             to->cpu_seconds - from->cpu_seconds <= MOST_IDLE_CPU_SHARE * seconds))
            return (size_t)(to - series.points);
    }
    return first;
}

point_selection pauses_remove(growth_series series, pause_kind kind)
{
    point_selection kept = {arena_alloc(series.count, sizeof *kept.indices),
                            arena_alloc(series.count, sizeof *kept.seconds), 0};
    double removed = 0;
    for (size_t i = 0; i < series.count;) {
        kept.indices[kept.count] = i;
        kept.seconds[kept.count++] = series.points[i].seconds - removed;
        size_t end = end_of_pause(series, i, kind);
        removed += series.points[end].seconds - series.points[i].seconds;
        i = end + 1;
    }
    return kept;
}
