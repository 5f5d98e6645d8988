/* Bytes pass between the allocator's parts all the time, so one of those grows only if the whole
 * does. What the program maps itself has a verdict of its own, which the heap's noise cannot hide.
 */
#include "statistics/growth_parts.h"

#include "base/arena.h"
#include "statistics/growth_line.h"

#include <math.h>

/* A part or a stack that has no trend of its own is named if it has this share of the growth. */
static const double LEAST_SHARE = 0.125;

static point_selection with_parts(growth_series past, point_selection kept)
{
    point_selection split = {arena_alloc(kept.count, sizeof *split.indices),
                             arena_alloc(kept.count, sizeof *split.seconds), 0};
    for (size_t i = 0; i < kept.count; i++) {
        split.indices[split.count] = kept.indices[i];
        split.seconds[split.count] = kept.seconds[i];
        split.count += past.points[kept.indices[i]].has_parts;
    }
    return split;
}

static bool is_programs_own(resident_part part)
{
    return part == RESIDENT_MAPPED || part == RESIDENT_STACKS || part == RESIDENT_SHARED;
}

/* Small blocks that leak bring their headers and rounding with them, which is no growth apart. */
static bool follows_live_bytes(growth_series past, growth_line *line, resident_part part)
{
    if (part != RESIDENT_PINNED && part != RESIDENT_HEAP)
        return part == RESIDENT_LIVE;
    for (size_t i = 0; i < line->count; i++) {
        const growth_point *point = &past.points[line->indices[i]];
        line->bytes[i] -= trend_most_resident(point->live_bytes, point->live_blocks) -
                          (part == RESIDENT_PINNED ? point->live_bytes : 0);
    }
    return growth_line_slope(line) <= 0;
}

static void judge_part(growth_series past, growth_line *line, double floor_bytes,
                       resident_part part, growth *found)
{
    for (size_t i = 0; i < line->count; i++)
        line->bytes[i] = fmax(past.points[line->indices[i]].parts[part], 0);
    trend rise = growth_line_judge(line, floor_bytes);
    bool has_trend = rise.verdict == TREND_GROWING;
    double rate = has_trend ? rise.rate : growth_line_slope(line);
    if (found->by_program && follows_live_bytes(past, line, part))
        return;
    bool is_own = is_programs_own(part);
    bool whole_grows = is_own ? found->resident.verdict == TREND_GROWING : found->by_allocator;
    if (has_trend && is_own && found->resident.smallest_seen < rate)
        found->resident.smallest_seen = rate; /* another part gave up as much */
    else if (has_trend ? is_own || whole_grows
                       : whole_grows && rate > LEAST_SHARE * found->resident.rate)
        found->part_rates[part] = rate;
}

static void judge_holder(const growth_holder_series *each, growth_line *line, double floor_bytes,
                         growth *found)
{
    for (size_t i = 0; i < line->count; i++)
        line->bytes[i] = each->bytes[line->indices[i]];
    trend rise = growth_line_judge(line, LEAST_SHARE * floor_bytes);
    if (rise.verdict != TREND_GROWING) {
        rise = trend_unknown(rise.window_seconds);
        rise.verdict = TREND_GROWING;
        rise.rate = growth_line_slope(line);
        if (rise.rate < LEAST_SHARE * found->part_rates[each->part])
            return;
    }
    found->stacks[found->count++] =
        (growth_of_stack){each->stack, line->bytes[line->count - 1], rise, each->part, true};
}

void growth_find_parts(growth_series past, point_selection kept, growth_rules rules, growth *found)
{
    found->part_rates[RESIDENT_LIVE] = found->program_rate;
    if (found->files.verdict == TREND_GROWING)
        found->part_rates[RESIDENT_FILES] = found->files.rate;
    growth_line line = growth_line_over(with_parts(past, kept), rules);
    if (line.count < 2)
        return;
    for (resident_part part = 0; part < RESIDENT_PARTS; part++)
        if (part != RESIDENT_MEMSYS)
            judge_part(past, &line, rules.resident_floor, part, found);
    for (size_t i = 0; i < past.holder_count; i++) {
        resident_part part = past.holders[i].part;
        if (found->part_rates[part] > 0 && !(part == RESIDENT_LIVE && found->by_program))
            judge_holder(&past.holders[i], &line, rules.resident_floor, found);
    }
}
