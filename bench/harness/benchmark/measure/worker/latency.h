/* A log-linear histogram of nanoseconds: exact below 64, and within 1/32 above. */
#pragma once

#include <stdint.h>

enum { LATENCY_STEPS = 32, LATENCY_BUCKETS = 40 * LATENCY_STEPS };

typedef struct latency_histogram {
    uint64_t total, longest;
    uint64_t counts[LATENCY_BUCKETS];
} latency_histogram;

void latency_record(latency_histogram *histogram, uint64_t nanoseconds);
void latency_merge(latency_histogram *sum, const latency_histogram *part);
/* The time that `share` of the calls did not exceed, rounded up; -1 if there were none. */
int64_t latency_quantile(const latency_histogram *histogram, double share);
