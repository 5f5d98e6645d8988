#include "commands/soak/soak_verdict.h"

#include <math.h>

/* A swing raises the floor, and a leak can pass below that for RSS that has levelled off. So the
 * calm half of the windows is judged again by the plain floor, which also gives it a limit. */
static trend judge_calm_end(growth_series past, growth_rules rules, trend whole)
{
    rules.may_swing = false;
    rules.warm_up_seconds =
        past.points[past.count - 1].seconds - whole.window_seconds * TREND_WINDOWS / 2;
    trend end = growth_judge(past, rules).resident;
    whole.smallest_seen = end.smallest_seen;
    whole.verdict = isnan(end.smallest_seen) ? TREND_UNSETTLED : TREND_STEADY;
    return whole;
}

static growth_rules rules_now(const soak_series *series)
{
    growth_rules rules = series->plan.rules;
    rules.resident_floor *= 1 << series->doublings;
    return rules;
}

growth soak_find_growth(const soak_series *series)
{
    size_t count = series->count;
    growth_point *points = arena_alloc(count, sizeof *points);
    double last_live = count ? (double)series->points[count - 1].live_bytes : 0;
    double blocks_a_byte = last_live > 0 ? (double)series->live_blocks / last_live : 0;
    for (size_t i = 0; i < count; i++) {
        const timeline_point *point = &series->points[i];
        points[i] = (growth_point){.seconds = (double)point->microseconds / 1e6,
                                   .live_bytes = (double)point->live_bytes,
                                   .live_blocks = (double)point->live_bytes * blocks_a_byte,
                                   .anonymous = (double)point->rss_bytes};
    }
    growth_rules rules = rules_now(series);
    growth_series past = {.points = points, .count = count};
    growth found = growth_judge(past, rules);
    if (found.resident.verdict == TREND_STEADY && isnan(found.resident.smallest_seen))
        found.resident = judge_calm_end(past, rules, found.resident);
    return found;
}

static void judge_leak(soak_result *result, growth found)
{
    bool both = found.by_allocator;
    const char *left = arena_format("The workload leaks: %s blocks are live after its last pass",
                                    show_count(result->series.live_blocks));
    result->status = "leak";
    result->cause = both ? "both" : "workload";
    result->growth = both ? found.resident : found.live;
    if (result->growth.verdict != TREND_GROWING) {
        result->verdict = "failed";
        result->growth = trend_unknown(found.live.window_seconds);
        result->detail = arena_format("%s.", left);
        return;
    }
    result->verdict = "growing";
    result->detail =
        both ? arena_format("Growing by %s. %s, and the allocator grows by more than they explain.",
                            trend_show_rate(found.resident), left)
             : arena_format("Growing by %s of live bytes. %s.", trend_show_rate(found.live), left);
}

static void judge_resident(soak_result *result, trend found)
{
    const char *floor_text = show_bytes(rules_now(&result->series).resident_floor);
    const char *window = show_duration(found.window_seconds * SECOND);
    result->growth = found;
    result->verdict = "too-short";
    switch (found.verdict) {
    case TREND_GROWING:
        result->status = "leak";
        result->verdict = "growing";
        result->cause = "allocator";
        result->detail =
            arena_format("Growing by %s, in the allocator%s: the workload frees everything, and "
                         "RSS rose by more than %s in each of the last %d windows of %s.",
                         trend_show_rate(found),
                         *result->pattern ? arena_format(", with %s", result->pattern) : "",
                         floor_text, TREND_RISES, window);
        break;
    case TREND_STEADY:
        result->verdict = "steady";
        result->detail = arena_format("Steady. Growth of more than %s an hour would have been seen "
                                      "(floor %s, windows of %s).",
                                      show_bytes(found.smallest_seen), floor_text, window);
        break;
    case TREND_UNSETTLED:
        result->detail = arena_format(
            "Too short to tell: RSS rose by more than %s more than once, and has not levelled off "
            "for two windows of %s. Raise --duration.",
            floor_text, window);
        break;
    case TREND_TOO_FEW:
        result->detail = arena_format(
            "Too short to tell: not all of the %d windows after the warm-up have %d passes. Raise "
            "--duration, lower --scale, or give the run more of the CPU.",
            TREND_WINDOWS, TREND_FEWEST_POINTS);
        break;
    }
}

/* Why the run broke off, or NULL. */
static const char *mishap(soak_result *result, const process_outcome *outcome)
{
    const soak_series *series = &result->series;
    if (series->damage[0]) {
        result->status = "corrupt";
        return arena_format("The workload found damage: %s.",
                            text_printable(arena_format("%s", series->damage)));
    }
    if (series->failed) {
        result->status = "oom";
        return "An allocation failed.";
    }
    if (series->finished || outcome->ending == PROCESS_INTERRUPTED)
        return NULL;
    result->status = ending_status(outcome);
    if (outcome->ending == PROCESS_TIMED_OUT)
        return arena_format("A pass did not end within %s.",
                            quantity_spell((double)outcome->timeout_ns, QUANTITY_DURATION));
    return arena_format("The run broke off: %s%s.", ending_explain(outcome),
                        outcome->ending == PROCESS_TOO_LARGE ? ", past --max-memory" : "");
}

void soak_judge(soak_result *result, const process_outcome *outcome)
{
    result->status = "ok";
    result->cause = "";
    result->was_interrupted = outcome->ending == PROCESS_INTERRUPTED;
    growth found = soak_find_growth(&result->series);
    result->warm_up_seconds = found.warm_up_seconds;
    if (result->series.live_blocks)
        judge_leak(result, found);
    else
        judge_resident(result, found.resident);

    const char *why = mishap(result, outcome);
    if (why && *result->cause) {
        result->detail = arena_format("%s %s", why, result->detail);
    } else if (why) {
        result->verdict = "failed";
        result->detail = why;
        result->growth.smallest_seen = NAN;
    }
}

void soak_settle(claim *steady, const soak_result *result)
{
    int clause = (int)strlen(result->detail) - 1; /* without its full stop */
    steady->seconds = (double)result->wall_ns / SECOND;
    if (!text_equal(result->status, "ok")) {
        claim_fail(steady, "%.*s", clause, result->detail);
    } else if (result->was_interrupted) {
        claim_doubt(steady, "it was interrupted before --duration had passed");
    } else if (!result->series.allocs) {
        claim_doubt(steady, "the workload made no counted allocation, so the allocator was not "
                            "tried; allocate with the work_ calls");
    } else if (!text_equal(result->verdict, "steady")) {
        claim_doubt(steady, "%.*s", clause, result->detail);
    } else {
        claim_pass(steady);
        steady->details = result->detail;
    }
}
