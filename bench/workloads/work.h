/* The calls that a workload's body makes.
 *
 * Every thread runs the body: it sets up, does the timed work in a WORK_SLICES loop, and frees
 * everything. It may have several timed parts, which add up. All threads must make the same calls
 * of work_start, work_pause, work_stop and work_meet. Any allocation may return NULL: the body
 * carries on without that block, and the sample's status is oom.
 *
 * Functions that take a `work` must be WORK_INLINE, so that its access is a constant in them.
 * Only the calls here are measured: malloc is not.
 */
#ifndef MEMSYS_WORK_H
#define MEMSYS_WORK_H

#include "workload.h"

#include <memsys.h>
#include <memsys/inline.h>
#include <string.h>

#define WORK_INLINE static inline __attribute__((always_inline))
/* Left out of profiles and leak reports, so that a site is the workload's own line. */
#define WORK_WRAPPER WORK_INLINE __attribute__((artificial))

enum { WORK_PAGE = 4096, WORK_CACHE_LINE = 64 };

typedef struct work {
    workload_thread *thread;
    work_access access;
} work;

/* Where a loop starts in its cache line can move its time by as much as stats do. So a timed body
 * is compiled once for each of the WORKLOAD_CODE_LAYOUTS, behind so many bytes of no-ops, and the
 * copies lie at different places in their pages too. The steps are 16 bytes because compilers align
 * loops to that, and would undo a smaller one. */
#if defined(__x86_64__) || defined(__i386__)
#define WORK_PAD(bytes) __asm__ volatile(".rept " #bytes "\nnop\n.endr")
#else
#define WORK_PAD(bytes) __asm__ volatile(".rept " #bytes " / 4\nnop\n.endr")
#endif
#define WORK_COPY(name, copy, access, padding)                                                     \
    static __attribute__((aligned(WORK_CACHE_LINE), noinline)) void copy(workload_thread *thread)  \
    {                                                                                              \
        WORK_PAD(padding);                                                                         \
        name((work){thread, access});                                                              \
    }
