/* The checks that are exact: a sample's health, and its counts for the same work and seed. */
#include "benchmark/analysis/judging.h"

#include "base/quantity.h"

#include <math.h>
#include <stdlib.h>

static const char *describe_findings(const cell *samples)
{
    const row *first = NULL;
    size_t count = 0;
    for (size_t i = 0; samples && i < samples->count; i++)
        if (row_is_finding(samples->rows[i]) && count++ == 0)
            first = samples->rows[i];
    if (!first)
        return NULL;
    text_list parts = {0};
    if (!row_is_ok(first))
        text_list_add(&parts, first->status);
    if (first->live_blocks != NOT_MEASURED && first->live_blocks != 0)
        text_list_format(&parts, "%s live block%s", show_count(first->live_blocks),
                         first->live_blocks == 1 ? "" : "s");
    if (text_equal(first->swap_guard, "broken"))
        text_list_add(&parts, "swap guard broken");
    if (parts.count == 0)
        text_list_add(&parts, row_describe_finding(first));
    /* A leak's detail only repeats its live blocks. */
    const char *detail =
        text_equal(first->status, "leak") && first->live_blocks > 0 ? "" : first->detail;
    return arena_format("%s in %zu of %zu samples%s%.300s", text_join(parts, ", "), count,
                        samples->count, *detail ? ": " : "", detail);
}

/* What BASE looked for in its sound samples, NEW must have looked for too. */
static const char *unwatched(const judgement *item)
{
    bool blocks = false, guard = false;
    for (size_t i = 0; i < item->before->count; i++) {
        blocks |= item->before->rows[i]->live_blocks != NOT_MEASURED;
        guard |= *item->before->rows[i]->swap_guard != '\0';
    }
    for (size_t i = 0; i < item->after->count; i++) {
        if (blocks && item->after->rows[i]->live_blocks == NOT_MEASURED)
            return "live_blocks is empty in NEW";
        if (guard && !*item->after->rows[i]->swap_guard)
            return "swap_guard is empty in NEW";
    }
    return NULL;
}

static void check_health(judgement *item)
{
    const char *before = describe_findings(item->before), *after = describe_findings(item->after);
    check result = judging_new_check(ASPECT_HEALTH);
    result.verdict = VERDICT_SAME;
    if (after) {
        result.verdict = VERDICT_WORSE;
        result.reason = before ? arena_format("%s (BASE failed too)", after) : after;
    } else if (item->after_group->unjudged) {
        result.verdict = VERDICT_INCONCLUSIVE;
        result.reason = item->after_group->unjudged->detail;
    } else if (!judging_is_comparable(item)) {
        return;
    } else if ((result.reason = unwatched(item))) {
        result.verdict = VERDICT_INCONCLUSIVE;
    } else if (before) {
        result.verdict = VERDICT_BETTER;
        result.reason = arena_format("BASE had: %s", before);
    }
    judging_add(item, result);
}

/* The least and the most of a count, over the samples with one seed. */
typedef struct span {
    int64_t seed, least, most;
} span;

static int by_seed(const void *a, const void *b)
{
    int64_t left = ((const span *)a)->seed, right = ((const span *)b)->seed;
    return ORDER(left, right);
}

/* Not a column: a program's allocs less its frees. */
#define UNFREED SIZE_MAX

static int64_t count_of(const row *sample, size_t field)
{
    if (field != UNFREED)
        return isnan(cells_value(sample, field)) ? NOT_MEASURED
                                                 : *(const int64_t *)((const char *)sample + field);
    bool counted =
        row_is_ok(sample) && sample->allocs != NOT_MEASURED && sample->frees != NOT_MEASURED;
    return counted ? sample->allocs - sample->frees : NOT_MEASURED;
}

static size_t spans_of(const cell *samples, size_t field, bool seeded, span **spans)
{
    span *all = *spans = arena_alloc(samples->count, sizeof *all);
    size_t count = 0, merged = 0;
    for (size_t i = 0; i < samples->count; i++) {
        const row *sample = samples->rows[i];
        int64_t value = count_of(sample, field);
        if (value != NOT_MEASURED)
            all[count++] = (span){seeded ? sample->seed : 0, value, value};
    }
    qsort(all, count, sizeof *all, by_seed);
    for (size_t i = 0; i < count; i++) {
        if (merged == 0 || all[merged - 1].seed != all[i].seed)
            all[merged++] = all[i];
        span *last = &all[merged - 1];
        last->least = all[i].least < last->least ? all[i].least : last->least;
        last->most = all[i].most > last->most ? all[i].most : last->most;
    }
    return merged;
}

