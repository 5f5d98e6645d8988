/* Does a running program keep growing, and where? Each stack's live bytes, their sum, and RSS are
 * judged by trend.h. Unlike a workload between passes, a server is seen in the middle of its work,
 * so a series that goes down as well as up has two floors. Over its last four windows it must rise
 * by more than it ever fell. And in each it must rise by more than chance: n blocks or samples that
 * come and go wander by the square root of n. */
#ifndef HARNESS_GROWTH_H
#define HARNESS_GROWTH_H

#include "program/analysis/history.h"
#include "statistics/trend.h"

#include <stdbool.h>

typedef struct growth_of_stack {
    size_t stack;
    double live_bytes; /* at the latest point */
    trend rise;
} growth_of_stack;

typedef struct growth {
    trend_verdict verdict;
    bool lacks_points; /* it is TREND_TOO_FEW although the history is long enough */
    bool by_program;   /* live bytes grow */
    bool by_allocator; /* RSS grows by more than they explain */
    double seconds, warm_up_seconds;
    trend live, resident;
    /* The growing stacks, fastest first. Without one, those that are unsettled, largest first. */
    growth_of_stack *stacks;
    size_t count;
    /* Unless it grows: for how long it has allocated next to nothing, if that is long enough to
     * hide a leak, and otherwise 0; and the stack that grew fastest until then, or NULL. */
    double idle_seconds;
    const growth_of_stack *until_idle;
} growth;

/* A history of less than `fewest_seconds` is TREND_TOO_FEW. `sample_bytes` is what one sample
 * stands for, or 0 if every block was seen. */
growth growth_judge(const history *past, double fewest_seconds, double sample_bytes);

#endif
