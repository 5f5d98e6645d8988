/* Replaces blocks of megabytes and touches every page. An allocator that unmaps a freed block pays
 * for the page faults again; one that keeps it pays in memory. */
#include "workloads/sizes.h"
#include "workloads/work.h"

enum { SIZES, BLOCKS };
enum { STEPS = 8 };

/* The set is split among the threads, or many of them would need tens of gigabytes. */
static size_t blocks_in_lane(const workload_config *config)
{
    return ((size_t)config->values[BLOCKS].number + config->threads - 1) / config->threads;
}

static const char *plan(const workload_config *config, workload_plan *needs)
{
    needs->shared_bytes = sizeof(size_table);
    needs->thread_bytes = blocks_in_lane(config) * sizeof(work_slot);
    needs->live_bytes = (double)(config->threads * blocks_in_lane(config)) *
                        (double)config->values[SIZES].sizes.largest;
    needs->peak_is_known = config->threads == 1; /* the peaks of so few blocks do not coincide */
    return NULL;
}

static void prepare(const workload_run *run)
{
    size_table_fill(run->shared, &run->config.values[SIZES].sizes, SHAPE_UNIFORM);
}

WORK_INLINE void large(work on)
{
    const size_table *table = on.thread->run->shared;
    work_slot *slots = on.thread->own;
    size_t count = blocks_in_lane(&on.thread->run->config);
    uint64_t random = on.thread->random;
    uint64_t steps = work_steps(on, STEPS);
    for (size_t i = 0; i < count; i++)
        work_fill(on, &slots[i], size_draw(table, work_random(&random)));

    WORK_SLICES(on, slice, steps) {
        for (uint64_t step = slice.from; step < slice.to; step++) {
            uint64_t draw = work_random(&random);
            work_replace(on, &slots[work_below(draw, count)], size_draw(table, draw));
        }
    }

    on.thread->ops = 2 * steps;
    work_free_slots(on, slots, count);
}
WORK_INSTANTIATE(large)

const workload large_workload = {
    .name = "large",
    .version = 1,
    .summary = "Replace blocks of megabytes in a small set, touching every page",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "5MiB-25MiB", 4 * KIB, GIB, "Block sizes", NULL},
            [BLOCKS] = {"blocks", PARAMETER_COUNT, "3", 1, 100000,
                        "In the set; threads share them out, at least one each", NULL},
        },
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(large),
};
