/* From the user's options to a schedule of workloads. */
#pragma once

#include "benchmark/measure/schedule.h"
#include "subjects/cores.h"
#include "subjects/specs.h"

/* What the user asked for, parsed. */
typedef struct plan_options {
    allocator_list allocators;
    allocator reference;
    spec_list specs;
    bool specs_were_named; /* then one that cannot run is an error, and not just left out */
    size_t *threads;
    size_t thread_counts;
    bool threads_were_named;
    placement placement;
    bool modes[MODE_COUNT];
    bool passes[PASS_LIVE_BYTES];
    int64_t rounds, seed, timeout_ns, retakes, sample_bytes;
    int64_t slices;        /* 0 to choose; 1 for whole samples */
    int64_t fewest_slices; /* of those chosen, unless the samples are too brief */
    double precision;      /* the half-width that further rounds aim at, as a share; 0 for none */
    int64_t budget_ns;
    double scale;
    bool verify, use_hyperfine;
    bool counts_instructions; /* in place of the times of the throughput pass */
    bool needs_baseline;      /* speeds will be given as ratios to system */
    fault fault;
    int64_t shard, shards; /* from 1 */
} plan_options;

/* The work of a group. */
typedef struct plan_case {
    const plan_options *options;
    const spec *spec;
    const char *text; /* for the worker */
    sample_pass pass;
    bool is_counted;
    bool peak_is_known;
    int64_t working_set_bytes; /* of a thread, or 0 if the workload does not say */
    int64_t rest_ns;           /* as in workload_plan */
    double needed_bytes;       /* by one sample */
    int64_t available_bytes;
} plan_case;

/* Each group has the reference among its contenders. It says what it leaves out, and why. */
bool plan_make(const plan_options *options, int64_t available_memory, schedule *made,
               problem *error);
bool plan_is_reference(contender who);
