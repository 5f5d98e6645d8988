/* The functions that a hot state's pointers lead to, when they are not the backend's own. */
#pragma once

#include "memsys/inline.h"

/* The backend's plain functions, or stand-ins for them. Written only under the control lock. While
 * the turnstile is closed, alloc is a function that waits. */
typedef struct __attribute__((aligned(64))) memsys_entry_points {
    void *(*alloc)(size_t size);
    void (*free)(void *block);
} memsys_entry_points;

extern MEMSYS_HIDDEN memsys_entry_points memsys_entry;

#define MEMSYS_SMALL_SIZE (1 << (MEMSYS_SMALL_BUCKETS - 1))

void *memsys_hot_diverted_alloc(size_t size);
void memsys_hot_diverted_free(void *block, size_t size);
#define MEMSYS_DIVERTED_HOT_STATE                                                                  \
    {                                                                                              \
        .alloc = memsys_hot_diverted_alloc, .free = memsys_hot_diverted_free,                      \
        .counted_from = SIZE_MAX                                                                   \
    }

/* Both under the control lock. The owner points its hot path at the path for these switches; any
 * thread may point one at the slow path. */
void memsys_hot_route(memsys_hot_state *hot, unsigned switches);
void memsys_hot_divert(memsys_hot_state *hot);
