/* The run is a series of rounds. In each, every actor does a seeded mix of operations, frees all
 * that it holds, and then races short-lived blocks against swaps. When all actors have met, nothing
 * is live, and one actor audits the balance and moves on to the next allocator.
 *
 * A round's length and random numbers come from the seed and the round's number, never from the
 * clock or from earlier rounds. With one thread, a run repeats call for call.
 */
#include "benchmark/measure/worker/resident.h"
#include "commands/stress/worker_state.h"
#include "memsys/core/control.h"

#include <inttypes.h>

enum {
    MOST_SLOTS = 2048,
    FEWEST_SLOTS = 4,
    MAILBOXES_PER_ACTOR = 4,
    STEPS_PER_BEAT = 256,
    RACES = 4096,   /* in a round, for all actors together */
    LIVE_SHARE = 16 /* of --max-memory, for small blocks and for large ones each */
};

static void step(stress_actor *actor);

static stress_block *any_slot(stress_actor *actor)
{
    return &actor->slots[stress_below(actor, actor->state->slot_count)];
}

/* Trades the slot's block for whatever another actor left. A counted block goes as a second
 * reference, so that two threads race to drop the last. */
static void pass_on(stress_actor *actor, stress_block *slot)
{
    stress_mailbox *mailbox =
        &actor->state->mailboxes[stress_below(actor, actor->state->mailbox_count)];
    if (__atomic_exchange_n(&mailbox->busy, true, __ATOMIC_ACQUIRE))
        return;
    bool shared = slot->family == FAMILY_COUNTED;
    if (shared)
        memsys_ref_acquire(slot->ref);
    stress_block received = mailbox->block;
    mailbox->block = *slot;
    __atomic_store_n(&mailbox->busy, false, __ATOMIC_RELEASE);
    STRESS_COUNT(actor, blocks_passed, 1);
    if (shared)
        stress_block_destroy(actor, &received);
    else
        *slot = received;
}

static void take_steps(void *actor)
{
    for (size_t left = stress_below(actor, 400); left; left--)
        step(actor);
}

/* A visitor is a short-lived thread. Some make their first call only in the key destructor. */
static void *visit(void *argument)
{
    stress_actor *actor = argument;
    size_t manner = stress_below(actor, 4);
    if (manner != 0)
        take_steps(actor);
    if (manner <= 1)
        pthread_setspecific(actor->state->exit_key, actor);
    return NULL;
}

/* A new thread frees what older ones made, and dies with blocks of its own live. */
static void lend_to_visitor(stress_actor *actor)
{
    if (actor->in_visitor)
        return;
    actor->in_visitor = true;
    pthread_join(probe_start_thread(visit, actor), NULL);
    actor->in_visitor = false;
    STRESS_COUNT(actor, threads_born, 1);
}

/* Allocators change course when many blocks come or go at once. */
static void burst(stress_actor *actor, bool filling)
{
    size_t count = actor->state->slot_count;
    size_t first = stress_below(actor, count);
    for (size_t i = stress_below(actor, count); i > 0; i--) {
        stress_block *slot = &actor->slots[(first + i) % count];
        if (filling == (slot->data != NULL))
            continue;
        filling ? stress_block_create(actor, slot) : stress_block_destroy(actor, slot);
        STRESS_COUNT(actor, operations, 1);
    }
}

static void expect_balance_covers_own(stress_actor *actor)
{
    int64_t held = 0;
    for (size_t i = 0; i < actor->state->slot_count; i++)
        held += actor->slots[i].data && actor->slots[i].family != FAMILY_COUNTED;
    int64_t balance = memsys_live_blocks();
    if (balance < held)
        probe_end(PROBE_GUARD_BROKEN, "",
                  "the balance is %" PRId64 ", and one thread alone holds %" PRId64 " blocks",
                  balance, held);
}

static void rare_step(stress_actor *actor)
{
    size_t choice = stress_below(actor, 100);
    if (choice < 55)
        stress_try_swap(actor);
    else if (choice < 70)
        stress_toggle_injection(actor);
    else if (choice < 88)
        stress_disturb_stats(actor);
    else if (choice < 93)
        lend_to_visitor(actor);
    else if (choice < 97)
        burst(actor, choice % 2);
    else
        expect_balance_covers_own(actor);
}

static void step(stress_actor *actor)
{
    STRESS_COUNT(actor, operations, 1);
    size_t choice = stress_below(actor, 1000);
    stress_block *slot = any_slot(actor);
    if (choice < 5)
        rare_step(actor);
    else if (!slot->data)
        stress_block_create(actor, slot);
    else if (choice < 650)
        stress_block_destroy(actor, slot);
    else if (choice < 800)
        stress_block_resize(actor, slot);
    else if (choice < 970)
        pass_on(actor, slot);
    else
        stress_block_verify(actor, slot);
}

static uint64_t seed_for(const stress_state *state, uint64_t round, uint64_t actor)
{
    uint64_t random = state->plan.seed;
    random = work_random(&random) ^ round;
    random = work_random(&random) ^ actor;
    return work_random(&random);
}

