/* From checks to each cell's verdict, and what those say as a whole. */
#include "benchmark/analysis/comparison.h"

#include "benchmark/analysis/judging.h"
#include "benchmark/analysis/slices.h"

#include <math.h>
#include <stdlib.h>

static verdict binding_verdict(const check *result)
{
    return result->advice ? VERDICT_INCONCLUSIVE : result->verdict;
}

static bool is_timing(const check *result)
{
    return result->family == FAMILY_TIME && result->aspect != ASPECT_STATS_COST;
}

/* The check with the most weight speaks for its cell, and of equals the first, so time comes before
 * memory. Only a time, a latency or instructions can make it "bounded" or "same", or the peak where
 * the time is replaced. */
static int weight_of(const judgement *item, const check *result)
{
    if (result->is_replaced ||
        (result->family == FAMILY_SIDE && binding_verdict(result) != VERDICT_WORSE))
        return 0;
    switch (binding_verdict(result)) {
    case VERDICT_WORSE:
        return 6;
    case VERDICT_INCONCLUSIVE:
        return result->verdict == VERDICT_WORSE ? 5 : 4;
    case VERDICT_BETTER:
        return 3;
    default:
        return is_timing(result) || result->family == FAMILY_LATENCY ||
                       result->aspect == ASPECT_INSTRUCTIONS ||
                       (item->goes_by_counts && result->aspect == ASPECT_MEMORY)
                   ? 1 + (result->verdict == VERDICT_BOUNDED)
                   : 0;
    }
}

static void conclude(judgement *item)
{
    int heaviest = 0;
    for (const check *each = item->checks; each < item->checks + item->check_count; each++) {
        bool counts = item->pooled || judging_is_comparable(item) || each->verdict == VERDICT_WORSE;
        if (counts && weight_of(item, each) > heaviest) {
            heaviest = weight_of(item, each);
            item->deciding = each;
            item->verdict = binding_verdict(each);
        }
    }
    /* Stalls alone, which were found harmless, or times that counts replace. */
    if (item->pooled && !item->deciding) {
        item->deciding = item->checks;
        item->verdict = item->goes_by_counts ? VERDICT_NOT_TIMED : item->deciding->verdict;
    }
    if (item->verdict == VERDICT_WORSE && judging_is_comparable(item))
        judging_find_causes(item);
}

/* A finding is worse than any figure, and times come before memory. */
static double badness_of(const judgement *item)
{
    if (!item->deciding)
        return 0;
    if (item->deciding->aspect == ASPECT_HEALTH)
        return INFINITY;
    double change = isnan(item->deciding->change.centre) ? 0 : item->deciding->change.centre;
    return check_is_of_memory(item->deciding) ? -2 - 1 / (2 + change) : change;
}

static int worst_first(const void *left, const void *right)
{
    const judgement *a = left, *b = right;
    if (a->verdict != b->verdict)
        return a->verdict < b->verdict ? -1 : 1;
    if (badness_of(a) != badness_of(b))
        return badness_of(a) > badness_of(b) ? -1 : 1;
    const char *const texts[][2] = {{a->title, b->title},
                                    {a->first->pass, b->first->pass},
                                    {a->first->allocator, b->first->allocator},
                                    {a->first->mode, b->first->mode}};
    for (size_t i = 0; i < LENGTH(texts); i++)
        if (!text_equal(texts[i][0], texts[i][1]))
            return strcmp(texts[i][0], texts[i][1]);
    return ORDER(a->first->threads, b->first->threads);
}

static void conclude_all(judgement *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        conclude(&items[i]);
    if (count > 0)
        qsort(items, count, sizeof *items, worst_first);
}

/* What the notes and the refusals go by. Each pointer is to one example, or NULL. */
typedef struct overview {
    size_t comparable, budgets;
    const judgement *other_machine, *other_seed, *other_reference, *changed, *unnamed_cpu,
        *half_sliced;
    const check *untested;
} overview;

static size_t fewer_rounds(const judgement *item)
{
    return item->before->count < item->after->count ? item->before->count : item->after->count;
}

static void count_checks(comparison *whole, const judgement *item, overview *seen)
{
    for (const check *each = item->checks; each < item->checks + item->check_count; each++) {
        seen->budgets += each->aspect == ASPECT_BUDGET && !isnan(each->tolerance);
        if (!is_timing(each))
            continue;
        whole->timings.all++;
        whole->timings.highest = fmax(whole->timings.highest, each->change.high);
        whole->timings.advice += each->advice;
        whole->timings.tested += isnan(each->tolerance) ? 0 : 1;
        seen->other_machine = each->advice ? item : seen->other_machine;
        if (isnan(each->tolerance) &&
            (!seen->untested || fewer_rounds(item) < COMPARISON_FEWEST_ROUNDS))
            seen->untested = each;
    }
}

static overview take_overview(comparison *whole)
{
    overview seen = {0};
    for (size_t i = 0; i < whole->overall_count; i++)
        whole->overall_worse += whole->overall[i].verdict == VERDICT_WORSE;
    for (const judgement *item = whole->cells; item < whole->cells + whole->count; item++) {
        whole->counts[item->verdict]++;
        count_checks(whole, item, &seen);
        if (item->verdict == VERDICT_NOT_COMPARABLE)
            seen.changed = item;
        if (!judging_is_comparable(item))
            continue;
        seen.comparable++;
        const row *then = item->before->first, *now = item->after->first;
        if (then->seed != now->seed && then->seed != NOT_MEASURED && now->seed != NOT_MEASURED)
            seen.other_seed = item;
        if (row_is_reference(now) && *then->allocator_version && *now->allocator_version &&
            !text_equal(then->allocator_version, now->allocator_version))
            seen.other_reference = item;
        if (slices_took_turns(then) != slices_took_turns(now))
            seen.half_sliced = item;
        if (!*then->cpu_model || !*now->cpu_model)
            seen.unnamed_cpu = item;
    }
    return seen;
}

