/* Each thread keeps a set of blocks and replaces one at random, over and over. With no remote
 * frees it is the tightest loop of the suite, and so the hardest on the cost of counting.
 *
 * `medium` and `upkeep` are the same loop on one thread, with another number of steps: few for
 * blocks of many pages, and many to meet what an allocator does only now and then. */
#include "workloads/mailbox.h"
#include "workloads/sizes.h"

/* The last parameter is `remote` in churn, and `steps` in the other two. */
enum { SIZES, SHAPE, LIVE, REMOTE, STEPS = REMOTE };
enum { CHURN_STEPS = 1000000, PARCEL_BLOCKS = 256, INBOX_PARCELS = 16 };

typedef struct inbox {
    mailbox box;
    work_slot parcels[INBOX_PARCELS][PARCEL_BLOCKS];
} inbox;

typedef struct shared {
    size_table table;
    inbox inboxes[]; /* with remote frees, one for each thread */
} shared;

static const char *plan(const workload_config *config, workload_plan *needs)
{
    const workload_value *values = config->values;
    bool remote = values[REMOTE].number > 0;
    double blocks = (double)values[LIVE].number + (remote ? INBOX_PARCELS * PARCEL_BLOCKS : 0);
    needs->shared_bytes = sizeof(shared) + (remote ? config->threads * sizeof(inbox) : 0);
    needs->thread_bytes = (size_t)values[LIVE].number * sizeof(work_slot);
    needs->live_bytes = (double)config->threads * blocks *
                        size_mean(&values[SIZES].sizes, (size_shape)values[SHAPE].number);
    needs->peak_is_known = !remote || config->threads == 1;
    return NULL;
}

static const char *plan_alone(const workload_config *config, workload_plan *needs)
{
    workload_config alone = *config;
    alone.threads = needs->only_threads = 1;
    alone.values[REMOTE].number = 0;
    return plan(&alone, needs);
}

static void prepare(const workload_run *run)
{
    shared *common = run->shared;
    size_table_fill(&common->table, &run->config.values[SIZES].sizes,
                    (size_shape)run->config.values[SHAPE].number);
}

WORK_INLINE void replace_locally(work on, const size_table *table, uint64_t steps, uint64_t random)
{
    work_slot *slots = on.thread->own;
    size_t live = (size_t)work_number(on, LIVE);
    WORK_SLICES(on, slice, steps) {
        for (uint64_t step = slice.from; step < slice.to; step++) {
            uint64_t draw = work_random(&random);
            work_replace(on, &slots[work_below(draw, live)], size_draw(table, draw));
        }
    }
}

/* Returns false if no parcel waits. The slots are left empty, for the last parcel is not full. */
WORK_INLINE bool free_parcel(work on, inbox *own)
{
    if (!mailbox_waiting(&own->box))
        return false;
    work_free_slots(on, own->parcels[mailbox_received(&own->box) % INBOX_PARCELS], PARCEL_BLOCKS);
    mailbox_receive(&own->box);
    return true;
}

static work_slot *parcel_to_fill(inbox *next)
{
    return mailbox_waiting(&next->box) < INBOX_PARCELS
               ? next->parcels[mailbox_sent(&next->box) % INBOX_PARCELS]
               : NULL;
}

/* Every thread sends its neighbour the same number of parcels, so each knows how many to await. */
WORK_INLINE void replace_with_remote_frees(work on, shared *common, uint64_t steps, uint64_t random)
{
    work_slot *slots = on.thread->own;
    size_t live = (size_t)work_number(on, LIVE);
    uint64_t percent = (uint64_t)work_number(on, REMOTE);
    inbox *own = &common->inboxes[on.thread->index];
    inbox *next = &common->inboxes[(on.thread->index + 1) % on.thread->run->config.threads];
    uint64_t received = 0;
    uint64_t credit = 0;
    work_slot *filling = NULL;
    size_t filled = 0;
    unsigned turns = 0;
    WORK_SLICES(on, slice, steps) {
        for (uint64_t step = slice.from; step < slice.to; step++) {
            uint64_t draw = work_random(&random);
            work_slot *slot = &slots[work_below(draw, live)];
            if ((credit += percent) < 100) {
                work_replace(on, slot, size_draw(&common->table, draw));
                continue;
            }
            credit -= 100;
            for (turns = 0; !filling; filling = parcel_to_fill(next)) {
                while (free_parcel(on, own))
                    received++;
                if (!parcel_to_fill(next))
                    work_wait(on, &turns);
            }
            filling[filled++] = *slot;
            work_fill(on, slot, size_draw(&common->table, draw));
            if (filled == PARCEL_BLOCKS) {
                mailbox_send(&next->box);
                filling = NULL;
                filled = 0;
            }
        }
        bool sends_rest = filling && slice.to == steps;
        if (sends_rest)
            mailbox_send(&next->box);
        while (received < slice.to * percent / 100 / PARCEL_BLOCKS + sends_rest)
            free_parcel(on, own) ? (void)received++ : work_wait(on, &turns);
    }
}

