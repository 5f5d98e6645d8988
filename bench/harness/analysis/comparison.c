/* From checks to each cell's verdict, and from those to the exit status. */
#include "analysis/judging.h"

#include <math.h>
#include <stdlib.h>

const char *verdict_name(verdict which)
{
    static const char *const names[VERDICT_COUNT] = {"worse",          "missing",  "inconclusive",
                                                     "not comparable", "better",   "same",
                                                     "added",          "not timed"};
    return names[which];
}

const char *aspect_name(aspect which)
{
    static const char *const names[ASPECT_COUNT] = {"health",   "allocs",     "bytes",       "time",
                                                    "peak RSS", "stats cost", "stats budget"};
    return names[which];
}

check judging_new_check(aspect which)
{
    return (check){.aspect = which,
                   .verdict = VERDICT_INCONCLUSIVE,
                   .before = NAN,
                   .after = NAN,
                   .change = {NAN, NAN, NAN, 0},
                   .p_value = NAN,
                   .tolerance = NAN};
}

void judging_add(judgement *item, check result)
{
    ARENA_APPEND(item->checks, item->check_count, result);
}

static verdict binding_verdict(const check *result)
{
    return result->advice ? VERDICT_INCONCLUSIVE : result->verdict;
}

/* The check with the most weight speaks for its cell. Only its time can make a cell "same". */
static int weight_of(const check *result)
{
    switch (binding_verdict(result)) {
    case VERDICT_WORSE:
        return 5;
    case VERDICT_BETTER:
        return 4;
    case VERDICT_INCONCLUSIVE:
        return result->verdict == VERDICT_WORSE ? 3 : 2;
    default:
        return result->aspect == ASPECT_TIME;
    }
}

static void conclude(judgement *item)
{
    int heaviest = 0;
    for (const check *each = item->checks; each < item->checks + item->check_count; each++) {
        bool counts = item->pooled || judging_is_comparable(item) || each->verdict == VERDICT_WORSE;
        if (counts && weight_of(each) > heaviest) {
            heaviest = weight_of(each);
            item->deciding = each;
            item->verdict = binding_verdict(each);
        }
    }
}

/* A finding is worse than any figure. */
static double badness_of(const judgement *item)
{
    if (!item->deciding)
        return 0;
    if (item->deciding->aspect == ASPECT_HEALTH)
        return INFINITY;
    return isnan(item->deciding->change.centre) ? 0 : item->deciding->change.centre;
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
    return (a->first->threads > b->first->threads) - (a->first->threads < b->first->threads);
}

static void conclude_all(judgement *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        conclude(&items[i]);
    if (count > 0)
        qsort(items, count, sizeof *items, worst_first);
}

/* What the notes and the exit status go by. Each pointer is to one example, or NULL. */
typedef struct survey {
    size_t comparable, testable, budgets;
    const judgement *other_cpu, *other_seed, *other_reference, *changed, *unnamed_cpu;
    const check *untested;
} survey;

static size_t fewer_rounds(const judgement *item)
{
    return item->before->count < item->after->count ? item->before->count : item->after->count;
}

static void survey_checks(comparison *whole, const judgement *item, survey *seen)
{
    for (const check *each = item->checks; each < item->checks + item->check_count; each++) {
        seen->budgets += each->aspect == ASPECT_BUDGET && !isnan(each->tolerance);
        if (each->aspect != ASPECT_TIME)
            continue;
        whole->timings.all++;
        whole->timings.decided += binding_verdict(each) != VERDICT_INCONCLUSIVE;
        whole->timings.advice += each->advice;
        seen->testable += isnan(each->tolerance) ? 0 : 1;
        seen->other_cpu = each->advice ? item : seen->other_cpu;
        if (isnan(each->tolerance) &&
            (!seen->untested || fewer_rounds(item) < COMPARISON_FEWEST_ROUNDS))
            seen->untested = each;
    }
}

static survey take_survey(comparison *whole)
{
    survey seen = {0};
    for (size_t i = 0; i < whole->overall_count; i++)
        whole->overall_worse += whole->overall[i].verdict == VERDICT_WORSE;
    for (const judgement *item = whole->cells; item < whole->cells + whole->count; item++) {
        whole->tally[item->verdict]++;
        survey_checks(whole, item, &seen);
        seen.changed = item->verdict == VERDICT_NOT_COMPARABLE ? item : seen.changed;
        if (!judging_is_comparable(item))
            continue;
        seen.comparable++;
        const row *then = item->before->first, *now = item->after->first;
        if (then->seed != now->seed && then->seed != NOT_MEASURED && now->seed != NOT_MEASURED)
            seen.other_seed = item;
        if (row_is_reference(now) && *then->allocator_version && *now->allocator_version &&
            !text_equal(then->allocator_version, now->allocator_version))
            seen.other_reference = item;
        if (!*then->cpu_model || !*now->cpu_model)
            seen.unnamed_cpu = item;
    }
    return seen;
}

