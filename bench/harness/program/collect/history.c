#include "program/collect/history.h"

#include "base/problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(HISTORY_POINTS % 8 == 0, "three doublings of the room must give all points");

static const double FIRST_STEP_SECONDS = 0.001;
/* Most stacks never hold more, and a series for each would double the history. */
enum { SMALLEST_HOLDER = 32 << 10 };

double history_next_seconds(const history *past)
{
    double latest = past->count ? past->points[past->count - 1].seconds : 0;
    return latest + fmax(past->step_seconds, FIRST_STEP_SECONDS);
}

static void thin_series(float *bytes, const size_t *kept, size_t count)
{
    for (size_t i = 0; bytes && i < HISTORY_POINTS; i++)
        bytes[i] = i < count ? bytes[kept[i]] : 0;
}

/* Of two neighbours the later one stays, unless only the earlier one has parts. */
static void thin(history *past)
{
    size_t kept[HISTORY_POINTS / 2];
    past->count /= 2;
    for (size_t i = 0; i < past->count; i++) {
        kept[i] = 2 * i + (past->points[2 * i + 1].has_parts || !past->points[2 * i].has_parts);
        past->points[i] = past->points[kept[i]];
    }
    for (size_t i = 0; i < past->stacks.count; i++)
        thin_series(past->stacks.items[i].bytes, kept, past->count);
    for (size_t i = 0; i < past->holders.count; i++)
        thin_series(past->holders.items[i].bytes, kept, past->count);
    past->step_seconds = past->points[past->count - 1].seconds / (double)past->count;
}

static void lengthen(growth_stack_series *all, size_t count, size_t from, size_t to)
{
    for (size_t i = 0; i < count; i++) {
        if (!all[i].bytes)
            continue;
        all[i].bytes = reallocarray(all[i].bytes, to, sizeof(float));
        require_memory(all[i].bytes);
        memset(all[i].bytes + from, 0, (to - from) * sizeof(float));
    }
}

/* A program with very many stacks is looked at seldom, and whole series would be mostly empty. */
static void make_room(history *past)
{
    size_t room = past->room ? 2 * past->room : HISTORY_POINTS / 8;
    lengthen(past->stacks.items, past->stacks.count, past->room, room);
    lengthen(past->holders.items, past->holders.count, past->room, room);
    past->room = room;
}

void history_add(history *past, growth_point point)
{
    if (past->count == HISTORY_POINTS)
        thin(past);
    else if (past->count == past->room)
        make_room(past);
    past->points[past->count++] = point;
}

static float *new_series(const history *past)
{
    float *bytes = calloc(past->room, sizeof *bytes);
    require_memory(bytes);
    return bytes;
}

void history_set_stack(history *past, size_t stack, double live_bytes, double live_blocks)
{
    if (live_bytes <= 0)
        return;
    require_memory(stack < past->stacks.count ||
                   memsys_list_append(&past->stacks, NULL, stack + 1 - past->stacks.count));
    growth_stack_series *each = &past->stacks.items[stack];
    if (!each->bytes)
        *each = (growth_stack_series){new_series(past), 0, stack, RESIDENT_LIVE};
    each->bytes[past->count - 1] = (float)live_bytes;
    each->block_bytes = live_bytes / fmax(live_blocks, 1);
}

static void set_holder(history *past, resident_part part, size_t stack, double bytes)
{
    if (bytes < SMALLEST_HOLDER)
        return;
    size_t key[] = {part, stack};
    size_t number = memsys_dictionary_number(&past->holder_keys, key, sizeof key);
    require_memory(!past->holder_keys.failed);
    if (number == past->holders.count) {
        require_memory(memsys_list_push(&past->holders, NULL));
        past->holders.items[number] = (growth_stack_series){new_series(past), 0, stack, part};
    }
    past->holders.items[number].bytes[past->count - 1] += (float)bytes;
}

void history_set_split(history *past, const resident_split *split)
{
    growth_point *point = &past->points[past->count - 1];
    point->has_parts = true;
    memcpy(point->parts, split->parts, sizeof point->parts);
    for (size_t i = 0; i < split->holders.count; i++) {
        const resident_holder *each = &split->holders.items[i];
        set_holder(past, each->part, each->stack, each->bytes);
    }
}

void history_copy(history *to, const history *from)
{
    to->step_seconds = from->step_seconds;
    for (size_t at = 0; at < from->count; at++) {
        history_add(to, from->points[at]);
        for (size_t i = 0; i < from->stacks.count; i++) {
            const growth_stack_series *each = &from->stacks.items[i];
            double bytes = each->bytes ? (double)each->bytes[at] : 0;
            history_set_stack(to, i, bytes, bytes > 0 ? bytes / each->block_bytes : 0);
        }
        for (size_t i = 0; i < from->holders.count; i++) {
            const growth_stack_series *each = &from->holders.items[i];
            set_holder(to, each->part, each->stack, (double)each->bytes[at]);
        }
    }
}

growth_series history_series(const history *past)
{
    return (growth_series){past->points,       past->count,         past->stacks.items,
                           past->stacks.count, past->holders.items, past->holders.count};
}

void history_free(history *past)
{
    for (size_t stack = 0; stack < past->stacks.count; stack++)
        free(past->stacks.items[stack].bytes);
    for (size_t i = 0; i < past->holders.count; i++)
        free(past->holders.items[i].bytes);
    memsys_list_free(&past->stacks);
    memsys_list_free(&past->holders);
    memsys_dictionary_free(&past->holder_keys);
}
