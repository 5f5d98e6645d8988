/* A server's day, with a heap far beyond the caches and the TLB: it fills the heap, replaces blocks
 * at full load, frees all but the oldest, rests, and fills it again. The rest is real time, and is
 * not timed. The second filling charges an allocator for the pages that it gave back.
 *
 * Most allocators look at their clock only when a call gets past their thread's cache. So a few
 * requests trickle in during the rest, each with a buffer, as they do in a server. */
#include "workloads/phases.h"
#include "workloads/sizes.h"

#include <errno.h>
#include <math.h>
#include <time.h>

enum { HEAP, SIZES, TURNOVER, KEPT, REST_MS, TRICKLE };
/* A note follows each step. */
enum { STEPS = 24, TICKS = 128, REQUEST_BLOCKS = 16, BUFFER_BYTES = 64 * 1024 };
_Static_assert(4 * STEPS + TICKS + 1 <= PHASE_MOST_NOTES, "no note is dropped");

static const int64_t NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000;

typedef struct heap {
    work_slot *slots;
    const size_table *sizes;
    size_t count;
    size_t kept; /* the first so many live throughout */
    size_t live_bytes;
    uint64_t random;
} heap;

/* A scale below 1 shrinks the heap, or the sample could not be short. */
static double heap_bytes(const workload_config *config)
{
    return (double)config->values[HEAP].number * fmin(config->scale, 1);
}

static size_t slots_of_thread(const workload_config *config)
{
    double mean = size_mean(&config->values[SIZES].sizes, SHAPE_LOG_UNIFORM);
    return (size_t)(heap_bytes(config) / mean / (double)config->threads) + 2;
}

static int64_t rest_ns(const workload_config *config)
{
    return (int64_t)ceil((double)(config->values[REST_MS].number * NS_PER_MS) * config->scale);
}

static const char *plan(const workload_config *config, workload_plan *needs)
{
    size_t slots = slots_of_thread(config);
    if (slots > UINT32_MAX)
        return "a thread would hold over 2^32 blocks; use a smaller heap or larger sizes";
    needs->shared_bytes = sizeof(size_table);
    needs->thread_bytes = slots * sizeof(work_slot);
    needs->live_bytes = (double)(slots * config->threads) *
                        size_mean(&config->values[SIZES].sizes, SHAPE_LOG_UNIFORM);
    needs->rest_ns = rest_ns(config);
    return NULL;
}

static void prepare(const workload_run *run)
{
    size_table_fill(run->shared, &run->config.values[SIZES].sizes, SHAPE_LOG_UNIFORM);
}

/* One timed part, of so many changes. Growing and draining go through the last so many slots. */
WORK_INLINE void load(work on, heap *own, work_phase phase, uint64_t changes)
{
    WORK_SLICES(on, slice, STEPS) {
        for (uint64_t step = slice.from; step < slice.to; step++) {
            for (uint64_t i = changes * step / STEPS; i < changes * (step + 1) / STEPS; i++) {
                uint64_t random = work_random(&own->random);
                work_slot *slot =
                    own->slots + (phase == PHASE_STEADY
                                      ? own->kept + work_below(random, own->count - own->kept)
                                      : own->count - changes + i);
                if (phase != PHASE_GROWING) {
                    work_free(on, slot->block, slot->size);
                    own->live_bytes -= slot->size;
                }
                if (phase != PHASE_DRAINING) {
                    work_fill(on, slot, size_draw(own->sizes, random));
                    own->live_bytes += slot->size;
                }
            }
            work_note_phase(on, phase, own->live_bytes);
        }
    }
    on.thread->ops += phase == PHASE_STEADY ? 2 * changes : changes;
}

static void sleep_until(struct timespec start, int64_t later_ns)
{
    int64_t ns = start.tv_nsec + later_ns;
    struct timespec until = {start.tv_sec + ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

WORK_INLINE void rest(work on, heap *own)
{
    const workload_config *config = &on.thread->run->config;
    double requests = (double)work_number(on, TRICKLE) * (double)rest_ns(config) /
                      (double)NS_PER_SECOND / (double)config->threads;
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int64_t tick = 1, served = 0; tick <= TICKS; tick++) {
        sleep_until(start, rest_ns(config) / TICKS * tick);
        for (; (double)served < requests * (double)tick / TICKS; served++) {
            work_slot request[REQUEST_BLOCKS];
            work_fill(on, request, BUFFER_BYTES);
            for (size_t i = 1; i < REQUEST_BLOCKS; i++)
                work_fill(on, &request[i], size_draw(own->sizes, work_random(&own->random)));
            work_free_slots(on, request, REQUEST_BLOCKS);
        }
        work_note_phase(on, PHASE_RESTING, own->live_bytes);
    }
}

WORK_INLINE void day(work on)
{
    const workload_config *config = &on.thread->run->config;
    heap own = {on.thread->own, on.thread->run->shared, slots_of_thread(config),
                .random = on.thread->random};
    own.kept = 1 + (own.count - 2) * (size_t)work_number(on, KEPT) / 100;
    size_t passing = own.count - own.kept;
    double turnover = (double)work_number(on, TURNOVER) / 100 * fmax(config->scale, 1);

    load(on, &own, PHASE_GROWING, own.count);
    load(on, &own, PHASE_STEADY, (uint64_t)((double)passing * turnover));
    work_note_phase(on, PHASE_DRAINING, own.live_bytes); /* no thread frees until all are here */
    load(on, &own, PHASE_DRAINING, passing);
    rest(on, &own);
    load(on, &own, PHASE_GROWING, passing);
    work_free_slots(on, own.slots, own.count);
}
WORK_INSTANTIATE(day)

const workload long_workload = {
    .name = "long",
    .version = 1,
    .summary = "A heap of gigabytes, through load, rest and load again; only run by name",
    .parameters =
        {
            [HEAP] = {"heap", PARAMETER_BYTES, "2GiB", 4 * KIB, 4096 * GIB,
                      "Live at full load, in all threads together", NULL},
            [SIZES] = {"sizes", PARAMETER_SIZES, "16-8KiB", 1, GIB,
                       "Block sizes; a range is log-uniform", NULL},
            [TURNOVER] = {"turnover", PARAMETER_PERCENT, "200", 0, 100000,
                          "Percent of the blocks that are replaced at full load", NULL},
            [KEPT] = {"kept", PARAMETER_PERCENT, "10", 0, 90,
                      "Percent of the blocks, the oldest, that live throughout", NULL},
            [REST_MS] = {"rest-ms", PARAMETER_COUNT, "10k", 1, 3600000,
                         "The length of the rest, in milliseconds", NULL},
            [TRICKLE] = {"trickle", PARAMETER_COUNT, "1k", 0, 100000,
                         "Requests in each second of the rest, each of 15 blocks and a buffer",
                         NULL},
        },
    .only_by_name = true,
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(day),
};
