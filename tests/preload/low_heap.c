/* Linked at a fixed address, so that its heap would start below 2 GiB. */
#include "reach.h"

#include <stdint.h>

enum { STEP = 1 << 14, NUMBERS = 1 << 17 };

/* They are only numbers, but one of them lies in any block of STEP bytes down there. */
static volatile uint64_t numbers[NUMBERS];

SCENARIO(lose_among_numbers)
{
    for (uint64_t i = 0; i < NUMBERS; i++)
        numbers[i] = i * STEP;
    fresh(STEP);
}

/* The program's own part of the break is still a root. */
SCENARIO(keep_on_break)
{
    void *volatile *own = sbrk(sizeof *own);
    REQUIRE(own != (void *)-1);
    *own = fresh(STEP);
}

#define SCENARIOS(X) X(lose_among_numbers) X(keep_on_break)
WIPING_MAIN
