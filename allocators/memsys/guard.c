/* Why no block can reach the wrong backend.
 *
 * An allocating thread counts, then loads the backend. The swapper closes the gate, runs a barrier
 * on every thread, then sums. If the barrier strikes a thread after its count, the sum sees the
 * block and the swap is refused. If it strikes before, the load that follows sees the closed gate
 * and waits. Without membarrier, both sides use sequentially consistent operations instead.
 *
 * A free is counted with a release store once the backend has returned. The sum reads all frees
 * and then all allocations, so it sees the allocation of every free that it sees: it can be too
 * high, never too low.
 */
#include "memsys/guard.h"

#include "memsys/barrier.h"

#include <inttypes.h>
#include <sched.h>

memsys_entry_points memsys_entry;
const memsys_backend *memsys_gate __attribute__((aligned(64)));

static const memsys_backend *current; /* under the control lock */

int64_t memsys_live_blocks(void)
{
    uint64_t live = 0;
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        live -= memsys_counter_read(&thread->lane.returned) +
                memsys_counter_read(&thread->lane.small_frees);
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next) {
        live += __atomic_load_n(&thread->lane.taken, __ATOMIC_SEQ_CST);
        for (size_t bucket = 0; bucket < MEMSYS_SMALL_BUCKETS; bucket++)
            live += memsys_counter_read(&thread->lane.small_allocs[bucket]);
    }
    return (int64_t)live;
}

const memsys_backend *memsys_get_backend(void)
{
    memsys_lock();
    const memsys_backend *backend = current;
    memsys_unlock();
    return backend;
}

/* A waiting thread stays counted, so every later swap is refused without closing the gate. The
 * swapper holds the lock while the gate is closed, which gives a long wait a place to sleep. */
const memsys_backend *memsys_guard_wait(void)
{
    for (int tries = 0; tries < 64; tries++) {
        sched_yield();
        const memsys_backend *backend = __atomic_load_n(&memsys_gate, __ATOMIC_SEQ_CST);
        if (backend)
            return backend;
    }
    return memsys_get_backend();
}

static void *alloc_through_gate(size_t size)
{
    return memsys_backend_alloc(memsys_guard_backend(), size);
}

static void free_through_gate(void *block)
{
    memsys_backend_free(memsys_guard_backend(), block);
}

void memsys_guard_open(void)
{
    void (*free_block)(void *) = current->plain.free ? current->plain.free : free_through_gate;
    __atomic_store_n(&memsys_entry.free, memsys_observer_wrap_free(free_block), __ATOMIC_RELEASE);
    __atomic_store_n(&memsys_gate, current, __ATOMIC_SEQ_CST);
    __atomic_store_n(&memsys_entry.alloc,
                     current->plain.malloc ? current->plain.malloc : alloc_through_gate,
                     __ATOMIC_RELEASE);
}

void memsys_guard_start(void)
{
    current = memsys_backend_system();
    memsys_guard_open();
}

/* Returns whether every thread now either shows its count or will see the closed gate. */
static bool close_gate(void)
{
    __atomic_store_n(&memsys_gate, NULL, __ATOMIC_SEQ_CST);
    __atomic_store_n(&memsys_entry.alloc, alloc_through_gate, __ATOMIC_SEQ_CST);
    /* A thread that attaches later takes the lock first, and the spare brings its own fence. */
    if ((memsys_switches() & MEMSYS_SWITCH_FENCED) || memsys_threads_alone())
        return true;
    /* A sandbox can refuse membarrier after start-up, when threads are on the unfenced path. */
    return memsys_barrier() || memsys_barrier_by_migration();
}

static memsys_status swap(const memsys_backend *backend, int64_t *live)
{
    /* Most refusals need not disturb the other threads. */
    if ((*live = memsys_live_blocks()) != 0)
        return MEMSYS_BLOCKS_LIVE;
    memsys_status status = MEMSYS_OK;
    if (!close_gate())
        status = MEMSYS_UNSUPPORTED;
    else if ((*live = memsys_live_blocks()) != 0)
        status = MEMSYS_BLOCKS_LIVE;
    else
        current = backend;
    memsys_guard_open();
    return status;
}

memsys_status memsys_set_backend(const memsys_backend *backend)
{
    if (!backend)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "the backend is NULL; get one from memsys_backend_open");
    int64_t live = 0;
    memsys_lock();
    memsys_status status = backend == current ? MEMSYS_OK : swap(backend, &live);
    memsys_unlock();

    if (status == MEMSYS_UNSUPPORTED)
        return memsys_fail(
            status, "the system refuses membarrier; start the process with MEMSYS_MEMBARRIER=0");
    if (status == MEMSYS_BLOCKS_LIVE && live < 0)
        return memsys_fail(
            status, "%" PRId64 " more blocks were freed than allocated; look for a double free",
            -live);
    if (status == MEMSYS_BLOCKS_LIVE) {
        memsys_observe_refused_swap();
        return memsys_fail(status, "live blocks: %" PRId64 "; free them before the swap to %s",
                           live, backend->name);
    }
    return status;
}
