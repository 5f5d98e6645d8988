/* Which allocator to deploy, from a trial's rows alone. */
#pragma once

#include "base/text.h"
#include "benchmark/analysis/speed.h"

typedef struct winner {
    /* The best by the rows' goal, and then all that it does not clearly beat, after the correction
     * for their number; none if the program failed on the reference, or if any run was not judged.
     * An allocator that failed in any round is left out. */
    text_list leaders;
    text_list ahead;    /* those of the leaders that clearly beat the reference */
    text_list stalling; /* left out too: they lose in a few rounds what they gain in the others */
    const cell *fastest;
    estimate speed, memory; /* of the first, over the reference */
    size_t contenders;
} winner;

/* Only the directly preloaded runs count. For the goal of memory, the best is the smallest of those
 * that are at most SEARCH_SLOWER_PERCENT slower than the fastest. */
winner winner_choose(const cell_group *group);
/* The leader to deploy, or NULL if the reference is as good or nothing was judged. */
const cell *winner_to_deploy(const cell_group *group, const winner *best);
