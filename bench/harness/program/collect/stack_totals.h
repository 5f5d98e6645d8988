/* What the processes of a session have allocated by stack, read from their thread totals while they
 * run and without stopping them. Stacks that are the same in several processes have one number.
 *
 * A set of totals keeps nothing in the arena, and grows only with the distinct stacks. */
#pragma once

#include "profile/analyse/resolve.h"
#include "program/collect/resident_split.h"
#include "subjects/shim/shim.h"

typedef enum stack_totals_measure {
    STACK_TOTALS_ALLOCS, /* with reallocs */
    STACK_TOTALS_BYTES,
    STACK_TOTALS_TEMPORARY,
    STACK_TOTALS_SAMPLES,
    STACK_TOTALS_UNFREED_BLOCKS, /* also in the processes that have ended */
    STACK_TOTALS_UNFREED_BYTES,
    STACK_TOTALS_LIVE_BLOCKS, /* in those that run */
    STACK_TOTALS_LIVE_BYTES,
    STACK_TOTALS_PEAK_BLOCKS, /* in the process with the highest peak */
    STACK_TOTALS_PEAK_BYTES,
    STACK_TOTALS_MEASURES
} stack_totals_measure;

typedef struct stack_totals_amounts {
    double of[STACK_TOTALS_MEASURES];
} stack_totals_amounts;

typedef struct stack_totals_live {
    double bytes, blocks;
} stack_totals_live;

/* One process, as the latest reading found it. */
typedef struct stack_totals_process_state {
    uint32_t slot;        /* names it from one reading to the next */
    bool has_ended;       /* and then this is the last that is heard of it */
    bool was_killed;      /* it ended without exit or exec */
    bool is_from_outside; /* it has no shim, and so neither allocs nor stacks */
    double anonymous_bytes, allocs, cpu_seconds;
    /* By the stack's number. Once it has ended, this is what it never freed. */
    const stack_totals_live *live;
    size_t stack_count;
    const resident_split *split; /* NULL unless this reading made one */
} stack_totals_process_state;

typedef void stack_totals_observer(const stack_totals_process_state *process, void *context);

typedef struct stack_totals {
    MEMSYS_LIST(stack_totals_amounts) amounts; /* by the stack's number */
    stack_totals_amounts total;
    bool is_sampled;
    bool is_partial; /* a store was full, or could not be read */
    /* Some process is in a pid namespace of its own. RSS is then not known, and stays 0. */
    bool has_foreign_ids;
    size_t running; /* processes */
    /* Of those, in bytes. The second has swap, but neither files' pages nor the shim's records.
     * With an observer, the last two count once a page that a fork or a file has in common. */
    int64_t resident, anonymous, files;
    resident_split split; /* from the latest reading that was asked for one */
    double cpu_seconds;   /* of all processes, up to the last reading that found each running */
    pid_t peak_pid;
    int64_t peak_error; /* the most bytes by which the true peak can be higher, if not sampled */
    memsys_profile *profile; /* the stacks */

    /* The caller's to set. It hears of each process in each reading, once there is more than
     * one. */
    stack_totals_observer *observer;
    void *observer_context;

    /* The rest is for the files that include watched_process.h. */
    shim_session *session;
    bool discards;
    bool lacks_addresses; /* to keep every store mapped */
    uint32_t slots;
    pid_t awaited; /* the process that waits for this reading, or 0 */
    int64_t highest_peak, file_shares;
    MEMSYS_LIST(struct watched_process) processes;
    MEMSYS_LIST(stack_totals_amounts) ended;
    stack_totals_process_state current;
    resident_split current_split;
    MEMSYS_LIST(stack_totals_live) current_live;
    MEMSYS_LIST(memsys_store_ref) pages;
    memsys_dictionary module_keys, stack_keys;
    memsys_resolver resolver;
} stack_totals;

/* With `discards`, the records of a process that has exited are given back once they are read. */
void stack_totals_open(stack_totals *all, shim_session *session, bool discards);
/* To split RSS takes a walk over every page and every block. */
void stack_totals_take(stack_totals *all, bool splits);
/* Until this is switched off, a process may wait at its end for a reading that splits. */
void stack_totals_offer_last_look(stack_totals *all, bool offers);
/* If one waits, takes that reading, lets the process go as early as it can, and returns true. */
bool stack_totals_take_last_look(stack_totals *all);
/* Returns the frames that it has found, for the caller to free. */
memsys_profile *stack_totals_close(stack_totals *all);
/* The bytes that a sample of a small block stands for, or 0 if every block is counted. */
double stack_totals_sample_bytes(const stack_totals *all);

/* Gives the stack its site: the first frame outside the standard library and allocation wrappers.
 */
void stack_totals_find_site(stack_totals *all, size_t stack);
/* The stack with its site and its frames. It lasts until the next call of any function here. */
const memsys_stack *stack_totals_stack(stack_totals *all, size_t stack);
/* For the library's writers. The totals still own it. */
memsys_profile *stack_totals_as_profile(stack_totals *all);
