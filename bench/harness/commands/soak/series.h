/* What the harness and the soak worker share. */
#pragma once

#include "base/command.h"
#include "benchmark/measure/worker/exchange.h"
#include "process/channel.h"
#include "statistics/growth.h"
#include "subjects/specs.h"

enum { SOAK_POINTS = 512, SOAK_MOST_DOUBLINGS = 2 };

typedef struct soak_plan {
    size_t threads;
    double scale;
    uint64_t seed;
    int64_t duration_ns;
    int doublings; /* how often the duration may double while the run is not steady */
    growth_rules rules;
    int64_t leaked_bytes; /* after each pass, on purpose */
} soak_plan;

/* Each point is taken between two passes, when the workload has freed all that it means to. They
 * are about evenly spaced, however long the run. */
typedef struct soak_series {
    soak_plan plan;
    bool finished;
    /* So far. The floor doubles too, since the time is for a cache to fill, and not for a smaller
     * growth to show. */
    uint8_t doublings;
    char damage[512];
    uint64_t passes, failed, allocs;
    int64_t live_blocks, peak_resident;
    size_t count;
    timeline_point points[SOAK_POINTS];
} soak_series;

/* The worker's operands are the allocator and the workload. */
extern const channel_layout soak_layout;

/* soak_verdict.c */
growth soak_find_growth(const soak_series *series);

/* remote_frees.c. A workload that only soak has, since it is made to collide and not to be timed.
 */
spec soak_remote_frees(void);
