/* Which allocator to deploy, from a trial's rows alone. */
#pragma once

#include "base/text.h"
#include "benchmark/analysis/speed.h"

typedef struct winner {
    /* The fastest, and then all that it is not clearly faster than, after the correction for their
     * number; none if the program failed on the reference, or if any run was not judged. An
     * allocator that failed in any round is left out. */
    text_list leaders;
    text_list ahead; /* those of the leaders that are clearly faster than the reference */
    estimate speed;  /* of the first, over the reference */
    size_t contenders;
} winner;

/* Only the directly preloaded runs count. */
winner winner_choose(const cell_group *group);
