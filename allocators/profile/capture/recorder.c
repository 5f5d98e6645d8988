/* A block leaves the table before its backend frees or resizes it, and enters it only after the
 * backend has returned it. So when another thread is given the same address, the old record is
 * already gone. */
#include "profile/capture/recorder.h"

#include "base/clock.h"
#include "memsys/core/guard.h"
#include "memsys/core/thread.h"
#include "profile/capture/clear.h"
#include "profile/capture/guest.h"
#include "profile/capture/labels.h"
#include "profile/capture/live.h"
#include "profile/capture/samples.h"
#include "profile/capture/spinlock.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

typedef struct __attribute__((may_alias)) sampling_state {
    uint64_t plan;
    uint64_t position; /* in the sampler's units, when it last looked */
    memsys_sampler sampler;
} sampling_state;

typedef struct __attribute__((may_alias)) held_block {
    memsys_allocation allocation; /* all 0 if the block had no record */
    uint64_t mark;
    uint32_t sample;
    bool was_moving; /* a malloc hook's realloc goes on after ours */
} held_block;

_Static_assert(sizeof(sampling_state) <= sizeof(memsys_observer_state){0}.words[0], "it must fit");
_Static_assert(sizeof(memsys_recorder_state) <= sizeof(memsys_observer_state){0}.lasting,
               "it must fit");
_Static_assert(sizeof(held_block) <= sizeof(memsys_observer_held), "it must fit the caller's");

uint64_t memsys_recorder_mark = 1;
static void (*plain_free)(void *);
static bool watching_frees; /* under the control lock */
static bool is_prepared;
static uint32_t forks;
__thread bool memsys_recorder_is_inside __attribute__((tls_model("initial-exec")));
__thread uint8_t memsys_recorder_moving __attribute__((tls_model("initial-exec")));
bool memsys_recorder_clears;
static __thread pid_t forking_thread __attribute__((tls_model("initial-exec")));

static sampling_state *sampling_of(memsys_thread *thread)
{
    return (sampling_state *)thread->observer.words[0];
}

/* The hot path tells the sampler nothing: its progress is read from the thread's counters. */
static uint64_t position_of(memsys_thread *thread)
{
    if (sampling_of(thread)->sampler.method == MEMSYS_SAMPLING_BY_BYTES)
        return memsys_counter_read(&thread->ledger.alloc_base) -
               memsys_counter_read(&thread->hot.alloc_budget);
    uint64_t allocations = 0;
    for (size_t slot = 0; slot < MEMSYS_SLOTS; slot++)
        allocations += memsys_counter_read(&thread->hot.small_allocs[slot]);
    return allocations;
}

/* `spent` bytes of the count belong to the allocation in hand, and not to the hot path. */
static memsys_sampler *catch_up(memsys_thread *thread, size_t spent)
{
    sampling_state *state = sampling_of(thread);
    bool same_plan = state->plan == __atomic_load_n(&memsys_samples_plan, __ATOMIC_RELAXED);
    if (!same_plan)
        state->plan = memsys_samples_join(&state->sampler);
    uint64_t position = position_of(thread);
    uint64_t passed = position - state->position;
    if (state->sampler.method == MEMSYS_SAMPLING_BY_BYTES)
        passed -= spent < passed ? spent : passed;
    if (same_plan)
        memsys_sampler_pass(&state->sampler, passed);
    state->position = position;
    return &state->sampler;
}

/* Counted in allocations too, the skip is a safe budget: each takes at least a byte of it. */
static uint64_t budget(memsys_thread *thread)
{
    return catch_up(thread, 0)->skip;
}

static double weigh(memsys_thread *thread, size_t spent, size_t size)
{
    if (!(thread->switches & MEMSYS_SWITCH_SAMPLING))
        return 0;
    return memsys_sampler_offer(catch_up(thread, spent), size);
}

memsys_store_ref memsys_recorder_learn(memsys_thread *thread, memsys_store *store,
                                       memsys_origin origin)
{
    memsys_recorder_state *state = memsys_recorder_state_of(thread);
    if (!state->stack_cache || state->forks != forks) {
        state->stack_cache = memsys_stack_cache_create(store);
        state->forks = forks;
    }
    return state->stack_cache ? memsys_stack_cache_learn(state->stack_cache, store, origin) : 0;
}

