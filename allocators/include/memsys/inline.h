/* The hot path. Its layout is private and its symbols are hidden, so a program that inlines it
 * links only against the libmemsys.a of the same build.
 *
 * Each thread writes its own lane and nothing else: no locked instruction, no shared cache line.
 * One comparison picks the mode and checks the size, because a limit is 0 in every mode but its
 * own. With both limits at 0, every call takes the slow path: that is how a thread's first call,
 * a change of mode and the costlier modes get attention at no cost here.
 *
 * The swap guard (memsys/guard.c) rests on two orders kept here: an allocation is counted before
 * the backend is loaded, and a free is counted after the backend has returned.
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

/* With stats on, sizes up to this stay inline. Larger blocks cost a backend far more than a call.
 */
#define MEMSYS_SMALL_SIZE 4096
#define MEMSYS_SMALL_BUCKETS 13

typedef struct memsys_lane {
    size_t off_limit;     /* PTRDIFF_MAX with stats off */
    size_t on_limit;      /* MEMSYS_SMALL_SIZE with stats on */
    uint64_t taken;       /* blocks that entered the balance other than through small_allocs */
    uint64_t returned;    /* blocks that left it other than through small_frees */
    uint64_t small_frees; /* part of the balance and of the stats */
    /* Bytes left until the slow path is due, as signed numbers. They are the byte counts too. */
    uint64_t alloc_budget;
    uint64_t free_budget;
    /* The size histogram, the allocation count and part of the balance, all in one. */
    uint64_t small_allocs[MEMSYS_SMALL_BUCKETS];
} memsys_lane;

/* Written only by a swap. While the gate is closed, alloc is a function that waits. */
typedef struct __attribute__((aligned(64))) memsys_entry_points {
    void *(*alloc)(size_t size);
    void (*free)(void *block);
    /* The bucket of each size, at size - 1. A load is cheaper than x86-64's baseline bit scan,
     * which AMD's cores run from microcode. */
    uint8_t bucket_of[MEMSYS_SMALL_SIZE];
} memsys_entry_points;

extern MEMSYS_HIDDEN memsys_entry_points memsys_entry;
extern MEMSYS_HIDDEN __thread memsys_lane *memsys_own_lane
    __attribute__((tls_model("initial-exec")));

MEMSYS_HIDDEN void *memsys_alloc_slowly(size_t size);
MEMSYS_HIDDEN __attribute__((cold)) void *memsys_alloc_over_budget(size_t size);
MEMSYS_HIDDEN __attribute__((cold)) void *memsys_alloc_failed_off(void);
MEMSYS_HIDDEN __attribute__((cold)) void *memsys_alloc_failed_on(size_t size);
MEMSYS_HIDDEN void memsys_free_slowly(void *block, size_t size);
MEMSYS_HIDDEN __attribute__((cold)) void memsys_free_over_budget(void);

/* A counter has one writer, so an atomic load and a release store make an increment. Compilers
 * spend three instructions on that; on x86-64 one unlocked instruction means the same. */
#if defined(__x86_64__) && !defined(MEMSYS_SANITIZED) && !defined(__clang_analyzer__)
MEMSYS_ALWAYS_INLINE void memsys_count(uint64_t *counter)
{
    __asm__ volatile("incq %0" : "+m"(*counter) : : "cc", "memory");
}

/* Returns whether the budget is now overdrawn. */
MEMSYS_ALWAYS_INLINE bool memsys_spend(uint64_t *budget, size_t size)
{
    bool overdrawn;
    __asm__ volatile("subq %2, %0" : "+m"(*budget), "=@ccs"(overdrawn) : "er"(size));
    return overdrawn;
}
#else
MEMSYS_ALWAYS_INLINE void memsys_count(uint64_t *counter)
{
    __atomic_store_n(counter, __atomic_load_n(counter, __ATOMIC_RELAXED) + 1, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

MEMSYS_ALWAYS_INLINE bool memsys_spend(uint64_t *budget, size_t size)
{
    uint64_t left = __atomic_load_n(budget, __ATOMIC_RELAXED) - size;
    __atomic_store_n(budget, left, __ATOMIC_RELEASE);
    return (int64_t)left < 0;
}
#endif

MEMSYS_ALWAYS_INLINE size_t memsys_on_limit(const memsys_lane *lane)
{
#ifdef MEMSYS_NO_STATS
    (void)lane;
    return 0;
#else
    return __atomic_load_n(&lane->on_limit, __ATOMIC_RELAXED);
#endif
}

MEMSYS_ALWAYS_INLINE void *memsys_inline_alloc(size_t size)
{
    memsys_lane *lane = memsys_own_lane;
    size_t last_byte = size - 1; /* 0 wraps, and so passes neither limit */
    if (last_byte < __atomic_load_n(&lane->off_limit, __ATOMIC_RELAXED)) {
        memsys_count(&lane->taken);
        void *block = __atomic_load_n(&memsys_entry.alloc, __ATOMIC_ACQUIRE)(size);
        return MEMSYS_LIKELY(block) ? block : memsys_alloc_failed_off();
    }
    if (MEMSYS_UNLIKELY(last_byte >= memsys_on_limit(lane)))
        return memsys_alloc_slowly(size);
    if (last_byte >= MEMSYS_SMALL_SIZE)
        __builtin_unreachable(); /* or a large constant size would warn about the table's bounds */
    if (MEMSYS_UNLIKELY(memsys_spend(&lane->alloc_budget, size)))
        return memsys_alloc_over_budget(size);
    memsys_count(&lane->small_allocs[memsys_entry.bucket_of[last_byte]]);
    void *block = __atomic_load_n(&memsys_entry.alloc, __ATOMIC_ACQUIRE)(size);
    return MEMSYS_LIKELY(block) ? block : memsys_alloc_failed_on(size);
}

/* The backend cannot change while the block is live, so its free needs no gate. */
MEMSYS_ALWAYS_INLINE void memsys_inline_free(void *block, size_t size)
{
    if (MEMSYS_UNLIKELY(!block))
        return;
    memsys_lane *lane = memsys_own_lane;
    if (size < __atomic_load_n(&lane->off_limit, __ATOMIC_RELAXED)) {
        __atomic_load_n(&memsys_entry.free, __ATOMIC_ACQUIRE)(block);
        memsys_count(&lane->returned);
    } else if (MEMSYS_LIKELY(size < memsys_on_limit(lane))) {
        __atomic_load_n(&memsys_entry.free, __ATOMIC_ACQUIRE)(block);
        memsys_count(&lane->small_frees);
        if (MEMSYS_UNLIKELY(memsys_spend(&lane->free_budget, size)))
            memsys_free_over_budget();
    } else {
        memsys_free_slowly(block, size);
    }
}

#ifdef __cplusplus
}
#endif

#endif
