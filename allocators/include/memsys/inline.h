/* The hot path, which memsys.h inlines. Nothing here is for programs to use.
 *
 * Each thread writes its own hot state and nothing else: no locked instruction, no shared cache
 * line. The state's two functions are the backend's own malloc and free, with stats on or off. For
 * a thread's first call, a change of mode, a swap or a costlier mode, they lead to the slow path.
 *
 * The swap guard (memsys/core/guard.c) rests on two orders kept here: a block enters the balance
 * before its function is loaded, and leaves it after its function has returned. The stats count a
 * block only once it exists, so no reader sees an allocation that then fails.
 *
 * Programs built against libmemsys.so hold this code, so another layout needs another soname.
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
#define MEMSYS_SLOTS 32

typedef void *memsys_hot_alloc(size_t size) MEMSYS_SIZED(1);
/* A backend's free stands here too. Every ABI lets a function ignore further arguments. */
typedef void memsys_hot_free(void *block, size_t size);

/* Where a thread's calls go: to the slow path, or to the backend with the counting off or on. */
typedef enum memsys_route { MEMSYS_ROUTE_SLOW, MEMSYS_ROUTE_OFF, MEMSYS_ROUTE_ON } memsys_route;

typedef struct memsys_hot_state {
    /* Other threads divert these two. All that follows is written by the owner, but for `route`.
     */
    memsys_hot_alloc *alloc;
    memsys_hot_free *free;
    uint64_t taken;        /* blocks that entered the balance */
    uint64_t inline_frees; /* blocks that left it through the hot path; the stats use this too */
    /* 0 while the hot path counts, else SIZE_MAX. Unlike a test of a flag, a comparison with the
     * size fuses with its branch. */
    size_t counted_from;
    /* Bytes left until the slow path is due. They are the byte counts too. */
    uint64_t alloc_budget;
    /* A free spends it in any mode, which costs what a test of the mode would. It means something
     * only while the hot path counts. */
    uint64_t free_budget;
    uint64_t returned; /* blocks that left the balance in any other way */
    uint8_t route;     /* a memsys_route */
    /* The hot path's size histogram, by memsys_slot_of. Its sum is the allocation count. */
    uint64_t small_allocs[MEMSYS_SLOTS];
} memsys_hot_state;

#if defined(MEMSYS_STATIC) && (!defined(__PIC__) || defined(__PIE__))
#define MEMSYS_TLS_MODEL __attribute__((tls_model("local-exec")))
#else
#define MEMSYS_TLS_MODEL __attribute__((tls_model("initial-exec")))
#endif
extern __attribute__((visibility("default"))) __thread memsys_hot_state *memsys_exported_hot_state
    __attribute__((tls_model("initial-exec")));
#ifdef MEMSYS_STATIC
extern MEMSYS_HIDDEN __thread memsys_hot_state *memsys_own_hot_state MEMSYS_TLS_MODEL;
#define MEMSYS_HOT_STATE_NAME "memsys_own_hot_state"
#else
#define memsys_own_hot_state memsys_exported_hot_state
#define MEMSYS_HOT_STATE_NAME "memsys_exported_hot_state"
#endif

/* A fiber can resume on another thread in the middle of the function that this is inlined into. On
 * AArch64 compilers would keep the first thread's pointer. */
MEMSYS_ALWAYS_INLINE memsys_hot_state *memsys_hot_state_now(void)
{
#ifdef __aarch64__
    memsys_hot_state *hot;
    uintptr_t offset;
    __asm__ volatile("adrp %1, :gottprel:" MEMSYS_HOT_STATE_NAME "\n"
                     "ldr %1, [%1, :gottprel_lo12:" MEMSYS_HOT_STATE_NAME "]\n"
                     "mrs %0, tpidr_el0\n"
                     "ldr %0, [%0, %1]"
                     : "=r"(hot), "=r"(offset)
                     :
                     : "memory");
    return hot;
#else
    return memsys_own_hot_state;
#endif
}

/* When `alloc` gave NULL: allocates if it was diverted, and fails if not. */
MEMSYS_API void *memsys_hot_alloc_slowly(size_t size) MEMSYS_SIZED(1);
/* Each does all that is left of its call, once the size has been spent. */
MEMSYS_API void *memsys_hot_alloc_over_budget(size_t size, void *block) MEMSYS_SIZED(1)
    __attribute__((returns_nonnull));
MEMSYS_API void memsys_hot_free_over_budget(void *block, size_t size);

