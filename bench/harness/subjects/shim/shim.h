/* Puts programs under the preload shim, and reads back what it counted. */
#pragma once

#include "subjects/allocators.h"

#include <memsys.h>
#include <sys/types.h>

typedef struct shim_session shim_session;

typedef struct shim_request {
    bool stats;      /* without it, only live_blocks and threads are counted */
    bool finds_kept; /* at exit, tell the blocks that libc and libstdc++ keep from the program's */
    bool follows;    /* children that drop our variables, and a copy of memsys in the program */
    bool peak, leaks;
    bool lost;  /* with `leaks`: zero new blocks, so that no leftover hides a leak from the scan */
    bool debug; /* with `leaks`: the library's debug mode */
    text_list scope;  /* real paths; with any, only the programs under them are judged */
    bool only_totals; /* with `leaks`: the stacks are only totalled, so no scan is needed */
    uint64_t sample_bytes;
    double sample_rate;
    bool sums_samples;     /* for totals by stack alone, so that their memory stays bounded */
    size_t recording_size; /* of the recorder's region */
} shim_request;

/* With stats, allocs = frees + live_blocks + blocks_at_exec. `frees` includes `runtime_blocks`. */
#define SHIM_FIGURES(X)                                                                            \
    X(allocs)                                                                                      \
    X(frees)                                                                                       \
    X(reallocs)                                                                                    \
    X(failed)                                                                                      \
    X(bytes_requested)                                                                             \
    X(live_blocks) X(runtime_blocks) X(blocks_at_exec) X(inherited_frees) X(threads)

typedef struct shim_figures {
#define X(name) int64_t name;
    SHIM_FIGURES(X)
#undef X
    int64_t sizes[MEMSYS_SIZE_BUCKETS];
    int64_t live_bytes, peak_bytes; /* with `peak`; the total's peak is the highest process's */
} shim_figures;

typedef enum shim_ending {
    SHIM_EXITED,
    SHIM_REPLACED,  /* by an exec */
    SHIM_CUT_SHORT, /* it never reached exit or _exit */
    SHIM_RUNNING
} shim_ending;

/* One process image: an exec starts another with the same pid. */
typedef struct shim_process {
    pid_t pid, parent;
    text_list command;
    bool is_forked;
    shim_ending ending;
    bool found_kept, is_sandboxed, is_out_of_scope;
    const char *unscanned; /* why its blocks have no kinds; NULL if they have */
    const char *backend;   /* that it chose for its own memsys, and did not get; or NULL */
    const char *allocator, *allocator_version; /* that it links, and is counted on; or "" */
    const char *private_heap; /* whose blocks are not seen, as in "has jemalloc built in"; or "" */
    shim_figures figures;
    int64_t resident;       /* only where it is seen from outside */
    int64_t most_in_flight; /* calls that its end may have cut in two: one in each thread */
    uint32_t slot;
    uint32_t source; /* 1 + that of its stacks among the blocks not freed; 0 if it has none */
} shim_process;

/* A process that ran without being counted. */
typedef struct shim_unseen {
    pid_t pid;
    const char *program, *cause;
} shim_unseen;

typedef enum shim_problem_kind {
    SHIM_CRASH,       /* of a descendant */
    SHIM_UNKNOWN_END, /* it never exited, and nobody saw how it ended */
    SHIM_EXTRA_FREES,
    SHIM_UNRECORDED /* its counters and its records disagree */
} shim_problem_kind;

typedef struct shim_problem {
    shim_problem_kind kind;
    pid_t pid;
    const char *program;
    const char *message; /* goes on from the program's name, as "was killed by SIGSEGV" does */
} shim_problem;

typedef struct shim_counts {
    shim_figures total;
    shim_process *processes;
    size_t process_count;
    size_t unlisted_count; /* ended under a watch, and in the total alone */
    shim_unseen *unseen;
    size_t unseen_count;
    shim_problem *problems;
    size_t problem_count;
    bool is_of_scan; /* it is from shim_scan_running */
} shim_counts;

/* Gives up if the shim is missing or there is no memory to share. */
shim_session *shim_open(const allocator *which, const shim_request *request);
/* NAME=VALUE changes, with the allocator's tuning. They hold until shim_close, need no inherited
 * descriptor, and count every process that has them. */
text_list shim_environment(const shim_session *session);
/* Unique to the session. The second finds it from outside, for one of the session's processes or
 * for its harness, or returns NULL. */
const char *shim_name(const shim_session *session);
const char *shim_name_in(pid_t pid);
#define SHIM_NAME_START "memsys-segment-"
#define SHIM_FILE "libmemsys-preload.so"
/* The zeroed region that the request asked for. */
void *shim_recording_region(shim_session *session);
/* Names the process that must have been counted. Without this, it is the first that was seen. */
void shim_expect(shim_session *session, pid_t pid, const char *program);
/* For a process that the harness itself has waited for. The context is the session. */
void shim_note_ending(pid_t pid, int wait_status, void *context);
/* False if the shim did not take effect, or could not count everything that it saw. */
bool shim_read(shim_session *session, shim_counts *counts, problem *error);
/* Says which process has a heap whose blocks are not seen; NULL if none has. */
const char *shim_private_heap(const shim_counts *counts);
void shim_close(shim_session *session);
