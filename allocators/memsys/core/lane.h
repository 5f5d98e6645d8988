/* The functions that a lane's pointers lead to, when they are not the backend's own. */
#ifndef MEMSYS_LANE_H
#define MEMSYS_LANE_H

#include "memsys/inline.h"

/* The backend's plain functions, or stand-ins for them. Written only under the control lock. While
 * the gate is closed, alloc is a function that waits. */
typedef struct __attribute__((aligned(64))) memsys_entry_points {
    void *(*alloc)(size_t size);
    void (*free)(void *block);
} memsys_entry_points;

extern MEMSYS_HIDDEN memsys_entry_points memsys_entry;

/* The bucket of each size that a budget can hold. A load is cheaper than x86-64's baseline bit
 * scan, which AMD's cores run from microcode. */
#define MEMSYS_SMALL_SIZE (1 << (MEMSYS_SMALL_BUCKETS - 1))
extern MEMSYS_HIDDEN const uint8_t memsys_bucket_of[MEMSYS_SMALL_SIZE + 1];

void *memsys_lane_alloc_slowly(size_t size, memsys_lane *lane);
void memsys_lane_free_slowly(void *block, memsys_lane *lane, size_t size);
/* Renews the budgets, and frees the block through memsys_entry. */
__attribute__((cold)) void memsys_lane_free_over_budget(void *block);
#define MEMSYS_SLOW_LANE                                                                           \
    {                                                                                              \
        .alloc = memsys_lane_alloc_slowly, .free = memsys_lane_free_slowly                         \
    }

/* Under the control lock: points a lane at the path for these switches, or at the slow path. */
void memsys_lane_route(memsys_lane *lane, unsigned switches);
void memsys_lane_divert(memsys_lane *lane);

/* By the owner. Returns whether the budget is used up; it must then be renewed or paid back. */
MEMSYS_ALWAYS_INLINE bool memsys_spend(uint64_t *budget, size_t size)
{
#ifdef MEMSYS_X86_INSTRUCTIONS
    bool used_up;
    __asm__ volatile("subq %2, %0" : "+m"(*budget), "=@ccbe"(used_up) : "er"(size));
    return used_up;
#else
    uint64_t left = __atomic_load_n(budget, __ATOMIC_RELAXED);
    __atomic_store_n(budget, left - size, __ATOMIC_RELEASE);
    return left <= size;
#endif
}

#endif
