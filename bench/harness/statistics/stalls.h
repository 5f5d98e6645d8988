/* Whether one side of a pair stalls now and then, which a trimmed mean throws away.
 *
 * The machine stalls either side alike, so among the rounds in which one of the two was far slower
 * than usual, it is a toss of a coin which. The evidence is what a gambler would have won by
 * betting on the first side each time, and the more the longer the stall. On a fair coin, the
 * chance that such winnings ever reach 1 / p is at most p, so they may be looked at after every
 * round. */
#pragma once

#include <stddef.h>

enum { STALLS_GAMBLERS = 2 };

typedef struct stalls {
    size_t rounds, of_first, of_second;
    double excess; /* the time that the first's stalls took less the second's, in usual rounds */
    double winnings[STALLS_GAMBLERS]; /* logarithms */
} stalls;

/* Takes each round's logarithm of the first side's time over the second's, or NaN. A stall lies far
 * above `usual_high`, or far below `usual_low`. */
stalls stalls_find(const double *logarithms, size_t count, double usual_low, double usual_high);
/* Those of two pairs together. */
stalls stalls_add(stalls a, stalls b);
/* What the first side's stalls add to its mean time, beyond the second's: 0.1 is 10%. */
double stalls_cost(stalls found);
/* Against "both sides stall alike". */
double stalls_p_value(stalls found);
