#include "subjects/cores.h"

#include "base/system_file.h"

#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

const char *const placement_names[] = {"pack", "spread", "none", NULL};

/* A cache domain is the CPUs of one node that share the last level of cache. */
enum { NODE, CACHE, CORE, LEVELS };
enum { MOST_CACHES = 16, UNKNOWN = -1 };

/* Each group of CPUs is known by the lowest of ours in it. */
typedef struct topology {
    cpu_set_t left; /* ours, and not yet in the order */
    short group[LEVELS][CPU_SETSIZE];
    short size[LEVELS][CPU_SETSIZE], taken[LEVELS][CPU_SETSIZE]; /* of each group, in CPUs */
} topology;

/* Of a file such as "0-3,8,10-11". A missing one is empty. */
static __attribute__((format(printf, 1, 2))) cpu_set_t read_list(const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    cpu_set_t listed;
    CPU_ZERO(&listed);
    char buffer[5 * CPU_SETSIZE];
    const char *at = system_file_find(path, "", buffer, sizeof buffer);
    for (char *end; at && *at >= '0' && *at <= '9'; at = end + (*end == ',')) {
        unsigned long first = strtoul(at, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (; first <= last && first < CPU_SETSIZE; first++)
            CPU_SET(first, &listed);
    }
    return listed;
}

/* Without a word on caches, a node is one domain. */
static cpu_set_t sharers_of_last_cache(const char *root, size_t cpu, cpu_set_t otherwise)
{
    static const char folder[] = "sys/devices/system/cpu";
    int last = UNKNOWN;
    int64_t highest = 0;
    for (int index = 0; index < MOST_CACHES; index++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s/cpu%zu/cache/index%d/level", root, folder, cpu, index);
        int64_t level = system_file_number(path, "");
        last = level > highest ? index : last;
        highest = level > highest ? level : highest;
    }
    return last == UNKNOWN
               ? otherwise
               : read_list("%s/%s/cpu%zu/cache/index%d/shared_cpu_list", root, folder, cpu, last);
}

/* Those of ours that are in no group yet, and in the same group above as the first of them. */
static void make_group(topology *map, int level, cpu_set_t members)
{
    int first = UNKNOWN;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &members) || !CPU_ISSET(cpu, &map->left) ||
            map->group[level][cpu] != UNKNOWN)
            continue;
        first = first == UNKNOWN ? (int)cpu : first;
        if (level == CACHE && map->group[NODE][cpu] != map->group[NODE][first])
            continue;
        map->group[level][cpu] = (short)first;
        map->size[level][first]++;
    }
}

static void read_topology(const char *root, topology *map)
{
    for (int level = 0; level < LEVELS; level++)
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
            map->group[level][cpu] = UNKNOWN;
    cpu_set_t nodes = read_list("%s/sys/devices/system/node/online", root);
    for (size_t node = 0; node < CPU_SETSIZE; node++)
        if (CPU_ISSET(node, &nodes))
            make_group(map, NODE,
                       read_list("%s/sys/devices/system/node/node%zu/cpulist", root, node));
    make_group(map, NODE, map->left); /* a kernel without NUMA has no such files */

    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        for (int level = CACHE; level < LEVELS; level++) {
            if (!CPU_ISSET(cpu, &map->left) || map->group[level][cpu] != UNKNOWN)
                continue;
            cpu_set_t members =
                level == CACHE
                    ? sharers_of_last_cache(root, cpu, map->left)
                    : read_list("%s/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list",
                                root, cpu);
            CPU_SET(cpu, &members);
            make_group(map, level, members);
        }
    }
}

/* The CPU that is lowest by these, the first foremost, comes next. */
typedef struct preference {
    int keys[6];
} preference;

static preference preference_of(const topology *map, placement how, size_t cpu, int previous)
{
    int node = map->group[NODE][cpu], domain = map->group[CACHE][cpu];
    int on_core = map->taken[CORE][map->group[CORE][cpu]];
    /* The largest groups come first, so that a few threads fit into one. */
    if (how != PLACEMENT_SPREAD)
        return (preference){
            {on_core, -map->size[NODE][node], node, -map->size[CACHE][domain], domain}};
    /* Taking from the node with the most CPUs left keeps neighbours apart for longest. */
    return (preference){{previous != UNKNOWN && node == map->group[NODE][previous],
                         map->taken[NODE][node] - map->size[NODE][node], node, on_core,
                         previous != UNKNOWN && domain == map->group[CACHE][previous],
                         map->taken[CACHE][domain] - map->size[CACHE][domain]}};
}

static bool comes_before(preference a, preference b)
{
    size_t i = 0;
    while (i + 1 < sizeof a.keys / sizeof *a.keys && a.keys[i] == b.keys[i])
        i++;
    return a.keys[i] < b.keys[i];
}

static size_t choose_next(const topology *map, placement how, int previous)
{
    size_t best = CPU_SETSIZE;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &map->left) &&
            (best == CPU_SETSIZE || comes_before(preference_of(map, how, cpu, previous),
                                                 preference_of(map, how, best, previous))))
            best = cpu;
    return best;
}

void cores_order_under(const char *root, const cpu_set_t *allowed, placement how, cpu_order *order)
{
    topology map = {.left = *allowed};
    read_topology(root, &map);
    order->count = order->cores = order->unshared = 0;
    for (int previous = UNKNOWN; CPU_COUNT(&map.left) > 0;) {
        size_t cpu = choose_next(&map, how, previous);
        CPU_CLR(cpu, &map.left);
        for (int level = 0; level < LEVELS; level++)
            map.taken[level][map.group[level][cpu]]++;
        order->cpus[order->count++] = previous = (int)cpu;
        order->cores += map.taken[CORE][map.group[CORE][cpu]] == 1;
        order->unshared += order->cores == order->count;
    }
}

void cores_order(placement how, cpu_order *order)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        CPU_ZERO(&allowed);
    cores_order_under("", &allowed, how, order);
}