static void mix(stress_actor *actor, uint64_t round)
{
    stress_state *state = actor->state;
    uint64_t common = seed_for(state, round, STRESS_MOST_THREADS);
    size_t steps = ((size_t)4000 << work_below(work_random(&common), 7)) / state->plan.threads;
    actor->random = seed_for(state, round, actor->index);
    for (size_t done = 0; done < steps + 2 * state->slot_count; done++) {
        step(actor);
        if (done % STEPS_PER_BEAT != STEPS_PER_BEAT - 1)
            continue;
        channel_beat();
        if (process_now_ns() >= state->deadline_ns)
            break;
    }
}

static void drain(stress_actor *actor)
{
    stress_state *state = actor->state;
    for (size_t i = 0; i < state->slot_count; i++)
        stress_block_destroy(actor, &actor->slots[i]);
    for (size_t i = actor->index; i < state->mailbox_count; i += state->plan.threads)
        stress_block_destroy(actor, &state->mailboxes[i].block);
}

/* The balance passes through 0 again and again while other threads enter and leave the allocator:
 * the guard's hardest case. */
static void race_swaps(stress_actor *actor)
{
    for (size_t left = 2 + RACES / actor->state->plan.threads; left; left--) {
        stress_block_create(actor, actor->slots);
        stress_block_destroy(actor, actor->slots);
        stress_try_swap(actor);
        STRESS_COUNT(actor, operations, 3);
        channel_beat();
    }
}

static void audit(stress_actor *actor)
{
    stress_state *state = actor->state;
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
            probe_end(PROBE_LEAK, "", "%s after everything was freed: %" PRId64, balances[i].name,
                      balances[i].left);
    if (state->twin_blocks)
        probe_end(PROBE_GUARD_BROKEN, "", "a block was freed to the wrong backend");
    STRESS_COUNT(actor, drains, 1);
}

/* Idle allocators keep their caches, and together those could pass the limit. */
static void prepare_round(stress_actor *actor, uint64_t round)
{
    stress_state *state = actor->state;
    state->turn = state->turn + 1 < state->allocator_count ? state->turn + 1 : 0;
    if (round % 16 == 15 || resident_now() > state->plan.max_memory / 2)
        for (size_t i = 0; i < state->allocator_count; i++) {
            stress_force_swap(actor, i); /* so that a crash names this allocator */
            memsys_backend_release(state->backends[i]);
        }
    stress_force_swap(actor, state->turn);
    state->stopping = process_now_ns() >= state->deadline_ns;
}

static void *run_actor(void *argument)
{
    stress_actor *actor = argument;
    stress_state *state = actor->state;
    for (uint64_t round = 0; !state->stopping; round++) {
        mix(actor, round);
        probe_meet(&state->barrier);
        drain(actor);
        race_swaps(actor);
        probe_meet(&state->barrier);
        if (actor->index == 0) {
            audit(actor);
            prepare_round(actor, round + 1);
        }
        probe_meet(&state->barrier);
    }
    return NULL;
}

static size_t slots_per_actor(const stress_plan *plan)
{
    size_t blocks = (size_t)plan->max_memory / LIVE_SHARE / STRESS_SMALL / plan->threads;
    return blocks > MOST_SLOTS + MAILBOXES_PER_ACTOR     ? MOST_SLOTS
           : blocks < FEWEST_SLOTS + MAILBOXES_PER_ACTOR ? FEWEST_SLOTS
                                                         : blocks - MAILBOXES_PER_ACTOR;
}

static stress_state *set_up(stress_exchange *shared, const memsys_backend *const *backends,
                            size_t count)
{
    stress_state *state = probe_records(sizeof *state);
    state->shared = shared;
    state->plan = shared->plan;
    state->allocator_count = state->backend_count = count;
    for (size_t i = 0; i < count; i++)
        state->backends[i] = backends[i];
    if ((count == 1 && stress_add_twin(state) != MEMSYS_OK) ||
        memsys_set_backend(backends[0]) != MEMSYS_OK ||
        memsys_tag_register("stress", MEMSYS_ALWAYS, &state->tag) != MEMSYS_OK)
        channel_give_up("%s", memsys_last_error());
    /* This key is newer than memsys's own, so its destructor runs after memsys has let go of the
     * thread. */
    pthread_key_create(&state->exit_key, take_steps);
    pthread_mutex_init(&state->swapping, NULL);
    pthread_mutex_init(&state->injecting, NULL);
    pthread_barrier_init(&state->barrier, NULL, (unsigned)state->plan.threads);

    state->large_bytes_left = state->plan.max_memory / LIVE_SHARE;
    state->slot_count = slots_per_actor(&state->plan);
    state->mailbox_count = MAILBOXES_PER_ACTOR * state->plan.threads;
    state->mailboxes = probe_records(state->mailbox_count * sizeof *state->mailboxes);
    for (uint32_t i = 0; i < state->plan.threads; i++)
        state->actors[i] =
            (stress_actor){.state = state,
                           .index = i,
                           .counts = &shared->actors[i],
                           .slots = probe_records(state->slot_count * sizeof(stress_block))};
    state->deadline_ns = process_now_ns() + state->plan.duration_ns;
    return state;
}

void stress_run(stress_exchange *shared, const memsys_backend *const *backends, size_t count)
{
    stress_state *state = set_up(shared, backends, count);
    for (size_t i = 0; i < state->plan.threads; i++)
        state->actors[i].thread = probe_start_thread(run_actor, &state->actors[i]);
    for (size_t i = 0; i < state->plan.threads; i++)
        pthread_join(state->actors[i].thread, NULL);
    memsys_fault_clear();
}
