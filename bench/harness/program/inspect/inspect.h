/* What the tools for a program take from a session of the shim, beyond its counts. */
#pragma once

#include "subjects/shim/session.h"

typedef struct shim_misuse {
    const shim_process *process;
    segment_misuse_kind kind;
    int64_t count;
    const char *detail;
} shim_misuse;

/* Where it happened, where the block was allocated, and where it was freed. */
enum { SHIM_MISUSE_STACKS = 3 };

typedef struct shim_misuses {
    shim_misuse *items;
    size_t count;
    memsys_profile *stacks; /* resolved, with a record for each stack of each item */
    bool is_incomplete;     /* some blocks had no record */
} shim_misuses;

/* Traces the program, which has yet to call exec, and all its descendants. The context is the
 * session. Stop before the last shim_read. */
void shim_follow(pid_t program, void *context);
void shim_stop_following(void *context);

/* The samples of all processes, or the blocks that they had not freed when they ended. Its
 * stacks are resolved. Where blocks and counters disagree, the counts get a problem. */
memsys_profile *shim_read_profile(shim_session *session, shim_counts *counts, bool samples);
/* With `leaks`. The caller frees the profile. */
shim_misuses shim_read_misuse(shim_session *session, const shim_counts *counts);
/* With `leaks`: stops each process that still runs, gives its blocks their kinds and lets it go on.
 * If it `is_last`, that stands instead of the scan at its end. */
typedef struct shim_scan {
    shim_counts counts; /* with only those processes */
    int64_t longest_stop_ns;
} shim_scan;
shim_scan shim_scan_running(shim_session *session, bool is_last);

/* At that offset in its segment_process. */
void session_write_slot(const shim_session *session, uint32_t index, size_t offset,
                        const void *value, size_t size);

/* The job gets its guide and its store from the slot. A scan that was made is never replaced. */
memsys_scan_outcome session_scan(const shim_session *session, uint32_t index, memsys_scan_job job);
void session_note_scan(const shim_session *session, uint32_t index, uint32_t outcome);

/* Drops the frame of operator new, with which every stack of a C++ program would start. */
void session_hide_operator_new(const memsys_profile *profile, memsys_stack *stack);

/* Resolves all its stacks, without that frame. */
void session_resolve(memsys_profile *profile);
