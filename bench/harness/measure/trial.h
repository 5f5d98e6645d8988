/* The executor of programs: a trial runs the user's own on each allocator, for ordinary rows. */
#ifndef HARNESS_TRIAL_H
#define HARNESS_TRIAL_H

#include "measure/schedule.h"

typedef struct trial {
    text_list arguments;
    const char *input;         /* for standard input; may be NULL */
    allocator_list allocators; /* the reference first */
    bool with_shim;
    int64_t rounds, warm_ups, seed, timeout_ns;
} trial;

/* As it would be typed. */
const char *trial_command(const trial *wanted);
/* Running it gives up if the shim does not take effect. */
schedule trial_schedule(trial *wanted);

#endif
