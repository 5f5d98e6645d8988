/* What stats cost: time on over time off, for each case and allocator, and as their mean. Every
 * report takes these from here, so that all leave out the same impossible figures. */
#pragma once

#include "base/text.h"
#include "benchmark/analysis/cells.h"

typedef struct stats_cost {
    const cell_group *group;
    const cell *on, *off;
    estimate ratio;
    /* Counting only adds work, so a cost that is clearly negative is a fault of measurement. */
    bool is_fault;
} stats_cost;

typedef struct stats_cost_list {
    stats_cost *items; /* in the order of the cells */
    size_t count;
} stats_cost_list;

stats_cost_list stats_cost_find(const cell_set *cells);
/* The cost of an `on` cell, or NULL. */
const stats_cost *stats_cost_of(stats_cost_list costs, const cell_group *group, const cell *on);
/* Whether it belongs in a mean: it has a figure, and is neither a cross-check nor a fault. */
bool stats_cost_counts(const stats_cost *cost);

typedef struct overall_cost {
    estimate ratio; /* of the costs that count; its `count` says how many */
    size_t faults;  /* that were left out */
    bool is_fault;  /* the mean is itself clearly negative, and is not to be given as a cost */
} overall_cost;

/* The geometric mean for one allocator, or for all if that is NULL. */
overall_cost stats_cost_overall(stats_cost_list costs, const char *allocator);
/* Those that have a cost which is no cross-check. */
text_list stats_cost_allocators(stats_cost_list costs);
