/* What ACCESS_INSPECTED does around each allocator call: it verifies contents, times the call, and
 * follows each thread's live bytes. */
#pragma once

#include "benchmark/measure/worker/latency.h"
#include "workloads/work.h"

typedef struct __attribute__((aligned(128))) inspection {
    int64_t live_bytes; /* allocated less freed by this thread; other threads may read it */
    int64_t peak_bytes;
    latency_histogram allocs, frees; /* of the timed part; a realloc counts as an alloc */
} inspection;

/* Gives each thread a resident record. Without this, ACCESS_INSPECTED only verifies. */
bool inspection_attach(workload_thread *threads, size_t count, bool time_calls);
void inspection_clear(workload_thread *threads, size_t count);
int64_t inspection_live_bytes(const workload_thread *threads, size_t count);
/* The median time between two readings of the clock, which is part of every latency. */
int64_t inspection_clock_cost(void);
