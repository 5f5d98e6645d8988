/* The executor of programs: a trial runs the user's own on each allocator, for ordinary rows. */
#pragma once

#include "benchmark/measure/metric_reader.h"
#include "benchmark/measure/schedule.h"
#include "benchmark/measure/server.h"

typedef struct trial {
    const char *name; /* in a suite; otherwise NULL */
    text_list arguments;
    const char *input;         /* for standard input; may be NULL */
    allocator_list allocators; /* the reference first */
    server_plan server;        /* without a load, the program is run to its end */
    metric_reader *metrics;
    bool with_shim;
    bool takes_any_allocator; /* the builds are compared as they are, whatever serves them */
    bool is_timed_apart;      /* tracing has been costly, so every sample is two runs */
    schedule_group *group;    /* set by trial_schedule */
    const row_lines *last_printed[ROW_STREAMS];
    int64_t rounds, warm_ups, seed, timeout_ns;
} trial;

/* Each trial is a case, and the first gives the rounds and the seed. Running the schedule gives up
 * if the shim does not take effect, or if a server or a metric fails in the warm-up, which is on
 * the first contender. A run that cannot be judged makes its round the last. */
schedule trial_schedule(trial *trials, size_t count);
