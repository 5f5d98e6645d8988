#include "workloads/workload.h"

// clang-format off
#define WORKLOADS(X) \
    X(churn) \
    X(medium) \
    X(upkeep) \
    X(batch) \
    X(handoff) \
    X(fan) \
    X(server) \
    X(mixed) \
    X(false_sharing) \
    X(thread_churn) \
    X(large) \
    X(grow) \
    X(aligned) \
    X(fragment) \
    X(tree) \
    X(refcount) \
    X(request) \
    X(replay) \
    X(long)
// clang-format on

#define X(name) extern const workload name##_workload;
WORKLOADS(X)
#undef X

const workload *const workloads[] = {
#define X(name) &name##_workload,
    WORKLOADS(X)
#undef X
        NULL};
