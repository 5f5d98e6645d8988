/* Where our CPUs lie among cores, cache domains and NUMA nodes, and in which order threads take
 * them. Nothing here allocates, so workers can use it. */
#pragma once

#include <sched.h>

typedef enum placement {
    PLACEMENT_PACK,   /* as few nodes and cache domains as give each thread a core */
    PLACEMENT_SPREAD, /* each thread on another node than the last, or else in another domain */
    PLACEMENT_NONE
} placement;

extern const char *const placement_names[];

typedef struct cpu_order {
    int cpus[CPU_SETSIZE]; /* for PLACEMENT_NONE, as for PLACEMENT_PACK */
    int count, cores;
    int unshared; /* so many of the first have a core each */
} cpu_order;

/* Of the CPUs in our affinity mask; none if that cannot be read. */
void cores_order(placement how, cpu_order *order);
/* The same for a mask, and a tree with sys/ below `root`. */
void cores_order_under(const char *root, const cpu_set_t *allowed, placement how, cpu_order *order);
