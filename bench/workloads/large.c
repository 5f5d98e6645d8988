/* Replaces blocks of megabytes and fills each. An allocator that unmaps a freed block pays for the
 * page faults again; one that keeps it pays in memory.
 *
 * A sample has time for only a few blocks, so nothing is left to chance. The set starts at its
 * largest, or the time would depend on whether the heap happened to grow once more. The sizes are
 * spread evenly over their range. */
#include "workloads/filled.h"
#include "workloads/sizes.h"

enum { SIZES, BLOCKS };
enum { STEPS = 4 };

/* Adding 2^32 over the golden ratio gives places of which any few in a row lie far apart. */
static const uint32_t EVEN_STRIDE = 0x9e3779b9;

/* The set is split among the threads, or many of them would need tens of gigabytes. */
static size_t blocks_in_thread(const workload_config *config)
{
    return ((size_t)config->values[BLOCKS].number + config->threads - 1) / config->threads;
}

static const char *plan(const workload_config *config, workload_plan *needs)
{
    needs->shared_bytes = sizeof(size_table);
    needs->thread_bytes = blocks_in_thread(config) * sizeof(work_slot);
    needs->live_bytes = (double)(config->threads * blocks_in_thread(config)) *
                        (double)config->values[SIZES].sizes.largest;
    needs->working_set_bytes = WORK_PAGE;        /* each block goes through the caches once */
    needs->peak_is_known = config->threads == 1; /* the peaks of so few blocks do not coincide */
    return NULL;
}

static void prepare(const workload_run *run)
{
    size_table_fill(run->shared, &run->config.values[SIZES].sizes, SHAPE_UNIFORM);
}

/* A size of 0 empties the slot. */
WORK_WRAPPER void renew(work on, work_slot *slot, size_t size)
{
    filled_free(on, slot->block, slot->size, SIZE_MAX);
    *slot = (work_slot){size ? filled_alloc(on, size, SIZE_MAX) : NULL, size};
}

WORK_INLINE void large(work on)
{
    const workload_config *config = &on.thread->run->config;
    const size_table *table = on.thread->run->shared;
    work_slot *slots = on.thread->own;
    size_t count = blocks_in_thread(config);
    size_t oldest = 0;
    uint32_t place = (uint32_t)on.thread->random;
    uint64_t steps = work_steps(on, STEPS);
    for (size_t i = 0; i < count; i++)
        renew(on, &slots[i], config->values[SIZES].sizes.largest);

    WORK_SLICES(on, slice, steps) {
        for (uint64_t step = slice.from; step < slice.to; step++, place += EVEN_STRIDE) {
            size_t size = table->sizes[work_below((uint64_t)place << 32, table->mask + 1)];
            renew(on, &slots[oldest], size);
            oldest = oldest + 1 == count ? 0 : oldest + 1;
        }
    }

    on.thread->ops = 2 * steps;
    for (size_t i = 0; i < count; i++)
        renew(on, &slots[i], 0);
}
WORK_INSTANTIATE(large)

const workload large_workload = {
    .name = "large",
    .version = 2,
    .summary = "Replace blocks of megabytes in a small set, filling each",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "5MiB-25MiB", 4 * KIB, GIB, "Block sizes", NULL},
            [BLOCKS] = {"blocks", PARAMETER_COUNT, "2", 1, 100000,
                        "In the set; threads share them out, at least one each", NULL},
        },
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(large),
};
