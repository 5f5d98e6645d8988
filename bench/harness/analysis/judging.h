/* The steps of a comparison, for comparison.c. */
#ifndef HARNESS_JUDGING_H
#define HARNESS_JUDGING_H

#include "analysis/comparison.h"

/* Fills `cells`. Those with both sides and no reason can be compared; the rest have a verdict. */
void judging_match(comparison *whole);

check judging_new_check(aspect which);
void judging_add(judgement *item, check result);

static inline bool judging_is_comparable(const judgement *item)
{
    return item->before && item->after && !item->reason;
}

/* These need no statistics, and come with their verdicts. */
void judging_check_facts(const comparison_rules *rules, judgement *item);
/* Why the two sides did not do the same work although their settings agree, or NULL. */
const char *judging_other_work(const comparison_rules *rules, const judgement *item);

/* These get their verdicts from judging_decide, once all of them are known. */
void judging_check_measures(const comparison_rules *rules, judgement *item);
/* Fills `overall`. */
void judging_check_overall(comparison *whole);
void judging_decide(comparison *whole);

#endif