WORK_INLINE void replace(work on, double unscaled_steps, bool has_remote_frees)
{
    shared *common = on.thread->run->shared;
    work_slot *slots = on.thread->own;
    size_t live = (size_t)work_number(on, LIVE);
    uint64_t random = on.thread->random;
    uint64_t steps = work_steps(on, unscaled_steps);
    for (size_t i = 0; i < live; i++)
        work_fill(on, &slots[i], size_draw(&common->table, work_random(&random)));

    if (!has_remote_frees)
        replace_locally(on, &common->table, steps, random);
    else
        replace_with_remote_frees(on, common, steps, random);

    on.thread->ops = 2 * steps;
    work_free_slots(on, slots, live);
}

WORK_INLINE void churn(work on)
{
    replace(on, CHURN_STEPS, work_number(on, REMOTE) > 0 && on.thread->run->config.threads > 1);
}
WORK_INSTANTIATE(churn)

WORK_INLINE void churn_alone(work on)
{
    replace(on, (double)work_number(on, STEPS), false);
}
WORK_INSTANTIATE(churn_alone)

// clang-format off
#define BLOCK_PARAMETERS(sizes, shape, live) \
    [SIZES] = {"sizes", PARAMETER_SIZES, sizes, 1, GIB, \
               "A size, a range, or a weighted list such as 16x70+4KiBx30", NULL}, \
    [SHAPE] = {"distribution", PARAMETER_CHOICE, shape, 0, 0, "Of a range", size_shape_names}, \
    [LIVE] = {"live", PARAMETER_COUNT, live, 1, 1000000000, "Blocks that each thread keeps", NULL}
#define STEPS_PARAMETER(steps) \
    [STEPS] = {"steps", PARAMETER_COUNT, steps, 1, 1000000000, "Blocks that it replaces", NULL}
// clang-format on

const workload churn_workload = {
    .name = "churn",
    .version = 1,
    .summary = "Each thread replaces random blocks of its own live set",
    .parameters =
        {
            BLOCK_PARAMETERS("16-256", "uniform", "1k"),
            [REMOTE] = {"remote", PARAMETER_PERCENT, "0", 0, 100,
                        "Percent of blocks that the next thread frees", NULL},
        },
    .steady = true,
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(churn),
};

/* Each doubling of the size has the same share of the bytes. On two threads, tcmalloc's time for
 * such blocks would vary too much for a verdict. */
const workload medium_workload = {
    .name = "medium",
    .version = 1,
    .summary = "One thread replaces blocks from a page to a few megabytes",
    .parameters = {BLOCK_PARAMETERS("4KiB-4MiB", "inverse-square", "16"), STEPS_PARAMETER("30k")},
    .only_by_name = true,
    .plan = plan_alone,
    .prepare = prepare,
    .body = WORK_INSTANCES(churn_alone),
};

const workload upkeep_workload = {
    .name = "upkeep",
    .version = 1,
    .summary = "One thread replaces blocks for long enough to meet an allocator's periodic work",
    .parameters = {BLOCK_PARAMETERS("16-256", "uniform", "1k"), STEPS_PARAMETER("20M")},
    .only_by_name = true,
    .plan = plan_alone,
    .prepare = prepare,
    .body = WORK_INSTANCES(churn_alone),
};
