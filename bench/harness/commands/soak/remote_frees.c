/* One thread allocates blocks of every size class, and all the others free them while it allocates
 * the next batch. They take neighbouring blocks at the same moment, so that their frees collide
 * with each other and with the owner, who is taking freed blocks back. */
#include "commands/soak/series.h"
#include "workloads/work.h"

enum { ROUNDS = 2, LARGEST = 1 << 20, CLASS_BYTES = 32 << 10, CLASS_BLOCKS = 512 };
enum { MOST_BLOCKS = 1 << 15, BATCH_BYTES = 16 << 20 }; /* neither is reached */

typedef struct batch {
    size_t count;
    __attribute__((aligned(128))) size_t next_to_free;
    __attribute__((aligned(128))) work_slot slots[MOST_BLOCKS];
} batch;

static const char *plan(const workload_config *config, workload_plan *needs)
{
    (void)config;
    needs->shared_bytes = 2 * sizeof(batch);
    needs->live_bytes = 2.0 * BATCH_BYTES;
    return NULL;
}

/* No allocator that we know has finer classes than steps of 16 bytes, or of an eighth. */
static void fill(work on, batch *own)
{
    own->count = own->next_to_free = 0;
    for (size_t size = 8; size <= LARGEST; size += size < 144 ? 16 : size / 9)
        for (size_t i = 0; i < CLASS_BLOCKS && i * size < CLASS_BYTES; i++)
            work_fill(on, &own->slots[own->count++], size);
}

static void drain(work on, batch *own)
{
    for (size_t at;
         (at = __atomic_fetch_add(&own->next_to_free, 1, __ATOMIC_RELAXED)) < own->count;)
        work_free(on, own->slots[at].block, own->slots[at].size);
}

/* Both batches are full at the start, so the most that is live does not depend on who is faster. */
static void remote_frees(workload_thread *thread)
{
    work on = {thread, ACCESS_MEMSYS};
    batch *batches = thread->run->shared;
    uint64_t rounds = 1 + work_steps(on, ROUNDS);
    for (size_t i = 0; thread->index == 0 && i < 2; i++)
        fill(on, &batches[i]);
    for (uint64_t round = 0; round <= rounds; round++) {
        work_meet(on);
        if (thread->index > 0 || thread->run->config.threads == 1)
            drain(on, &batches[round % 2]);
        if (thread->index == 0 && round > 0 && round < rounds)
            fill(on, &batches[(round + 1) % 2]);
    }
}

spec soak_remote_frees(void)
{
    static const workload described = {
        .name = "remote-frees", .version = 1, .plan = plan, .body[ACCESS_MEMSYS] = remote_frees};
    return (spec){&described, described.name, .params = ""};
}
