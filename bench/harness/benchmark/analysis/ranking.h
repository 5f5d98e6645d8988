/* Allocators in order of speed and of memory, over a whole run. */
#pragma once

#include "benchmark/analysis/baseline.h"
#include "benchmark/analysis/speed.h"
#include "benchmark/rows/metrics.h"

/* Peaks are taken as at least this, or a few pages on a small workload would outweigh the rest. */
enum { RANKING_RSS_FLOOR = 1 << 20 };

/* A smaller difference from the baseline is neither a win nor a loss, however sure it is. */
enum { RANKING_LEAST_WIN_PERCENT = 1 };

typedef enum ranking_measure { RANK_BY_SPEED, RANK_BY_MEMORY, RANK_MEASURES } ranking_measure;

typedef struct standing {
    /* Over the baseline: speed, where more is better, or peak RSS, where less is. */
    estimate ratio;
    size_t place; /* from 1; allocators that noise cannot tell apart share one */
    bool tied;
    /* The cases in which it is clearly better than the baseline, and clearly worse. */
    size_t wins, losses;
    /* The case with its worst ratio to the baseline; NULL for the baseline itself. */
    const cell_group *worst_case;
    estimate worst_ratio;
    /* Where it is clear of all the others: "churn", or "churn/2" for one thread count alone. */
    text_list best_on, worst_on;
} standing;

typedef struct ranked_allocator {
    const char *label;
    const char *name; /* to show: the label, with the mode if that is not the usual one */
    standing by[RANK_MEASURES];
} ranked_allocator;

typedef struct ranking {
    ranked_allocator *allocators; /* fastest first */
    size_t count;
    size_t groups;   /* in which every allocator has a figure: only these count */
    size_t left_out; /* the other groups */
    /* The programs that do not count, and the allocators that have no place because a run
     * failed on them, as in "jemalloc (program:lua, churn/2)". */
    text_list programs_left_out, failed;
} ranking;

/* `against` is NULL for system. There is no ranking (count 0) of more than 64 allocators. */
ranking ranking_make(const cell_set *cells, const char *against);
/* The logarithm of the peak RSS of `samples` over that of `other`, round by round. */
measurement ranking_compare_peaks(const cell *samples, const cell *other);
/* "churn/2": the title and, for a workload, the thread count. */
const char *ranking_case_name(const cell_group *group);
/* Of one group alone. A metric, which may be NULL, is then the speed, and memory is left out. */
ranking ranking_of_group(const cell_group *group, const metric *by, const char *against);
/* Its standing by speed, or NULL. */
const standing *ranking_find(const ranking *order, const char *label);
