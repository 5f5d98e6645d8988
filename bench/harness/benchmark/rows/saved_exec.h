/* What `exec --json` wrote, read back. Keys that an older file lacks count as not measured, and
 * keys that are not known are passed over. Time and memory are linear in the size. */
#pragma once

#include "process/ending.h"
#include "profile/analyse/snapshot.h"
#include "subjects/shim/shim.h"

#define SAVED_EXEC_MOST_BYTES (INT64_C(512) << 20)

typedef struct saved_group {
    memsys_stack stack;     /* of the file's `frames` */
    memsys_block_kind kind; /* for a leak */
    double count, bytes;    /* blocks or calls; for growth, no count and bytes an hour */
} saved_group;

/* Figures by stack. A file may list only the largest groups. */
typedef struct saved_groups {
    bool is_measured, is_estimated;
    double count, bytes; /* of all, listed or not */
    saved_group *items;
    size_t listed;
} saved_groups;

typedef struct saved_leaks {
    saved_groups groups; /* the totals are of what was charged */
    bool only_lost, is_over_budget;
    bool lacks_blocks; /* some that could be charged are in no group */
    bool has_unknown;  /* some are not known to be lost or reachable */
    double suppressed_bytes;
    text_list unscanned;
} saved_leaks;

typedef struct saved_point {
    double seconds, live_bytes, resident;
} saved_point;

typedef struct saved_exec {
    text_list command, warnings;
    allocator allocator; /* its label, version and tuned_by */
    process_outcome outcome;
    bool was_ended; /* by --duration */
    bool has_peak;  /* in the counts, by usable size */
    bool lacks_stacks;
    shim_counts counts;
    /* From its own outcome, or NULL: the first claim that was not judged, and the first that failed
     * for another cause than leaks or growth. */
    const char *doubt, *failure;

    /* Only its frames are filled in, and in the arena: it is not for the library to free. */
    memsys_profile frames;
    saved_leaks leaks;
    saved_groups peak, allocations, live, growth;
    double peak_error;
    const char *growth_verdict, *growth_detail; /* "" unless it was watched */
    saved_point *points;
    size_t point_count;
} saved_exec;

/* Whether the text starts as JSON does, and so is no CSV. */
bool saved_exec_is_json(const char *text, size_t length);
/* Takes UTF-8, which the result does not point into. NULL for bad input; it never exits on that. */
const saved_exec *saved_exec_parse(const char *name, const char *text, size_t length,
                                   problem *error);

/* How exec's JSON spells a process's end, and a problem. */
extern const char *const saved_exec_endings[SHIM_RUNNING + 1];
extern const char *const saved_exec_problems[SHIM_UNRECORDED + 1];

static inline bool saved_group_is_lost(const saved_group *group)
{
    return group->kind == MEMSYS_KIND_LOST || group->kind == MEMSYS_KIND_INDIRECT;
}
