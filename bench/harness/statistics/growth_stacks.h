/* Judges stacks one by one, so that the swings of one hide no other. */
#pragma once

#include "statistics/growth_line.h"

typedef struct stacks_question {
    const growth_stack_series *stacks;
    size_t count;
    double floor_bytes, sample_bytes;
    trend resident; /* of the whole */
} stacks_question;

typedef struct stacks_finding {
    trend_verdict gravest;
    growth_of_stack *stacks; /* those that have that verdict, unless it is steady; in the arena */
    size_t count;
    double variance; /* of the sum of all, by chance */
    bool has_array;
} stacks_finding;

stacks_finding growth_judge_stacks(stacks_question asked, growth_line *line);
/* Those that grow come first, by their rates, and then the others by their size. */
void growth_sort_stacks(growth_of_stack *stacks, size_t count);
