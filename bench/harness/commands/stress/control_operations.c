#include "commands/stress/worker_state.h"

/* The caller holds `swapping`. The target must be another backend, since setting the current one
 * would succeed and prove nothing. */
static bool swap_to(stress_actor *actor, size_t backend)
{
    stress_state *state = actor->state;
    uint64_t number = __atomic_add_fetch(&state->swaps_begun, 1, __ATOMIC_SEQ_CST);
    memsys_status status = memsys_set_backend(state->backends[backend]);
    if (status == MEMSYS_BLOCKS_LIVE) {
        STRESS_COUNT(actor, swaps_refused, 1);
        return false;
    }
    if (status != MEMSYS_OK)
        channel_give_up("cannot swap backends: %s", memsys_last_error());
    state->current = backend;
    __atomic_store_n(&state->shared->in_use, backend % state->allocator_count, __ATOMIC_RELAXED);
    __atomic_store_n(&state->latest_swap_made, number, __ATOMIC_RELEASE);
    STRESS_COUNT(actor, swaps_made, 1);
    return true;
}

void stress_try_swap(stress_actor *actor)
{
    stress_state *state = actor->state;
    size_t ahead = 1 + stress_below(actor, state->backend_count - 1);
    if (pthread_mutex_trylock(&state->swapping) != 0)
        return;
    swap_to(actor, (state->current + ahead) % state->backend_count);
    pthread_mutex_unlock(&state->swapping);
}

void stress_force_swap(stress_actor *actor, size_t backend)
{
    if (backend != actor->state->current && !swap_to(actor, backend))
        probe_end(PROBE_GUARD_BROKEN, "", "a swap was refused with no block live: %s",
                  memsys_last_error());
}

void stress_disturb_stats(stress_actor *actor)
{
    memsys_stats stats;
    size_t choice = stress_below(actor, 8);
    if (choice < 2) {
        choice ? memsys_stats_enable() : memsys_stats_disable();
        STRESS_COUNT(actor, stats_toggles, 1);
    } else if (choice == 2) {
        memsys_stats_reset();
        STRESS_COUNT(actor, stats_resets, 1);
    } else {
        choice % 2 ? memsys_stats_read(&stats) : memsys_thread_stats_read(&stats);
    }
}

/* While a fault is set, every thread takes the slow path, so one is set only rarely. */
void stress_toggle_injection(stress_actor *actor)
{
    stress_state *state = actor->state;
    bool wanted = stress_below(actor, 6) == 0;
    uint64_t nth = 1 + stress_below(actor, 400);
    memsys_fault_mode mode = stress_below(actor, 4) ? MEMSYS_FAIL_ONCE : MEMSYS_FAIL_FROM_THEN_ON;
    if (pthread_mutex_trylock(&state->injecting) != 0)
        return;
    if (__atomic_load_n(&state->injection, __ATOMIC_RELAXED) % 2) {
        memsys_fault_clear();
        __atomic_add_fetch(&state->injection, 1, __ATOMIC_SEQ_CST);
    } else if (wanted) {
        __atomic_add_fetch(&state->injection, 1, __ATOMIC_SEQ_CST);
        memsys_fault_inject(nth, mode);
    }
    pthread_mutex_unlock(&state->injecting);
}