/* Each small bucket has a slot, and size 0 has another. A core that lacks lzcnt runs it as bsr,
 * which only numbers the slots from the other end, so readers find them through this function too.
 */
MEMSYS_ALWAYS_INLINE size_t memsys_slot_of(size_t size)
{
    size_t bits = 2 * size - 1;
#ifdef __x86_64__
    __asm__("lzcnt %k0, %k0" : "+r"(bits) : : "cc");
    return bits;
#else
    return (size_t)__builtin_clz((unsigned)bits);
#endif
}

/* A counter has one writer, so an atomic load and a release store make an increment. Compilers
 * spend three instructions on that, and will not fold an atomic load into a call. On x86-64 the
 * plain instructions mean the same. An add to memory is one micro-operation less than an inc. */
#if defined(__x86_64__) && !defined(MEMSYS_SANITIZED) && !defined(__clang_analyzer__)
#define MEMSYS_LOAD(place) (place)

/* Without a barrier, the next call can reuse the pointer to the state. */
MEMSYS_ALWAYS_INLINE void memsys_count_after_call(uint64_t *counter)
{
    __asm__ volatile("add{q $1, %0| qword ptr %0, 1}" : "+m"(*counter) : : "cc");
}

MEMSYS_ALWAYS_INLINE void memsys_count(uint64_t *counter)
{
    __asm__ volatile("add{q $1, %0| qword ptr %0, 1}" : "+m"(*counter) : : "cc", "memory");
}

/* Returns whether the budget is used up, or overdrawn; it must then be renewed. */
MEMSYS_ALWAYS_INLINE bool memsys_spend(uint64_t *budget, size_t size)
{
    bool used_up;
    __asm__ volatile("sub{q %2, %0| %0, %2}" : "+m"(*budget), "=@ccbe"(used_up) : "r"(size));
    return used_up;
}

/* Keeps the move into an argument's register on the rare path, where gcc would hoist it. */
MEMSYS_ALWAYS_INLINE void *memsys_moved(void *block)
{
    void *copy;
    __asm__ volatile("mov{ %1, %0| %0, %1}" : "=&r"(copy) : "a"(block));
    return copy;
}
#else
#define memsys_moved(block) (block)
#define memsys_count_after_call memsys_count
#define MEMSYS_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

MEMSYS_ALWAYS_INLINE void memsys_count(uint64_t *counter)
{
    __atomic_store_n(counter, __atomic_load_n(counter, __ATOMIC_RELAXED) + 1, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

MEMSYS_ALWAYS_INLINE bool memsys_spend(uint64_t *budget, size_t size)
{
    uint64_t left = __atomic_load_n(budget, __ATOMIC_RELAXED);
    __atomic_store_n(budget, left - size, __ATOMIC_RELEASE);
    return left <= size;
}
#endif

/* All that follows the backend's call. A state that has given a block is the thread's own. */
MEMSYS_ALWAYS_INLINE void *memsys_inline_allocated(memsys_hot_state *hot, void *block, size_t size)
{
    if (MEMSYS_UNLIKELY(!block))
        return memsys_hot_alloc_slowly(size);
    if (MEMSYS_LIKELY(size >= hot->counted_from)) {
        if (MEMSYS_UNLIKELY(memsys_spend(&hot->alloc_budget, size)))
            return memsys_hot_alloc_over_budget(size, memsys_moved(block));
        memsys_count_after_call(&hot->small_allocs[memsys_slot_of(size)]);
    }
    return block;
}

MEMSYS_ALWAYS_INLINE void *memsys_inline_alloc(size_t size)
{
    memsys_hot_state *hot = memsys_hot_state_now();
    memsys_count(&hot->taken);
    return memsys_inline_allocated(hot, MEMSYS_LOAD(hot->alloc)(size), size);
}

/* The pointer is read again after the call, which gives a new thread a state of its own. */
MEMSYS_ALWAYS_INLINE void memsys_inline_free(void *block, size_t size)
{
    if (MEMSYS_UNLIKELY(!block))
        return;
    memsys_hot_state *hot = memsys_hot_state_now();
    if (MEMSYS_UNLIKELY(memsys_spend(&hot->free_budget, size))) {
        memsys_hot_free_over_budget(block, size);
        return;
    }
    MEMSYS_LOAD(hot->free)(block, size);
    memsys_count_after_call(&memsys_hot_state_now()->inline_frees);
}

#ifdef __cplusplus
}
#endif

#endif
