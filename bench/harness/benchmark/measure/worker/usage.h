/* What the kernel says that this process and thread have used. */
#pragma once

#include "benchmark/measure/worker/team.h"

#include <pthread.h>

int64_t usage_process_cpu(void);
int64_t usage_thread_cpu(pthread_t thread);
bool usage_has_more_threads(size_t known);

/* Adds the process's CPU times and counts so far to the result, times `sign`. Called with -1
 * before some work and with 1 after it, that adds what the work used. */
void usage_add_process(team_result *result, int sign);

typedef struct thread_usage {
    int64_t cpu_ns;
    int64_t queued_ns; /* ready to run, while the CPU ran something else */
    int64_t sleeps;
    int thread_id;
} thread_usage;

thread_usage usage_of_thread(void);
/* How much of the wall time between two readings the thread wanted its CPU and did not have it.
 * Readings of two threads, as when a replayed lane changes hands, show no loss. */
int64_t usage_lost_cpu(thread_usage before, thread_usage after, int64_t wall_ns);
