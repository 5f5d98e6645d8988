#include "subjects/cores.h"

#include "base/system_file.h"

#include <limits.h>
#include <stdio.h>

void cores_order_under(const char *root, const cpu_set_t *allowed, cpu_order *order)
{
    /* A core is known by its lowest CPU, with which the list of its siblings starts. */
    short taken_in_core[CPU_SETSIZE] = {0};
    short rank[CPU_SETSIZE] = {0};
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, allowed))
            continue;
        char path[PATH_MAX];
        snprintf(path, sizeof path,
                 "%s/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list", root, cpu);
        int64_t core = system_file_number(path, "");
        rank[cpu] = ++taken_in_core[core >= 0 && core < CPU_SETSIZE ? (size_t)core : cpu];
    }
    order->count = order->cores = 0;
    for (short wanted = 1; order->count < CPU_COUNT(allowed); wanted++) {
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (rank[cpu] == wanted)
                order->cpus[order->count++] = cpu;
        order->cores = wanted == 1 ? order->count : order->cores;
    }
}

void cores_order(cpu_order *order)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        CPU_ZERO(&allowed);
    cores_order_under("", &allowed, order);
}
