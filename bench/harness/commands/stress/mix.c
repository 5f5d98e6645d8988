/* The run is a series of rounds. In each, every lane does a seeded mix of operations, frees all
 * that it holds, and then races short-lived blocks against swaps. When all lanes have met, nothing
 * is live, and one lane audits the balance and moves on to the next allocator.
 *
 * A round's length and random numbers come from the seed and the round's number, never from the
 * clock or from earlier rounds. With one thread, a run repeats call for call.
 */
#include "benchmark/measure/worker/resident.h"
#include "commands/stress/state.h"
#include "memsys/core/control.h"

#include <inttypes.h>

enum {
    MOST_SLOTS = 2048,
    FEWEST_SLOTS = 4,
    HATCHES_PER_LANE = 4,
    STEPS_PER_BEAT = 256,
    RACES = 4096,   /* in a round, for all lanes together */
    LIVE_SHARE = 16 /* of --max-memory, for small blocks and for large ones each */
};

static void step(stress_lane *lane);

static stress_block *any_slot(stress_lane *lane)
{
    return &lane->slots[stress_below(lane, lane->state->slot_count)];
}

/* Trades the slot's block for whatever another lane left. A counted block goes as a second
 * reference, so that two threads race to drop the last. */
static void pass_on(stress_lane *lane, stress_block *slot)
{
    stress_hatch *hatch = &lane->state->hatches[stress_below(lane, lane->state->hatch_count)];
    if (__atomic_exchange_n(&hatch->busy, true, __ATOMIC_ACQUIRE))
        return;
    bool shared = slot->family == FAMILY_COUNTED;
    if (shared)
        memsys_ref_acquire(slot->ref);
    stress_block received = hatch->block;
    hatch->block = *slot;
    __atomic_store_n(&hatch->busy, false, __ATOMIC_RELEASE);
    STRESS_COUNT(lane, blocks_passed, 1);
    if (shared)
        stress_block_destroy(lane, &received);
    else
        *slot = received;
}

static void take_steps(void *lane)
{
    for (size_t left = stress_below(lane, 400); left; left--)
        step(lane);
}

/* Some visitors make their first call only in the key destructor. */
static void *visit(void *argument)
{
    stress_lane *lane = argument;
    size_t manner = stress_below(lane, 4);
    if (manner != 0)
        take_steps(lane);
    if (manner <= 1)
        pthread_setspecific(lane->state->exit_key, lane);
    return NULL;
}

static void start_thread(stress_lane *lane, pthread_t *thread, void *(*function)(void *))
{
    int error = pthread_create(thread, NULL, function, lane);
    if (error)
        channel_give_up("cannot start a thread: %s; lower --threads, or raise the limits (ulimit "
                        "-u, -v)",
                        strerror(error));
}

/* A new thread frees what older ones made, and dies with blocks of its own live. */
static void lend_to_visitor(stress_lane *lane)
{
    if (lane->in_visitor)
        return;
    pthread_t visitor;
    lane->in_visitor = true;
    start_thread(lane, &visitor, visit);
    pthread_join(visitor, NULL);
    lane->in_visitor = false;
    STRESS_COUNT(lane, threads_born, 1);
}

/* Allocators change course when many blocks come or go at once. */
static void burst(stress_lane *lane, bool filling)
{
    size_t count = lane->state->slot_count;
    size_t first = stress_below(lane, count);
    for (size_t i = stress_below(lane, count); i > 0; i--) {
        stress_block *slot = &lane->slots[(first + i) % count];
        if (filling == (slot->data != NULL))
            continue;
        filling ? stress_block_create(lane, slot) : stress_block_destroy(lane, slot);
        STRESS_COUNT(lane, operations, 1);
    }
}

static void expect_balance_covers_own(stress_lane *lane)
{
    int64_t held = 0;
    for (size_t i = 0; i < lane->state->slot_count; i++)
        held += lane->slots[i].data && lane->slots[i].family != FAMILY_COUNTED;
    int64_t balance = memsys_live_blocks();
    if (balance < held)
        stress_fail(lane, STRESS_GUARD_BROKEN, NULL,
                    "the balance is %" PRId64 ", and one thread alone holds %" PRId64 " blocks",
                    balance, held);
}

