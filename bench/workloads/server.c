/* A thread serves a set of slots for a while and exits. Its successor takes the slots over, and so
 * frees the blocks of a thread that is dead. */
#include "workloads/sizes.h"
#include "workloads/work.h"

enum { SIZES, LIVE, TERM };
enum { STEPS = 80000 };

typedef struct thread_state {
    uint64_t steps; /* for the next thread */
    work_slot slots[];
} thread_state;

static const char *plan(const workload_config *config, workload_plan *needs)
{
    size_t live = (size_t)config->values[LIVE].number;
    needs->shared_bytes = sizeof(size_table);
    needs->thread_bytes = sizeof(thread_state) + live * sizeof(work_slot);
    double bytes = (double)live * size_mean(&config->values[SIZES].sizes, SHAPE_UNIFORM);
    needs->live_bytes = (double)config->threads * bytes;
    needs->working_set_bytes = (size_t)bytes;
    needs->peak_is_known = true;
    return NULL;
}

static void prepare(const workload_run *run)
{
    size_table_fill(run->shared, &run->config.values[SIZES].sizes, SHAPE_UNIFORM);
}

WORK_INLINE void serve(work on)
{
    const size_table *table = on.thread->run->shared;
    thread_state *own = on.thread->own;
    size_t live = (size_t)work_number(on, LIVE);
    uint64_t random = on.thread->random;
    for (uint64_t left = own->steps; left > 0; left--) {
        uint64_t draw = work_random(&random);
        work_replace(on, &own->slots[work_below(draw, live)], size_draw(table, draw));
    }
    on.thread->random = random;
    on.thread->ops += 2 * own->steps;
}
WORK_INSTANTIATE(serve)

WORK_INLINE void server(work on)
{
    static void (*const successors[])(workload_thread *) = WORK_INSTANCES(serve);
    thread_state *own = on.thread->own;
    size_t live = (size_t)work_number(on, LIVE);
    uint64_t term = (uint64_t)work_number(on, TERM);
    for (size_t i = 0; i < live; i++)
        work_fill(on, &own->slots[i],
                  size_draw(on.thread->run->shared, work_random(&on.thread->random)));

    uint64_t left = work_steps(on, STEPS);
    WORK_SLICES(on, slice, (left + term - 1) / term) {
        for (uint64_t turn = slice.from; turn < slice.to; turn++, left -= own->steps) {
            own->steps = left < term ? left : term;
            work_in_new_thread(on, successors[on.access]);
        }
    }
    work_free_slots(on, own->slots, live);
}
WORK_INSTANTIATE(server)

const workload server_workload = {
    .name = "server",
    .version = 2,
    .summary = "Slots pass to a successor thread, which frees its dead predecessor's blocks",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "16-1000", 1, GIB, "Block sizes", NULL},
            [LIVE] = {"live", PARAMETER_COUNT, "500", 1, 100000000, "Slots in each line of threads",
                      NULL},
            [TERM] = {"term", PARAMETER_COUNT, "5k", 1, 1000000000,
                      "Replacements before a thread hands over", NULL},
        },
    .starts_threads = true,
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(server),
};
