#include "program/collect/history.h"

#include "base/problem.h"

#include <math.h>
#include <stdlib.h>

static const double FIRST_STEP_SECONDS = 0.001;

double history_next_seconds(const history *past)
{
    double latest = past->count ? past->points[past->count - 1].seconds : 0;
    return latest + fmax(past->step_seconds, FIRST_STEP_SECONDS);
}

static void thin(history *past)
{
    past->count /= 2;
    for (size_t i = 0; i < past->count; i++)
        past->points[i] = past->points[2 * i + 1];
    for (size_t stack = 0; stack < past->stacks.count; stack++) {
        float *bytes = past->stacks.items[stack].bytes;
        for (size_t i = 0; bytes && i < HISTORY_POINTS; i++)
            bytes[i] = i < past->count ? bytes[2 * i + 1] : 0;
    }
    past->step_seconds = past->points[past->count - 1].seconds / (double)past->count;
}

void history_add(history *past, growth_point point)
{
    if (past->count == HISTORY_POINTS)
        thin(past);
    past->points[past->count++] = point;
}

void history_set_stack(history *past, size_t stack, double live_bytes, double live_blocks)
{
    if (live_bytes <= 0)
        return;
    bool has_place = stack < past->stacks.count ||
                     memsys_list_append(&past->stacks, NULL, stack + 1 - past->stacks.count);
    growth_stack_series *each = has_place ? &past->stacks.items[stack] : NULL;
    if (!each || !(each->bytes || (each->bytes = calloc(HISTORY_POINTS, sizeof *each->bytes))))
        give_up("no memory for the history of the program's stacks");
    each->bytes[past->count - 1] = (float)live_bytes;
    each->block_bytes = live_bytes / fmax(live_blocks, 1);
}

growth_series history_series(const history *past)
{
    return (growth_series){past->points, past->count, past->stacks.items, past->stacks.count};
}

void history_free(history *past)
{
    for (size_t stack = 0; stack < past->stacks.count; stack++)
        free(past->stacks.items[stack].bytes);
    memsys_list_free(&past->stacks);
}
