/* What team.c, which keeps the threads, shares with stopwatch.c, which times them. */
#pragma once

#include "benchmark/measure/worker/usage.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

typedef struct __attribute__((aligned(128))) team_member {
    pthread_t thread;
    int cpu; /* -1 if it cannot be pinned */
    sem_t turn_to_settle;
    int64_t started_ns, stopped_ns;
    thread_usage at_start, at_stop;
    _Atomic int64_t live_bytes; /* at its latest work_note_phase */
} team_member;

/* All of it is mapped from the kernel: under `system`, malloc is the allocator being measured. */
struct team {
    workload_run run;
    const workload *workload;
    workload_plan plan;
    size_t mapped_bytes;
    bool crowded; /* more threads than CPUs, so spinning would only be in the way */
    pthread_barrier_t pass_barrier; /* the threads and the caller of team_run */
    pthread_barrier_t member_barrier;
    void (*body)(workload_thread *thread); /* NULL ends the threads */
    void (*at_stop)(void *context);
    void *context;
    void (*await_turn)(void); /* NULL if it takes no turns */
    team_result result;
    atomic_size_t arrived, stopped;
    atomic_bool released, damaged;
    char damage[512];
    team_member *members;
};
