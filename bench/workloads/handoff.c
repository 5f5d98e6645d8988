/* Producers allocate and consumers free, so memory must flow back from one thread to another.
 * Threads work in pairs; one that is left over plays both parts.
 *
 * A parcel is larger than an allocator's page of small blocks. With small parcels the consumer
 * frees into the page that the producer still allocates from, and the fight for that page's header
 * hides all else. */
#include "workloads/filled.h"
#include "workloads/mailbox.h"
#include "workloads/sizes.h"

enum { SIZES, DEPTH, CONSUMER, PARCEL };
enum { ONLY_FREES, HAS_ALLOCATED };
enum { BLOCKS = 32 * 4096, FILLED_BYTES = 128 };

static const char *const consumers[] = {"only-frees", "has-allocated", NULL};

typedef struct shared {
    size_table table;
    mailbox boxes[];
} shared;

static const char *plan(const workload_config *config, workload_plan *needs)
{
    size_t pairs = (config->threads + 1) / 2;
    size_t slots = (size_t)(config->values[DEPTH].number * config->values[PARCEL].number);
    needs->shared_bytes = sizeof(shared) + pairs * sizeof(mailbox);
    needs->thread_bytes = slots * sizeof(void *);
    double mean = size_mean(&config->values[SIZES].sizes, SHAPE_UNIFORM);
    needs->live_bytes = (double)(pairs * slots) * mean;
    needs->working_set_bytes = (size_t)((double)config->values[PARCEL].number * mean);
    needs->peak_is_known = config->threads == 1;
    for (size_t i = 1; i < config->threads; i += 2)
        needs->only_frees[i] = config->values[CONSUMER].number == ONLY_FREES;
    return NULL;
}

static void prepare(const workload_run *run)
{
    shared *common = run->shared;
    size_table_fill(&common->table, &run->config.values[SIZES].sizes, SHAPE_UNIFORM);
}

WORK_INLINE void handoff(work on)
{
    const workload_run *run = on.thread->run;
    shared *common = run->shared;
    size_t index = on.thread->index;
    mailbox *box = &common->boxes[index / 2];
    void **ring = run->threads[index / 2 * 2].own;
    uint64_t depth = (uint64_t)work_number(on, DEPTH);
    size_t blocks = (size_t)work_number(on, PARCEL);
    /* The consumer draws the same sizes again, so only pointers cross between the cores. */
    uint64_t sending = run->threads[index / 2 * 2].random;
    uint64_t receiving = sending;
    uint64_t parcels = work_steps(on, BLOCKS / (double)blocks);
    uint64_t to_send = index % 2 == 0 ? parcels : 0;
    bool consumes = index % 2 == 1 || index + 1 == run->config.threads;
    on.thread->ops = (to_send + consumes * parcels) * blocks;

    /* A slice ends by the consumer's count, so the queue stays as full as it would be. */
    WORK_SLICES(on, slice, parcels) {
        for (unsigned turns = 0; (to_send || consumes) && mailbox_received(box) < slice.to;) {
            if (to_send && mailbox_waiting(box) < depth) {
                void **parcel = ring + mailbox_sent(box) % depth * blocks;
                for (size_t i = 0; i < blocks; i++)
                    parcel[i] = filled_alloc(on, size_draw(&common->table, work_random(&sending)),
                                             FILLED_BYTES);
                mailbox_send(box);
                to_send--;
                turns = 0;
            } else if (consumes && mailbox_waiting(box)) {
                void **parcel = ring + mailbox_received(box) % depth * blocks;
                for (size_t i = 0; i < blocks; i++)
                    filled_free(on, parcel[i], size_draw(&common->table, work_random(&receiving)),
                                FILLED_BYTES);
                mailbox_receive(box);
                turns = 0;
            } else {
                work_wait(on, &turns);
            }
        }
    }
}
WORK_INSTANTIATE(handoff)

const workload handoff_workload = {
    .name = "handoff",
    .version = 3,
    .summary = "Producers allocate, consumers free",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "64", 1, GIB, "Block sizes", NULL},
            [DEPTH] = {"depth", PARAMETER_COUNT, "16", 1, 1000,
                       "Parcels that may wait for a consumer", NULL},
            [CONSUMER] = {"consumer", PARAMETER_CHOICE, "only-frees", 0, 0,
                          "Some allocators give a thread its cache only once it has allocated",
                          consumers},
            [PARCEL] = {"parcel", PARAMETER_COUNT, "4096", 1, 1000000,
                        "Blocks that travel together", NULL},
        },
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(handoff),
};