#ifdef MEMSYS_SANITIZED /* its times mean nothing, and it is slow to compile */
#define WORK_INSTANCE(name, instance, access) WORK_COPY(name, instance, access, 0)
#else
#define WORK_INSTANCE(name, instance, access)                                                      \
    WORK_COPY(name, instance##_0, access, 0)                                                       \
    WORK_COPY(name, instance##_16, access, 16)                                                     \
    WORK_COPY(name, instance##_32, access, 32)                                                     \
    WORK_COPY(name, instance##_48, access, 48)                                                     \
    static void instance(workload_thread *thread)                                                  \
    {                                                                                              \
        static void (*const copies[WORKLOAD_CODE_LAYOUTS])(workload_thread *) = {                  \
            instance##_0, instance##_32, instance##_16, instance##_48};                            \
        copies[thread->run->config.layout % WORKLOAD_CODE_LAYOUTS](thread);                        \
    }
#endif

/* Defines NAME_direct and the other instances of the WORK_INLINE function NAME(work). Locked adds
 * and inspection cost far more than any layout does, so those have one copy, which shortens the
 * build. */
#define WORK_INSTANTIATE(name)                                                                     \
    WORK_INSTANCE(name, name##_direct, ACCESS_DIRECT)                                              \
    WORK_INSTANCE(name, name##_memsys, ACCESS_MEMSYS)                                              \
    WORK_COPY(name, name##_atomic, ACCESS_ATOMIC, 0)                                               \
    WORK_COPY(name, name##_inspected, ACCESS_INSPECTED, 0)
#define WORK_INSTANCES(name)                                                                       \
    {                                                                                              \
        name##_direct, name##_memsys, name##_atomic, name##_inspected                              \
    }

/* Each waits for all threads. At the first three, which WORK_SLICES calls, the clock is stopped and
 * other samples may have their turn. */
WORK_API void work_start(work on);
WORK_API void work_pause(work on); /* between two slices */
WORK_API void work_stop(work on);
WORK_API void work_meet(work on);
/* A new thread takes the caller's place, on the same CPU, until the function returns. */
WORK_API void work_in_new_thread(work on, void (*function)(workload_thread *thread));
/* One turn of waiting for another thread. Start *turns at 0. */
WORK_API void work_wait(work on, unsigned *turns);
/* The workload's own check found damage: the sample's status is corrupt. */
WORK_API __attribute__((cold, format(printf, 2, 3))) void
work_report_damage(work on, const char *format, ...);

/* Scales a number of steps that is given for scale 1. The result is at least 1. */
static inline uint64_t work_steps(work on, double steps)
{
    double scaled = steps * on.thread->run->config.scale;
    return scaled < 1 ? 1 : (uint64_t)(scaled + 0.5);
}

/* The steps of one slice are from <= step < to. */
typedef struct work_slice {
    uint64_t from, to, steps, number;
} work_slice;

WORK_INLINE bool work_next_slice(work on, work_slice *slice)
{
    uint64_t slices = on.thread->run->config.slices;
    slices = slices < 1 ? 1 : slices < slice->steps ? slices : slice->steps;
    if (slice->number >= slices) {
        work_stop(on);
        return false;
    }
    slice->from = slice->to;
    slice->to = slice->steps * ++slice->number / slices;
    slice->number == 1 ? work_start(on) : work_pause(on);
    return true;
}

/* A timed part of so many steps, the same number on every thread. A step is a natural unit of the
 * work, after which no thread waits for another. Do not leave the loop early. */
#define WORK_SLICES(on, slice, count)                                                              \
    for (work_slice slice = {.steps = (count)}; work_next_slice(on, &(slice));)

static inline int64_t work_number(work on, size_t parameter)
{
    return on.thread->run->config.values[parameter].number;
}

/* A congruential step, with the weak low bits covered by the high ones. Keep the state in a local.
 */
WORK_INLINE uint64_t work_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return *state ^ (*state >> 32);
}

/* Neighbouring seeds must not give related sequences. */
static inline uint64_t work_seed(uint64_t seed, size_t index)
{
    uint64_t state = seed << 16 | index;
    for (int i = 0; i < 4; i++)
        state = work_random(&state);
    return state;
}

/* From the high half of a random number, which leaves the low half for a size. bound < 2^32. */
WORK_INLINE size_t work_below(uint64_t random, size_t bound)
{
    return (size_t)(((random >> 32) * bound) >> 32);
}

/* The backend of `direct` and `atomic`, called as a program calls a shared library: through one
 * pointer in memory. */
extern WORK_API struct __attribute__((aligned(128))) work_backend {
    struct {
        void *(*malloc)(size_t size);
        void *(*calloc)(size_t count, size_t size);
        void *(*realloc)(void *block, size_t size);
        void (*free)(void *block);
    } plain;
    void *(*alloc_aligned)(void *context, size_t alignment, size_t size);
    void *context;
    work_access inspected; /* what ACCESS_INSPECTED is wrapped around */
    bool verifying;
} work_backend;

/* The usual design of counters, at its best: relaxed adds, and a cache line for each. */
extern WORK_API struct work_atomic_counters {
    __attribute__((aligned(128))) uint64_t allocs;
    __attribute__((aligned(128))) uint64_t frees;
} work_atomic_counters;

/* For a workload that uses more of memsys than allocation, to choose its plain equivalent. */
WORK_INLINE bool work_uses_memsys(work on)
{
    return (on.access == ACCESS_INSPECTED ? work_backend.inspected : on.access) == ACCESS_MEMSYS;
}

typedef struct work_request {
    size_t size;
    size_t alignment; /* 0 for the allocator's own */
    bool zeroed;
    /* So many bytes at the start are the workload's to write. --verify fills and checks the rest.
     */
    size_t own_bytes;
} work_request;

/* The allocator calls alone: no writing, and no inspection. */
WORK_WRAPPER void *work_call_alloc(work_access access, work_request wanted)
{
    if (access == ACCESS_MEMSYS)
        return wanted.alignment ? memsys_alloc_aligned(wanted.alignment, wanted.size)
               : wanted.zeroed  ? memsys_alloc_zeroed(1, wanted.size)
                                : memsys_alloc(wanted.size);
    void *block = wanted.alignment ? work_backend.alloc_aligned(work_backend.context,
                                                                wanted.alignment, wanted.size)
                  : wanted.zeroed  ? work_backend.plain.calloc(1, wanted.size)
                                   : work_backend.plain.malloc(wanted.size);
    if (access == ACCESS_ATOMIC && block)
        __atomic_fetch_add(&work_atomic_counters.allocs, 1, __ATOMIC_RELAXED);
    return block;
}

WORK_WRAPPER void *work_call_realloc(work_access access, void *block, size_t old_size,
                                     size_t new_size)
{
    return access == ACCESS_MEMSYS ? memsys_realloc(block, old_size, new_size)
                                   : work_backend.plain.realloc(block, new_size);
}

WORK_INLINE void work_call_free(work_access access, void *block, size_t size)
{
    if (access == ACCESS_MEMSYS) {
        memsys_free(block, size);
        return;
    }
    if (access == ACCESS_ATOMIC && block)
        __atomic_fetch_add(&work_atomic_counters.frees, 1, __ATOMIC_RELAXED);
    work_backend.plain.free(block);
}

WORK_API void *inspected_alloc(workload_thread *thread, work_request wanted);
WORK_API void *inspected_realloc(workload_thread *thread, void *block, size_t old_size,
                                 size_t new_size, bool is_own);
WORK_API void inspected_free(workload_thread *thread, void *block, size_t size, size_t own_bytes);

/* For a block that the workload gets from memsys by other calls than those below. Under
 * ACCESS_INSPECTED, read the clock before the call, and report the block after it; check a block's
 * contents before the call that frees it. */
WORK_API uint64_t inspected_clock(void);
WORK_API void inspected_born(workload_thread *thread, uint64_t clock, void *block,
                             work_request wanted);
WORK_API void inspected_check(workload_thread *thread, void *block, size_t size, size_t own_bytes);
WORK_API void inspected_died(workload_thread *thread, uint64_t clock, size_t size);

/* Writes to bytes `from` to `to` of a block, once on each page, so that all of it is resident. */
WORK_INLINE void work_touch(work on, void *block, size_t from, size_t to)
{
    if (on.access == ACCESS_INSPECTED && work_backend.verifying)
        return; /* it has been filled */
    volatile char *bytes = block;
    bytes[from] = 1;
    if (MEMSYS_UNLIKELY(to - from > WORK_PAGE)) {
        for (size_t at = from + WORK_PAGE; at < to; at += WORK_PAGE)
            bytes[at] = 1;
        bytes[to - 1] = 1;
    }
}

/* Sizes are at least 1. The block has been written to, unless it is all the workload's own. */
WORK_WRAPPER void *work_alloc_as(work on, work_request wanted)
{
    void *block = on.access == ACCESS_INSPECTED ? inspected_alloc(on.thread, wanted)
                                                : work_call_alloc(on.access, wanted);
    if (MEMSYS_UNLIKELY(!block))
        on.thread->failed++;
    else if (wanted.own_bytes == 0 || wanted.own_bytes < wanted.size)
        work_touch(on, block, wanted.own_bytes, wanted.size);
    return block;
}

WORK_WRAPPER void *work_alloc(work on, size_t size)
{
    return work_alloc_as(on, (work_request){.size = size});
}

/* Of a live block whose bytes are all the workload's own, or none. If it fails, the old block
 * stays. */
WORK_WRAPPER void *work_realloc_as(work on, void *block, size_t old_size, size_t new_size,
                                   bool is_own)
{
    void *resized = on.access == ACCESS_INSPECTED
                        ? inspected_realloc(on.thread, block, old_size, new_size, is_own)
                        : work_call_realloc(on.access, block, old_size, new_size);
    if (MEMSYS_UNLIKELY(!resized))
        on.thread->failed++;
    else if (new_size > old_size && !is_own)
        work_touch(on, resized, old_size, new_size);
    return resized;
}

WORK_WRAPPER void *work_realloc(work on, void *block, size_t old_size, size_t new_size)
{
    return work_realloc_as(on, block, old_size, new_size, false);
}

/* The block may be NULL. */
WORK_INLINE void work_free_as(work on, void *block, size_t size, size_t own_bytes)
{
    if (on.access == ACCESS_INSPECTED)
        inspected_free(on.thread, block, size, own_bytes);
    else
        work_call_free(on.access, block, size);
}

WORK_INLINE void work_free(work on, void *block, size_t size)
{
    work_free_as(on, block, size, 0);
}

/* A block and its size, as most workloads keep them. */
typedef struct work_slot {
    void *block;
    size_t size;
} work_slot;

WORK_WRAPPER void work_fill(work on, work_slot *slot, size_t size)
{
    slot->size = size;
    slot->block = work_alloc(on, size);
}

/* Two operations. */
WORK_WRAPPER void work_replace(work on, work_slot *slot, size_t size)
{
    work_free(on, slot->block, slot->size);
    work_fill(on, slot, size);
}

/* For a workload's warm_caches. */
static inline void work_read_slots(const work_slot *slots, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (slots[i].block)
            (void)*(volatile const char *)slots[i].block;
}

/* Leaves the slots empty. */
WORK_INLINE void work_free_slots(work on, work_slot *slots, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        work_free(on, slots[i].block, slots[i].size);
        slots[i].block = NULL;
    }
}

#endif
