#include "benchmark/measure/worker/rest.h"

#include "benchmark/measure/worker/resident.h"
#include "benchmark/measure/worker/team_state.h"
#include "process/process.h"

_Static_assert((int)PHASE_MOST_NOTES <= (int)TIMELINE_POINTS, "each note is a point");

/* RSS moves by some hundred KiB for other reasons. */
static const int64_t LEAST_FREED_BYTES = 4 * MIB;

/* Only the first thread writes here. */
static struct {
    timeline *line;
    work_phase phases[TIMELINE_POINTS];
    int64_t idle_rss, started_ns;
    bool has_gap;
} followed;

void rest_follow(timeline *line, int64_t idle_rss)
{
    followed.line = line;
    followed.idle_rss = idle_rss;
    followed.started_ns = process_now_ns();
    followed.has_gap = idle_rss < 0;
}

void work_note_phase(work on, work_phase phase, size_t live_bytes)
{
    team *pool = on.thread->run->team;
    pool->members[on.thread->index].live_bytes = (int64_t)live_bytes;
    timeline *line = followed.line;
    if (on.thread->index != 0 || !line)
        return;
    int64_t rss = resident_now();
    followed.has_gap |= rss < 0 || line->count == TIMELINE_POINTS;
    if (followed.has_gap)
        return;
    timeline_point point = {(process_now_ns() - followed.started_ns) / 1000,
                            rss > followed.idle_rss ? rss - followed.idle_rss : 0, 0};
    for (size_t i = 0; i < pool->run.config.threads; i++)
        point.live_bytes += pool->members[i].live_bytes;
    followed.phases[line->count] = phase;
    line->points[line->count++] = point;
}

/* The points of one phase are first <= point < end. */
typedef struct stretch {
    const timeline_point *first, *end;
} stretch;

static stretch stretch_of(const timeline *line, const work_phase *phases, work_phase wanted)
{
    size_t first = 0;
    while (first < line->count && phases[first] != wanted)
        first++;
    size_t end = first;
    while (end < line->count && phases[end] == wanted)
        end++;
    return (stretch){line->points + first, line->points + end};
}

rest_figures rest_figures_of(const timeline *line, const work_phase *phases)
{
    rest_figures found = {-1, -1, -1, -1, -1};
    stretch steady = stretch_of(line, phases, PHASE_STEADY);
    stretch draining = stretch_of(line, phases, PHASE_DRAINING);
    stretch resting = stretch_of(line, phases, PHASE_RESTING);
    if (steady.first == steady.end || draining.first == draining.end ||
        resting.first == resting.end)
        return found;

    /* In the first half, the heap is still settling. */
    steady.first += (steady.end - steady.first) / 2;
    found.steady_rss = found.steady_live = 0;
    for (const timeline_point *point = steady.first; point < steady.end; point++) {
        found.steady_rss += point->rss_bytes;
        found.steady_live += point->live_bytes;
    }
    found.steady_rss /= steady.end - steady.first;
    found.steady_live /= steady.end - steady.first;

    const timeline_point *full = draining.first, *last = resting.end - 1;
    found.rested_rss = last->rss_bytes;
    int64_t freed = found.steady_live - last->live_bytes;
    if (freed < LEAST_FREED_BYTES)
        return found;
    found.watched_ns = (last->microseconds - full->microseconds) * 1000;
    /* Memory that is taken again before the rest ends has not gone back. */
    for (const timeline_point *point = last;
         point > full && point->rss_bytes <= full->rss_bytes - freed / 2; point--)
        found.return_ns = (point->microseconds - full->microseconds) * 1000;
    return found;
}

rest_figures rest_conclude(void)
{
    if (followed.has_gap)
        followed.line->count = 0;
    return rest_figures_of(followed.line, followed.phases);
}
