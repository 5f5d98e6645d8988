#include "benchmark/measure/worker/timeline.h"

#include "benchmark/measure/worker/inspection.h"
#include "benchmark/measure/worker/resident.h"
#include "process/process.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { FIRST_GAP_MICROSECONDS = 250, LONGEST_NAP_MICROSECONDS = 10000 };

static struct {
    timeline *line;
    const workload_thread *threads;
    size_t count;
    int64_t idle_rss, started_ns, gap;
    pthread_t thread;
    atomic_bool ending;
} watch;

static int64_t elapsed_microseconds(void)
{
    return (process_now_ns() - watch.started_ns) / 1000;
}

static void note_point(void)
{
    timeline *line = watch.line;
    if (line->count == TIMELINE_POINTS) {
        line->count /= 2;
        for (size_t i = 0; i < line->count; i++)
            line->points[i] = line->points[2 * i];
        watch.gap *= 2;
    }
    int64_t rss = resident_now() - watch.idle_rss;
    line->points[line->count++] =
        (timeline_point){elapsed_microseconds(), rss < 0 ? 0 : rss,
                         inspection_live_bytes(watch.threads, watch.count)};
}

static void *keep_watch(void *unused)
{
    while (!watch.ending) {
        int64_t wait = watch.line->points[watch.line->count - 1].microseconds + watch.gap -
                       elapsed_microseconds();
        if (wait > 0)
            usleep(wait < LONGEST_NAP_MICROSECONDS ? (useconds_t)wait : LONGEST_NAP_MICROSECONDS);
        else
            note_point();
    }
    return unused;
}

bool timeline_begin(timeline *line, const workload_thread *threads, size_t count, int64_t idle_rss)
{
    watch.line = line;
    watch.threads = threads;
    watch.count = count;
    watch.idle_rss = idle_rss;
    watch.gap = FIRST_GAP_MICROSECONDS;
    watch.started_ns = process_now_ns();
    watch.ending = false;
    note_point();
    return pthread_create(&watch.thread, NULL, keep_watch, NULL) == 0;
}

void timeline_end(void)
{
    watch.ending = true;
    pthread_join(watch.thread, NULL);
    note_point();
}
