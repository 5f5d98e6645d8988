/* Which of our CPUs are threads of one core. Nothing here allocates, so workers can use it. */
#pragma once

#include <sched.h>

typedef struct cpu_order {
    int cpus[CPU_SETSIZE]; /* one of each core, then the second of each, and so on */
    int count, cores;
} cpu_order;

/* Of the CPUs in our affinity mask; none if that cannot be read. */
void cores_order(cpu_order *order);
/* The same for a mask, and a tree with sys/ below `root`. */
void cores_order_under(const char *root, const cpu_set_t *allowed, cpu_order *order);
