/* The one scheduler: it takes samples in shuffled rounds, and knows nothing of what they run. That
 * is the executor's part. */
#pragma once

#include "base/output.h"
#include "benchmark/analysis/cells.h"
#include "benchmark/measure/worker/exchange.h"
#include "subjects/allocators.h"

/* What the results reader takes. */
enum { SCHEDULE_MOST_SAMPLES = 1000000 };

typedef struct contender {
    const allocator *allocator;
    sample_mode mode;
    const char *build; /* another build of the harness or of the program; NULL for the usual */
} contender;

/* Contenders that do the same work, and whose samples will be compared round by round. */
typedef struct schedule_group {
    const char *name;      /* for the progress bar */
    row common;            /* the columns that all its rows share */
    contender *contenders; /* an allocator's modes stand together */
    size_t count;
    bool once;  /* it takes part in the first round alone */
    void *work; /* the executor's */
    /* From the executor: so many samples at a time take turns, in so many slices. With fewer than
     * two together, each is taken whole. */
    size_t together;
    int64_t slices;
    /* From the review. Further rounds share the time out by weight; 0 counts as 1. */
    bool is_settled;
    double weight;
    int64_t rounds, samples, spent_ns; /* so far */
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
    /* The same in steps, for samples that take turns; NULL if they cannot. `begin` starts one and
     * returns its handle at once. `turn` returns whether it wants another; the first only waits
     * until it has started. */
    void *(*begin)(const sample_order *order);
    bool (*turn)(void *sample);
    bool (*end)(void *sample, row *result);
} executor;

typedef struct schedule {
    const executor *executor;
    schedule_group *groups;
    size_t count;
    int64_t rounds, seed;
    int64_t retakes; /* the most, of a sample that lost its CPU */
    /* May be NULL. It is called after those rounds, and again whenever the groups that it has not
     * settled have had some more, until the whole run has taken `budget_ns`. */
    void (*review)(const struct schedule *planned, row_list rows);
    bool review_keeps_budget; /* then it is called after every round, and none is cut off */
    void *context;
    int64_t budget_ns;
    int64_t fewest_rounds; /* further rounds go first to the groups that have had fewer */
} schedule;

/* The row of --commit, for a command whose settings have a `const char *commit`. */
#define SCHEDULE_COMMIT_OPTION(settings)                                                           \
    {                                                                                              \
        "commit", "ID", OPTION_TEXT, offsetof(settings, commit),                                   \
            .help = "The commit that is measured, for `history` (default: that of the checkout)"   \
    }
/* Gives the rows to come that commit. NULL leaves them the checkout's. */
void schedule_set_commit(schedule *planned, const char *commit);
/* The columns that say which sample it is. It is in round.c, which makes the rows. */
row schedule_row(const sample_order *order);
/* The cells of a group that has had a round. */
const cell_group *schedule_cells(const cell_set *cells, const schedule_group *group);
/* Whether `a` has the better claim to a further round. */
bool schedule_comes_before(const schedule *planned, const schedule_group *a,
                           const schedule_group *b);
/* Those of the first rounds, and of the further rounds that have begun. */
int64_t schedule_samples(const schedule *planned);
/* The rows have their warnings. After an interrupt, it keeps the finished samples in `csv` (which
 * may be NULL) without replacing an earlier file, and dies of the signal. */
row_list schedule_run(const schedule *planned, output *csv);
