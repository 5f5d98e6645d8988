/* Threads write hard to tiny blocks. An allocator that puts two threads' blocks on one cache line
 * makes their cores fight for it. It can do that actively, with fresh blocks, or passively, by
 * reusing blocks that one thread allocated and others freed. Such lines are counted too. */
#include "workloads/work.h"

enum { SIZE, WRITES, START };
enum { FRESH, HANDED, BOTH };
enum { TOTAL_WRITES = 256000, BLOCKS = 8 };

static const char *const starts[] = {"fresh", "handed", "both", NULL};

typedef struct thread_state {
    void *blocks[BLOCKS];
} thread_state;

static const char *plan(const workload_config *config, workload_plan *needs)
{
    needs->thread_bytes = sizeof(thread_state);
    needs->live_bytes = (double)config->threads * BLOCKS * (double)config->values[SIZE].number;
    return NULL;
}

static void *block_at(const workload_run *run, size_t index)
{
    return ((thread_state *)run->threads[index / BLOCKS].own)->blocks[index % BLOCKS];
}

/* By each block's first word, which is the one that is written. */
static int64_t count_shared_lines(const workload_run *run)
{
    size_t blocks = run->config.threads * BLOCKS;
    int64_t shared = 0;
    for (size_t first = 0; first < blocks; first++) {
        uintptr_t line = (uintptr_t)block_at(run, first) / WORK_CACHE_LINE;
        bool counted = line == 0;
        bool foreign = false;
        for (size_t other = 0; other < blocks && !counted; other++) {
            if ((uintptr_t)block_at(run, other) / WORK_CACHE_LINE == line) {
                counted = other < first;
                foreign |= other / BLOCKS != first / BLOCKS;
            }
        }
        shared += foreign && !counted;
    }
    return shared;
}

WORK_INLINE void renew(work on, void **block, size_t size)
{
    work_free_as(on, *block, size, sizeof(uint64_t));
    *block = work_alloc_as(on, (work_request){.size = size, .own_bytes = sizeof(uint64_t)});
    if (*block)
        *(uint64_t *)*block = 0;
}

static uint64_t sum_of(uint64_t *const *words)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < BLOCKS; i++)
        sum += *words[i];
    return sum;
}

/* Returns false if the words hold more or less than was added. There is one copy for every mode.
 *
 * The adds are atomic, as those to a lock or a reference count are, because each then needs the
 * line and otherwise takes a fixed time. Plain stores wait in the store buffer, which hides a
 * shared line. Plain adds run at either of two speeds, by whether the CPU predicts that a load
 * follows a store. They go round all the blocks, or threads would drift apart to different lines.
 */
static __attribute__((noinline, aligned(64))) bool hammer(thread_state *own, uint64_t first,
                                                          uint64_t count)
{
    uint64_t spare[BLOCKS] = {0};
    uint64_t *words[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++)
        words[i] = own->blocks[i] ? own->blocks[i] : &spare[i];
    uint64_t before = sum_of(words);
    for (uint64_t i = first; i < first + count; i++)
        __atomic_fetch_add(words[i % BLOCKS], 1, __ATOMIC_RELAXED);
    return sum_of(words) - before == count;
}

WORK_INLINE void run_phase(work on, bool handed, uint64_t steps)
{
    const workload_run *run = on.thread->run;
    thread_state *own = on.thread->own;
    size_t size = (size_t)work_number(on, SIZE);
    uint64_t writes = (uint64_t)work_number(on, WRITES);
    bool leads = on.thread->index == 0;
    for (size_t i = 0; handed && leads && i < BLOCKS * run->config.threads; i++)
        renew(on,
              &((thread_state *)run->threads[i % run->config.threads].own)
                   ->blocks[i / run->config.threads],
              size);
    /* In step, so that the threads' first blocks interleave however they are scheduled. */
    for (size_t i = 0; i < BLOCKS; i++) {
        work_meet(on);
        renew(on, &own->blocks[i], size);
    }
    work_meet(on);
    int64_t at_start = leads ? count_shared_lines(run) : 0;

    WORK_SLICES(on, slice, steps) {
        for (uint64_t step = slice.from; step < slice.to; step++) {
            if (!hammer(own, step * writes, writes))
                work_report_damage(on, "another thread wrote to one of this thread's blocks");
            renew(on, &own->blocks[step % BLOCKS], size);
        }
    }

    int64_t at_end = leads ? count_shared_lines(run) : 0;
    on.thread->shared_lines += at_start > at_end ? at_start : at_end;
    on.thread->ops += 2 * steps;
    work_meet(on);
    for (size_t i = 0; i < BLOCKS; i++) {
        work_free_as(on, own->blocks[i], size, sizeof(uint64_t));
        own->blocks[i] = NULL;
    }
    work_meet(on);
}

WORK_INLINE void false_sharing(work on)
{
    int64_t start = work_number(on, START);
    uint64_t steps =
        work_steps(on, TOTAL_WRITES / (double)work_number(on, WRITES) / (start == BOTH ? 2 : 1));
    on.thread->shared_lines = 0;
    for (int64_t phase = FRESH; phase <= HANDED; phase++)
        if (start == phase || start == BOTH)
            run_phase(on, phase == HANDED, steps);
}
WORK_INSTANTIATE(false_sharing)

const workload false_sharing_workload = {
    .name = "false-sharing",
    .version = 2,
    .summary = "Threads write hard to tiny blocks, fresh or first handed over by one thread",
    .parameters =
        {
            [SIZE] = {"size", PARAMETER_BYTES, "8", sizeof(uint64_t), 4 * KIB, "Of a block", NULL},
            [WRITES] = {"writes", PARAMETER_COUNT, "2k", 1, 1000000,
                        "To a block before it is replaced", NULL},
            [START] = {"start", PARAMETER_CHOICE, "both", 0, 0, "Where the first blocks come from",
                       starts},
        },
    .plan = plan,
    .body = WORK_INSTANCES(false_sharing),
};
