/* A program's memory over time, in bounded space: when the points run out, every other one goes
 * and new ones come half as often. Nothing of it is in the arena. All zeros is an empty one. */
#pragma once

#include "base/list.h"
#include "program/collect/resident_split.h"
#include "statistics/growth.h"

enum { HISTORY_POINTS = 200 };

typedef struct history {
    growth_point points[HISTORY_POINTS];
    size_t count;
    size_t room; /* of each series, in points */
    double step_seconds;
    MEMSYS_LIST(growth_stack_series) stacks;
    MEMSYS_LIST(growth_stack_series) holders;
    memsys_dictionary holder_keys;
} history;

/* When it wants its next point. */
double history_next_seconds(const history *past);
void history_add(history *past, growth_point point);
/* For the latest point, where every stack starts with 0. */
void history_set_stack(history *past, size_t stack, double live_bytes, double live_blocks);
void history_set_split(history *past, const resident_split *split);
/* Into an empty one. */
void history_copy(history *to, const history *from);
growth_series history_series(const history *past);
void history_free(history *past);
