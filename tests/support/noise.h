/* Seeded noise like that of timings on a shared machine. */
#pragma once

#include <math.h>
#include <stdlib.h>

typedef struct noise {
    unsigned short state[3];
} noise;

static inline double noise_normal(noise *source)
{
    double radius = sqrt(-2 * log(1 - erand48(source->state)));
    return radius * cos(2 * M_PI * erand48(source->state));
}

/* A logarithm: normal, and one time in ten a stall that makes the sample up to twice as long. */
static inline double noise_timing(noise *source, double spread)
{
    double stall = erand48(source->state) < 0.1 ? log(1 + erand48(source->state)) : 0;
    return spread * noise_normal(source) + stall;
}
