/* Why no block can reach the wrong backend.
 *
 * An allocating thread counts, then loads the backend: from its hot state, from memsys_entry or
 * from the turnstile. The swapper closes all three, runs a barrier on every thread, then sums. If
 * the barrier strikes a thread after its count, the sum sees the block and the swap is refused. If
 * it strikes before, the load that follows finds the way closed and waits. A hot path stays closed
 * until its owner routes it again, under the lock. Without membarrier, every call takes the slow
 * path, and both sides use sequentially consistent operations.
 *
 * A free is counted with a release store once the backend has returned. The sum reads all frees
 * and then all allocations, so it sees the allocation of every free that it sees: it can be too
 * high, never too low.
 *
 * Debug mode changes under the same closed turnstile. A block enters the quarantine before its free
 * is counted, and a swap needs the quarantine empty, so those blocks too reach their own backend.
 */
#include "memsys/core/guard.h"

#include "base/barrier.h"
#include "memsys/core/hooks.h"

#include <inttypes.h>
#include <sched.h>

memsys_entry_points memsys_entry;
const memsys_backend *memsys_turnstile __attribute__((aligned(64)));
bool memsys_guard_debug;

static const memsys_backend *current; /* under the control lock */

int64_t memsys_live_blocks(void)
{
    uint64_t live = 0;
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        live -= memsys_counter_read(&thread->hot.returned) +
                memsys_counter_read(&thread->hot.inline_frees);
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        live += __atomic_load_n(&thread->hot.taken, __ATOMIC_SEQ_CST);
    return (int64_t)live;
}

const memsys_backend *memsys_get_backend(void)
{
    memsys_lock();
    const memsys_backend *backend = current;
    memsys_unlock();
    return backend;
}

/* A waiting thread stays counted, so every later swap is refused without closing the turnstile. The
 * swapper holds the lock while the turnstile is closed, which gives a long wait a place to sleep.
 */
const memsys_backend *memsys_guard_wait(void)
{
    for (int tries = 0; tries < 64; tries++) {
        sched_yield();
        const memsys_backend *backend = __atomic_load_n(&memsys_turnstile, __ATOMIC_SEQ_CST);
        if (backend)
            return backend;
    }
    return memsys_get_backend();
}

/* A thread can be on its way here just as debug mode is entered. Its free takes the slow path: the
 * hot paths were diverted before the turnstile let the block out. */
static void *alloc_through_turnstile(size_t size)
{
    if (size > PTRDIFF_MAX)
        return NULL;
    const memsys_backend *backend = memsys_guard_backend();
    return memsys_debugging() ? memsys_debug_alloc(backend, &(memsys_request){.size = size})
                              : memsys_backend_alloc(backend, size ? size : 1);
}

static void free_through_turnstile(void *block)
{
    memsys_backend_free(memsys_guard_backend(), block);
}

void memsys_guard_open(void)
{
    void (*free_block)(void *) = current->plain.free ? current->plain.free : free_through_turnstile;
    __atomic_store_n(&memsys_entry.free, memsys_observer_wrap_free(free_block), __ATOMIC_RELEASE);
    __atomic_store_n(&memsys_turnstile, current, __ATOMIC_SEQ_CST);
    __atomic_store_n(&memsys_entry.alloc,
                     current->takes_any_size && !memsys_debugging() ? current->plain.malloc
                                                                    : alloc_through_turnstile,
                     __ATOMIC_RELEASE);
    memsys_threads_alert();
}

void memsys_guard_start(bool debug)
{
    memsys_guard_debug = debug;
    current = memsys_backend_process();
    memsys_guard_open();
}

/* Returns whether every thread now either shows its count or will see the closed turnstile. */
static bool close_turnstile(void)
{
    __atomic_store_n(&memsys_turnstile, NULL, __ATOMIC_SEQ_CST);
    __atomic_store_n(&memsys_entry.alloc, alloc_through_turnstile, __ATOMIC_SEQ_CST);
    memsys_threads_alert();
    /* A thread that attaches later takes the lock first, and the spare brings its own fence. */
    if ((memsys_switches() & MEMSYS_SWITCH_FENCED) || memsys_threads_alone())
        return true;
    /* A sandbox can refuse membarrier after start-up, when threads are on the unfenced path. */
    return memsys_barrier() || memsys_barrier_by_migration();
}

