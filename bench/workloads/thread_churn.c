/* A stream of short threads. Each does a little work, frees a block that a dead thread left, and
 * leaves one itself, which pins whatever the allocator set up for that thread. */
#include "workloads/sizes.h"
#include "workloads/work.h"

enum { SIZES, BLOCKS, KEPT };
enum { THREADS = 192 };

typedef struct thread_state {
    size_t turn;
    work_slot slots[]; /* those that are kept, and then the scratch ones */
} thread_state;

static const char *plan(const workload_config *config, workload_plan *needs)
{
    size_t slots = (size_t)(config->values[KEPT].number + config->values[BLOCKS].number);
    needs->shared_bytes = sizeof(size_table);
    needs->thread_bytes = sizeof(thread_state) + slots * sizeof(work_slot);
    double bytes = (double)slots * size_mean(&config->values[SIZES].sizes, SHAPE_UNIFORM);
    needs->live_bytes = (double)config->threads * bytes;
    needs->working_set_bytes = (size_t)bytes;
    needs->peak_is_known = true;
    return NULL;
}

static void prepare(const workload_run *run)
{
    size_table_fill(run->shared, &run->config.values[SIZES].sizes, SHAPE_UNIFORM);
}

WORK_INLINE void visit(work on)
{
    const size_table *table = on.thread->run->shared;
    thread_state *own = on.thread->own;
    size_t kept = (size_t)work_number(on, KEPT);
    size_t blocks = (size_t)work_number(on, BLOCKS);
    for (size_t i = 0; i < blocks; i++)
        work_fill(on, &own->slots[kept + i], size_draw(table, work_random(&on.thread->random)));
    work_replace(on, &own->slots[own->turn++ % kept],
                 size_draw(table, work_random(&on.thread->random)));
    work_free_slots(on, &own->slots[kept], blocks);
    on.thread->ops += 2 * (blocks + 1);
}
WORK_INSTANTIATE(visit)

WORK_INLINE void thread_churn(work on)
{
    static void (*const visitors[])(workload_thread *) = WORK_INSTANCES(visit);
    thread_state *own = on.thread->own;
    size_t kept = (size_t)work_number(on, KEPT);
    for (size_t i = 0; i < kept; i++)
        work_fill(on, &own->slots[i],
                  size_draw(on.thread->run->shared, work_random(&on.thread->random)));

    WORK_SLICES(on, slice, work_steps(on, THREADS)) {
        for (uint64_t turn = slice.from; turn < slice.to; turn++)
            work_in_new_thread(on, visitors[on.access]);
    }
    work_free_slots(on, own->slots, kept);
}
WORK_INSTANTIATE(thread_churn)

const workload thread_churn_workload = {
    .name = "thread-churn",
    .version = 2,
    .summary = "A stream of short threads, each leaving a block for another to free",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "16-256", 1, GIB, "Block sizes", NULL},
            [BLOCKS] = {"blocks", PARAMETER_COUNT, "8", 0, 1000000,
                        "Scratch blocks that a thread allocates and frees", NULL},
            [KEPT] = {"kept", PARAMETER_COUNT, "64", 1, 1000000,
                      "Threads that a left block outlives", NULL},
        },
    .starts_threads = true,
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(thread_churn),
};
