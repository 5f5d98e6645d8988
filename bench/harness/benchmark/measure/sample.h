/* The executor of workloads: one sample, from an order, through a worker, to a row. */
#pragma once

#include "benchmark/measure/plan.h"
#include "process/hyperfine.h"

/* A group's work is a plan_case. */
extern const executor sample_executor;

/* What sets a sample apart from those of the rounds. */
typedef struct sample_extras {
    sample_pass pass;
    fault fault;
    int timeout_factor;
    bool wants_leaks, wants_kernel_calls;
    bool is_counted;    /* by callgrind */
    bool is_spot_check; /* a tenth of the work, verified */
    const char *pprof_path, *folded_path;
    double added_scale;
    hyperfine_timing *by_hyperfine; /* if set, hyperfine starts the worker, and times it whole */
} sample_extras;

/* Returns false if it was interrupted. */
bool sample_take_extra(const sample_order *order, sample_extras extras, row *result);
/* Whether another build of the harness can be a contender's `build`: it speaks as ours does. */
bool sample_build_can_work(const char *harness);

/* sample_row.c */
void sample_fill_row(const plan_case *job, const exchange *shared, const process_outcome *outcome,
                     row *result);