static memsys_store_ref capture(memsys_thread *thread, memsys_store *store, memsys_origin origin)
{
    const memsys_recorder_state *state = memsys_recorder_state_of(thread);
    memsys_store_ref stack =
        state->stack_cache && state->forks == forks && !memsys_stack_cache_checks
            ? memsys_stack_cache_find(state->stack_cache, store, origin.record)
            : 0;
    return stack ? stack : memsys_recorder_learn(thread, store, origin);
}

/* A block's tag becomes a label; an object's type is one already. */
static __attribute__((noinline)) void describe(memsys_thread *thread, memsys_store *store,
                                               memsys_allocation *allocation)
{
    if (allocation->tag && !(allocation->address & MEMSYS_OBJECT_BIT))
        allocation->tag = memsys_labels_intern(store, memsys_tag_name(allocation->tag), NULL, 0);
    if (!__atomic_load_n(&memsys_guest_is_known, __ATOMIC_RELAXED))
        return;
    /* The guest may allocate, which an overdrawn budget does not allow. */
    if (thread->switches & MEMSYS_SWITCHES_COUNTING)
        memsys_ledger_settle(thread);
    memsys_guest_describe(store, allocation);
}

typedef struct entry {
    memsys_thread *thread;
    memsys_stored_sample *sample;
    uint64_t mark;
    memsys_origin origin;
} entry;

static void enter(void *argument)
{
    const entry *wanted = argument;
    memsys_thread *thread = wanted->thread;
    memsys_stored_sample *sample = wanted->sample;
    uint64_t mark = wanted->mark;
    int saved_errno = errno;
    memsys_recorder_set_inside(true);
    memsys_store *store = memsys_store_open();
    bool sampled = store && sample->weight != 0 &&
                   (memsys_samples_are_totalled || memsys_samples_admit(store));
    if (sampled || (store && mark)) {
        uint64_t plan = sampling_of(thread)->plan;
        memsys_allocation *allocation = &sample->allocation;
        allocation->thread = (uint32_t)(thread->is_spare ? memsys_thread_id() : thread->owner);
        /* The fine clock is slow, and reads a register that a sandbox can forbid. */
        allocation->time_ns = memsys_clock_ns(
            sampled && !memsys_is_sandboxed() ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE);
        allocation->stack = capture(thread, store, wanted->origin);
        if (allocation->tag || __atomic_load_n(&memsys_guest_is_known, __ATOMIC_RELAXED))
            describe(thread, store, allocation);
        if (sampled)
            memsys_samples_add(store, plan, sample, mark);
        else
            memsys_live_add(store, allocation, mark, 0);
    }
    memsys_recorder_set_inside(false);
    errno = saved_errno;
}

/* Inlined into the hook, so that the stack starts with the caller of the core's function. */
MEMSYS_ALWAYS_INLINE void record(memsys_thread *thread, memsys_stored_sample *sample, uint64_t mark)
{
    if ((mark || sample->weight != 0) && !memsys_recorder_is_inside)
        memsys_call_with_room(enter, &(entry){thread, sample, mark, MEMSYS_ORIGIN(true)});
}

__attribute__((noinline)) bool memsys_recorder_take(memsys_thread *thread,
                                                    memsys_stored_sample *sample)
{
    record(thread, sample, 0);
    return sample->allocation.time_ns != 0;
}

/* Debugging fills blocks with a pattern of its own. */
static bool clears(void)
{
    return __atomic_load_n(&memsys_recorder_clears, __ATOMIC_RELAXED) && !memsys_debugging();
}

static void allocated(memsys_thread *thread, void *block, size_t size, unsigned tag)
{
    memsys_stored_sample sample = {{.address = (uintptr_t)block, .size = size, .tag = tag},
                                   weigh(thread, size, size)};
    uint64_t mark = thread->switches & MEMSYS_SWITCH_TRACKING
                        ? __atomic_load_n(&memsys_recorder_mark, __ATOMIC_RELAXED)
                        : 0;
    if (clears())
        memsys_clear(block, 0, size);
    record(thread, &sample, mark);
}

static __attribute__((noinline)) void forget(void *block)
{
    memsys_stored_block removed;
    if (!memsys_live_remove(block, &removed))
        return;
    memsys_samples_note_freed(&removed.allocation, removed.sample);
    if (removed.mark && clears()) /* it may go back to malloc's heap, which a scan reads */
        memsys_clear(block, 0, removed.allocation.size);
}

static void freeing(void *block)
{
    if (memsys_live_may_hold(block))
        forget(block);
}

static __attribute__((noinline, cold)) void forget_and_free(void *block)
{
    forget(block);
    __atomic_load_n(&plain_free, __ATOMIC_ACQUIRE)(block);
}

