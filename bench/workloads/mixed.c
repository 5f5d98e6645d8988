/* A bit of everything: mostly short lives, some long ones, a rare huge block, blocks swapped
 * between threads through shared slots, and threads with uneven shares of the work. */
#include "workloads/sizes.h"
#include "workloads/work.h"

enum { SIZES, LIVE, HUGE };
enum { STEPS = 250000, SHORT_LIVED = 32, SHARED_SLOTS = 256, HUGE_EVERY = 1 << 15 };

/* A block in a shared slot carries its own size, since its next holder cannot know it. */
typedef struct traveller {
    size_t size;
} traveller;

typedef struct shared {
    size_table table;
    traveller *slots[SHARED_SLOTS];
} shared;

typedef struct thread_state {
    work_slot huge;
    work_slot short_lived[SHORT_LIVED];
    work_slot long_lived[];
} thread_state;

static const char *plan(const workload_config *config, workload_plan *needs)
{
    size_t live = (size_t)config->values[LIVE].number;
    double mean = size_mean(&config->values[SIZES].sizes, SHAPE_LOG_UNIFORM);
    needs->shared_bytes = sizeof(shared);
    needs->thread_bytes = sizeof(thread_state) + live * sizeof(work_slot);
    needs->live_bytes = (double)config->threads * ((double)(live + SHORT_LIVED) * mean +
                                                   (double)config->values[HUGE].number) +
                        SHARED_SLOTS * mean;
    needs->working_set_bytes = (size_t)((double)live * mean);
    needs->peak_is_known = config->threads == 1;
    return NULL;
}

static void prepare(const workload_run *run)
{
    shared *common = run->shared;
    size_table_fill(&common->table, &run->config.values[SIZES].sizes, SHAPE_LOG_UNIFORM);
}

static void warm_caches(workload_thread *thread)
{
    const thread_state *own = thread->own;
    work_read_slots(own->long_lived, (size_t)thread->run->config.values[LIVE].number);
}

/* A size of 0 empties the slot. */
WORK_INLINE void swap_traveller(work on, traveller **slot, size_t size)
{
    traveller *block =
        size ? work_alloc_as(on, (work_request){.size = size, .own_bytes = sizeof *block}) : NULL;
    if (block)
        block->size = size;
    block = __atomic_exchange_n(slot, block, __ATOMIC_ACQ_REL);
    if (block)
        work_free_as(on, block, block->size, sizeof *block);
}

WORK_INLINE void mixed(work on)
{
    static const double shares[] = {1, 0.5, 0.75, 0.25};
    shared *common = on.thread->run->shared;
    thread_state *own = on.thread->own;
    size_t live = (size_t)work_number(on, LIVE);
    size_t huge = (size_t)work_number(on, HUGE);
    size_t threads = on.thread->run->config.threads;
    uint64_t random = on.thread->random;
    uint64_t steps = work_steps(on, STEPS * shares[on.thread->index % 4]);
    for (size_t i = 0; i < SHORT_LIVED; i++)
        work_fill(on, &own->short_lived[i], size_draw(&common->table, work_random(&random)));
    for (size_t i = 0; i < live; i++)
        work_fill(on, &own->long_lived[i], size_draw(&common->table, work_random(&random)));
    for (size_t i = on.thread->index; i < SHARED_SLOTS; i += threads)
        swap_traveller(on, &common->slots[i], size_draw(&common->table, work_random(&random)));
    work_fill(on, &own->huge, huge / 4);

    uint64_t most_steps = work_steps(on, STEPS);
    uint64_t step = 1;
    WORK_SLICES(on, slice, most_steps) {
        uint64_t last = (uint64_t)((double)slice.to / (double)most_steps * (double)steps);
        for (; step <= last; step++) {
            uint64_t draw = work_random(&random);
            size_t size = size_draw(&common->table, draw);
            if (step % 8 != 0)
                work_replace(on, &own->short_lived[work_below(draw, SHORT_LIVED)], size);
            else if (step % 32 != 0)
                work_replace(on, &own->long_lived[work_below(draw, live)], size);
            else if (step % HUGE_EVERY != 0)
                swap_traveller(on, &common->slots[work_below(draw, SHARED_SLOTS)], size);
            else
                work_replace(on, &own->huge, huge / 4 + work_below(draw, huge - huge / 4));
        }
    }

    on.thread->ops = 2 * steps;
    work_free_slots(on, &own->huge, 1);
    work_free_slots(on, own->short_lived, SHORT_LIVED);
    work_free_slots(on, own->long_lived, live);
    for (size_t i = on.thread->index; i < SHARED_SLOTS; i += threads)
        swap_traveller(on, &common->slots[i], 0);
}
WORK_INSTANTIATE(mixed)

const workload mixed_workload = {
    .name = "mixed",
    .version = 2,
    .summary = "Short and long lives, rare huge blocks, uneven threads, swaps through shared slots",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "16-4KiB", sizeof(traveller), GIB,
                       "Block sizes; a range is log-uniform", NULL},
            [LIVE] = {"live", PARAMETER_COUNT, "1k", 1, 100000000,
                      "Long-lived blocks in each thread", NULL},
            [HUGE] = {"huge", PARAMETER_BYTES, "2MiB", 4 * KIB, GIB,
                      "The largest huge block; the smallest is a quarter", NULL},
        },
    .plan = plan,
    .prepare = prepare,
    .warm_caches = warm_caches,
    .body = WORK_INSTANCES(mixed),
};