static void add_notes(comparison *whole, const overview *seen)
{
    text_list *notes = &whole->notes;
    if (seen->other_machine)
        text_list_format(notes,
                         "The samples come from %s, so timing%s verdicts are only advice. "
                         "%s",
                         judging_other_machine(seen->other_machine, false),
                         judging_other_machine(seen->other_machine, true) ? " and memory" : "",
                         whole->instructions.stand_in
                             ? "The counts of instructions stand in for the times."
                             : "Measure both sides on one machine, or count both with "
                               "--timer=instructions.");
    if (seen->unnamed_cpu)
        text_list_add(notes, "A side does not name its CPU model; the two are taken to be alike.");
    if (seen->other_reference && !judging_needs_no_reference(&whole->rules))
        text_list_format(notes,
                         "The reference itself changed, from %s to %s, and that "
                         "moves every ratio. --absolute compares raw times.",
                         seen->other_reference->before->first->allocator_version,
                         seen->other_reference->after->first->allocator_version);
    if (seen->half_sliced)
        text_list_format(notes,
                         "Only %s was measured in slices. Plain totals are compared; --slices=1 "
                         "measures as the other side did.",
                         slices_took_turns(seen->half_sliced->after->first) ? "NEW" : "BASE");
    if (seen->other_seed)
        text_list_add(notes, "The seeds differ, and counts are compared only for the same seed.");
    if (whole->rules.before_rounding > 0 || whole->rules.after_rounding > 0)
        text_list_add(notes, "Some counts are rounded, as in 1.2E+07, and are compared only as far "
                             "as their digits go.");
    if (whole->counts[VERDICT_MISSING] > 0 && !whole->rules.allow_missing)
        text_list_add(notes, "A cell that is missing from NEW fails the comparison. If it was "
                             "left out on purpose, pass --allow-missing.");
}

/* Why the comparison proves nothing, or NULL. */
static const char *emptiness(const comparison *whole, const overview *seen)
{
    if (seen->comparable == 0 && seen->changed)
        return arena_format("no cell can be compared (%s: %s); measure BASE again with the "
                            "workloads and settings of NEW",
                            seen->changed->title, seen->changed->reason);
    if (seen->comparable == 0)
        return "BASE and NEW have no cell in common; run both with the same workloads, allocator "
               "labels, modes and thread counts";
    if (whole->timings.all == 0 && whole->instructions.cells == 0)
        return "BASE and NEW have no timing in common that could be judged; run both with the "
               "same allocators and modes, or pass --absolute to judge the reference itself";
    if (whole->timings.tested == 0 && seen->untested && !whole->instructions.stand_in)
        return arena_format("no timing could be tested: %s. %s", seen->untested->reason,
                            whole->rules.sequential ? "If time ran out, raise --budget"
                            : whole->rules.paired
                                ? "Measure again with --rounds=15 or more"
                                : "Measure again with --rounds=15 or more on an idle machine, and "
                                  "keep the system/direct rows");
    if (!isnan(whole->rules.budget) && seen->budgets == 0)
        return "--max-overhead needs enough timed rounds of the modes off and on in NEW; measure "
               "it "
               "with --stats";
    return NULL;
}

comparison comparison_make(const cell_set *before, const cell_set *after, comparison_rules rules)
{
    comparison whole = {.rules = rules,
                        .before = before,
                        .after = after,
                        .overall = arena_alloc(1, sizeof(judgement))};
    judging_match(&whole);
    for (size_t i = 0; i < whole.count; i++) {
        judging_check_exact(&rules, &whole.cells[i]);
        judging_check_instructions(&rules, &whole.cells[i]);
        judging_check_times(&rules, &whole.cells[i]);
        judging_check_resources(&rules, &whole.cells[i]);
    }
    judging_check_overall(&whole);
    judging_decide(&whole);
    judging_stand_in(&whole);
    conclude_all(whole.cells, whole.count);
    conclude_all(whole.overall, whole.overall_count);
    overview seen = take_overview(&whole);
    add_notes(&whole, &seen);
    whole.refusal = emptiness(&whole, &seen);
    judging_list_claims(&whole);
    return whole;
}

const char *comparison_label_rest(const char *allocator, const char *label)
{
    const char *rest = text_after(allocator, label);
    return !rest || !*rest ? rest : *rest == '/' ? rest + 1 : NULL;
}

/* The label's rows, under the name by which the two sides are matched. */
static cell_set *side_of(row_list rows, const char *label, const char *name, bool with_reference)
{
    row_list side = {0};
    for (size_t i = 0; i < rows.count; i++) {
        row sample = rows.items[i];
        const char *rest = comparison_label_rest(sample.allocator, label);
        if (!rest || (row_is_reference(&sample) && !with_reference))
            continue;
        sample.allocator = *rest ? rest : name;
        ARENA_APPEND(side.items, side.count, sample);
    }
    cell_set *cells = arena_alloc(1, sizeof *cells);
    *cells = cells_group(side);
    return cells;
}

comparison comparison_between(row_list rows, const char *old_label, const char *new_label,
                              comparison_rules rules)
{
    /* The reference comes with every run, and has a partner only if `direct` was asked for. */
    bool direct = false;
    for (size_t i = 0; i < rows.count; i++) {
        direct |= text_equal(rows.items[i].mode, "direct") && !row_is_reference(&rows.items[i]);
        rules.sequential |= rows.items[i].sequential == 1;
    }
    rules.paired = true;
    return comparison_make(side_of(rows, old_label, new_label, direct),
                           side_of(rows, new_label, new_label, direct), rules);
}
