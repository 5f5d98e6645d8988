/* The state of a stress run, inside the worker. None of it comes from an allocator under test.
 *
 * What threads share is synchronised loosely or rarely, since a lock of ours around the calls would
 * hide the races that the run is there to find.
 */
#pragma once

#include "commands/stress/stress_exchange.h"
#include "workloads/work.h"

/* Blocks up to this size are bounded by the number of slots, and larger ones by a budget. */
enum { STRESS_SMALL = 4096 };

typedef enum stress_family {
    FAMILY_PLAIN,
    FAMILY_TAGGED,
    FAMILY_UNSIZED,
    FAMILY_COUNTED
} stress_family;

typedef struct stress_block {
    void *data; /* NULL in an empty slot */
    memsys_ref *ref;
    size_t size, alignment;
    uint64_t key;          /* of its pattern */
    uint64_t swaps_before; /* how many swaps had begun when it was allocated */
    uint64_t born_at;      /* the number of the operation that allocated it */
    uint32_t born_on;
    stress_family family;
    const char *call;
} stress_block;

typedef struct __attribute__((aligned(128))) stress_mailbox {
    bool busy;
    stress_block block;
} stress_mailbox;

/* An actor is one sequence of random operations, with the blocks that it holds. It has a thread of
 * its own, which now and then waits while a short-lived thread acts in its place. */
typedef struct __attribute__((aligned(128))) stress_actor {
    struct stress_state *state;
    uint32_t index;
    uint64_t random;
    stress_counts *counts;
    stress_block *slots;
    bool in_visitor;
    pthread_t thread;
} stress_actor;

typedef struct stress_state {
    stress_exchange *shared;
    stress_plan plan;
    size_t allocator_count, backend_count;
    const memsys_backend *backends[STRESS_MOST_ALLOCATORS];
    memsys_tag tag;
    size_t slot_count, mailbox_count;
    stress_mailbox *mailboxes; /* through which blocks pass between actors */
    int64_t deadline_ns;
    pthread_key_t exit_key;
    pthread_barrier_t barrier;
    /* These two are written while all other actors wait at the barrier. */
    size_t turn; /* the allocator on which the round starts */
    bool stopping;

    __attribute__((aligned(128))) int64_t large_bytes_left;
    __attribute__((aligned(128))) int64_t destructors_due;
    __attribute__((aligned(128))) int64_t twin_blocks;

    __attribute__((aligned(128))) pthread_mutex_t swapping;
    size_t current; /* under `swapping` */
    uint64_t swaps_begun, latest_swap_made;

    __attribute__((aligned(128))) pthread_mutex_t injecting;
    uint64_t injection; /* odd while a fault may be set */

    stress_actor actors[STRESS_MOST_THREADS];
} stress_state;

#define STRESS_COUNT(actor, name, amount)                                                          \
    __atomic_store_n(&(actor)->counts->name, (actor)->counts->name + (amount), __ATOMIC_RELAXED)

static inline size_t stress_below(stress_actor *actor, size_t bound)
{
    return work_below(work_random(&actor->random), bound);
}

/* block_operations.c. Each verifies what it touches. A slot that is to be filled may stay empty. */
void stress_block_create(stress_actor *actor, stress_block *slot);
void stress_block_resize(stress_actor *actor, stress_block *slot);
void stress_block_verify(stress_actor *actor, const stress_block *block);
void stress_block_destroy(stress_actor *actor, stress_block *slot);

/* control_operations.c: what a program does to memsys while its other threads allocate. */
void stress_try_swap(stress_actor *actor);
/* With no block live and the other actors waiting, when a refusal is a failure. */
void stress_force_swap(stress_actor *actor, size_t backend);
void stress_disturb_stats(stress_actor *actor);
/* Sets a fault, or clears the one that is set. */
void stress_toggle_injection(stress_actor *actor);

/* twin_backend.c. Adds a second backend for the lone allocator. */
memsys_status stress_add_twin(stress_state *state);

/* rounds.c. Runs the plan, and returns only if all was well. */
void stress_run(stress_exchange *shared, const memsys_backend *const *backends, size_t count);
