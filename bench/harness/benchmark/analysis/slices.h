/* The ratio of two cells' times. Slice k is the same work in every round, so what the allocator
 * does there recurs, and what the machine's other users do does not. */
#pragma once

#include "benchmark/analysis/cells.h"

typedef struct time_ratio {
    measurement logarithm;
    double spread; /* between rounds, as statistics_spread gives it */
    /* The totals clearly disagreed with the slices, and were believed. Trimming hides a stall that
     * falls in another slice each round. */
    bool has_wandering_stalls;
} time_ratio;

/* The time of a over that of b, round by round. It goes by plain totals unless all those samples
 * were cut into the same slices, and by the first metric of samples that have any. */
time_ratio slices_compare(const cell *a, const cell *b);
/* The same for each round, from totals or the first metric, with nothing trimmed. */
series slices_whole_ratios(const cell *a, const cell *b);
/* Whether the sample took turns with the others of its round. */
bool slices_took_turns(const row *sample);
