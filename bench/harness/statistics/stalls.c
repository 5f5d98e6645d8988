#include "statistics/stalls.h"

#include "base/arena.h"
#include "statistics/statistics.h"

#include <math.h>

/* Each gambler bets only on stalls of at least this factor. The second is not worn down by a
 * machine that has many short ones. */
static const double LEAST_FACTORS[STALLS_GAMBLERS] = {1.25, 3};
/* A stall also lies so many robust standard deviations out. */
static const double LEAST_SPREADS = 4;
/* The stake is a third of the purse for a factor of 1.25, and 93% for one of 3. */
static const double BOLDNESS = 3;

stalls stalls_find(const double *logarithms, size_t count, double usual_low, double usual_high)
{
    double *ratios = arena_alloc(count, sizeof *ratios);
    for (size_t i = 0; i < count; i++)
        ratios[i] = exp(logarithms[i]);
    double noise = LEAST_SPREADS * statistics_spread(ratios, count);
    stalls found = {0};
    for (const double *each = logarithms; each < logarithms + count; each++) {
        if (!isfinite(*each))
            continue;
        found.rounds++;
        double size = fmax(*each - usual_high, usual_low - *each);
        if (!(size > fmax(noise, log(LEAST_FACTORS[0]))))
            continue;
        double sign = *each > usual_high ? 1 : -1;
        ++*(sign > 0 ? &found.of_first : &found.of_second);
        found.excess += sign * expm1(size);
        for (size_t g = 0; g < STALLS_GAMBLERS; g++)
            if (size > log(LEAST_FACTORS[g]))
                found.winnings[g] += M_LN2 - log1p(exp(-sign * BOLDNESS * fmin(size, log(4))));
    }
    return found;
}

stalls stalls_add(stalls a, stalls b)
{
    a.rounds += b.rounds;
    a.of_first += b.of_first;
    a.of_second += b.of_second;
    a.excess += b.excess;
    for (size_t g = 0; g < STALLS_GAMBLERS; g++)
        a.winnings[g] += b.winnings[g];
    return a;
}

double stalls_cost(stalls found)
{
    return found.rounds ? fmax(found.excess / (double)found.rounds, 0) : 0;
}

double stalls_p_value(stalls found)
{
    double purses = 0;
    for (size_t g = 0; g < STALLS_GAMBLERS; g++)
        purses += exp(found.winnings[g]);
    return fmin(1, STALLS_GAMBLERS / purses);
}
