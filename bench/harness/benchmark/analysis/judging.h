/* The steps of a comparison, in the order in which comparison.c takes them. None calls it back. */
#pragma once

#include "benchmark/analysis/judgement.h"

/* Fills `cells`. Those with both sides and no reason can be compared; the rest have a verdict. */
void judging_match(comparison *whole);

static inline bool judging_is_comparable(const judgement *item)
{
    return item->before && item->after && !item->reason;
}

static inline bool judging_needs_no_reference(const comparison_rules *rules)
{
    return rules->absolute || rules->paired;
}

/* These need no statistics, and come with their verdicts. */
void judging_check_exact(const comparison_rules *rules, judgement *item);
void judging_check_instructions(const comparison_rules *rules, judgement *item);
/* How far off a count can be, if it is one of those that a spreadsheet rounded. */
double judging_slack(int64_t count, double rounding);
/* Why the two sides did not do the same work although their settings agree, or NULL. */
const char *judging_other_work(const comparison_rules *rules, const judgement *item);

/* These get their verdicts from judging_decide, once all of them are known. */
void judging_check_times(const comparison_rules *rules, judgement *item);
void judging_check_resources(const comparison_rules *rules, judgement *item);
void judging_check_stalls(const comparison_rules *rules, judgement *item);
/* Adds the check of the item's `stalls`, if they cost more than the threshold. */
void judging_add_stalls(const comparison_rules *rules, judgement *item, bool advice);
/* Returns whether BASE has any. */
bool judging_check_metrics(const comparison_rules *rules, judgement *item);
/* Fills `overall`. */
void judging_check_overall(comparison *whole);
void judging_decide(comparison *whole);

/* Fills `instructions`, and marks the advice that counts replace. */
void judging_stand_in(comparison *whole);

/* Fills `causes`. */
void judging_find_causes(judgement *item);
/* Fills `claims`. */
void judging_list_claims(comparison *whole);

/* Makes the check a test of a difference of logarithms. */
void judging_test_ratio(check *result, measurement logarithm, double threshold);
/* A sample that is no evidence of time. Sides that take turns lose their CPU alike, so theirs all
 * count. */
bool judging_is_disturbed(const comparison_rules *rules, const row *sample);
/* The logarithm of the reference's own time in NEW over BASE; 0 without one. */
double judging_reference_shift(const comparison_rules *rules, const judgement *item);
/* Lets the check drift by so much, up or down by its sign, because of such a shift. */
void judging_allow_drift(check *result, double drift, double shift);
/* For a program's own figure in two runs, where nothing shows how the machine changed. */
void judging_allow_any_drift(check *result);
/* How the machines of the two sides differ in what bears on time, or on memory; NULL if not. */
const char *judging_other_machine(const judgement *item, bool for_memory);
