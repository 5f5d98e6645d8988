/* A workload of nothing but alloc and free pairs, for the instruction budgets. mk/cost.mk builds it
 * with memsys inlined, and called as a binding in another language calls it. */
#include "workloads/work.h"

enum { SIZE };

static const char *plan(const workload_config *config, workload_plan *needs)
{
    needs->live_bytes = (double)config->threads * (double)config->values[SIZE].number;
    return NULL;
}

WORK_INLINE void pairs(work on)
{
    size_t size = (size_t)work_number(on, SIZE);
    uint64_t steps = work_steps(on, 1e6);
    WORK_SLICES(on, slice, steps) {
        for (uint64_t step = slice.from; step < slice.to; step++)
            work_free(on, work_alloc(on, size), size);
    }
    on.thread->ops = 2 * steps;
}
WORK_INSTANTIATE(pairs)

static const workload pairs_workload = {
    .name = "pairs",
    .version = 1,
    .summary = "Each block is freed at once",
    .parameters = {[SIZE] = {"size", PARAMETER_BYTES, "64", 1, MIB, "Of a block", NULL}},
    .plan = plan,
    .body = WORK_INSTANCES(pairs),
};
WORKLOAD_EXPORT(pairs_workload);
