/* The phases that follow the mix. Each calls one allocator directly, in a worker of its own. */
#pragma once

#include "commands/stress/stress_exchange.h"

/* It is set before a phase starts. */
extern stress_exchange *phase_shared;

/* Touching pages is the main cost, so a larger block holds its pattern only at its two ends. */
enum { PHASE_FILLED_BYTES = 8192 };

typedef struct phase_block {
    uint8_t *data; /* NULL if it was refused, or has been freed */
    uint32_t size, key;
} phase_block;

/* In the large heap, a smaller rise is none. What a leak loses shrinks with the heap, so this does
 * too, as far as the steps in which RSS moves. */
int64_t phase_heap_floor(int64_t heap_bytes);

/* phase_blocks.c. The key also chooses the call that allocates. It must not be 0. */
phase_block phase_make(size_t size, uint32_t key);
/* Returns false if the call was refused. */
bool phase_resize(phase_block *block, size_t size);
void phase_verify(const phase_block *block);
/* Does not verify it, so that frees can follow each other closely enough to race. */
void phase_free(phase_block *block);
/* Every doubling of the size is as likely as the next. */
size_t phase_draw_size(uint64_t *random, size_t smallest, int doublings);

/* One of the sizes in /proc/self/status, such as "VmRSS:". */
int64_t phase_own_bytes(const char *key);

/* These return if all was well. */
void phase_run_refusals(void); /* in bursts or under a limit, by the phase */
void phase_run_large_heap(void);
