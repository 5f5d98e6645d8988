/* The hot path. Its layout is private and its symbols are hidden, so a program that inlines it
 * links only against the libmemsys.a of the same build.
 *
 * Each thread writes its own lane and nothing else: no locked instruction, no shared cache line.
 * There is no test of the mode either, because two such branches cost a fast allocator more than
 * all the counting does. The lane's two function pointers are the mode. With stats off they are the
 * backend's own malloc and free; with stats on, a few instructions that count and jump there; and
 * for a thread's first call, a change of mode, a swap or a costlier mode, the slow path.
 *
 * The swap guard (memsys/core/guard.c) rests on two orders kept here: an allocation is counted
 * before its function is loaded, and a free is counted after its function has returned.
 */
#ifndef MEMSYS_INLINE_H
#define MEMSYS_INLINE_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MEMSYS_HIDDEN __attribute__((visibility("hidden")))
#define MEMSYS_ALWAYS_INLINE static inline __attribute__((always_inline))
#define MEMSYS_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MEMSYS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define MEMSYS_SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#define MEMSYS_SANITIZED 1
#endif
#endif

/* With stats on, sizes up to 2^16 stay off the slow path. */
#define MEMSYS_SMALL_BUCKETS 17

/* A backend's malloc and free stand here too. Every ABI lets a function ignore further arguments.
 */
struct memsys_lane;
typedef void *memsys_lane_alloc(size_t size, struct memsys_lane *lane);
typedef void memsys_lane_free(void *block, struct memsys_lane *lane, size_t size);

typedef struct memsys_lane {
    memsys_lane_alloc *alloc;
    memsys_lane_free *free;
    uint64_t taken;        /* blocks that entered the balance */
    uint64_t inline_frees; /* blocks that left it through the hot path; the stats use this too */
    /* Bytes left until the slow path is due. They are the byte counts too. */
    uint64_t alloc_budget;
    uint64_t free_budget;
    uint64_t returned;  /* blocks that left the balance in any other way */
    bool is_off, is_on; /* neither, while calls take the slow path */
    /* The hot path's size histogram, whose sum is its allocation count. */
    uint64_t small_allocs[MEMSYS_SMALL_BUCKETS];
} memsys_lane;

#if defined(__PIC__) && !defined(__PIE__)
#define MEMSYS_TLS_MODEL __attribute__((tls_model("initial-exec")))
#else
#define MEMSYS_TLS_MODEL __attribute__((tls_model("local-exec")))
#endif
extern MEMSYS_HIDDEN __thread memsys_lane *memsys_own_lane MEMSYS_TLS_MODEL;

MEMSYS_HIDDEN __attribute__((cold)) void *memsys_alloc_failed(size_t size);

/* A counter has one writer, so an atomic load and a release store make an increment. Compilers
 * spend three instructions on that, and will not fold an atomic load into a call. On x86-64 the
 * plain instructions mean the same. */
#if defined(__x86_64__) && !defined(MEMSYS_SANITIZED) && !defined(__clang_analyzer__)
#define MEMSYS_X86_INSTRUCTIONS 1
#define MEMSYS_LOAD(place) (place)

MEMSYS_ALWAYS_INLINE void memsys_count(uint64_t *counter)
{
    __asm__ volatile("incq %0" : "+m"(*counter) : : "cc", "memory");
}

/* The call before it is ordering enough, and without a barrier the next call reuses the lane. */
MEMSYS_ALWAYS_INLINE void memsys_count_after_call(uint64_t *counter)
{
    __asm__ volatile("incq %0" : "+m"(*counter) : : "cc");
}

/* Has the lane loaded straight into the register that passes it on. */
#define MEMSYS_AS_SECOND_ARGUMENT(value) __asm__("" : "+S"(value))
#else
#define memsys_count_after_call memsys_count
#define MEMSYS_AS_SECOND_ARGUMENT(value) (void)(value)
#define MEMSYS_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

MEMSYS_ALWAYS_INLINE void memsys_count(uint64_t *counter)
{
    __atomic_store_n(counter, __atomic_load_n(counter, __ATOMIC_RELAXED) + 1, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
#endif

MEMSYS_ALWAYS_INLINE void *memsys_inline_alloc(size_t size)
{
    memsys_lane *lane = memsys_own_lane;
    MEMSYS_AS_SECOND_ARGUMENT(lane);
    memsys_count(&lane->taken);
    void *block = MEMSYS_LOAD(lane->alloc)(size, lane);
    return MEMSYS_LIKELY(block) ? block : memsys_alloc_failed(size);
}

/* The lane is read again after the call, which gives a new thread its own. */
MEMSYS_ALWAYS_INLINE void memsys_inline_free(void *block, size_t size)
{
    if (MEMSYS_UNLIKELY(!block))
        return;
    memsys_lane *lane = memsys_own_lane;
    MEMSYS_AS_SECOND_ARGUMENT(lane);
    MEMSYS_LOAD(lane->free)(block, lane, size);
    memsys_count_after_call(&memsys_own_lane->inline_frees);
}

#ifdef __cplusplus
}
#endif

#endif
