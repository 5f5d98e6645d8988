/* Matches the stacks of two runs of exec, which may be of two builds.
 *
 * An edit moves lines and offsets, and a build has its own paths. So stacks are sorted by their
 * route: the names of their functions, without the standard library's. On a route where nothing has
 * moved they match one by one, and on any other they are taken together. */
#pragma once

#include "program/report/report.h"

typedef struct route_side {
    double count, bytes;
    size_t stacks;    /* that read differently */
    bool has_unknown; /* blocks of no known kind */
} route_side;

/* One stack, or those of a route together. */
typedef struct route_change {
    route_side before, after;
    /* The stack that stands for it: in NEW, if it can be one that BASE does not account for. */
    const report_group *example;
    bool is_guessed; /* frames without names were matched by their library alone */
    bool is_novel;   /* a stack of NEW has moved, and none of BASE has blocks like it */
} route_change;

typedef struct route_changes {
    route_change *items;
    size_t count;
} route_changes;

typedef struct routed_groups {
    report_groups groups;
    bool (*counts)(const report_group *group); /* NULL takes all */
} routed_groups;

/* A stack that has moved is like one whose blocks have the same size, and whose number of them is
 * within the threshold. */
route_changes stack_changes(routed_groups before, routed_groups after, double threshold);
