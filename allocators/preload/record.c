/* Writes calls to the rings that record_region.h describes. A full ring makes its thread wait, so
 * nothing is dropped and memory stays bounded. Once the harness has gone, or a fault has spoilt the
 * recording, the program runs on unrecorded. */
#include "preload/record.h"

#include "base/host.h"
#include "preload/shim.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum {
    /* How often a writer looks at the reader's position, and wakes it. */
    BATCH = RECORD_RING_ENTRIES / 4,
    /* How soon a waiting writer notices that the harness has gone. */
    PATIENCE_NS = 50 * 1000 * 1000,
    /* A large block that finds its bucket full goes unmeasured if it is never freed. */
    LARGE_BUCKETS = 2048,
    BUCKET_BLOCKS = 8
};

typedef struct large_block {
    const void *block;
    size_t size;
} large_block;

/* A child of any kind of fork finds all of this zeroed, and so starts as a new process. */
typedef struct process_state {
    uint32_t number;
    bool stopped;
    struct {
        __attribute__((aligned(64))) uint32_t next;
    } counters[RECORD_COUNTERS];
    large_block large[LARGE_BUCKETS][BUCKET_BLOCKS]; /* the live ones */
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

/* Puts `block` in the place of `old` in their bucket. One of the two is NULL. */
static void replace_large(const void *old, const void *block, size_t size)
{
    if (!process)
        return;
    uint64_t page = (uintptr_t)(old ? old : block) >> 12;
    large_block *bucket =
        process->large[(page * UINT64_C(0x9e3779b97f4a7c15) >> 32) % LARGE_BUCKETS];
    for (large_block *each = bucket; each < bucket + BUCKET_BLOCKS; each++) {
        const void *expected = old;
        if (__atomic_compare_exchange_n(&each->block, &expected, block, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            if (block)
                __atomic_store_n(&each->size, size, __ATOMIC_RELAXED);
            return;
        }
    }
}

/* A sandbox may forbid any system call. */
static bool can_ask_kernel(void)
{
    return process && !__atomic_load_n(&process->stopped, __ATOMIC_RELAXED) &&
           !memsys_is_sandboxed();
}

/* With the children's, because the shim does some of its work in a copy of the process. */
static int64_t cpu_ns(void)
{
    struct timespec own_time;
    struct rusage children;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own_time);
    getrusage(RUSAGE_CHILDREN, &children);
    int64_t seconds = own_time.tv_sec + children.ru_utime.tv_sec + children.ru_stime.tv_sec;
    return (seconds * 1000000 + children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1000 +
           own_time.tv_nsec;
}

/* Between two readings lies one reading's worth of time, and as much again lies outside them. */
static void begin_charge(void *begun)
{
    static int64_t reading_ns;
    int64_t least = __atomic_load_n(&reading_ns, __ATOMIC_RELAXED);
    if (!least) {
        cpu_ns(); /* the first is slow */
        least = -cpu_ns();
        least += cpu_ns();
        __atomic_store_n(&reading_ns, least, __ATOMIC_RELAXED);
    }
    *(int64_t *)begun = cpu_ns() - least;
}

static void end_charge(void *begun)
{
    __atomic_fetch_add(&region->charged_ns, cpu_ns() - *(int64_t *)begun, __ATOMIC_RELAXED);
}

/* The kernel's answers need more room than a fiber's stack may have left. */
static void call_aside(void (*function)(void *), void *argument)
{
    if (!can_ask_kernel())
        return;
    int saved_errno = errno;
    shim_call_on_own_stack(function, argument);
    errno = saved_errno;
}

int64_t record_begin_charge(void)
{
    int64_t begun = -1;
    call_aside(begin_charge, &begun);
    return begun;
}

void record_end_charge(int64_t begun)
{
    if (begun >= 0)
        call_aside(end_charge, &begun);
}

static void put_touched(const void *block, size_t size)
{
    size_t page = (size_t)getpagesize(), resident = 0;
    uintptr_t end = (uintptr_t)block + size;
    unsigned char states[512];
    for (uintptr_t at = (uintptr_t)block & ~(page - 1); at < end; at += sizeof states * page) {
        size_t length = end - at < sizeof states * page ? end - at : sizeof states * page;
        if (syscall(SYS_mincore, at, length, states) != 0)
            return;
        for (size_t i = 0; i * page < length; i++)
            resident += (states[i] & 1) * page;
    }
    put(RECORD_TOUCHED, block, resident, 0);
}

static void measure_last(void *which)
{
    const large_block *ending = which;
    int64_t begun;
    begin_charge(&begun);
    replace_large(ending->block, NULL, 0);
    put_touched(ending->block, ending->size);
    end_charge(&begun);
}

void record_touched(const void *block, size_t size)
{
    if (size >= RECORD_LARGE_BYTES)
        call_aside(measure_last, &(large_block){block, size});
}

static void measure_all(void *nothing)
{
    (void)nothing;
    for (size_t i = 0; i < LARGE_BUCKETS; i++) {
        for (large_block *each = process->large[i]; each < process->large[i] + BUCKET_BLOCKS;
             each++) {
            const void *block = __atomic_load_n(&each->block, __ATOMIC_RELAXED);
            if (block)
                put_touched(block, __atomic_load_n(&each->size, __ATOMIC_RELAXED));
        }
    }
}

void record_all_touched(void)
{
    call_aside(measure_all, NULL);
}

void record_alloc(const void *block, size_t size, size_t alignment, bool zeroed)
{
    if (size >= RECORD_LARGE_BYTES)
        replace_large(NULL, block, size);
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
    if (resized && size >= RECORD_LARGE_BYTES)
        replace_large(NULL, resized, size);
    put(resized ? RECORD_REALLOC_END : RECORD_REALLOC_FAILED, resized ? resized : block, size, 0);
}
