/* Producers allocate and consumers free, so memory must flow back from one thread to another.
 * Threads work in pairs; one that is left over plays both parts. */
#include "workloads/mailbox.h"
#include "workloads/sizes.h"

enum { SIZES, DEPTH, CONSUMER };
enum { ONLY_FREES, HAS_ALLOCATED };
enum { PARCELS = 600 };

static const char *const consumers[] = {"only-frees", "has-allocated", NULL};

typedef struct shared {
    size_table table;
    mailbox boxes[];
} shared;

static const char *plan(const workload_config *config, workload_plan *needs)
{
    size_t pairs = (config->threads + 1) / 2;
    needs->shared_bytes = sizeof(shared) + pairs * sizeof(mailbox);
    needs->live_bytes = (double)pairs * (double)config->values[DEPTH].number * PARCEL_BLOCKS *
                        size_mean(&config->values[SIZES].sizes, SHAPE_UNIFORM);
    needs->peak_is_known = config->threads == 1;
    for (size_t lane = 1; lane < config->threads; lane += 2)
        needs->only_frees[lane] = config->values[CONSUMER].number == ONLY_FREES;
    return NULL;
}

static void prepare(const workload_run *run)
{
    shared *common = run->shared;
    size_table_fill(&common->table, &run->config.values[SIZES].sizes, SHAPE_UNIFORM);
}

WORK_INLINE void handoff(work on)
{
    shared *common = on.thread->run->shared;
    size_t index = on.thread->index;
    mailbox *box = &common->boxes[index / 2];
    uint64_t depth = (uint64_t)work_number(on, DEPTH);
    uint64_t random = on.thread->random;
    uint64_t parcels = work_steps(on, PARCELS);
    uint64_t to_send = index % 2 == 0 ? parcels : 0;
    bool consumes = index % 2 == 1 || index + 1 == on.thread->run->config.threads;
    on.thread->ops = (to_send + consumes * parcels) * PARCEL_BLOCKS;

    /* A slice ends by the consumer's count, so the queue stays as full as it would be. */
    WORK_SLICES(on, slice, parcels) {
        for (unsigned turns = 0; (to_send || consumes) && mailbox_received(box) < slice.to;) {
            parcel *next = to_send ? mailbox_to_fill(box, depth) : NULL;
            if (next) {
                for (size_t i = 0; i < PARCEL_BLOCKS; i++)
                    work_fill(on, &next->slots[i], size_draw(&common->table, work_random(&random)));
                mailbox_send(box);
                to_send--;
                turns = 0;
            } else if (consumes && mailbox_free_parcel(on, box)) {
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
    .version = 2,
    .summary = "Producers allocate, consumers free",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "16-256", 1, GIB, "Block sizes", NULL},
            [DEPTH] = {"depth", PARAMETER_COUNT, "16", 1, MAILBOX_PARCELS,
                       "Parcels of 256 blocks that may wait for a consumer", NULL},
            [CONSUMER] = {"consumer", PARAMETER_CHOICE, "only-frees", 0, 0,
                          "Some allocators give a thread its cache only once it has allocated",
                          consumers},
        },
    .shortest_slice_ms = 20, /* a pause upsets the pace between the two threads */
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(handoff),
};
