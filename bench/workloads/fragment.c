/* Each phase fills the same number of bytes with blocks of its own size, and frees all but a few.
 * The survivors pin their pages until that phase comes round again, and the next phase's blocks are
 * too large for most of the holes. */
#include "workloads/work.h"

enum { HEAP, SURVIVORS };
enum { PHASES = 6, SMALLEST = 96, CYCLES = 4 };

/* Phase p has blocks of 1 to 1.5 times SMALLEST << p bytes. */
static size_t blocks_in_phase(const workload_config *config, size_t phase)
{
    return (size_t)config->values[HEAP].number / ((size_t)SMALLEST * 5 / 4 << phase) + 1;
}

static const char *plan(const workload_config *config, workload_plan *needs)
{
    for (size_t phase = 0; phase < PHASES; phase++)
        needs->thread_bytes += blocks_in_phase(config, phase) * sizeof(work_slot);
    /* In the worst case, which is what the workload is after, no phase reuses another's pages. */
    needs->live_bytes = (double)config->threads * PHASES * (double)config->values[HEAP].number;
    /* Blocks are barely written, so slices can be short. */
    needs->working_set_bytes = (size_t)config->values[HEAP].number / 4;
    needs->peak_is_known = true;
    return NULL;
}

/* Frees all but the first `kept` slots, and returns the number of calls. */
WORK_INLINE uint64_t thin_out(work on, work_slot *slots, size_t count, size_t *kept,
                              uint64_t *random)
{
    size_t percent = (size_t)work_number(on, SURVIVORS);
    *kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (work_below(work_random(random), 100) < percent)
            slots[(*kept)++] = slots[i];
        else
            work_free(on, slots[i].block, slots[i].size);
    }
    return count - *kept;
}

WORK_INLINE void fragment(work on)
{
    const workload_config *config = &on.thread->run->config;
    work_slot *slots[PHASES] = {on.thread->own};
    size_t kept[PHASES] = {0};
    for (size_t phase = 1; phase < PHASES; phase++)
        slots[phase] = slots[phase - 1] + blocks_in_phase(config, phase - 1);
    uint64_t random = on.thread->random;
    uint64_t ops = 0;

    /* A slice has whole cycles. If each phase began with cold caches, an allocator would gain
     * nothing by giving one phase the memory of the last. The threads are in different phases, or
     * each slice would start them in step, and they would meet at one size's lock. */
    WORK_SLICES(on, slice, work_steps(on, CYCLES)) {
        for (uint64_t step = slice.from * PHASES; step < slice.to * PHASES; step++) {
            size_t phase = (step + on.thread->index) % PHASES;
            size_t count = blocks_in_phase(config, phase);
            size_t smallest = (size_t)SMALLEST << phase;
            work_free_slots(on, slots[phase], kept[phase]);
            ops += kept[phase] + count;
            for (size_t i = 0; i < count; i++)
                work_fill(on, &slots[phase][i],
                          smallest + work_below(work_random(&random), smallest / 2));
            ops += thin_out(on, slots[phase], count, &kept[phase], &random);
        }
    }

    on.thread->ops = ops;
    for (size_t phase = 0; phase < PHASES; phase++)
        work_free_slots(on, slots[phase], kept[phase]);
}
WORK_INSTANTIATE(fragment)

const workload fragment_workload = {
    .name = "fragment",
    .version = 3,
    .summary = "Phases of different sizes, where a few survivors pin pages",
    .parameters =
        {
            [HEAP] = {"heap", PARAMETER_BYTES, "1MiB", 16 * KIB, 64 * GIB,
                      "What each thread allocates in a phase", NULL},
            [SURVIVORS] = {"survivors", PARAMETER_PERCENT, "3", 0, 100,
                           "Percent of blocks that outlive their phase", NULL},
        },
    .plan = plan,
    .body = WORK_INSTANCES(fragment),
};
