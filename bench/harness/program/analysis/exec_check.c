#include "program/analysis/exec_check.h"

#include <stdlib.h>

check exec_check_new(aspect which, figure_unit unit)
{
    check result = judging_new_check(which);
    result.verdict = VERDICT_SAME;
    result.unit = unit;
    return result;
}

verdict exec_verdict_of(const comparison *whole, double before, double after)
{
    double allowed = whole->rules.threshold * before;
    return after - before > allowed   ? VERDICT_WORSE
           : before - after > allowed ? VERDICT_BETTER
                                      : VERDICT_SAME;
}

void exec_check_add(comparison *whole, check result)
{
    if (result.before > 0)
        result.change.centre = result.after / result.before - 1;
    judging_add(whole->cells, result);
    whole->counts[result.verdict]++;
}

void exec_check_refuse(check *result, const char *reason)
{
    result->verdict = VERDICT_INCONCLUSIVE;
    result->reason = reason;
    result->lacks_figure = true;
}

static int furthest_first(const void *one, const void *other, void *result)
{
    const changed_stack *a = one, *b = other;
    double more = a->rise - b->rise;
    more = ((const check *)result)->verdict == VERDICT_BETTER ? -more : more;
    if (a->fails != b->fails)
        return b->fails - a->fails;
    return more != 0 ? ORDER(0, more) : ORDER(a->route, b->route);
}

void exec_check_sort_stacks(check *result)
{
    if (result->stack_count)
        qsort_r(result->stacks, result->stack_count, sizeof *result->stacks, furthest_first,
                result);
}
