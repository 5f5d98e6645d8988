/* Vectors grow by half and strings by a few bytes, through realloc, side by side so that they get
 * in each other's way. Now and then a zeroed array is replaced. */
#include "workloads/sizes.h"
#include "workloads/work.h"

enum { VECTOR, STRING, ZEROED, BUFFERS };
enum { STEPS = 100000, FIRST_SIZE = 16, ZEROED_EVERY = 16, ZEROED_ARRAYS = 8 };

typedef struct thread_state {
    work_slot arrays[ZEROED_ARRAYS];
    work_slot buffers[]; /* vectors and strings in turn */
} thread_state;

static const char *plan(const workload_config *config, workload_plan *needs)
{
    const workload_value *values = config->values;
    needs->shared_bytes = sizeof(size_table);
    needs->thread_bytes = sizeof(thread_state) + (size_t)values[BUFFERS].number * sizeof(work_slot);
    needs->live_bytes =
        (double)config->threads * ((double)values[BUFFERS].number *
                                       (double)(values[VECTOR].number + values[STRING].number) / 2 +
                                   ZEROED_ARRAYS * (double)values[ZEROED].sizes.largest);
    needs->working_set_bytes = (size_t)needs->live_bytes / config->threads;
    needs->peak_is_known = true;
    return NULL;
}

static void prepare(const workload_run *run)
{
    size_table_fill(run->shared, &run->config.values[ZEROED].sizes, SHAPE_LOG_UNIFORM);
}

WORK_INLINE void renew_array(work on, work_slot *slot, size_t size)
{
    work_free(on, slot->block, slot->size);
    *slot = (work_slot){work_alloc_as(on, (work_request){.size = size, .zeroed = true}), size};
}

/* Returns the number of calls that it made. */
WORK_INLINE uint64_t extend(work on, work_slot *slot, size_t size, size_t limit)
{
    if (size > limit || !slot->block) {
        work_replace(on, slot, FIRST_SIZE);
        return 2;
    }
    void *grown = work_realloc(on, slot->block, slot->size, size);
    if (grown)
        *slot = (work_slot){grown, size};
    return 1;
}

WORK_INLINE void grow(work on)
{
    const size_table *table = on.thread->run->shared;
    thread_state *own = on.thread->own;
    size_t buffers = (size_t)work_number(on, BUFFERS);
    const size_t limits[] = {(size_t)work_number(on, VECTOR), (size_t)work_number(on, STRING)};
    uint64_t random = on.thread->random;
    uint64_t steps = work_steps(on, STEPS);
    uint64_t ops = 0;
    for (size_t i = 0; i < buffers; i++)
        work_fill(on, &own->buffers[i], FIRST_SIZE);
    for (size_t i = 0; i < ZEROED_ARRAYS; i++)
        renew_array(on, &own->arrays[i], size_draw(table, work_random(&random)));

    WORK_SLICES(on, slice, steps) {
        for (uint64_t step = slice.from + 1; step <= slice.to; step++) {
            uint64_t draw = work_random(&random);
            size_t index = work_below(draw, buffers);
            work_slot *slot = &own->buffers[index];
            ops += extend(on, slot, slot->size + (index % 2 ? 1 + draw % 32 : slot->size / 2),
                          limits[index % 2]);
            if (step % ZEROED_EVERY == 0) {
                renew_array(on, &own->arrays[step / ZEROED_EVERY % ZEROED_ARRAYS],
                            size_draw(table, draw));
                ops += 2;
            }
        }
    }

    on.thread->ops = ops;
    work_free_slots(on, own->buffers, buffers);
    work_free_slots(on, own->arrays, ZEROED_ARRAYS);
}
WORK_INSTANTIATE(grow)

const workload grow_workload = {
    .name = "grow",
    .version = 2,
    .summary = "Vectors and strings grown by realloc, and zeroed arrays",
    .parameters =
        {
            [VECTOR] = {"vector", PARAMETER_BYTES, "32KiB", 64, GIB,
                        "A vector starts afresh at this size", NULL},
            [STRING] = {"string", PARAMETER_BYTES, "1KiB", 64, GIB,
                        "A string starts afresh at this size", NULL},
            [ZEROED] = {"zeroed", PARAMETER_SIZES, "64-32KiB", 1, GIB,
                        "Sizes of zeroed arrays; a range is log-uniform", NULL},
            [BUFFERS] = {"buffers", PARAMETER_COUNT, "32", 2, 1000000,
                         "Vectors and strings in each thread", NULL},
        },
    .steady = true,
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(grow),
};
