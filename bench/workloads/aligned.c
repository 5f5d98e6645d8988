/* Replaces blocks at every power-of-two alignment in a range. Each doubling is half as common as
 * the one before, as in programs: many blocks for vector units, few on huge pages. */
#include "workloads/sizes.h"
#include "workloads/work.h"

enum { SIZES, LOWEST, HIGHEST, LIVE };
enum { STEPS = 1 << 17 };

static bool is_power_of_two(int64_t number)
{
    return (number & (number - 1)) == 0;
}

static const char *plan(const workload_config *config, workload_plan *needs)
{
    const workload_value *values = config->values;
    if (!is_power_of_two(values[LOWEST].number) || !is_power_of_two(values[HIGHEST].number) ||
        values[LOWEST].number > values[HIGHEST].number)
        return "lowest and highest must be powers of two, in that order, such as 64 and 4KiB";
    needs->shared_bytes = sizeof(size_table);
    needs->thread_bytes = (size_t)values[LIVE].number * sizeof(work_slot);
    needs->live_bytes =
        (double)config->threads * (double)values[LIVE].number *
        (size_mean(&values[SIZES].sizes, SHAPE_LOG_UNIFORM) + 8 * (double)values[LOWEST].number);
    /* The gaps between aligned blocks are resident but never read. A block takes a few lines. */
    needs->working_set_bytes = (size_t)values[LIVE].number * 4 * WORK_CACHE_LINE;
    needs->peak_is_known = true;
    needs->alignment = (size_t)values[HIGHEST].number;
    return NULL;
}

static void prepare(const workload_run *run)
{
    size_table_fill(run->shared, &run->config.values[SIZES].sizes, SHAPE_LOG_UNIFORM);
}

static void warm_caches(workload_thread *thread)
{
    work_read_slots(thread->own, (size_t)thread->run->config.values[LIVE].number);
}

WORK_INLINE void renew(work on, work_slot *slot, size_t size, size_t alignment)
{
    work_free(on, slot->block, slot->size);
    *slot =
        (work_slot){work_alloc_as(on, (work_request){.size = size, .alignment = alignment}), size};
}

WORK_INLINE void aligned(work on)
{
    const size_table *table = on.thread->run->shared;
    work_slot *slots = on.thread->own;
    size_t live = (size_t)work_number(on, LIVE);
    size_t lowest = (size_t)work_number(on, LOWEST);
    size_t highest = (size_t)work_number(on, HIGHEST);
    uint64_t random = on.thread->random;
    uint64_t steps = work_steps(on, STEPS);
    /* The live set starts with every alignment in it, so that even a short run meets them all. */
    size_t alignment = highest;
    for (size_t i = 0; i < live; i++) {
        renew(on, &slots[i], size_draw(table, work_random(&random)), alignment);
        alignment = alignment > lowest ? alignment / 2 : lowest;
    }

    WORK_SLICES(on, slice, steps) {
        for (uint64_t step = slice.from + 1; step <= slice.to; step++) {
            uint64_t draw = work_random(&random);
            renew(on, &slots[work_below(draw, live)], size_draw(table, draw),
                  lowest << __builtin_ctzll(step | highest / lowest));
        }
    }

    on.thread->ops = 2 * steps;
    work_free_slots(on, slots, live);
}
WORK_INSTANTIATE(aligned)

const workload aligned_workload = {
    .name = "aligned",
    .version = 1,
    .summary = "Replace blocks at alignments from 16 bytes to 2 MiB",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "16-4KiB", 1, GIB,
                       "Block sizes; a range is log-uniform", NULL},
            [LOWEST] = {"lowest", PARAMETER_BYTES, "16", 8, 64 * MIB, "The smallest alignment",
                        NULL},
            [HIGHEST] = {"highest", PARAMETER_BYTES, "2MiB", 8, 64 * MIB, "The largest alignment",
                         NULL},
            [LIVE] = {"live", PARAMETER_COUNT, "2k", 1, 100000000, "Blocks that each thread keeps",
                      NULL},
        },
    .steady = true,
    .plan = plan,
    .prepare = prepare,
    .warm_caches = warm_caches,
    .body = WORK_INSTANCES(aligned),
};
