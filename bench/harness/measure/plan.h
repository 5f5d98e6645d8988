/* A plan is the cells of a run, in groups whose samples will be compared. */
#ifndef HARNESS_PLAN_H
#define HARNESS_PLAN_H

#include "measure/worker/exchange.h"
#include "results/row.h"
#include "subjects/allocators.h"
#include "subjects/specs.h"

/* What the user asked for, parsed. */
typedef struct plan_wishes {
    allocator_list allocators;
    allocator reference;
    spec_list specs;
    bool specs_were_named; /* then one that cannot run is an error, and not just left out */
    size_t *threads;
    size_t thread_counts;
    bool modes[MODE_COUNT];
    bool passes[PASS_CENSUS];
    int64_t rounds, seed, timeout_ns, retakes, sample_bytes;
    double scale;
    bool verify, use_hyperfine;
    fault fault;
    int64_t shard, shards; /* from 1 */
} plan_wishes;

typedef struct plan_cell {
    const allocator *allocator;
    sample_mode mode;
} plan_cell;

typedef struct plan_group {
    const spec *spec;
    const char *text, *params; /* for the worker, and for the rows */
    size_t threads;
    sample_pass pass;
    bool peak_is_known;
    plan_cell *cells; /* the reference among them; an allocator's modes stand together */
    size_t count;
} plan_group;

typedef struct plan {
    const plan_wishes *wishes;
    row common; /* the columns that every row shares */
    plan_group *groups;
    size_t count;
    int64_t samples;
    text_list notes; /* what was left out, and why */
} plan;

bool plan_make(const plan_wishes *wishes, int64_t available_memory, plan *made, problem *error);
bool plan_is_reference(const plan_cell *cell);
/* A timeline is drawn once; every other group runs in every round. */
int64_t plan_rounds(const plan *planned, const plan_group *group);

/* Fills `order` with 0 to count - 1, shuffled. */
void plan_shuffle(size_t *order, size_t count, uint64_t *random);
/* The same for a group's cells, but an allocator's modes stay next to each other. */
void plan_shuffle_cells(const plan_group *group, size_t *order, uint64_t *random);

#endif
