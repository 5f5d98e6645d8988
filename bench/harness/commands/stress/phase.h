/* The phases that follow the mix. Each calls one allocator directly, in a worker of its own. */
#pragma once

#include "backends/backend.h"
#include "commands/probe.h"
#include "process/channel.h"

#include <pthread.h>

typedef enum stress_phase {
    PHASE_REFUSALS,
    PHASE_ADDRESS_LIMIT,
    PHASE_LARGE_HEAP,
    PHASE_COUNT
} stress_phase;

typedef enum phase_ending {
    PHASE_RUNNING,
    PHASE_SURVIVED,
    PHASE_NEEDS_NEW_PROCESS, /* which goes on from `step` */
    PHASE_UNTRIED,
    PHASE_CORRUPT,
    PHASE_REFUSED, /* a request that the kernel did not refuse */
    PHASE_LEAK
} phase_ending;

/* Enough for several threads to free the blocks of another. */
enum { PHASE_FEWEST_THREADS = 4 };

/* What the harness and the worker share. */
typedef struct phase_exchange {
    stress_phase phase;
    uint64_t seed;
    size_t threads;
    int64_t heap_bytes; /* the most that may be live */

    phase_ending ending;
    size_t step;
    uint64_t refusals;  /* that the allocator has met */
    char stage[128];    /* what is going on, as it would follow "while" */
    char detail[512];   /* of the ending */
    probe_report probe; /* of the calls that go straight to the entry points */
} phase_exchange;

/* The worker's state, which is set before a phase starts. */
extern phase_exchange *phase_shared;
extern const memsys_backend *phase_backend;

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

/* Zeroed, and not from the allocator. */
void *phase_bookkeeping(size_t bytes);
pthread_t phase_start_thread(void *(*function)(void *), size_t index);
void phase_meet(pthread_barrier_t *barrier);
__attribute__((format(printf, 1, 2))) void phase_set_stage(const char *format, ...);
/* Records the first ending, and ends the process. */
__attribute__((noreturn, format(printf, 2, 3))) void phase_end(phase_ending ending,
                                                               const char *format, ...);

/* These return if all was well. */
void phase_run_refusals(void); /* in bursts or under a limit, by the phase */
void phase_run_large_heap(void);
