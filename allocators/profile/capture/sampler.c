#include "profile/capture/sampler.h"

#include <math.h> /* for its constants only */

#define LONGEST_SKIP 0x1p62

/* -ln((1 - z) / (1 + z)), to 12 digits for z up to 1/3. */
static double log_series(double z)
{
    double sum = 0;
    double power = z;
    for (int odd = 1; odd < 24; odd += 2) {
        sum += power / odd;
        power *= z * z;
    }
    return 2 * sum;
}

/* -ln(x), for x above 0 and up to 1. */
static double minus_log(double x)
{
    int halvings = 0;
    for (; x < 0.5; halvings++)
        x *= 2;
    return halvings * M_LN2 + log_series((1 - x) / (1 + x));
}

/* -ln(1 - p), which keeps its digits for a tiny p. */
static double hazard_of(double p)
{
    return p < 0.5 ? log_series(p / (2 - p)) : minus_log(1 - p);
}

/* 1 - e^-x, which keeps its digits for a tiny x. */
static double chance_of(double x)
{
    if (x > 40)
        return 1;
    int halvings = 0;
    for (; x > 0x1p-8; halvings++)
        x /= 2;
    double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4 * (1 - x / 5))));
    while (halvings-- > 0)
        chance *= 2 - chance;
    return chance;
}

/* SplitMix64, scaled to above 0 and up to 1. */
static double draw_uniform(memsys_sampler *sampler)
{
    uint64_t bits = sampler->random += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return (double)(((bits ^ bits >> 31) >> 11) + 1) * 0x1p-53;
}

static void draw_skip(memsys_sampler *sampler)
{
    double skip = sampler->period - 1;
    if (sampler->method == MEMSYS_SAMPLING_NONE)
        skip = LONGEST_SKIP;
    else if (sampler->method == MEMSYS_SAMPLING_BY_BYTES)
        skip = minus_log(draw_uniform(sampler)) * sampler->period;
    else if (sampler->method == MEMSYS_SAMPLING_BY_RATE && sampler->period > 1)
        skip = minus_log(draw_uniform(sampler)) / hazard_of(1 / sampler->period);
    sampler->skip = (uint64_t)(skip < LONGEST_SKIP ? skip : LONGEST_SKIP);
}

memsys_sampler memsys_sampler_make(memsys_sampling method, double period, uint64_t seed)
{
    memsys_sampler sampler = {.method = method, .period = period, .random = seed};
    draw_skip(&sampler);
    return sampler;
}

void memsys_sampler_pass(memsys_sampler *sampler, uint64_t units)
{
    sampler->skip -= units < sampler->skip ? units : sampler->skip;
}

/* An empty block counts as a byte, or it could never be seen. */
static uint64_t units_of(memsys_sampling method, uint64_t size)
{
    return method == MEMSYS_SAMPLING_BY_BYTES && size ? size : 1;
}

double memsys_sampler_weight(memsys_sampling method, double period, uint64_t size)
{
    return method == MEMSYS_SAMPLING_BY_BYTES
               ? 1 / chance_of((double)units_of(method, size) / period)
               : period;
}

double memsys_sampler_offer(memsys_sampler *sampler, uint64_t size)
{
    if (sampler->method == MEMSYS_SAMPLING_NONE)
        return 0;
    uint64_t units = units_of(sampler->method, size);
    if (units <= sampler->skip) {
        sampler->skip -= units;
        return 0;
    }
    draw_skip(sampler);
    return memsys_sampler_weight(sampler->method, sampler->period, size);
}
