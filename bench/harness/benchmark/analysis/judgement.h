/* What a comparison is made of. A check tests one aspect of a cell, and a judgement is a cell's
 * checks with the verdict that they come to. */
#pragma once

#include "base/problem.h"
#include "base/text.h"
#include "benchmark/analysis/cells.h"
#include "benchmark/rows/metrics.h"
#include "outcome/claims.h"
#include "statistics/stalls.h"
#include "statistics/statistics.h"

/* With fewer, nothing is trimmed, and one stray sample decides. */
enum { COMPARISON_FEWEST_ROUNDS = 5 };
/* Unless it is strict, a pass rules out a rise of so many thresholds. */
enum { COMPARISON_BOUND = 3 };

/* Worst first. A check has one of worse, inconclusive, better, bounded and same. */
typedef enum verdict {
    VERDICT_WORSE,
    VERDICT_MISSING, /* from NEW */
    VERDICT_INCONCLUSIVE,
    VERDICT_NOT_COMPARABLE,
    VERDICT_BETTER,
    VERDICT_BOUNDED, /* not known to be within the threshold, but below the bound */
    VERDICT_SAME,
    VERDICT_ADDED,     /* only in NEW */
    VERDICT_NOT_TIMED, /* a reference, or a pass that is no timing, with nothing else to say */
    VERDICT_COUNT
} verdict;

typedef enum aspect {
    ASPECT_HEALTH, /* status, live blocks and the swap guard */
    ASPECT_ALLOCS,
    ASPECT_BYTES,
    ASPECT_FREES, /* of a program, as its allocs less its frees */
    ASPECT_INSTRUCTIONS,
    ASPECT_SYSTEM_CALLS,
    ASPECT_TIME,
    ASPECT_OWN_TIME, /* of a program, whose reference is the same program */
    ASPECT_STALLS,
    ASPECT_METRIC,
    ASPECT_OWN_METRIC,
    ASPECT_CPU, /* CPU time over wall time */
    ASPECT_MEMORY,
    ASPECT_IDLE_MEMORY,
    ASPECT_FREED_MEMORY,
    ASPECT_RELEASED_MEMORY,
    ASPECT_STEADY_MEMORY,
    ASPECT_RESTED_MEMORY,
    ASPECT_LOADED_MEMORY, /* of a server, after its load */
    ASPECT_RETURN_TIME,
    ASPECT_ALLOC_P99,
    ASPECT_ALLOC_P999,
    ASPECT_FREE_P99,
    ASPECT_FREE_P999,
    ASPECT_STATS_COST, /* on over off, against the same in BASE */
    ASPECT_BUDGET,     /* on over off in NEW, against the budget */
    /* These are of two reports of exec. */
    ASPECT_LOST,
    ASPECT_UNFREED,
    ASPECT_FAILED,
    ASPECT_PEAK,
    ASPECT_GROWTH,
    ASPECT_COUNT
} aspect;

/* The tests of one family share a correction for their number. */
typedef enum aspect_family {
    FAMILY_EXACT,
    FAMILY_TIME,
    FAMILY_STALLS,
    FAMILY_MEMORY,
    FAMILY_LATENCY,
    FAMILY_BUDGET,
    FAMILY_SIDE, /* can make a cell worse, and otherwise has no say */
    FAMILY_COUNT
} aspect_family;

typedef enum figure_unit {
    UNIT_COUNT,
    UNIT_RATIO,
    UNIT_NS,
    UNIT_NS_PER_OP,
    UNIT_BYTES,
    UNIT_OF_METRIC
} figure_unit;

typedef struct check {
    aspect aspect;
    aspect_family family;
    const metric *metric; /* for the aspects of metrics, whose `change` is that of the cost */
    verdict verdict;
    bool advice;          /* taken on unlike machines: it neither fails nor passes anything */
    bool is_replaced;     /* advice for which counts stand in, so that its cell can pass */
    bool lacks_figure;    /* a side does not have it at all, so more rounds would not help */
    const char *reason;   /* may be NULL */
    double before, after; /* each side's own figure */
    figure_unit unit;
    estimate change; /* 0.1 is 10% more, with a 90% interval; NaN where there is no such figure */
    double p_value;  /* corrected for the number of checks; NaN if no test was made */
    /* For a test: the difference (of logarithms, or of bytes), and how far it may go either way. */
    measurement difference;
    double tolerance;
    bool is_ratio;   /* so they are logarithms */
    bool may_exceed; /* the interval reaches above the tolerance */
    /* How much further than that the machine alone could have moved it, and why. */
    double drift_up, drift_down;
    const char *doubt;
    /* For two reports of exec: those that fail, then by how far they moved the check's way. */
    struct changed_stack *stacks;
    size_t stack_count;
} check;

typedef struct judgement {
    const char *title;
    const row *first;
    const cell *before, *after; /* either may be NULL */
    const cell_group *before_group, *after_group;
    size_t pooled; /* for an allocator and mode as a whole, its number of cells; otherwise 0 */
    verdict verdict;
    const char *reason; /* why it is missing or not comparable */
    check *checks;
    size_t check_count;
    const check *deciding; /* NULL if the verdict comes from no check */
    bool goes_by_counts;   /* some check is_replaced */
    stalls stalls;
    text_list causes; /* if it is worse: what else moved, as in "41 times the page faults" */
} judgement;

typedef struct comparison_rules {
    double threshold, overall_threshold, latency_threshold; /* 0.1 is 10% */
    double count_threshold;                 /* likewise, for instructions and system calls */
    double budget;                          /* likewise; NaN for none */
    double memory_floor;                    /* bytes */
    double before_rounding, after_rounding; /* see rows/read.h */
    bool absolute, allow_missing, strict;
    claim_list inputs; /* that all rows and shards are there; see row_claims.h */
    bool paired;       /* the sides took turns in the same rounds, and need no reference */
    bool sequential;   /* the rounds went on until there was a verdict */
} comparison_rules;

typedef struct comparison {
    comparison_rules rules;
    const cell_set *before, *after;
    /* Two reports of exec stand in their place. The program is then the only cell, and `counts` are
     * of its checks. */
    const struct program_report *base_report, *new_report;
    text_list unmeasured; /* the checks that neither report has figures for */
    judgement *cells;     /* worst first */
    size_t count;
    judgement *overall; /* one for each allocator and mode with several timed cells */
    size_t overall_count;
    size_t counts[VERDICT_COUNT]; /* of the cells */
    size_t overall_worse;
    struct {
        size_t all, tested, advice;
        double highest; /* of the intervals' upper ends */
    } timings;
    struct {
        size_t cells;     /* that were counted on both sides, without a mere reference */
        bool stand_in;    /* for all the times that are advice */
        text_list unlike; /* "compiler" and "libc", if they differ */
    } instructions;
    text_list notes;
    const char *refusal; /* why there is nothing to compare, with the remedy; or NULL */
    claim_list claims;
} comparison;

/* It is inconclusive, and has no figures. */
check judging_new_check(aspect which);
void judging_add(judgement *item, check result);
/* What a verdict means for a claim. The `reason` may be NULL. */
void judging_settle(claim *no_worse, const comparison_rules *rules, verdict found,
                    const char *reason);
/* For the claim that there was something to compare, once all others are settled. */
void judging_settle_whole(claim *means_something, const comparison *whole);

bool check_is_of_memory(const check *result);
const char *verdict_name(verdict which);
const char *aspect_name(aspect which);
/* The aspect's name, and the metric's if it has one. */
const char *check_name(const check *result);
