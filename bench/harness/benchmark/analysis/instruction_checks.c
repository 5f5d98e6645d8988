/* The checks of --timer=instructions. Counts repeat, so they need no statistics, and they hold
 * between machines, where they stand in for the times. */
#include "benchmark/analysis/judging.h"

#include "base/intern_table.h"
#include "base/quantity.h"
#include "benchmark/rows/functions.h"

#include <math.h>

/* An allocator asks the kernel about its settings once, and may go by the answer. */
#define SYSTEM_CALLS_FLOOR 4.0
enum { MOST_NAMED = 3, LEAST_PART_OF_CHANGE = 10 };

static bool differ(const char *a, const char *b)
{
    return *a && *b && !text_equal(a, b);
}

/* The least and the most that a side's samples can have counted. */
typedef struct range {
    double least, most;
    const row *example; /* NULL if there is none */
} range;

static range range_of(const cell *samples, size_t field, double rounding)
{
    range found = {INFINITY, -INFINITY, NULL};
    for (size_t i = 0; i < samples->count; i++) {
        double count = cells_value(samples->rows[i], field);
        if (isnan(count))
            continue;
        double slack = judging_slack((int64_t)fmin(count, 0x1p62), rounding);
        found = (range){fmin(found.least, count - slack), fmax(found.most, count + slack),
                        samples->rows[i]};
    }
    return found;
}

/* Why some sample cannot be set beside this one, or NULL. */
static const char *objection_to(const judgement *item, const row *one)
{
    const cell *sides[] = {item->before, item->after};
    for (size_t s = 0; s < LENGTH(sides); s++) {
        for (const row **each = sides[s]->rows; each < sides[s]->rows + sides[s]->count; each++) {
            if (differ((*each)->architecture, one->architecture))
                return arena_format("counts of %s and of %s cannot be compared; count both sides "
                                    "on one architecture",
                                    (*each)->architecture, one->architecture);
            if ((*each)->seed != one->seed && (*each)->seed != NOT_MEASURED &&
                one->seed != NOT_MEASURED)
                return "another seed is other work; count both sides with one --seed";
        }
    }
    return NULL;
}

/* In instructions for each operation. */
static void name_functions(judgement *item, const row *then, const row *now)
{
    function_counts changes = {0};
    functions_add_column(&changes, now->functions, 1);
    functions_add_column(&changes, then->functions, -1);
    functions_sort(&changes);
    double whole = fabs(row_number(now->instructions) - row_number(then->instructions));
    for (size_t i = 0; *then->functions && *now->functions && i < changes.count; i++) {
        double change = (double)changes.items[i].instructions;
        if (i == MOST_NAMED || fabs(change) < whole / LEAST_PART_OF_CHANGE)
            break;
        text_list_format(&item->causes, "%s %+.2f", text_printable(changes.items[i].name),
                         change / row_number(now->ops));
    }
}

static check check_count(const comparison_rules *rules, judgement *item, aspect which)
{
    bool of_calls = which == ASPECT_SYSTEM_CALLS;
    size_t field = of_calls ? ROW_FIELD(system_calls) : ROW_FIELD(instructions);
    range then = range_of(item->before, field, rules->before_rounding);
    range now = range_of(item->after, field, rules->after_rounding);
    check result = judging_new_check(which);
    if (!then.example || !now.example) {
        result.reason = now.example ? "not counted in BASE" : "not counted in NEW";
        return result;
    }
    if ((result.reason = objection_to(item, now.example)))
        return result;
    double before = (then.least + then.most) / 2, after = (now.least + now.most) / 2;
    double allowed = fmax(rules->count_threshold * before, of_calls ? SYSTEM_CALLS_FLOOR : 0);
    result.verdict = now.least - then.most > allowed   ? VERDICT_WORSE
                     : now.most - then.least > allowed ? VERDICT_INCONCLUSIVE
                     : then.least - now.most > allowed ? VERDICT_BETTER
                                                       : VERDICT_SAME;
    result.before = before;
    result.after = after;
    result.change.centre = before > 0 ? after / before - 1 : (double)NAN;
    double ops = row_number(now.example->ops);
    result.reason = result.verdict == VERDICT_INCONCLUSIVE
                        ? "a side's counts differ among themselves, or were rounded; if the "
                          "workload cannot repeat, leave it out with --skip"
                    : of_calls ? arena_format("%s to %s", show_count(llround(before)),
                                              show_count(llround(after)))
                               : arena_format("%.2f to %.2f an op", before / ops, after / ops);
    if (!of_calls && (result.verdict == VERDICT_WORSE || result.verdict == VERDICT_BETTER))
        name_functions(item, then.example, now.example);
    return result;
}