double judging_slack(int64_t count, double rounding)
{
    double unit = 1;
    for (int64_t rest = count; rest != 0 && rest % 10 == 0; rest /= 10)
        unit *= 10;
    return fmin(unit / 2, rounding * (double)count * 1.001);
}

typedef struct movement {
    bool in_before, in_after, seed_in_common;
    int direction; /* 1 if it rose for any seed; otherwise -1 if it fell for any */
    int64_t from, to;
} movement;

static movement movement_of(const comparison_rules *rules, const judgement *item, size_t field)
{
    bool seeded =
        item->before->first->seed != NOT_MEASURED && item->after->first->seed != NOT_MEASURED;
    span *before, *after;
    size_t before_count = spans_of(item->before, field, seeded, &before);
    size_t after_count = spans_of(item->after, field, seeded, &after);
    movement found = {.in_before = before_count > 0, .in_after = after_count > 0};
    for (const span *now = after; now < after + after_count && found.direction < 1; now++) {
        const span *then = bsearch(now, before, before_count, sizeof *now, by_seed);
        if (!then)
            continue;
        /* A count that varies in BASE has risen only if every sample of NEW is above all of it. */
        int64_t high = then->least == then->most ? now->most : now->least;
        double slack = judging_slack(then->most, rules->before_rounding) +
                       judging_slack(high, rules->after_rounding);
        if (field == UNFREED)
            slack = 2 * (rules->before_rounding + rules->after_rounding) *
                    fmax(row_number(item->after->first->allocs), 0);
        bool rose = (double)(high - then->most) > slack;
        bool fell = (double)(then->least - now->most) > slack;
        if (rose || fell || !found.seed_in_common)
            found = (movement){true,
                               true,
                               true,
                               rose - fell,
                               fell ? then->least : then->most,
                               fell ? now->most : high};
    }
    return found;
}

const char *judging_other_work(const comparison_rules *rules, const judgement *item)
{
    movement ops = movement_of(rules, item, ROW_FIELD(ops));
    return ops.direction == 0 ||
                   !(cells_is_timing(item->after_group) || row_is_counted(item->first))
               ? NULL
               : arena_format("the work changed from %s to %s operations", show_count(ops.from),
                              show_count(ops.to));
}

static void check_count(const comparison_rules *rules, judgement *item, aspect which, size_t field)
{
    movement count = movement_of(rules, item, field);
    check result = judging_new_check(which);
    if (count.in_before && !count.in_after) {
        result.reason = "not counted in NEW";
    } else if (!count.seed_in_common) {
        return;
    } else if (count.from > 0 && count.to == 0 && field != UNFREED) {
        result.reason = "0 in NEW, so counting seems to have stopped";
    } else {
        result.verdict = count.direction > 0   ? VERDICT_WORSE
                         : count.direction < 0 ? VERDICT_BETTER
                                               : VERDICT_SAME;
        result.before = (double)count.from;
        result.after = (double)count.to;
        result.change.centre = count.from > 0 ? result.after / result.before - 1 : (double)NAN;
        if (count.direction != 0)
            result.reason = arena_format("%sfrom %s to %s, for the same work and seed",
                                         field == UNFREED ? "blocks not freed went " : "",
                                         show_count(count.from), show_count(count.to));
    }
    judging_add(item, result);
}

void judging_check_exact(const comparison_rules *rules, judgement *item)
{
    if (item->after)
        check_health(item);
    /* A soak runs for a time, and so does not do the same work twice. */
    if (!judging_is_comparable(item) || text_equal(item->first->pass, "soak"))
        return;
    /* Nor need a load, or a program that prints a rate. */
    if (item->first->processes == NOT_MEASURED && !*item->first->metrics) {
        check_count(rules, item, ASPECT_ALLOCS, ROW_FIELD(allocs));
        check_count(rules, item, ASPECT_BYTES, ROW_FIELD(bytes_allocated));
    }
    if (row_is_program(item->first))
        check_count(rules, item, ASPECT_FREES, UNFREED);
}
