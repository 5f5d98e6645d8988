/* A queue of freed blocks that have yet to go back to their allocator, so that their addresses are
 * not given out again meanwhile. The oldest leaves first. Its user brings the ring and the lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* The place of the block that has so many before it. */
static inline memsys_quarantined *memsys_quarantine_at(const memsys_quarantine *queue, size_t older)
{
    size_t place = queue->oldest + older;
    return &queue->ring[place < queue->most_blocks ? place : place - queue->most_blocks];
}

static inline void memsys_quarantine_add(memsys_quarantine *queue, void *block, size_t bytes)
{
    *memsys_quarantine_at(queue, queue->count++) = (memsys_quarantined){block, bytes};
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

/* A block has left the cache while it waited, so this fetches it shortly before its turn. Five
 * places cover a small block, with the allocator's headers at both ends. The block may be NULL. */
static inline __attribute__((always_inline)) void memsys_quarantine_fetch(memsys_quarantined next)
{
    uintptr_t start = (uintptr_t)next.block;
    size_t quarter = next.bytes / 4;
    __builtin_prefetch((void *)(start - sizeof(size_t)), 1);
    __builtin_prefetch((void *)(start + quarter), 1);
    __builtin_prefetch((void *)(start + 2 * quarter), 1);
    __builtin_prefetch((void *)(start + next.bytes - quarter), 1);
    __builtin_prefetch((void *)(start + next.bytes), 1);
}
