/* The one report of a program. A run, a snapshot and a saved file all fill it, and whatever judges,
 * prints, draws or compares sees nothing else. report_json.c lists every member, so a saved report
 * reads as the live one did.
 *
 * It is plain data in the arena. Amounts are whole numbers, and NaN where they are not known. */
#pragma once

#include "preload/misuse_kind.h"
#include "process/ending.h"
#include "profile/analyse/snapshot.h"
#include "statistics/resident.h"
#include "subjects/shim/shim.h"
#include "trace/trace.h"

/* What one stack, or one site, accounts for. */
typedef struct report_group {
    const memsys_profile *frames; /* the same for all groups of a list */
    memsys_stack stack;           /* a site has only its `site` */
    size_t number;                /* of the stack, while it is collected */
    double count, bytes;          /* it counts blocks, or calls */
    union {
        double temporary; /* of the calls */
        struct {
            memsys_block_kind kind;
            uint32_t thread; /* 0 if it is not known */
            bool has_other_threads;
            const char *tag;    /* "" for none */
            text_list commands; /* of the processes that have the blocks */
            int64_t stacks;     /* that a site stands for */
        } leak;
        struct {
            double rate, low, high; /* bytes an hour, with a 95% interval */
            double lost, reachable; /* bytes, by a snapshot's scan; both are 0 without one */
        } rise;
    };
    resident_part part; /* in the groups of `resident` and of `growth` */
} report_group;

typedef struct report_groups {
    report_group *items;
    size_t count;
} report_groups;

/* A function in a flame graph. Its callees follow it, the widest first. */
typedef struct report_box {
    int depth;
    double value;
    const char *name;
    bool is_plumbing;
} report_box;

typedef struct report_graph {
    report_box *items;
    size_t count;
    double least; /* that gets a box; 0 if none is left out */
} report_graph;

/* The stacks by one weight. In the second graph a box is followed by its callers. */
typedef struct report_view {
    bool is_measured;
    report_graph top_down, bottom_up;
} report_view;

/* What is live, what was at the peak, or what was allocated. */
typedef struct report_measure {
    bool is_measured, is_estimated;
    double count, bytes, temporary, samples; /* of all stacks, listed or not */
    double error_bytes;                      /* by which the true peak can be higher */
    pid_t pid;                               /* of the process that had the peak */
    double resident;                         /* beside what is live */
    report_groups groups;                    /* the largest stacks */
    report_groups sites;                     /* all of them, the largest first */
    /* Of all stacks, if some are not listed. Only what was allocated has the last two. */
    report_view view, by_bytes, by_temporary;
} report_measure;

/* Bytes by part. A part that was not told apart is NaN, and its bytes are in another. */
typedef struct report_parts {
    bool is_measured;
    double of[RESIDENT_PARTS];
} report_parts;

typedef struct report_resident {
    bool is_measured;
    double seconds; /* at which it was read */
    double bytes; /* the kernel's figure, with explicit huge pages; the parts should add up to it */
    double swapped;      /* these bytes are not resident, and in no part */
    bool has_quarantine; /* whose freed blocks count as pinned or retained */
    report_parts parts;
    report_groups sites;  /* all of them, the largest first */
    report_groups groups; /* the largest of every part, the largest first */
} report_resident;

typedef struct report_amount {
    double blocks, bytes;
} report_amount;

typedef enum report_charge { CHARGES_ALL, CHARGES_LOST } report_charge;

typedef struct report_leaks {
    bool is_measured;
    report_charge charge;
    report_amount charged, lost, indirect, reachable, unknown, suppressed;
    report_amount budget; /* NaN is no limit */
    int64_t loader_blocks;
    double stopped_seconds; /* the longest that a snapshot's scan held a process; otherwise NaN */
    bool is_over_budget;
    bool is_incomplete;   /* something that could be charged was missed */
    text_list unscanned;  /* a sentence for each cause */
    report_groups groups; /* all that are neither suppressed nor the loader's, the lost first */
} report_leaks;

/* A stack that is not known has no frames. */
typedef struct report_misuse {
    report_group at, allocated, freed;
    segment_misuse_kind kind;
    double count;
    const char *detail;
    text_list commands;
} report_misuse;

typedef struct report_misuses {
    report_misuse *items;
    size_t count;
    bool is_measured;
    bool is_incomplete; /* a bad free could not be told from that of a block with no record */
} report_misuses;

/* For misuse, the blocks are calls. */
typedef struct report_suppression {
    const char *pattern;
    report_amount suppressed;
} report_suppression;

