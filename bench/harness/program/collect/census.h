/* What the processes of a session have allocated by stack, read from their tallies while they run
 * and without stopping them. Stacks that are the same in several processes have one number.
 *
 * A census keeps nothing in the arena, and grows only with the distinct stacks. */
#ifndef HARNESS_CENSUS_H
#define HARNESS_CENSUS_H

#include "profile/analyse/resolve.h"
#include "subjects/shim/shim.h"

typedef enum census_measure {
    CENSUS_ALLOCS, /* with reallocs */
    CENSUS_BYTES,
    CENSUS_TEMPORARY,
    CENSUS_SAMPLES,
    CENSUS_UNFREED_BLOCKS, /* also in the processes that have ended */
    CENSUS_UNFREED_BYTES,
    CENSUS_LIVE_BLOCKS, /* in those that run */
    CENSUS_LIVE_BYTES,
    CENSUS_PEAK_BLOCKS, /* in the process with the highest peak */
    CENSUS_PEAK_BYTES,
    CENSUS_MEASURES
} census_measure;

typedef struct census_amounts {
    double of[CENSUS_MEASURES];
} census_amounts;

typedef struct census_live {
    double bytes, blocks;
} census_live;

/* One process, as a census found it. */
typedef struct census_process_state {
    uint32_t slot;   /* names it from one census to the next */
    bool has_ended;  /* and then this is the last that is heard of it */
    bool was_killed; /* it ended without exit or exec */
    double anonymous_bytes, allocs, cpu_seconds;
    const census_live *live; /* by the stack's number; once it has ended, what it never freed */
    size_t stack_count;
} census_process_state;

typedef void census_observer(const census_process_state *process, void *context);

typedef struct census {
    MEMSYS_LIST(census_amounts) amounts; /* by the stack's number */
    census_amounts total;
    bool is_sampled;
    bool is_partial; /* a store was full, or could not be read */
    /* Some process is in a pid namespace of its own. RSS is then not known, and stays 0. */
    bool has_foreign_ids;
    size_t running; /* processes */
    /* Of those, in bytes, without the shim's records. The second leaves out files' pages. */
    int64_t resident, anonymous;
    double cpu_seconds; /* of all processes, up to the last census that found each running */
    pid_t peak_pid;
    int64_t peak_error; /* the most bytes by which the true peak can be higher, if not sampled */
    memsys_profile *profile; /* the stacks */

    /* The caller's to set. It hears of each process in each census, once there is more than one. */
    census_observer *observer;
    void *observer_context;

    /* The rest is census.c's. */
    shim_session *session;
    bool discards;
    bool lacks_addresses; /* to keep every store mapped */
    uint32_t slots;
    int64_t highest_peak;
    MEMSYS_LIST(struct census_process) processes;
    MEMSYS_LIST(census_amounts) ended;
    census_process_state current;
    MEMSYS_LIST(census_live) current_live;
    MEMSYS_LIST(memsys_store_ref) pages;
    memsys_dictionary module_keys, stack_keys;
    memsys_resolver resolver;
} census;

/* With `discards`, the records of a process that has exited are given back once they are read. */
void census_open(census *all, shim_session *session, bool discards);
void census_take(census *all);
void census_close(census *all);
/* The bytes that a sample of a small block stands for, or 0 if every block is counted. */
double census_sample_bytes(const census *all);
void census_amounts_add(census_amounts *sum, const census_amounts *more);

/* What these two return lasts until the next call of any function here. */
/* The stack's first frame outside the standard library and allocation wrappers, or NULL. */
const memsys_frame *census_site(census *all, size_t stack);
/* The stack with its frames. */
const memsys_stack *census_stack(census *all, size_t stack);
/* For the library's writers. It stays the census's. */
memsys_profile *census_as_profile(census *all);

#endif