void judging_check_instructions(const comparison_rules *rules, judgement *item)
{
    if (!judging_is_comparable(item) || !row_is_counted(item->first))
        return;
    judging_add(item, check_count(rules, item, ASPECT_INSTRUCTIONS));
    judging_add(item, check_count(rules, item, ASPECT_SYSTEM_CALLS));
}

static bool has_judged_instructions(const judgement *item)
{
    for (size_t i = 0; i < item->check_count; i++)
        if (item->checks[i].aspect == ASPECT_INSTRUCTIONS)
            return item->checks[i].verdict != VERDICT_INCONCLUSIVE;
    return false;
}

/* What a timing and its count have in common. Their scales may differ. */
static void make_key(key *name, const row *sample)
{
    name->length = 0;
    key_add_text(name, sample->workload);
    key_add_text(name, sample->params);
    key_add_text(name, sample->allocator);
    key_add_text(name, sample->mode);
    key_add_number(name, sample->threads);
}

/* Counts say nothing of latency or of memory, so such advice still keeps its cell from passing. */
static bool is_advice_on_time(const check *result)
{
    return result->advice && (result->family == FAMILY_TIME || result->family == FAMILY_STALLS);
}

static void replace_times(judgement *item)
{
    for (check *each = item->checks; each < item->checks + item->check_count; each++) {
        each->is_replaced = is_advice_on_time(each);
        item->goes_by_counts |= each->is_replaced;
    }
}

static void note_change(comparison *whole, const char *what, const char *then, const char *now)
{
    if (!differ(then, now) || !text_list_add_once(&whole->instructions.unlike, what))
        return;
    text_list_format(&whole->notes,
                     "The %s differs (BASE: %s; NEW: %s), and that alone can move the "
                     "counts. Count BASE again with the same one.",
                     what, then, now);
}

/* The reference's library is libc, so its digest tells two builds of one version apart. */
static void note_toolchain(comparison *whole, const row *then, const row *now)
{
    note_change(whole, "compiler", then->compiler, now->compiler);
    note_change(whole, "libc", then->libc, now->libc);
    if (row_is_reference(now) && *then->allocator_digest && *now->allocator_digest)
        note_change(whole, "libc", arena_format("build %s", then->allocator_digest),
                    arena_format("build %s", now->allocator_digest));
}

void judging_stand_in(comparison *whole)
{
    intern_table counted = {0};
    key name = {0};
    judgement *end = whole->cells + whole->count;
    for (const judgement *item = whole->cells; item < end; item++) {
        if (!judging_is_comparable(item) || !row_is_counted(item->first))
            continue;
        whole->instructions.cells +=
            !row_is_reference(item->first) || judging_needs_no_reference(&whole->rules);
        note_toolchain(whole, item->before->first, item->after->first);
        make_key(&name, item->first);
        if (has_judged_instructions(item))
            intern_add(&counted, name.bytes, name.length);
    }
    bool for_any = false, for_all = true;
    for (judgement *item = whole->cells; item < end; item++) {
        make_key(&name, item->first);
        if (intern_find(&counted, name.bytes, name.length) != INTERN_ABSENT)
            replace_times(item);
        for_any |= item->goes_by_counts;
        for (size_t i = 0; i < item->check_count; i++)
            for_all &= item->goes_by_counts || !is_advice_on_time(&item->checks[i]);
    }
    whole->instructions.stand_in = for_any && for_all;
    for (size_t i = 0; whole->instructions.stand_in && i < whole->overall_count; i++)
        replace_times(&whole->overall[i]);
}
