/* One sample: from a cell, through a worker, to a row. */
#ifndef HARNESS_SAMPLE_H
#define HARNESS_SAMPLE_H

#include "measure/plan.h"
#include "process/process.h"

typedef struct sample_order {
    const plan *plan;
    const plan_group *group;
    plan_cell cell;
    sample_pass pass;
    fault fault;
    int64_t round;
    int64_t peak_live_bytes; /* from the census, or NOT_MEASURED */
    void (*tick)(void *context);
    void *context;
    /* For samples that are taken for their stacks, and never through hyperfine. */
    int timeout_factor;
    bool wants_leaks;
    const char *pprof_path, *folded_path;
} sample_order;

/* Returns false if it was interrupted. Whatever else befalls the worker becomes the row's status.
 */
bool sample_take(const sample_order *order, row *result);

#endif