typedef enum report_trend { GROWTH_TOO_SHORT, GROWTH_STEADY, GROWTH_GROWING } report_trend;

typedef struct report_growth {
    bool is_measured;
    report_trend verdict;
    const char *cause, *detail;
    double seconds, warm_up_seconds, idle_seconds;
    int64_t workers;
    double rate, resident_rate, smallest_seen; /* bytes an hour */
    resident_part part;                        /* that grows fastest, or RESIDENT_NO_PART */
    double part_rate;                          /* its bytes an hour */
    report_groups groups;                      /* of every part, the fastest first */
} report_growth;

typedef struct report_point {
    double seconds, live_bytes, resident;
    report_parts parts;
} report_point;

typedef struct report_series {
    report_group site;
    double *live_bytes; /* at each point of the timeline */
    size_t count;
} report_series;

typedef struct report_profile {
    bool is_measured;
    uint64_t samples, dropped;
    const char *summary; /* its largest sites, as a table in text */
} report_profile;

typedef struct report_trace {
    bool is_measured;
    const char *file;
    trace_totals totals;
} report_trace;

typedef struct program_report {
    int format;
    const char *tool_version;
    text_list command;
    const char *allocator, *allocator_version, *allocator_tuning;
    double exit_status, signal; /* once it has ended, it has one of them */
    double seconds;             /* so far, while it runs */
    bool is_running;
    bool is_concluded; /* it runs on, but the watch of `snapshot` is over */
    /* From the kernel's files alone: it has no counts but its processes, and no stacks. */
    bool is_from_outside;
    const char *exec_command; /* then a line for a shell, which would get those */
    bool was_ended;           /* by --duration */
    bool is_debugged;
    bool has_peak; /* in the counts, by usable size */
    bool lacks_stacks, lacks_rss;
    int64_t top;     /* how many stacks or sites are printed; 0 is all */
    text_list scope; /* the paths under which programs are judged; all are without any */
    shim_counts counts;
    text_list warnings; /* what the figures leave out or cannot tell, a clause each */

    report_profile profile;
    report_trace trace;
    report_leaks leaks;
    report_misuses misuse;
    report_suppression *suppressions; /* every pattern, in the files' order */
    size_t suppression_count;
    report_growth growth;
    report_resident resident;
    report_measure live, peak, allocations;
    report_point *points;
    size_t point_count;
    report_series *series; /* of the sites that held most */
    size_t series_count;
} program_report;

/* As JSON spells them. Each ends with NULL. */
extern const char *const report_endings[], *const report_trends[], *const report_misuse_kinds[];

/* Takes a figure for each part. */
report_parts report_parts_of(const double *bytes);
double report_parts_sum(const report_parts *parts);

const process_outcome *report_ending(const program_report *report);
/* After --duration, only a crash is a failure. */
bool report_has_failed(const program_report *report);
/* How many of so many stacks or sites are printed. */
size_t report_shown(const program_report *report, size_t count);

/* "parse(char const*) at main.cpp:12", with a short name. */
const char *report_show_site(const report_group *group);
/* The first frame outside the standard library and allocation wrappers, or NULL. */
const memsys_frame *report_site(const report_group *group);
/* The number of each group's site, from 0 and below *count. */
size_t *report_number_sites(report_groups groups, size_t *count);
void report_add_group(report_group *sum, const report_group *more);
/* The largest first, without those that have nothing. It works in place. */
report_groups report_rank(report_groups groups, bool by_count);
report_groups report_sum_by_site(report_groups groups, bool by_count);

/* The leaks of each site, kind and tag, with the stack that has most of them. The lost come first.
 */
report_groups report_leak_sites(report_groups groups);
/* Those that were applied to the profile. */
void report_add_suppressions(program_report *report, const memsys_profile *profile);
size_t report_count_in_scope(const program_report *report);

/* Of a growing stack: "lost" if most of its bytes are, else "reachable"; "" without a scan. */
const char *report_rise_kind(const report_group *group);
bool report_is_lost(const report_group *group);
/* Whether some blocks are not known to be lost or reachable. */
bool report_has_unknown(const report_leaks *leaks);
/* Whether some blocks that could be charged are in no group. */
bool report_lacks_blocks(const report_leaks *leaks);
/* Whether everything that could be charged was judged. */
bool report_judges_all(const report_leaks *leaks);

static inline double report_value(const report_group *group, bool by_count)
{
    return by_count ? group->count : group->bytes;
}
