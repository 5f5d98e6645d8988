/* A program's memory over time, in bounded space: when the points run out, every other one goes
 * and new ones come half as often. Nothing of it is in the arena. All zeros is an empty one. */
#ifndef HARNESS_HISTORY_H
#define HARNESS_HISTORY_H

#include "base/list.h"

enum { HISTORY_POINTS = 200 };

typedef struct history_point {
    double seconds;
    double live_bytes, live_blocks;
    double resident, anonymous; /* bytes; the second leaves out the pages of files */
    double allocs;              /* so far */
} history_point;

typedef struct history_stack {
    float *bytes;       /* live at each point; NULL if it had none at any */
    double block_bytes; /* the mean size of its blocks, when it last had some */
} history_stack;

typedef struct history {
    history_point points[HISTORY_POINTS];
    size_t count;
    double step_seconds;
    MEMSYS_LIST(history_stack) stacks;
} history;

/* When it wants its next point. */
double history_next_seconds(const history *past);
void history_add(history *past, history_point point);
/* For the latest point, where every stack starts with 0. */
void history_set_stack(history *past, size_t stack, double live_bytes, double live_blocks);
void history_free(history *past);

#endif
