/* Many threads hand blocks to one, as to a logger, or one to many, as from a reader of requests.
 * Thread 0 is the hub, and has a queue with each of the others. A lone thread plays both parts.
 *
 * The hub is the bottleneck, so it is its work that is fixed, until a queue's share would be too
 * little to fill it. */
#include "workloads/filled.h"
#include "workloads/mailbox.h"
#include "workloads/sizes.h"

enum { DIRECTION, SIZES, DEPTH, PARCEL };
enum { IN, OUT };
enum { HUB_BLOCKS = 128 * 1024, FEWEST_QUEUE_BLOCKS = 8 * 1024, FILLED_BYTES = 128 };

static const char *const directions[] = {"in", "out", NULL};
static const char *const suite[] = {"direction=in", "direction=out", NULL};

typedef struct shared {
    size_table table;
    mailbox boxes[];
} shared;

static size_t queues_of(const workload_config *config)
{
    return config->threads > 1 ? config->threads - 1 : 1;
}

static bool consumes(const workload_config *config, size_t index)
{
    return config->threads == 1 || (index == 0) == (config->values[DIRECTION].number == IN);
}

static const char *plan(const workload_config *config, workload_plan *needs)
{
    size_t blocks = (size_t)config->values[PARCEL].number;
    size_t slots = (size_t)config->values[DEPTH].number * blocks;
    double mean = size_mean(&config->values[SIZES].sizes, SHAPE_UNIFORM);
    needs->shared_bytes = sizeof(shared) + queues_of(config) * sizeof(mailbox);
    needs->thread_bytes = slots * sizeof(void *);
    needs->live_bytes = (double)(queues_of(config) * slots) * mean;
    needs->working_set_bytes = (size_t)((double)(queues_of(config) * blocks) * mean);
    needs->peak_is_known = config->threads == 1;
    for (size_t i = 0; config->threads > 1 && i < config->threads; i++)
        needs->only_frees[i] = consumes(config, i);
    return NULL;
}

static void prepare(const workload_run *run)
{
    shared *common = run->shared;
    size_table_fill(&common->table, &run->config.values[SIZES].sizes, SHAPE_UNIFORM);
}

/* Fills or frees a queue's nth parcel. Both ends draw the same sizes, so only pointers cross. */
WORK_INLINE void handle_parcel(work on, size_t queue, uint64_t nth, bool fills)
{
    const workload_run *run = on.thread->run;
    const shared *common = run->shared;
    const workload_thread *spoke = &run->threads[(queue + 1) % run->config.threads];
    size_t blocks = (size_t)work_number(on, PARCEL);
    void **parcel = (void **)spoke->own + nth % (uint64_t)work_number(on, DEPTH) * blocks;
    uint64_t random = work_seed(spoke->random + nth, queue);
    for (size_t i = 0; i < blocks; i++) {
        size_t size = size_draw(&common->table, work_random(&random));
        if (fills)
            parcel[i] = filled_alloc(on, size, FILLED_BYTES);
        else
            filled_free(on, parcel[i], size, FILLED_BYTES);
    }
}

WORK_INLINE void fan(work on)
{
    const workload_config *config = &on.thread->run->config;
    shared *common = on.thread->run->shared;
    size_t index = on.thread->index;
    size_t first = index ? index - 1 : 0;
    size_t end = index ? index : queues_of(config);
    bool receives = consumes(config, index);
    bool sends = !receives || config->threads == 1;
    uint64_t depth = (uint64_t)work_number(on, DEPTH);
    uint64_t blocks = (uint64_t)work_number(on, PARCEL);
    size_t share = HUB_BLOCKS / queues_of(config);
    share = share > FEWEST_QUEUE_BLOCKS ? share : FEWEST_QUEUE_BLOCKS;
    uint64_t parcels = work_steps(on, (double)share / (double)blocks);
    on.thread->ops = (uint64_t)(sends + receives) * (end - first) * parcels * blocks;

    /* As in handoff, a slice ends by the consumers' counts, so the queues stay full. */
    WORK_SLICES(on, slice, parcels) {
        unsigned turns = 0;
        for (bool is_done = false; !is_done;) {
            bool has_worked = false;
            is_done = true;
            for (size_t queue = first; queue < end; queue++) {
                mailbox *box = &common->boxes[queue];
                if (mailbox_received(box) >= slice.to)
                    continue;
                is_done = false;
                if (sends && mailbox_sent(box) < parcels && mailbox_waiting(box) < depth) {
                    handle_parcel(on, queue, mailbox_sent(box), true);
                    mailbox_send(box);
                    has_worked = true;
                } else if (receives && mailbox_waiting(box)) {
                    handle_parcel(on, queue, mailbox_received(box), false);
                    mailbox_receive(box);
                    has_worked = true;
                }
            }
            if (has_worked)
                turns = 0;
            else if (!is_done)
                work_wait(on, &turns);
        }
    }
}
WORK_INSTANTIATE(fan)

const workload fan_workload = {
    .name = "fan",
    .version = 1,
    .summary = "Many threads hand blocks to one, or one to many",
    .parameters =
        {
            [DIRECTION] = {"direction", PARAMETER_CHOICE, "in", 0, 0,
                           "One thread frees all the blocks, or allocates them all", directions},
            [SIZES] = {"sizes", PARAMETER_SIZES, "64", 1, GIB, "Block sizes", NULL},
            [DEPTH] = {"depth", PARAMETER_COUNT, "4", 1, 1000,
                       "Parcels that may wait in each queue", NULL},
            [PARCEL] = {"parcel", PARAMETER_COUNT, "2048", 1, 1000000,
                        "Blocks that travel together", NULL},
        },
    .suite = suite,
    .suite_from_threads = 3, /* with fewer it is handoff */
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(fan),
};
