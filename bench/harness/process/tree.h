/* All that descends from a process, whatever its group or session, as /proc shows it. The root is
 * not a part of it, and must be a subreaper, or orphans would leave. Nothing here uses the arena,
 * so it may be called for hours. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct tree_usage {
    int64_t user_ns, system_ns, minor_faults, major_faults;
} tree_usage;

typedef struct tree_member {
    pid_t id, parent;
    pid_t thread;           /* one that still runs: the first may have ended before the others */
    char state;             /* of that thread, as ps gives it */
    tree_usage own, reaped; /* times move in steps of 10 ms */
    int64_t start;          /* in such steps since the boot, which tells a reused id apart */
} tree_member;

typedef struct tree {
    tree_member *members; /* parents first; to be freed */
    size_t count;
    tree_usage usage; /* of them, and of those that have ended and were waited for */
} tree;

/* Both are -1 if a process keeps its memory map from us. */
typedef struct tree_memory {
    int64_t resident;     /* with a page that several share counted once */
    int64_t largest_peak; /* that any one process has had */
} tree_memory;

tree tree_look(pid_t root);
/* For a process that is no subreaper. The second has those of the earlier tree that are still
 * there, orphans too, in the same order, and then all that descend from them. */
tree tree_of_one(pid_t id);
tree tree_follow(const tree *earlier);
/* NULL if it is not there. */
const tree_member *tree_find(const tree *all, pid_t id);
/* Whether it is there, and has not ended. */
bool tree_has(const tree *all, pid_t id);
tree_memory tree_measure_memory(const tree *all);
/* Returns how many were there to be signalled. */
size_t tree_signal(pid_t root, int signal_number);

/* Of any one process: the CPU time of all its threads, exactly, or 0 if it is gone. */
int64_t tree_cpu_ns(pid_t id);
/* Its name as ps gives it, or else its number. */
void tree_name(pid_t id, char *name, size_t size);
