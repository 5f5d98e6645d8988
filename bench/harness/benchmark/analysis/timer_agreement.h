/* The second opinion: where a case was timed both by the internal timer and by hyperfine, whether
 * the two give the same speeds and the same costs of stats. */
#pragma once

#include "benchmark/analysis/cells.h"
#include "statistics/statistics.h"

/* The timers see different processes, one in slices and one whole, so they are not held closer. */
enum { TIMERS_TOLERANCE_PERCENT = 10 };

/* In order of weight: the heaviest among the ratios speaks for the run. */
typedef enum agreement { TIMERS_AGREE, TIMERS_UNDECIDED, TIMERS_DISAGREE } agreement;

typedef struct timer_pair {
    const cell_group *group; /* the internal timer's */
    const char *allocator;
    bool is_cost; /* time on over time off; otherwise the speed over the baseline */
    estimate internal, hyperfine;
    measurement difference; /* of their logarithms */
    agreement verdict;
} timer_pair;

typedef struct timer_agreement {
    timer_pair *pairs;
    size_t count; /* 0 if no case has both timers */
    size_t counts[TIMERS_DISAGREE + 1];
    agreement verdict;
} timer_agreement;

/* Two ratios agree if their 95% interval rules out a difference beyond the tolerance. They disagree
 * if they differ by more than that, and by more than noise explains among so many pairs. */
timer_agreement timer_agreement_find(const cell_set *cells, const char *against);
const char *timer_agreement_name(agreement verdict);