/* Aligned, so that it is one fetch of instructions. */
static __attribute__((aligned(32))) void filter_and_free(void *block)
{
    if (MEMSYS_UNLIKELY(memsys_live_may_hold(block)))
        forget_and_free(block);
    else
        MEMSYS_LOAD(plain_free)(block);
}

static void (*wrap_free(void (*free_block)(void *)))(void *)
{
    __atomic_store_n(&plain_free, free_block, __ATOMIC_RELEASE);
    return watching_frees ? filter_and_free : free_block;
}

/* Without this wait, a thread that does little but realloc would never be caught outside one. The
 * scanner may have died, so the wait is bounded. */
void memsys_recorder_await_scan(void)
{
    enum { MOST_TURNS = 1 << 22 };
    uint32_t *is_due = &memsys_own_store->scan_is_due;
    for (size_t turn = 0; __atomic_load_n(is_due, __ATOMIC_RELAXED); turn++) {
        if (turn == MOST_TURNS)
            __atomic_store_n(is_due, false, __ATOMIC_RELAXED);
        else if (!memsys_is_sandboxed())
            sched_yield();
    }
}

static void resizing(void *block, memsys_observer_held *room)
{
    held_block *held = (held_block *)room;
    bool was_moving = memsys_recorder_moving;
    memsys_recorder_set_moving(true);
    memsys_stored_block removed;
    if (memsys_live_may_hold(block) && memsys_live_remove(block, &removed))
        *held = (held_block){removed.allocation, removed.mark, removed.sample, was_moving};
    else
        *held = (held_block){.was_moving = was_moving};
    /* What the realloc spends is not known here, so the hot path's part is settled first. */
    memsys_thread *thread = memsys_thread_enter();
    if (thread->switches & MEMSYS_SWITCH_SAMPLING)
        catch_up(thread, 0);
    memsys_thread_leave(thread);
}

/* To the sampler, a resized block is a new one. It keeps its mark: the balance has not moved, so a
 * leak check must not count it as new. */
static void resized(memsys_thread *thread, unsigned tag, const memsys_observer_held *room,
                    void *moved, size_t size)
{
    const held_block *held = (const held_block *)room;
    if (moved) {
        memsys_samples_note_freed(&held->allocation, held->sample);
        memsys_stored_sample sample = {{.address = (uintptr_t)moved, .size = size, .tag = tag},
                                       weigh(thread, SIZE_MAX, size)};
        if (clears() && held->mark)
            memsys_clear(moved, held->allocation.size, size);
        record(thread, &sample, held->mark);
    } else if (held->allocation.address) {
        memsys_samples_put_back(memsys_own_store, &held->allocation, held->mark, held->sample);
    }
    memsys_recorder_set_moving(held->was_moving);
}

void memsys_recorder_install(bool watch_frees)
{
    static const memsys_observer hooks = {.allocated = allocated,
                                          .budget = budget,
                                          .freeing = freeing,
                                          .wrap_free = wrap_free,
                                          .resizing = resizing,
                                          .resized = resized,
                                          .refused_swap = memsys_recorder_explain_refusal};
    watching_frees = watch_frees;
    memsys_observer_install(&hooks);
}

static void resume(void)
{
    memsys_spinlocks = (struct memsys_spinlocks){0};
    memsys_store_leave_if_shared();
    memsys_live_resume_in_child();
    forks++;
    forking_thread = 0;
}

void memsys_recorder_notice_fork(void)
{
    if (is_prepared && forking_thread != memsys_thread_id())
        resume();
}

bool memsys_recorder_is_forking(void)
{
    return forking_thread;
}

static void begin_fork(void)
{
    forking_thread = memsys_thread_id();
}

static void resume_in_parent(void)
{
    forking_thread = 0;
}

/* Not by the id: in a new namespace, a child can have its parent's. */
static void resume_in_child(void)
{
    if (forking_thread)
        resume();
}

static void prepare(void)
{
    int saved_errno = errno;
    memsys_recorder_set_inside(true);
    is_prepared = true;
    pthread_atfork(begin_fork, resume_in_parent, resume_in_child);
    memsys_stack_cache_prepare();
    memsys_recorder_set_inside(false);
    errno = saved_errno;
}

void memsys_recorder_prepare(void)
{
    static pthread_once_t prepared = PTHREAD_ONCE_INIT;
    pthread_once(&prepared, prepare);
}
