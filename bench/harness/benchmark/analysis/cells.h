/* Rows grouped into cells, and cells into the groups whose samples can be paired. */
#pragma once

#include "base/intern_table.h"
#include "benchmark/rows/row.h"
#include "statistics/statistics.h"

/* The samples of one allocator and mode in a group. */
typedef struct cell {
    const row *first; /* for the columns that all its rows share */
    const row **rows; /* by run_id, then round */
    size_t count;
} cell;

/* One workload, params, workload_version, scale, threads, placement, timer, pass and verify. */
typedef struct cell_group {
    const row *first;
    /* The workload's name, and those parameters and settings that tell it from others of that name
     * in the same results, thread count and pass aside: "churn" or "churn:live=100k". */
    const char *title;
    const row *unjudged; /* the first such row, or NULL */
    cell *cells;
    size_t count;
    /* hyperfine timed it, and the results also have internal times, which alone rank. */
    bool is_cross_check;
    /* Groups that differ only in their threads stand together, from that one to one that has the
     * most. */
    const struct cell_group *with_fewest_threads;
    bool has_most_threads;
} cell_group;

/* The order does not depend on the order of the rows. Groups go by workload, title, pass and
 * threads. Cells go by allocator (system first) and mode (direct, off, on, then the others). */
typedef struct cell_set {
    row_list rows;
    cell_group *groups;
    size_t count;
    /* The groups of `time --tune`'s searches follow those, uncounted. Their figures chose the
     * finalists and so flatter them: only their findings are reported. */
    size_t searches;
} cell_set;

/* Of all the groups, the searches included. */
static inline const cell_group *cells_end(const cell_set *cells)
{
    return cells->groups + cells->count + cells->searches;
}

typedef struct series {
    double *values;
    size_t count;
} series;

typedef struct row_pair {
    const row *a, *b;
} row_pair;

typedef struct row_pairs {
    row_pair *items;
    size_t count;
} row_pairs;

#define ROW_FIELD(name) offsetof(row, name)

cell_set cells_group(row_list rows);
/* Adds the columns in which the rows of one group are alike. */
void cells_add_group_key(key *name, const row *sample);
/* NULL if the group has no such cell. */
const cell *cells_find(const cell_group *group, const char *allocator, const char *mode);
/* An INTEGER column's measured values, in the cell's samples that ran to their end (ok or leak). */
series cells_values(const cell *samples, size_t field);
/* Their median, or NaN. */
double cells_median(const cell *samples, size_t field);
/* Their trimmed mean. */
measurement cells_measure(const cell *samples, size_t field);
/* The two cells' samples, for each run and round that both have. */
row_pairs cells_pair(const cell *a, const cell *b);
/* The group's system/direct, or NULL. */
const cell *cells_reference(const cell_group *group);
/* The cell's sample from the same run and round as the nth of `other`, or NULL. */
const row *cells_partner(const cell *samples, const cell *other, size_t nth);
/* The column's value, or NaN if it was not measured or the sample did not run to its end. */
double cells_value(const row *sample, size_t field);
/* Whether the wall time of the group's samples is a timing: the throughput pass, with no sample
 * that was not judged. */
bool cells_is_timing(const cell_group *group);
/* A timing that is no cross-check. */
bool cells_is_ranked(const cell_group *group);
/* Whether a cell of a program can win: it ran as it would be deployed, and no run of it failed. */
bool cells_contends(const cell *samples);