static void rare_step(stress_lane *lane)
{
    size_t choice = stress_below(lane, 100);
    if (choice < 55)
        stress_try_swap(lane);
    else if (choice < 70)
        stress_toggle_injection(lane);
    else if (choice < 88)
        stress_disturb_stats(lane);
    else if (choice < 93)
        lend_to_visitor(lane);
    else if (choice < 97)
        burst(lane, choice % 2);
    else
        expect_balance_covers_own(lane);
}

static void step(stress_lane *lane)
{
    STRESS_COUNT(lane, operations, 1);
    size_t choice = stress_below(lane, 1000);
    stress_block *slot = any_slot(lane);
    if (choice < 5)
        rare_step(lane);
    else if (!slot->data)
        stress_block_create(lane, slot);
    else if (choice < 650)
        stress_block_destroy(lane, slot);
    else if (choice < 800)
        stress_block_resize(lane, slot);
    else if (choice < 970)
        pass_on(lane, slot);
    else
        stress_block_verify(lane, slot);
}

static uint64_t seed_for(const stress_state *state, uint64_t round, uint64_t lane)
{
    uint64_t random = state->plan.seed;
    random = work_random(&random) ^ round;
    random = work_random(&random) ^ lane;
    return work_random(&random);
}

static void mix(stress_lane *lane, uint64_t round)
{
    stress_state *state = lane->state;
    uint64_t common = seed_for(state, round, STRESS_MOST_THREADS);
    size_t steps = ((size_t)4000 << work_below(work_random(&common), 7)) / state->plan.threads;
    lane->random = seed_for(state, round, lane->index);
    for (size_t done = 0; done < steps + 2 * state->slot_count; done++) {
        step(lane);
        if (done % STEPS_PER_BEAT != STEPS_PER_BEAT - 1)
            continue;
        channel_beat();
        if (process_now_ns() >= state->deadline_ns)
            break;
    }
}

static void drain(stress_lane *lane)
{
    stress_state *state = lane->state;
    for (size_t i = 0; i < state->slot_count; i++)
        stress_block_destroy(lane, &lane->slots[i]);
    for (size_t i = lane->index; i < state->hatch_count; i += state->plan.threads)
        stress_block_destroy(lane, &state->hatches[i].block);
}

/* The balance passes through 0 again and again while other threads enter and leave the allocator:
 * the guard's hardest case. */
static void race_swaps(stress_lane *lane)
{
    for (size_t left = 2 + RACES / lane->state->plan.threads; left; left--) {
        stress_block_create(lane, lane->slots);
        stress_block_destroy(lane, lane->slots);
        stress_try_swap(lane);
        STRESS_COUNT(lane, operations, 3);
        channel_beat();
    }
}

static void audit(stress_lane *lane)
{
    stress_state *state = lane->state;
    memsys_tag_stats tagged = {0};
    memsys_tag_read(state->tag, &tagged);
    const struct {
        const char *name;
        int64_t left;
    } balances[] = {{"live blocks", state->shared->balance = memsys_live_blocks()},
                    {"live reference-counted blocks", memsys_live_refs()},
                    {"destructors yet to run", state->destructors_due},
                    {"live tagged blocks", tagged.live_blocks},
                    {"live tagged bytes", tagged.live_bytes}};
    for (size_t i = 0; i < LENGTH(balances); i++)
        if (balances[i].left)
            stress_fail(lane, STRESS_LEAK, NULL, "%s after everything was freed: %" PRId64,
                        balances[i].name, balances[i].left);
    if (state->twin_blocks)
        stress_fail(lane, STRESS_GUARD_BROKEN, NULL, "a block was freed to the wrong backend");
    STRESS_COUNT(lane, drains, 1);
}

