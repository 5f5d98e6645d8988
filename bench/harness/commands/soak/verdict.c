#include "commands/soak/verdict.h"

#include <math.h>

typedef struct trends {
    trend resident, live;
    trend unexplained; /* resident memory, less the most that the leaked blocks can account for */
} trends;

static trends find_trends(soak_result *result, soak_rules rules)
{
    const soak_series *series = &result->series;
    size_t count = series->count;
    double *seconds = arena_alloc(4 * count, sizeof *seconds);
    double *resident = seconds + count;
    double *live = resident + count;
    double *unexplained = live + count;
    double last_live = count ? (double)series->points[count - 1].live_bytes : 0;
    double cost =
        trend_most_resident(1, last_live > 0 ? (double)series->live_blocks / last_live : 0);
    for (size_t i = 0; i < count; i++) {
        seconds[i] = (double)series->points[i].microseconds / 1e6;
        resident[i] = (double)series->points[i].rss_bytes;
        live[i] = (double)series->points[i].live_bytes;
        unexplained[i] = resident[i] - cost * live[i];
    }
    double warm_up = rules.warm_up_ns ? (double)rules.warm_up_ns / SECOND
                     : count          ? seconds[count - 1] / 4
                                      : 0;
    double floor_bytes = (double)rules.floor_bytes;
    result->warm_up_seconds = warm_up;
    /* Live bytes are counted exactly, so they need no floor. */
    return (trends){trend_judge(seconds, resident, count, warm_up, floor_bytes),
                    trend_judge(seconds, live, count, warm_up, 0),
                    trend_judge(seconds, unexplained, count, warm_up, floor_bytes)};
}

static void judge_leak(soak_result *result, trends found)
{
    bool both =
        found.unexplained.verdict == TREND_GROWING && found.resident.verdict == TREND_GROWING;
    const char *left = arena_format("The workload leaks: %s blocks are live after its last pass",
                                    show_count(result->series.live_blocks));
    result->status = "leak";
    result->cause = both ? "both" : "workload";
    result->growth = both ? found.resident : found.live;
    if (result->growth.verdict != TREND_GROWING) {
        result->verdict = "failed";
        result->growth =
            (trend){TREND_TOO_FEW, found.live.window_seconds, 0, 0, NAN, NAN, NAN, NAN};
        result->detail = arena_format("%s.", left);
        return;
    }
    result->verdict = "growing";
    result->detail =
        both ? arena_format("Growing by %s. %s, and the allocator grows by more than they explain.",
                            trend_show_rate(found.resident), left)
             : arena_format("Growing by %s of live bytes. %s.", trend_show_rate(found.live), left);
}

static void judge_resident(soak_result *result, trend found, soak_rules rules)
{
    const char *floor_text = show_bytes((double)rules.floor_bytes);
    const char *window = show_duration(found.window_seconds * SECOND);
    result->growth = found;
    result->verdict = "too-short";
    switch (found.verdict) {
    case TREND_GROWING:
        result->status = "leak";
        result->verdict = "growing";
        result->cause = "allocator";
        result->detail = arena_format(
            "Growing by %s, in the allocator: the workload frees everything, and RSS rose by more "
            "than %s in each of the last %d windows of %s.",
            trend_show_rate(found), floor_text, TREND_RISES, window);
        break;
    case TREND_STEADY:
        result->verdict = "steady";
        result->detail = arena_format("Steady. Growth of more than %s an hour would have been seen "
                                      "(floor %s, windows of %s).",
                                      show_bytes(found.smallest_seen), floor_text, window);
        break;
    case TREND_UNSETTLED:
        result->detail = arena_format(
            "Too short to tell: RSS rose by more than %s in %d of %d steps between windows of %s. "
            "Raise --duration.",
            floor_text, found.rises, TREND_WINDOWS - 1, window);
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

void soak_judge(soak_result *result, const process_outcome *outcome, soak_rules rules)
{
    result->status = "ok";
    result->cause = "";
    trends found = find_trends(result, rules);
    if (result->series.live_blocks)
        judge_leak(result, found);
    else
        judge_resident(result, found.resident, rules);

    const char *why = mishap(result, outcome);
    if (why && *result->cause) {
        result->detail = arena_format("%s %s", why, result->detail);
    } else if (why) {
        result->verdict = "failed";
        result->detail = why;
        result->growth.smallest_seen = NAN;
    }
}
