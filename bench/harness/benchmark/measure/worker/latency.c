#include "benchmark/measure/worker/latency.h"

#include <math.h>

enum { STEP_BITS = 5 };
_Static_assert(1 << STEP_BITS == LATENCY_STEPS, "a doubling has LATENCY_STEPS buckets");

static unsigned bucket_of(uint64_t nanoseconds)
{
    unsigned shift = 63 - (unsigned)__builtin_clzll(nanoseconds | LATENCY_STEPS) - STEP_BITS;
    unsigned bucket = shift * LATENCY_STEPS + (unsigned)(nanoseconds >> shift);
    return bucket < LATENCY_BUCKETS ? bucket : LATENCY_BUCKETS - 1;
}

static uint64_t upper_end(unsigned bucket)
{
    unsigned shift = bucket < 2 * LATENCY_STEPS ? 0 : bucket / LATENCY_STEPS - 1;
    return ((uint64_t)(bucket - shift * LATENCY_STEPS + 1) << shift) - 1;
}

void latency_record(latency_histogram *histogram, uint64_t nanoseconds)
{
    histogram->counts[bucket_of(nanoseconds)]++;
    histogram->total++;
    if (nanoseconds > histogram->longest)
        histogram->longest = nanoseconds;
}

void latency_merge(latency_histogram *sum, const latency_histogram *part)
{
    for (unsigned bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
        sum->counts[bucket] += part->counts[bucket];
    sum->total += part->total;
    if (part->longest > sum->longest)
        sum->longest = part->longest;
}

int64_t latency_quantile(const latency_histogram *histogram, double share)
{
    if (histogram->total == 0)
        return -1;
    uint64_t wanted = (uint64_t)ceil(share * (double)histogram->total - 1e-6);
    uint64_t seen = 0;
    for (unsigned bucket = 0; bucket + 1 < LATENCY_BUCKETS; bucket++) {
        seen += histogram->counts[bucket];
        if (seen >= wanted && upper_end(bucket) < histogram->longest)
            return (int64_t)upper_end(bucket);
    }
    return (int64_t)histogram->longest;
}
