/* The one scheduler: it takes samples in shuffled rounds, and knows nothing of what they run. That
 * is the executor's part. */
#ifndef HARNESS_SCHEDULE_H
#define HARNESS_SCHEDULE_H

#include "base/output.h"
#include "measure/worker/exchange.h"
#include "results/row.h"
#include "subjects/allocators.h"

typedef struct contender {
    const allocator *allocator;
    sample_mode mode;
} contender;

/* Contenders that do the same work, and whose samples will be compared round by round. */
typedef struct schedule_group {
    const char *name;      /* for the progress bar */
    row common;            /* the columns that all its rows share */
    contender *contenders; /* an allocator's modes stand together */
    size_t count;
    bool once;  /* it takes part in the first round alone */
    void *work; /* the executor's */
} schedule_group;

typedef struct sample_order {
    const schedule_group *group;
    contender who;
    int64_t round;
    void (*tick)(void *context); /* for the process_request */
    void *context;
} sample_order;

typedef struct executor {
    /* Before the group's first round. The order is for its first contender. */
    void (*prepare)(schedule_group *group, const sample_order *order);
    /* Completes a row that comes from schedule_row. Whatever befalls the sample becomes its status.
     * Returns false if it was interrupted. */
    bool (*take)(const sample_order *order, row *result);
} executor;

typedef struct schedule {
    const executor *executor;
    schedule_group *groups;
    size_t count;
    int64_t rounds, seed;
    int64_t retakes; /* the most, of a sample that lost its CPU */
} schedule;

/* The columns that say which sample it is. */
row schedule_row(const sample_order *order);
int64_t schedule_samples(const schedule *planned);
/* The rows have their warnings. After an interrupt, it keeps the finished samples in `csv` (which
 * may be NULL) without replacing an earlier file, and dies of the signal. */
row_list schedule_run(const schedule *planned, output *csv);

#endif
