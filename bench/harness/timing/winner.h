/* Which allocator to deploy, from a trial's rows alone. */
#ifndef HARNESS_WINNER_H
#define HARNESS_WINNER_H

#include "analysis/ranking.h"

typedef struct winner {
    /* Those in first place, fastest first: one for a winner, more for a tie, and none if the
     * program failed on the reference. An allocator that failed in any round cannot lead. */
    text_list leaders;
    estimate speed; /* of the first, over the reference */
    size_t contenders;
} winner;

/* Only the directly preloaded runs count. */
winner winner_choose(const cell_group *group);

#endif