static void add_notes(comparison *whole, const survey *seen)
{
    text_list *notes = &whole->notes;
    if (seen->other_cpu) {
        const char *then = seen->other_cpu->before->first->cpu_model;
        const char *now = seen->other_cpu->after->first->cpu_model;
        text_list_add(notes,
                      arena_format("The samples come from different CPU models%s, so timing "
                                   "verdicts are advice and fail nothing. Measure both sides on "
                                   "one machine.",
                                   text_equal(then, now)
                                       ? ""
                                       : arena_format(" (BASE: %s; NEW: %s)", then, now)));
    }
    if (seen->unnamed_cpu)
        text_list_add(notes, "A side does not name its CPU model; the two are taken to be alike.");
    if (seen->other_reference && !whole->rules.absolute)
        text_list_add(notes, arena_format("The reference itself changed, from %s to %s, and that "
                                          "moves every ratio. --absolute compares raw times.",
                                          seen->other_reference->before->first->allocator_version,
                                          seen->other_reference->after->first->allocator_version));
    if (seen->other_seed)
        text_list_add(notes, "The seeds differ, and counts are compared only for the same seed.");
    if (whole->rules.before_rounding > 0 || whole->rules.after_rounding > 0)
        text_list_add(notes, "Some counts are rounded, as in 1.2E+07, and are compared only as far "
                             "as their digits go.");
    if (whole->tally[VERDICT_MISSING] > 0 && !whole->rules.allow_missing)
        text_list_add(notes, "A cell that is missing from NEW fails the comparison. If it was "
                             "left out on purpose, pass --allow-missing.");
}

/* Why the comparison proves nothing, or NULL. */
static const char *emptiness(const comparison *whole, const survey *seen)
{
    if (seen->comparable == 0 && seen->changed)
        return arena_format("no cell can be compared (%s: %s); measure BASE again with the "
                            "workloads and settings of NEW",
                            seen->changed->title, seen->changed->reason);
    if (seen->comparable == 0)
        return "BASE and NEW have no cell in common; run both with the same workloads, allocator "
               "labels, modes and thread counts";
    if (whole->timings.all == 0)
        return "BASE and NEW have no timing in common that could be judged; run both with the "
               "same allocators and modes, or pass --absolute to judge the reference itself";
    if (seen->testable == 0 && seen->untested)
        return arena_format("no timing could be tested: %s. Measure again with --rounds=15 or "
                            "more on an idle machine, and keep the system/direct rows",
                            seen->untested->reason);
    if (!isnan(whole->rules.budget) && seen->budgets == 0)
        return "--max-overhead needs enough rounds of the modes off and on in NEW; measure it "
               "with --stats";
    return NULL;
}

static const char *weakness(const comparison *whole)
{
    if (whole->timings.advice > 0)
        return "--strict: timing was only advice, since the CPU models differ; measure both sides "
               "on one machine";
    size_t all = whole->timings.all + whole->tally[VERDICT_NOT_COMPARABLE];
    if (2 * whole->timings.decided < all)
        return arena_format("--strict: only %zu of %zu timings were conclusive; measure both sides "
                            "alike, with more --rounds or on a quieter machine",
                            whole->timings.decided, all);
    return NULL;
}

static void set_status(comparison *whole, const survey *seen)
{
    bool worse = whole->tally[VERDICT_WORSE] > 0 || whole->overall_worse > 0;
    bool missing = whole->tally[VERDICT_MISSING] > 0 && !whole->rules.allow_missing;
    const char *refusal = emptiness(whole, seen);
    if (!refusal && !missing && whole->rules.strict)
        refusal = weakness(whole);
    /* A finding stands, however little else could be judged. */
    whole->refusal = worse ? NULL : refusal;
    whole->status = whole->refusal ? EXIT_TROUBLE : worse || missing ? EXIT_FINDING : EXIT_WELL;
}

comparison comparison_make(const cell_set *before, const cell_set *after, comparison_rules rules)
{
    comparison whole = {.rules = rules,
                        .before = before,
                        .after = after,
                        .overall = arena_alloc(1, sizeof(judgement))};
    judging_match(&whole);
    for (size_t i = 0; i < whole.count; i++) {
        judging_check_facts(&rules, &whole.cells[i]);
        judging_check_measures(&rules, &whole.cells[i]);
    }
    judging_check_overall(&whole);
    judging_decide(&whole);
    conclude_all(whole.cells, whole.count);
    conclude_all(whole.overall, whole.overall_count);
    survey seen = take_survey(&whole);
    add_notes(&whole, &seen);
    set_status(&whole, &seen);
    return whole;
}
