/* What one thread has counted. Raw counts only grow; stats.c turns them into what users read. */
#pragma once

#include "memsys/core/hot_state.h"

/* Each name is a field of memsys_stats too. */
#define MEMSYS_COUNTERS(X)                                                                         \
    X(allocs)                                                                                      \
    X(frees)                                                                                       \
    X(reallocs)                                                                                    \
    X(failed)                                                                                      \
    X(bytes_allocated)                                                                             \
    X(bytes_freed) X(refs_created) X(refs_destroyed) X(acquires) X(releases) X(objects)

typedef struct memsys_counts {
#define X(name) uint64_t name;
    MEMSYS_COUNTERS(X)
#undef X
    uint64_t sizes[MEMSYS_SIZE_BUCKETS];
} memsys_counts;

typedef struct memsys_ledger {
    /* A byte count is its base less its budget. While the owner moves both, the sequence
     * is odd and the count stands in `settled`: a reader never waits, even for a dead owner. */
    uint64_t sequence;
    uint64_t alloc_base, free_base;
    uint64_t frees_spend_inline; /* if 0, the next word stands for hot.free_budget */
    uint64_t slow_free_budget;
    uint64_t settled_allocated, settled_freed;
    uint64_t published; /* the live bytes that this record has added to the process's estimate */
    memsys_counts slow; /* what the slow path counts; bytes and references are never here */
} memsys_ledger;

struct memsys_thread;

static inline unsigned memsys_size_bucket(size_t size)
{
    return size <= 1 ? 0 : 64 - (unsigned)__builtin_clzll(size - 1);
}

static inline uint64_t memsys_counter_read(const uint64_t *counter)
{
    return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

/* By the owner. Sums wrap, so a negative amount subtracts. */
static inline void memsys_counter_add(uint64_t *counter, uint64_t amount)
{
    __atomic_store_n(counter, __atomic_load_n(counter, __ATOMIC_RELAXED) + amount,
                     __ATOMIC_RELEASE);
}

/* Adds a record's raw counts to *sum. From any thread, without a lock. */
void memsys_counts_gather(const struct memsys_thread *thread, memsys_counts *sum);
void memsys_counts_add(memsys_counts *sum, const memsys_counts *more);
/* Sets *counts to *from - *counts. */
void memsys_counts_subtract_from(memsys_counts *counts, const memsys_counts *from);

/* By the owner: feeds the peak and renews both budgets. */
void memsys_ledger_settle(struct memsys_thread *thread);
/* The same for a record that is left behind, which must hold nothing back from the peak. */
void memsys_ledger_close(struct memsys_thread *thread);
