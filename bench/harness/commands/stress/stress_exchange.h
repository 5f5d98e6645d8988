/* What the harness and the stress worker share: the plan, the running counts, and a failure. */
#pragma once

#include "commands/probe.h"

enum { STRESS_MOST_THREADS = 1024, STRESS_MOST_ALLOCATORS = 16 };

#define STRESS_USUAL_HEAP (INT64_C(1) << 30)

/* Each name is a key of the JSON too. */
#define STRESS_COUNTERS(X)                                                                         \
    X(operations, "operations")                                                                    \
    X(allocations, "allocations")                                                                  \
    X(reallocations, "reallocations")                                                              \
    X(frees_and_releases, "frees and releases")                                                    \
    X(bytes_verified, "bytes verified")                                                            \
    X(blocks_passed, "blocks passed on")                                                           \
    X(threads_born, "threads born")                                                                \
    X(stats_toggles, "stats toggled")                                                              \
    X(stats_resets, "stats reset")                                                                 \
    X(injected_failures, "failures injected by memsys")                                            \
    X(refused_requests, "requests refused by an allocator")                                        \
    X(drains, "drains")                                                                            \
    X(swaps_refused, "swaps refused")                                                              \
    X(swaps_made, "swaps made")

/* One writer each, and kept in shared memory so that they outlast a crash. */
typedef struct __attribute__((aligned(128))) stress_counts {
#define X(name, label) uint64_t name;
    STRESS_COUNTERS(X)
#undef X
    uint64_t served[STRESS_MOST_ALLOCATORS]; /* allocations, by allocator */
} stress_counts;

typedef struct stress_plan {
    uint64_t seed;
    size_t threads;
    int64_t duration_ns;
    int64_t max_memory;
    int64_t heap_bytes; /* what the phases after the mix may hold live */
} stress_plan;

/* All allocators share the mix. Each later phase calls one of them directly. */
typedef enum stress_phase {
    PHASE_MIX,
    PHASE_REFUSALS,
    PHASE_ADDRESS_LIMIT,
    PHASE_LARGE_HEAP,
    PHASE_COUNT
} stress_phase;

typedef struct stress_exchange {
    stress_plan plan;
    stress_phase phase;
    probe_report report;
    size_t step;       /* of the large heap; a new process goes on from there */
    uint64_t refusals; /* that the allocator has met */
    /* The rest is of the mix. */
    size_t in_use;   /* which allocator */
    int64_t balance; /* at the latest drain */
    stress_counts actors[STRESS_MOST_THREADS];
} stress_exchange;
