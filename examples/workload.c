/* A workload of your own: each thread keeps a queue of messages, and replaces the oldest.
 *
 *     cc -O2 -shared -fPIC workload.c -o libqueue.so $(pkg-config --cflags memsys)
 *     memsys-harness --workload=./libqueue.so:depth=100k --stats
 */
#include <memsys/sizes.h>
#include <memsys/work.h>

enum { SIZES, DEPTH };

static const char *plan(const workload_config *config, workload_plan *needs)
{
    size_t depth = (size_t)config->values[DEPTH].number;
    needs->shared_bytes = sizeof(size_table);
    needs->thread_bytes = depth * sizeof(work_slot);
    needs->live_bytes = (double)(config->threads * depth) *
                        size_mean(&config->values[SIZES].sizes, SHAPE_LOG_UNIFORM);
    needs->peak_is_known = true;
    return NULL;
}

static void prepare(const workload_run *run)
{
    size_table_fill(run->shared, &run->config.values[SIZES].sizes, SHAPE_LOG_UNIFORM);
}

WORK_INLINE void queue(work on)
{
    const size_table *sizes = on.thread->run->shared;
    work_slot *messages = on.thread->own;
    size_t depth = (size_t)work_number(on, DEPTH);
    uint64_t random = on.thread->random;
    for (size_t i = 0; i < depth; i++)
        work_fill(on, &messages[i], size_draw(sizes, work_random(&random)));

    uint64_t steps = work_steps(on, 1e6);
    size_t oldest = 0;
    WORK_SLICES(on, slice, steps) {
        for (uint64_t step = slice.from; step < slice.to; step++) {
            work_replace(on, &messages[oldest], size_draw(sizes, work_random(&random)));
            oldest = oldest + 1 < depth ? oldest + 1 : 0;
        }
    }
    on.thread->ops = 2 * steps;
    work_free_slots(on, messages, depth);
}
WORK_INSTANTIATE(queue)

static const workload queue_workload = {
    .name = "queue",
    .version = 1,
    .summary = "Each thread replaces the oldest message of its queue",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "32-2KiB", 1, MIB, "Of a message", NULL},
            [DEPTH] = {"depth", PARAMETER_COUNT, "1k", 1, 100000000, "Messages in a queue", NULL},
        },
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(queue),
};
WORKLOAD_EXPORT(queue_workload);
