/* Bytes pass between the allocator's parts all the time, so those are judged as one sum. Every
 * other part has a verdict of its own, which no noise or fall elsewhere can hide. */
#include "statistics/growth_parts.h"

#include "base/arena.h"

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

static bool is_allocators(resident_part part)
{
    return part == RESIDENT_LIVE || part == RESIDENT_PINNED || part == RESIDENT_RETAINED ||
           part == RESIDENT_HEAP;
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

/* Whether the line, which has that trend, grows by more than live blocks explain. */
static bool outgrows_live_bytes(growth_series past, growth_line *line, trend rise,
                                growth_rules rules, const growth *found)
{
    if (rise.verdict != TREND_GROWING || trend_step(rise) <= SURE_SAMPLES * rules.sample_bytes)
        return false;
    for (size_t i = 0; i < line->count; i++) {
        const growth_point *point = &past.points[line->indices[i]];
        line->bytes[i] -= trend_most_resident(point->live_bytes, point->live_blocks);
    }
    return growth_line_judge(line, rules.resident_floor).verdict == TREND_GROWING ||
           (!found->by_program && found->live.verdict == TREND_STEADY);
}

/* If RSS was split too seldom for a trend, that of the whole stands in. */
static trend judge_allocator(growth_series past, growth_line *line, growth_rules rules,
                             bool has_array, growth *found)
{
    for (size_t i = 0; i < line->count; i++) {
        line->bytes[i] = 0;
        for (resident_part part = 0; part < RESIDENT_PARTS; part++)
            if (is_allocators(part))
                line->bytes[i] += fmax(past.points[line->indices[i]].parts[part], 0);
    }
    trend rise = growth_line_judge(line, rules.resident_floor);
    found->by_allocator |= !has_array && outgrows_live_bytes(past, line, rise, rules, found);
    found->lacks_splits = rise.verdict == TREND_TOO_FEW;
    return found->lacks_splits ? found->resident : rise;
}

static void note_smallest_seen(double rate, growth *found)
{
    if (isnan(rate) || rate > found->smallest_seen_in_parts)
        found->smallest_seen_in_parts = rate;
}

/* Returns whether it leaves no doubt. `allocator` is the trend of the allocator's sum. */
static bool judge_part(growth_series past, growth_line *line, double floor_bytes,
                       resident_part part, trend allocator, growth *found)
{
    for (size_t i = 0; i < line->count; i++)
        line->bytes[i] = fmax(past.points[line->indices[i]].parts[part], 0);
    trend rise = growth_line_judge(line, floor_bytes);
    bool has_trend = rise.verdict == TREND_GROWING;
    double rate = has_trend ? rise.rate : growth_line_slope(line);
    if (found->by_program && follows_live_bytes(past, line, part))
        return true;
    /* The kernel's counters have the files' own pages judged already, and static data in the whole.
     */
    bool stands_alone = !is_allocators(part) && part != RESIDENT_FILES;
    trend sum =
        is_allocators(part) && allocator.verdict == TREND_GROWING ? allocator : found->resident;
    bool sum_grows = sum.verdict == TREND_GROWING && (is_programs_own(part) || found->by_allocator);
    /* Blocks that come and go give a slope by chance, which must not put the blame on them. */
    bool has_share =
        rate > LEAST_SHARE * sum.rate && !(part == RESIDENT_LIVE && rise.verdict == TREND_STEADY);
    if (has_trend ? stands_alone || sum_grows : sum_grows && has_share)
        found->part_rates[part] = rate;
    /* What it gains while its sum is level goes unseen too. */
    double of_sum = is_allocators(part) ? allocator.smallest_seen : found->resident.smallest_seen;
    note_smallest_seen(stands_alone ? rise.smallest_seen : of_sum + fmax(rate, 0), found);
    return !stands_alone || rise.verdict == TREND_STEADY;
}

static stacks_finding judge_own_stacks(growth_series past, growth_line *line, double floor_bytes,
                                       growth *found)
{
    const double *parts = past.points[line->indices[line->count - 1]].parts;
    growth_stack_series *own = arena_alloc(past.holder_count, sizeof *own);
    size_t count = 0;
    for (size_t i = 0; i < past.holder_count; i++)
        if (is_programs_own(past.holders[i].part) && !isnan(parts[past.holders[i].part]))
            own[count++] = past.holders[i];
    stacks_finding all = growth_judge_stacks(
        (stacks_question){own, count, floor_bytes, .resident = trend_unknown(0)}, line);
    double rates[RESIDENT_PARTS] = {0};
    for (size_t i = 0; all.gravest == TREND_GROWING && i < all.count; i++) {
        resident_part part = all.stacks[i].part;
        rates[part] += all.stacks[i].rise.rate;
        found->part_rates[part] = fmax(found->part_rates[part], rates[part]);
    }
    return all;
}

static void judge_holder(const growth_stack_series *each, growth_line *line, double floor_bytes,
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
    ARENA_APPEND(
        found->stacks, found->count,
        (growth_of_stack){each->stack, line->bytes[line->count - 1], rise, each->part, true});
}

stacks_finding growth_judge_parts(growth_series past, point_selection kept, growth_rules rules,
                                  bool has_array, growth *found)
{
    growth_line line = growth_line_over(kept, rules);
    for (size_t i = 0; i < line.count; i++)
        line.bytes[i] = past.points[line.indices[i]].anonymous;
    found->by_allocator =
        !has_array && outgrows_live_bytes(past, &line, found->resident, rules, found);
    found->part_rates[RESIDENT_LIVE] = found->program_rate;
    if (found->files.verdict == TREND_GROWING)
        found->part_rates[RESIDENT_FILES] = found->files.rate;
    line = growth_line_over(with_parts(past, kept), rules);
    if (!line.count)
        return (stacks_finding){.gravest = TREND_STEADY};
    /* Each new process would seem to add all that it has inherited. */
    if (line.count < 2 || (rules.parts_overlap && found->processes.verdict == TREND_GROWING))
        return (stacks_finding){.gravest = TREND_UNSETTLED};
    trend allocator = judge_allocator(past, &line, rules, has_array, found);
    bool is_steady = allocator.verdict == TREND_STEADY;
    line.may_be_sparse = true;
    for (resident_part part = 0; part < RESIDENT_PARTS; part++)
        if (part != RESIDENT_MEMSYS)
            is_steady &= judge_part(past, &line, rules.resident_floor, part, allocator, found);
    stacks_finding own = judge_own_stacks(past, &line, rules.resident_floor, found);
    if (own.gravest == TREND_STEADY && !is_steady)
        own.gravest = TREND_UNSETTLED;
    line.may_be_sparse = false;
    for (size_t i = 0; i < past.holder_count; i++) {
        resident_part part = past.holders[i].part;
        if (found->part_rates[part] > 0 && !(part == RESIDENT_LIVE && found->by_program))
            judge_holder(&past.holders[i], &line, rules.resident_floor, found);
    }
    return own;
}
