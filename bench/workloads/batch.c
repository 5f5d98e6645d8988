/* Allocate a batch, then free all of it. Batches overflow a thread's cache, so this shows the
 * refill and flush paths, and what the order of frees does to them. */
#include "workloads/sizes.h"
#include "workloads/work.h"

enum { SIZES, COUNT, ORDER };
enum { OLDEST, NEWEST, SHUFFLED, EACH };
enum { BLOCKS = 360000 };

static const char *const orders[] = {"oldest", "newest", "shuffled", "each", NULL};

static const char *plan(const workload_config *config, workload_plan *needs)
{
    size_t count = (size_t)config->values[COUNT].number;
    needs->shared_bytes = sizeof(size_table);
    needs->thread_bytes = count * (sizeof(work_slot) + sizeof(uint32_t));
    needs->live_bytes =
        (double)(config->threads * count) * size_mean(&config->values[SIZES].sizes, SHAPE_UNIFORM);
    needs->peak_is_known = true;
    return NULL;
}

static void prepare(const workload_run *run)
{
    size_table_fill(run->shared, &run->config.values[SIZES].sizes, SHAPE_UNIFORM);
}

WORK_INLINE void batch(work on)
{
    const size_table *table = on.thread->run->shared;
    size_t count = (size_t)work_number(on, COUNT);
    work_slot *slots = on.thread->own;
    uint32_t *shuffled = (uint32_t *)(slots + count);
    uint64_t random = on.thread->random;
    uint64_t batches = work_steps(on, (double)BLOCKS / (double)count);
    for (size_t i = 0; i < count; i++) {
        size_t other = work_below(work_random(&random), i + 1);
        shuffled[i] = shuffled[other];
        shuffled[other] = (uint32_t)i;
    }

    WORK_SLICES(on, slice, batches) {
        for (uint64_t turn = slice.from; turn < slice.to; turn++) {
            for (size_t i = 0; i < count; i++)
                work_fill(on, &slots[i], size_draw(table, work_random(&random)));
            int64_t order =
                work_number(on, ORDER) == EACH ? (int64_t)(turn % EACH) : work_number(on, ORDER);
            for (size_t i = 0; i < count; i++) {
                const work_slot *slot = &slots[order == OLDEST   ? i
                                               : order == NEWEST ? count - 1 - i
                                                                 : shuffled[i]];
                work_free(on, slot->block, slot->size);
            }
        }
    }
    on.thread->ops = 2 * batches * count;
}
WORK_INSTANTIATE(batch)

const workload batch_workload = {
    .name = "batch",
    .version = 1,
    .summary = "Allocate a batch, then free it oldest-first, newest-first or shuffled",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "16-256", 1, GIB, "Block sizes", NULL},
            [COUNT] = {"count", PARAMETER_COUNT, "2k", 1, 100000000, "Blocks in a batch", NULL},
            [ORDER] = {"order", PARAMETER_CHOICE, "each", 0, 0,
                       "Of the frees; `each` takes the three in turn", orders},
        },
    .steady = true,
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(batch),
};
