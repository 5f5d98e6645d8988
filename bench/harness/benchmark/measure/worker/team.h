/* A team runs a workload's threads. They last from team_create to team_destroy, through any number
 * of passes. */
#pragma once

#include "base/problem.h"
#include "benchmark/measure/worker/kernel_calls.h"
#include "subjects/cores.h"
#include "workloads/work.h"

typedef struct team team;

/* All are about the timed part. */
typedef struct team_result {
    uint64_t ops;
    int64_t wall_ns; /* from the first thread's start to the last one's end */
    int64_t cpu_ns, user_ns, system_ns;
    int64_t minor_faults, major_faults, context_switches;
    int64_t kernel_calls[KERNEL_CALLS]; /* 0 unless they are watched */
    int64_t lost_cpu_ns;  /* the longest that a thread was ready to run and could not */
    int64_t other_cpu_ns; /* in the whole pass, of threads other than the team's and the caller */
    size_t slices;
    int64_t slice_ns[WORKLOAD_MAX_SLICES];
    int64_t shared_lines; /* -1 unless the workload counts them */
    uint64_t failed;      /* in the whole pass */
} team_result;

/* Needed before the first pass. Sets the backend of each thread's first allocation, and the one
 * that ACCESS_DIRECT and ACCESS_ATOMIC call. memsys has its own. */
void team_use_backend(const memsys_backend *backend);
/* Returns NULL, with the problem, if memory or threads ran out. The bookkeeping is resident. */
team *team_create(const workload *which, const workload_config *config, problem *error);
/* Before the first pass, which pins the threads. Without it they are packed. */
void team_place(team *pool, placement how);
/* One pass: the whole body on every thread, with the same random numbers each time. at_stop may be
 * NULL; it runs at each work_stop, outside the timed part, while all threads wait. */
team_result team_run(team *pool, work_access access, double scale, void (*at_stop)(void *context),
                     void *context);
/* Later passes are cut into at most so many slices. Before and after each, one thread calls
 * await_turn while the others sleep. */
void team_take_turns(team *pool, uint64_t slices, void (*await_turn)(void));
workload_thread *team_threads(team *pool);
/* The first damage that was reported, or NULL. */
const char *team_damage(const team *pool);
/* Ends the threads. */
void team_destroy(team *pool);
