/* Writes calls to the rings that record_region.h describes. A full ring makes its thread wait, so
 * nothing is dropped and memory stays bounded. Once the harness has gone, or a fault has spoilt the
 * recording, the program runs on unrecorded. */
#include "preload/record.h"

#include "base/host.h"

#include <sys/mman.h>

enum {
    /* How often a writer looks at the reader's position, and wakes it. */
    BATCH = RECORD_RING_ENTRIES / 4,
    /* How soon a waiting writer notices that the harness has gone. */
    PATIENCE_NS = 50 * 1000 * 1000
};

/* A child of any kind of fork finds all of this zeroed, and so starts as a new process. */
typedef struct process_state {
    uint32_t number;
    bool stopped;
    struct {
        __attribute__((aligned(64))) uint32_t next;
    } counters[RECORD_COUNTERS];
} process_state;

typedef struct thread_state {
    record_ring *ring;
    record_entry *entries;
    uint32_t process; /* the one for which the ring was taken */
    uint32_t limit;   /* the position at which to look for room again */
} thread_state;

static record_region *region;
static process_state *process;
static __thread thread_state own __attribute__((tls_model("initial-exec")));

static bool stop(record_fault fault)
{
    if (fault)
        __atomic_store_n(&region->fault, fault, __ATOMIC_RELAXED);
    if (process)
        __atomic_store_n(&process->stopped, true, __ATOMIC_RELAXED);
    return false;
}

void record_attach(void *shared)
{
    int saved_errno = errno;
    region = shared;
    process =
        mmap(NULL, sizeof *process, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (process == MAP_FAILED || madvise(process, sizeof *process, MADV_WIPEONFORK) != 0) {
        process = NULL;
        stop(RECORD_NO_MEMORY);
    }
    errno = saved_errno;
}

static uint32_t process_number(void)
{
    uint32_t number = __atomic_load_n(&process->number, __ATOMIC_RELAXED);
    if (number)
        return number;
    uint32_t fresh = __atomic_add_fetch(&region->processes, 1, __ATOMIC_RELAXED);
    return __atomic_compare_exchange_n(&process->number, &number, fresh, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED)
               ? fresh
               : number;
}

static bool has_room(uint32_t position)
{
    return position - __atomic_load_n(&own.ring->read, __ATOMIC_SEQ_CST) <=
           RECORD_RING_ENTRIES - BATCH;
}

static bool wait_for_batch(void)
{
    uint32_t position = __atomic_load_n(&own.ring->written, __ATOMIC_RELAXED);
    if (position - __atomic_load_n(&own.ring->read, __ATOMIC_RELAXED) >= BATCH)
        record_wake(&region->reader_sleeps);
    while (!has_room(position)) {
        if (!record_is_owned(&region->reader))
            return stop(RECORD_NO_FAULT);
        __atomic_store_n(&own.ring->writer_sleeps, 1, __ATOMIC_SEQ_CST);
        if (!has_room(position))
            record_sleep(&own.ring->writer_sleeps, PATIENCE_NS);
    }
    own.limit = position + BATCH;
    return true;
}

static void note_ring_used(uint32_t index)
{
    uint32_t used = __atomic_load_n(&region->rings_used, __ATOMIC_RELAXED);
    while (used <= index && !__atomic_compare_exchange_n(&region->rings_used, &used, index + 1,
                                                         true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        continue;
}

/* The lowest that is free, so that a trace has as many lanes as there were threads at once. */
static bool take_ring(uint32_t number)
{
    uint32_t index = 0;
    while (!record_try_own(&region->rings[index].owner))
        if (++index == RECORD_RINGS)
            return stop(RECORD_TOO_MANY_THREADS);
    note_ring_used(index);
    own.ring = &region->rings[index];
    own.entries = region->entries[index];
    uint32_t position = __atomic_load_n(&own.ring->written, __ATOMIC_ACQUIRE);
    __atomic_store_n(&own.ring->claimed, position, __ATOMIC_RELAXED);
    __atomic_store_n(&own.ring->process, number, __ATOMIC_RELEASE);
    if (!wait_for_batch())
        return false;
    own.entries[position % RECORD_RING_ENTRIES] =
        (record_entry){.kind = RECORD_THREAD, .address = number};
    __atomic_store_n(&own.ring->claimed, position + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&own.ring->written, position + 1, __ATOMIC_RELEASE);
    own.process = number;
    return true;
}

static __attribute__((noinline)) bool make_ready(void)
{
    if (__atomic_load_n(&process->stopped, __ATOMIC_RELAXED))
        return false;
    if (memsys_is_sandboxed())
        return stop(RECORD_SANDBOXED);
    int saved_errno = errno;
    uint32_t number = process_number();
    bool ready = own.process == number ? wait_for_batch() : take_ring(number);
    errno = saved_errno;
    return ready;
}

static inline void put(record_kind kind, const void *block, size_t size, unsigned alignment_log2)
{
    if (!process)
        return;
    bool ready = own.process &&
                 own.process == __atomic_load_n(&process->number, __ATOMIC_RELAXED) &&
                 own.limit != __atomic_load_n(&own.ring->written, __ATOMIC_RELAXED);
    if (__builtin_expect(!ready, 0) && !make_ready())
        return;
    record_ring *ring = own.ring;
    uint32_t position = __atomic_load_n(&ring->written, __ATOMIC_RELAXED);
    if (__atomic_load_n(&ring->claimed, __ATOMIC_RELAXED) != position) {
        stop(RECORD_REENTERED);
        return;
    }
    /* The counter passes the claim on: whoever sees a later ticket also sees that this one is
     * either written or on its way. */
    __atomic_store_n(&ring->claimed, position + 1, __ATOMIC_RELAXED);
    uint64_t address = (uintptr_t)block;
    uint32_t ticket = __atomic_fetch_add(&process->counters[record_counter_of(address)].next, 1,
                                         __ATOMIC_ACQ_REL);
    own.entries[position % RECORD_RING_ENTRIES] =
        (record_entry){address, size, ticket, (uint8_t)kind, (uint8_t)alignment_log2};
    __atomic_store_n(&ring->written, position + 1, __ATOMIC_RELEASE);
}

void record_alloc(const void *block, size_t size, size_t alignment, bool zeroed)
{
    if (alignment > 1) /* memalign rounds up to a power of two */
        put(RECORD_ALLOC_ALIGNED, block, size, 64 - (unsigned)__builtin_clzll(alignment - 1));
    else
        put(zeroed ? RECORD_ALLOC_ZEROED : RECORD_ALLOC, block, size, 0);
}

void record_free(const void *block)
{
    put(RECORD_FREE, block, 0, 0);
}

void record_realloc_begin(const void *block)
{
    put(RECORD_REALLOC_BEGIN, block, 0, 0);
}

void record_realloc_end(const void *block, const void *resized, size_t size)
{
    put(resized ? RECORD_REALLOC_END : RECORD_REALLOC_FAILED, resized ? resized : block, size, 0);
}
