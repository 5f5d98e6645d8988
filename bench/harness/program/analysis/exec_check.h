/* The checks of a comparison of two reports, and what the files that make them share. */
#pragma once

#include "benchmark/analysis/comparison.h"
#include "program/analysis/stack_changes.h"

typedef struct changed_stack {
    const route_change *route;
    const char *how;      /* new, more, less or gone */
    bool fails;           /* by itself, as a leak does */
    double before, after; /* in the check's unit; NaN if the file's list ends before it */
    double rise;          /* the least that it can be, or the least fall */
} changed_stack;

check exec_check_new(aspect which, figure_unit unit);
/* By the threshold. */
verdict exec_verdict_of(const comparison *whole, double before, double after);
void exec_check_add(comparison *whole, check result);
/* Makes the check inconclusive, and keeps the comparison from passing. */
void exec_check_refuse(check *result, const char *reason);
void exec_check_sort_stacks(check *result);

/* exec_leak_checks.c and exec_claims.c. */
void exec_check_leaks(comparison *whole);
void exec_list_claims(comparison *whole);
