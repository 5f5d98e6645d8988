/* The ratio of two cells' times. Slice k is the same work in every round, so what the allocator
 * does there recurs, and what the machine's other users do does not. */
#pragma once

#include "benchmark/analysis/cells.h"
#include "statistics/statistics.h"

/* Of so many rounds: a[round * slices + k], and the same for b. */
typedef struct sliced_times {
    double *a, *b;
    double *lost_a, *lost_b; /* of each round's total, what other processes took */
    double *layouts;         /* each round's code layout, or NaN if it is not known */
    size_t rounds, slices;
} sliced_times;

typedef struct time_ratio {
    measurement logarithm;
    double spread; /* between rounds, as statistics_spread gives it */
    /* The totals clearly disagreed with the slices, and were believed. Trimming hides a stall that
     * falls in another slice each round. */
    bool has_wandering_stalls;
} time_ratio;

/* Each slice's ratio is a trimmed mean over the rounds, in which every layout of the code counts
 * alike, and is weighted by its usual time. The unit of evidence is the round, since the slices of
 * one process share its addresses and pages. */
time_ratio slices_ratio(sliced_times times);
/* The time of a over that of b, round by round. It goes by plain totals unless all those samples
 * were cut into the same slices, and by the first metric of samples that have any. */
time_ratio slices_compare(const cell *a, const cell *b);
/* Whether the sample took turns with the others of its round. */
bool slices_took_turns(const row *sample);
