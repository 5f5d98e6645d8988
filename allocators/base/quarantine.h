/* A queue of freed blocks that have yet to go back to their allocator, so that their addresses are
 * not given out again meanwhile. The oldest leaves first. Its user brings the ring and the lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct memsys_quarantined {
    void *block;
    size_t bytes;
} memsys_quarantined;

typedef struct memsys_quarantine {
    memsys_quarantined *ring;
    size_t most_blocks, most_bytes;
    size_t oldest, count, bytes;
} memsys_quarantine;

static inline bool memsys_quarantine_has_room(const memsys_quarantine *queue, size_t bytes)
{
    return queue->count < queue->most_blocks && queue->bytes + bytes <= queue->most_bytes;
}

static inline void memsys_quarantine_add(memsys_quarantine *queue, void *block, size_t bytes)
{
    size_t place = queue->oldest + queue->count++;
    queue->ring[place < queue->most_blocks ? place : place - queue->most_blocks] =
        (memsys_quarantined){block, bytes};
    queue->bytes += bytes;
}

static inline memsys_quarantined memsys_quarantine_take(memsys_quarantine *queue)
{
    memsys_quarantined oldest = queue->ring[queue->oldest];
    queue->ring[queue->oldest].block = NULL; /* or it would point to the next block there */
    queue->oldest = queue->oldest + 1 < queue->most_blocks ? queue->oldest + 1 : 0;
    queue->count--;
    queue->bytes -= oldest.bytes;
    return oldest;
}
