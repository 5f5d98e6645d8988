#include "statistics/growth.h"

#include "base/arena.h"
#include "statistics/growth_parts.h"

#include <math.h>
#include <string.h>

static growth without_verdict(growth found)
{
    found.verdict = TREND_TOO_FEW;
    found.live = found.resident = found.files = found.processes =
        trend_unknown(found.resident.window_seconds);
    found.by_program = found.by_allocator = false;
    memset(found.part_rates, 0, sizeof found.part_rates);
    return found;
}

static void list_stacks(stacks_finding more, growth *found)
{
    for (size_t i = 0; i < more.count; i++)
        ARENA_APPEND(found->stacks, found->count, more.stacks[i]);
}

static void note_live_growth(stacks_finding stacks, growth *found)
{
    found->by_program = stacks.gravest == TREND_GROWING || found->live.verdict == TREND_GROWING;
    if (stacks.gravest == TREND_GROWING)
        list_stacks(stacks, found);
    for (size_t i = 0; i < found->count; i++)
        found->program_rate += found->stacks[i].rise.rate;
    if (found->live.verdict == TREND_GROWING)
        found->program_rate = fmax(found->program_rate, found->live.rate);
}

static growth judge_points(growth_series past, point_selection kept, growth_rules rules)
{
    const growth_point *points = past.points;
    size_t count = kept.count;
    if (rules.warm_up_seconds <= 0)
        rules.warm_up_seconds = kept.seconds[count - 1] / 4;
    growth_line line = growth_line_over(kept, rules);
    growth found = {.seconds = points[past.count - 1].seconds,
                    .warm_up_seconds = rules.warm_up_seconds};
    found.idle_seconds = found.seconds - kept.seconds[count - 1];
    for (size_t i = 0; i < count; i++)
        line.bytes[i] = points[kept.indices[i]].files;
    found.files = growth_line_judge(&line, rules.resident_floor);
    for (size_t i = 0; i < count; i++)
        line.bytes[i] = points[kept.indices[i]].anonymous;
    found.resident = growth_line_judge(&line, rules.resident_floor);
    found.lacks_points = found.resident.verdict == TREND_TOO_FEW;
    if (found.lacks_points)
        return without_verdict(found);
    for (size_t i = 0; i < count; i++)
        line.bytes[i] = points[kept.indices[i]].processes;
    found.processes = growth_line_judge(&line, 0);
    found.has_several_processes = line.bytes[count - 1] > 1;
    stacks_finding stacks = growth_judge_stacks(
        (stacks_question){past.stacks, past.stack_count, 0, rules.sample_bytes, found.resident},
        &line);
    for (size_t i = 0; i < count; i++)
        line.bytes[i] = points[kept.indices[i]].live_bytes;
    found.live = growth_line_judge(&line, sqrt(stacks.variance));
    found.live.smallest_seen +=
        SURE_SAMPLES * rules.sample_bytes / found.live.window_seconds * 3600;
    note_live_growth(stacks, &found);

    stacks_finding parts = growth_judge_parts(past, kept, rules, stacks.has_array, &found);
    bool is_steady = stacks.gravest == TREND_STEADY && parts.gravest == TREND_STEADY &&
                     found.live.verdict == TREND_STEADY && found.resident.verdict == TREND_STEADY &&
                     found.files.verdict == TREND_STEADY;
    found.verdict = found.by_allocator || growth_fastest_part(&found) != RESIDENT_NO_PART
                        ? TREND_GROWING
                    : is_steady ? TREND_STEADY
                                : TREND_UNSETTLED;
    if (found.verdict == TREND_UNSETTLED) {
        list_stacks(stacks, &found);
        list_stacks(parts, &found);
    }
    growth_sort_stacks(found.stacks, found.count);
    return found;
}

/* A program that stops allocating and stays busy may have filled a cache, or may be polling for
 * a load that has ended. Only the warm-up suppresses growth that lasted until then. */
static growth judge_quiet_time(growth_series past, growth_rules rules, growth steady)
{
    point_selection kept = pauses_remove(past, PAUSES_QUIET);
    if (kept.count == past.count ||
        past.points[kept.indices[kept.count - 1]].seconds <= steady.warm_up_seconds)
        return steady;
    growth active = judge_points(past, kept, rules);
    if (active.verdict == TREND_GROWING || (active.lacks_points && steady.live.rises)) {
        steady.verdict = TREND_UNSETTLED;
        steady.grew_while_allocating = true;
        steady.stacks = active.stacks;
        steady.count = active.count;
    }
    return steady;
}

growth growth_judge(growth_series past, growth_rules rules)
{
    if (!past.count)
        return without_verdict((growth){0});
    growth found = judge_points(past, pauses_remove(past, PAUSES_NONE), rules);
    /* Growth in bursts is growth, however idle the time between them. */
    if (rules.is_in_mid_work && found.verdict != TREND_GROWING) {
        point_selection working = pauses_remove(past, PAUSES_IDLE);
        /* If RSS keeps stepping up between pauses, then it is no lack of load that leaves doubt. */
        bool only_steps = found.resident.verdict == TREND_UNSETTLED &&
                          working.seconds[working.count - 1] < rules.fewest_seconds;
        if (working.count < past.count && !only_steps)
            found = judge_points(past, working, rules);
        if (found.verdict == TREND_STEADY)
            found = judge_quiet_time(past, rules, found);
    }
    if (found.seconds - found.idle_seconds < rules.fewest_seconds) {
        found.grew_while_allocating = found.verdict == TREND_GROWING && found.idle_seconds > 0;
        found.count = found.grew_while_allocating ? found.count : 0;
        found.lacks_points = false;
        return without_verdict(found);
    }
    return found;
}

resident_part growth_fastest_part(const growth *found)
{
    resident_part fastest = RESIDENT_LIVE;
    for (resident_part part = 0; part < RESIDENT_PARTS; part++)
        if (found->part_rates[part] > found->part_rates[fastest])
            fastest = part;
    return found->part_rates[fastest] > 0 ? fastest : RESIDENT_NO_PART;
}

double growth_smallest_seen(const growth *found)
{
    double live = found->live.smallest_seen, resident = found->resident.smallest_seen,
           files = found->files.smallest_seen, parts = found->smallest_seen_in_parts;
    return found->verdict == TREND_STEADY && !isnan(live + resident + files + parts)
               ? fmax(fmax(live, parts), fmax(resident, files))
               : (double)NAN;
}
