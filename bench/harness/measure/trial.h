/* A trial runs the user's program on each allocator, in shuffled rounds, and gives ordinary rows.
 */
#ifndef HARNESS_TRIAL_H
#define HARNESS_TRIAL_H

#include "results/row.h"
#include "subjects/allocators.h"

typedef struct trial {
    text_list arguments;
    const char *input;         /* for standard input; may be NULL */
    allocator_list allocators; /* the reference first */
    bool with_shim;
    int64_t rounds, warm_ups, seed, timeout_ns;
} trial;

/* As it would be typed. */
const char *trial_command(const trial *wanted);
int64_t trial_samples(const trial *wanted);
/* Fewer rows than that, if it is interrupted. Gives up if the shim does not take effect. */
row_list trial_run(const trial *wanted);

#endif
