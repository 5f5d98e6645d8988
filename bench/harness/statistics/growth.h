/* Does memory keep growing, and whose fault is it? This is the one verdict of `soak` and of
 * `exec --watch`. Each stack's live bytes, their sum, and RSS are judged by trend.h. So are
 * the parts of RSS, and the stacks of those that the program maps. Bytes that only move from one
 * stack to another are no growth.
 *
 * Unlike a workload between passes, a server is seen in the middle of its work, which adds two
 * rules. A series that goes down as well as up must rise by more than it ever fell, and in each
 * window by more than chance: n blocks or samples that come and go wander by the square root of n.
 * And a leak shows only under load, so time in which the program was idle is no evidence. */
#pragma once

#include "statistics/resident.h"
#include "statistics/trend.h"

#include <stdbool.h>

/* RSS moves in steps, so that a smaller rise between two windows says nothing. */
enum { GROWTH_RESIDENT_FLOOR = 128 << 10 };

typedef struct growth_point {
    double seconds;
    double live_bytes, live_blocks;
    double resident, anonymous;   /* bytes; the second leaves out files' pages, and is judged */
    double allocs, cpu_seconds;   /* so far */
    double files;                 /* judged apart, as the kernel drops them when the rest grows */
    bool has_parts;               /* a split is slow, so some points may have none */
    double parts[RESIDENT_PARTS]; /* NaN for those that are not told apart */
    double processes;
} growth_point;

/* What one stack accounts for: the size of its live blocks, or its resident bytes in one part. */
typedef struct growth_stack_series {
    float *bytes;       /* at each point; NULL if it had none at any */
    double block_bytes; /* the mean size of its blocks, when it last had some; 0 if not known */
    size_t stack;
    resident_part part;
} growth_stack_series;

typedef struct growth_series {
    const growth_point *points; /* the earliest first */
    size_t count;
    const growth_stack_series *stacks;
    size_t stack_count;
    const growth_stack_series *holders; /* they have bytes only at the points that have parts */
    size_t holder_count;
} growth_series;

typedef struct growth_rules {
    double fewest_seconds;  /* of work, for a verdict */
    double warm_up_seconds; /* 0 for a quarter of the work */
    double resident_floor;
    double sample_bytes; /* what one sample stands for, or 0 if every block was seen */
    bool is_in_mid_work;
    bool parts_overlap; /* they count a page in each process that has it */
    bool may_swing;     /* the first rule of mid-work holds, as where threads race for memory */
} growth_rules;

typedef struct growth_of_stack {
    size_t stack;
    double bytes; /* at the latest point */
    trend rise;   /* without an interval if it was split too seldom, or rises unevenly */
    resident_part part;
    bool is_resident; /* the bytes are that part's, and not the size of live blocks */
} growth_of_stack;

typedef struct growth {
    trend_verdict verdict;
    bool lacks_points; /* it is TREND_TOO_FEW although the work was long enough */
    bool by_program;   /* live bytes grow */
    bool by_allocator; /* RSS grows by more than they explain */
    double seconds, warm_up_seconds;
    double idle_seconds; /* of `seconds`, those that were left out */
    trend live, resident, files, processes;
    double smallest_seen_in_parts; /* bytes an hour; NaN if one rose and has levelled off */
    bool has_several_processes;
    bool lacks_splits; /* for the parts to have points in every window */
    /* Of live bytes an hour, if they grow. One stack can grow while their sum does not. */
    double program_rate;
    double part_rates[RESIDENT_PARTS]; /* bytes an hour of each part that grows, or else 0 */
    /* The growing stacks, fastest first. Without one, those that are unsettled, largest first. */
    growth_of_stack *stacks;
    size_t count;
    /* It grew for as long as it allocated, but that is too little to call it growing. */
    bool grew_while_allocating;
    /* If it is not 0, the growth is that of so many single processes, and not of their sum. */
    size_t workers;
    bool has_doubtful_workers; /* which is the only reason that it is not steady */
} growth;

/* The result's list of stacks is in the arena. */
growth growth_judge(growth_series past, growth_rules rules);
/* RESIDENT_NO_PART if none is known to grow. */
resident_part growth_fastest_part(const growth *found);
/* The smallest rate that would have been seen in any part, or NaN. */
double growth_smallest_seen(const growth *found);