__attribute__((unused)) static bool is_closed(void)
{
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        if (memsys_thread_is_ready(thread) || thread->hot.alloc != memsys_hot_diverted_alloc)
            return false;
    return !memsys_turnstile && memsys_entry.alloc == alloc_through_turnstile;
}

typedef struct setting {
    const memsys_backend *backend; /* NULL keeps the backend and sets the debug mode instead */
    bool debug;
} setting;

/* Under the lock. MEMSYS_BLOCKS_LIVE with *live at 0 means that the quarantine is in the way. */
static memsys_status swap(setting wanted, int64_t *live)
{
    assert(memsys_turnstile == current);
    if (wanted.backend ? wanted.backend == current : wanted.debug == memsys_debugging())
        return MEMSYS_OK;
    /* Most refusals need not disturb the other threads. */
    if ((*live = memsys_live_blocks()) != 0 || memsys_debug_holds_blocks())
        return MEMSYS_BLOCKS_LIVE;
    memsys_status status = MEMSYS_OK;
    if (!close_turnstile()) {
        status = MEMSYS_UNSUPPORTED;
    } else if ((*live = memsys_live_blocks()) != 0 || memsys_debug_holds_blocks()) {
        status = MEMSYS_BLOCKS_LIVE;
    } else if (wanted.backend) {
        current = wanted.backend;
    } else {
        __atomic_store_n(&memsys_guard_debug, wanted.debug, __ATOMIC_RELAXED);
        memsys_switch_set(MEMSYS_SWITCH_DEBUG, wanted.debug);
    }
    assert(is_closed()); /* nothing has let a thread through since the sum */
    memsys_guard_open();
    return status;
}

static memsys_status change(setting wanted)
{
    int64_t live = 0;
    memsys_status status;
    for (;;) {
        memsys_lock();
        status = swap(wanted, &live);
        memsys_unlock();
        if (status != MEMSYS_BLOCKS_LIVE || live != 0)
            break;
        memsys_debug_before_swap();
        if (memsys_debug_holds_blocks())
            sched_yield();
    }

    if (status == MEMSYS_OK)
        return status;
    if (status == MEMSYS_UNSUPPORTED)
        return memsys_fail(
            status, "the system refuses membarrier; start the process with MEMSYS_MEMBARRIER=0");
    if (live < 0)
        return memsys_fail(
            status, "%" PRId64 " more blocks were freed than allocated; look for a double free",
            -live);
    memsys_observe_refused_swap();
    return memsys_fail(status, "live blocks: %" PRId64 "; free them before %s %s", live,
                       wanted.backend ? "the swap to"
                       : wanted.debug ? "entering"
                                      : "leaving",
                       wanted.backend ? wanted.backend->name : "debug mode");
}

/* Without a lock, since the shim asks as the process ends, which can be in a signal handler. */
static int64_t live_in_own_backend(void)
{
    const memsys_backend *backend = __atomic_load_n(&memsys_turnstile, __ATOMIC_SEQ_CST);
    return backend && backend->kind ? 0 : memsys_live_blocks();
}

memsys_status memsys_set_backend(const memsys_backend *backend)
{
    if (!backend)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "the backend is NULL; get one from memsys_backend_open");
    memsys_status status = change((setting){.backend = backend});
    if (status == MEMSYS_OK && backend != memsys_backend_process())
        memsys_backend_tell_shim(backend->name, backend->kind ? NULL : live_in_own_backend);
    return status;
}

memsys_status memsys_debug_enable(void)
{
    return change((setting){.debug = true});
}

memsys_status memsys_debug_disable(void)
{
    return change((setting){.debug = false});
}

bool memsys_debug_enabled(void)
{
    return memsys_switches() & MEMSYS_SWITCH_DEBUG;
}