/* Idle allocators keep their caches, and together those could pass the limit. */
static void prepare_round(stress_lane *lane, uint64_t round)
{
    stress_state *state = lane->state;
    state->turn = state->turn + 1 < state->allocator_count ? state->turn + 1 : 0;
    if (round % 16 == 15 || resident_now() > state->plan.max_memory / 2)
        for (size_t i = 0; i < state->allocator_count; i++) {
            stress_force_swap(lane, i); /* so that a crash is laid at the right door */
            memsys_backend_release(state->backends[i]);
        }
    stress_force_swap(lane, state->turn);
    state->stopping = process_now_ns() >= state->deadline_ns;
}

static void meet(stress_state *state)
{
    channel_beat();
    pthread_barrier_wait(&state->meeting);
}

static void *run_lane(void *argument)
{
    stress_lane *lane = argument;
    stress_state *state = lane->state;
    for (uint64_t round = 0; !state->stopping; round++) {
        mix(lane, round);
        meet(state);
        drain(lane);
        race_swaps(lane);
        meet(state);
        if (lane->index == 0) {
            audit(lane);
            prepare_round(lane, round + 1);
        }
        meet(state);
    }
    return NULL;
}

static void *bookkeeping(size_t size)
{
    void *memory = memsys_pages_map(size);
    if (!memory)
        channel_give_up("no memory for the bookkeeping; raise the limit (ulimit -v)");
    return memory;
}

static size_t slots_per_lane(const stress_plan *plan)
{
    size_t blocks = (size_t)plan->max_memory / LIVE_SHARE / STRESS_SMALL / plan->threads;
    return blocks > MOST_SLOTS + HATCHES_PER_LANE     ? MOST_SLOTS
           : blocks < FEWEST_SLOTS + HATCHES_PER_LANE ? FEWEST_SLOTS
                                                      : blocks - HATCHES_PER_LANE;
}

static stress_state *set_up(stress_exchange *shared, const memsys_backend *const *backends,
                            size_t count)
{
    stress_state *state = bookkeeping(sizeof *state);
    state->shared = shared;
    state->plan = shared->plan;
    state->allocator_count = state->backend_count = count;
    for (size_t i = 0; i < count; i++)
        state->backends[i] = backends[i];
    if ((count == 1 && stress_add_twin(state) != MEMSYS_OK) ||
        memsys_set_backend(backends[0]) != MEMSYS_OK ||
        memsys_tag_register("stress", MEMSYS_ALWAYS, &state->tag) != MEMSYS_OK)
        channel_give_up("%s", memsys_last_error());
    /* The key comes after memsys's own, so its destructor runs on a thread that has detached. */
    pthread_key_create(&state->exit_key, take_steps);
    pthread_mutex_init(&state->swapping, NULL);
    pthread_mutex_init(&state->injecting, NULL);
    pthread_barrier_init(&state->meeting, NULL, (unsigned)state->plan.threads);

    state->large_bytes_left = state->plan.max_memory / LIVE_SHARE;
    state->slot_count = slots_per_lane(&state->plan);
    state->hatch_count = HATCHES_PER_LANE * state->plan.threads;
    state->hatches = bookkeeping(state->hatch_count * sizeof *state->hatches);
    for (uint32_t i = 0; i < state->plan.threads; i++)
        state->lanes[i] =
            (stress_lane){.state = state,
                          .index = i,
                          .counts = &shared->lanes[i],
                          .slots = bookkeeping(state->slot_count * sizeof(stress_block))};
    state->deadline_ns = process_now_ns() + state->plan.duration_ns;
    return state;
}

void stress_run(stress_exchange *shared, const memsys_backend *const *backends, size_t count)
{
    stress_state *state = set_up(shared, backends, count);
    for (size_t i = 0; i < state->plan.threads; i++)
        start_thread(&state->lanes[i], &state->lanes[i].thread, run_lane);
    for (size_t i = 0; i < state->plan.threads; i++)
        pthread_join(state->lanes[i].thread, NULL);
    memsys_fault_clear();
    shared->ending = STRESS_SURVIVED;
}
