/* Which allocations become samples, and what each weighs. Arithmetic only, without libm.
 *
 * Allocations are laid end to end in units: their bytes, or one each. Every unit is chosen with
 * the same small probability, so the gaps between chosen units are geometric and no loop in the
 * program can fall in step with them. An allocation that holds a chosen unit is a sample, and
 * weighs 1 / (the probability of that), which makes every sum of weights unbiased. */
#pragma once

#include "profile/capture/store.h"

typedef struct memsys_sampler {
    memsys_sampling method;
    double period; /* units for each sample, on average; at least 1 */
    uint64_t skip; /* units that pass before the next chosen one */
    uint64_t random;
} memsys_sampler;

memsys_sampler memsys_sampler_make(memsys_sampling method, double period, uint64_t seed);
/* Takes note of units that went by unseen: never more than `skip`. */
void memsys_sampler_pass(memsys_sampler *sampler, uint64_t units);
/* What an allocation of this size weighs if it is a sample. */
double memsys_sampler_weight(memsys_sampling method, double period, uint64_t size);
/* Returns the allocation's weight, or 0 if it is no sample. */
double memsys_sampler_offer(memsys_sampler *sampler, uint64_t size);
