/* Binary segmentation over seeded intervals proposes the changes, generously. Each must then stand
 * against the levels on its two sides. Changes that an even rise explains as well become one creep,
 * and so do small ones that add up. */
#include "statistics/steps.h"

#include "base/arena.h"
#include "statistics/statistics.h"
#include "statistics/steps_fit.h"

#include <math.h>
#include <string.h>

/* The chance that noise alone gives a series any change, of whatever size. */
#define CHANCE_OF_FALSE_CHANGE 0.002
/* Noise counts as at least this share of the threshold, or every last digit would be a step. */
#define LEAST_NOISE 0.05
/* The gain that proposes a change, and that which one more fitted number must bring. */
#define GAIN_TO_PROPOSE 16.0
#define GAIN_OF_A_PARAMETER 9.0

typedef struct segmentation {
    fitter with;
    double bar; /* the score that a change needs */
    step *changes;
    size_t count;
} segmentation;

/* A short level in a long series shows only in a short window, so all widths are tried. */
static fit best_in_any_window(const fitter *with, stretch within)
{
    fit best = fitter_best_step(with, within);
    for (size_t width = (within.to - within.from) / 2; width >= 2 * with->stay; width /= 2) {
        for (size_t from = within.from; from + width / 2 < within.to; from += width / 2) {
            size_t to = from + width < within.to ? from + width : within.to;
            fit own = fitter_best_step(with, (stretch){to - width, to});
            best = own.gain > best.gain ? own : best;
        }
    }
    return best;
}

static void propose(segmentation *found, stretch within)
{
    for (;;) {
        fit best = best_in_any_window(&found->with, within);
        if (best.gain < GAIN_TO_PROPOSE)
            return;
        propose(found, (stretch){within.from, best.change.first});
        ARENA_APPEND(found->changes, found->count, best.change);
        within.from = best.change.first;
    }
}

/* The levels on both sides of the changes from `first` to `last`, and all between. */
static stretch around(const segmentation *found, size_t first, size_t last)
{
    return (stretch){first ? found->changes[first - 1].last : 0,
                     last + 1 < found->count ? found->changes[last + 1].first
                                             : found->with.runs.count};
}

static fit refit(const segmentation *found, size_t nth)
{
    return fitter_fit(&found->with, found->with.kept, around(found, nth, nth), found->changes[nth]);
}

static void remove_change(segmentation *found, size_t nth)
{
    found->count--;
    memmove(&found->changes[nth], &found->changes[nth + 1], (found->count - nth) * sizeof(step));
}

/* The weakest goes first, since its neighbours then have longer levels to stand on. */
static void prune(segmentation *found, double bar)
{
    while (found->count > 0) {
        size_t weakest = 0;
        double least = INFINITY;
        for (size_t i = 0; i < found->count; i++) {
            fit own = refit(found, i);
            found->changes[i] = own.change;
            weakest = own.score < least ? i : weakest;
            least = fmin(least, own.score);
        }
        if (least >= bar)
            return;
        remove_change(found, weakest);
    }
}

/* A rise of a threshold in each run is a row of steps, and each commit is to be named. */
static bool is_gentle(const segmentation *found, step ramp)
{
    return fabs(ramp.size) / (double)(ramp.last - ramp.first + 1) < found->with.runs.threshold;
}

/* Whether one ramp does as well as this change and the next. If so, it takes their place. */
static bool join_next(segmentation *found, size_t nth)
{
    const fitter *with = &found->with;
    step own = found->changes[nth], next = found->changes[nth + 1];
    if (own.size * next.size < 0)
        return false;
    stretch both = around(found, nth, nth + 1);
    double apart = fitter_fit(with, with->kept, both, own).gain + refit(found, nth + 1).gain;
    fit ramp = fitter_best_ramp(with, both, (step){.first = own.first, .last = next.last});
    if (ramp.gain + 2 * GAIN_OF_A_PARAMETER < apart || !is_gentle(found, ramp.change))
        return false;
    found->changes[nth] = ramp.change;
    remove_change(found, nth + 1);
    return true;
}

/* Each change becomes a ramp, or a sharp step at its best place. */
static void shape(segmentation *found, size_t nth)
{
    const fitter *with = &found->with;
    stretch within = around(found, nth, nth);
    fit ramp = fitter_best_ramp(with, within, found->changes[nth]);
    fit sharp = fitter_best_step(with, within);
    if (ramp.gain > sharp.gain + GAIN_OF_A_PARAMETER && is_gentle(found, ramp.change) &&
        ramp.change.last - ramp.change.first >= with->stay) {
        found->changes[nth] = ramp.change;
    } else if (sharp.gain > 0) {
        sharp.change.first = sharp.change.last = fitter_locate(with, within, sharp.change);
        found->changes[nth] = sharp.change;
    }
}

static void trace_levels(const segmentation *found, step_list *result)
{
    const fitter *with = &found->with;
    size_t count = with->runs.count, next = 0;
    result->path = arena_alloc(count, sizeof(double));
    result->levels = arena_alloc(count, sizeof(double));
    machine_sums *sums = arena_alloc(with->machine_count, sizeof *sums);
    double passed = 0;
    for (size_t i = 0; i < count; i++) {
        while (next < found->count && found->changes[next].last <= i)
            passed += found->changes[next++].size;
        result->path[i] = passed;
        if (next < found->count)
            result->path[i] += found->changes[next].size * fitter_share(found->changes[next], i);
        if (!isnan(with->kept[i])) {
            sums[with->runs.machines[i]].count++;
            sums[with->runs.machines[i]].values += with->kept[i] - result->path[i];
        }
    }
    for (size_t i = 0; i < count; i++) {
        const machine_sums *own = &sums[with->runs.machines[i]];
        result->levels[i] =
            own->count > 0 ? result->path[i] + own->values / own->count : (double)NAN;
    }
    double latest = fmax(sums[with->runs.machines[count - 1]].count, 1);
    result->smallest_seen = found->bar * with->noise * 2 / sqrt(latest);
}

static void report(step_list *result, step change)
{
    change.drift = fabs(change.drift);
    ARENA_APPEND(result->items, result->count, change);
}

/* Small changes add up from wherever the path last turned, in each direction, until they pass the
 * threshold. Those that follow in the same direction belong to that creep. */
static void report_changes(const segmentation *found, step_list *result)
{
    double threshold = found->with.runs.threshold;
    step sums[2] = {0}; /* of falls, and of rises */
    bool is_creeping = false;
    for (const step *each = found->changes; each < found->changes + found->count; each++) {
        step *along = &sums[each->size > 0], *against = &sums[each->size < 0];
        bool is_small = fabs(each->size) < threshold;
        if (is_small && is_creeping && result->items[result->count - 1].size * each->size > 0) {
            step *creep = &result->items[result->count - 1];
            *creep = (step){creep->first, each->last, creep->size + each->size,
                            creep->drift + fabs(each->drift)};
            continue;
        }
        *along = is_small && along->size != 0
                     ? (step){along->first, each->last, along->size + each->size,
                              along->drift + each->drift}
                     : *each;
        against->drift += each->drift;
        against->size = fabs(against->size) > fabs(each->size) ? against->size + each->size : 0;
        is_creeping = fabs(along->size) >= threshold && along->last > along->first;
        if (fabs(along->size) >= threshold) {
            report(result, *along);
            sums[0] = sums[1] = (step){0};
        }
    }
}

step_list steps_find(step_input runs)
{
    segmentation found = {.with = fitter_new(runs, LEAST_NOISE * runs.threshold)};
    /* Neighbouring differences share a run, so they are worth fewer than their number. */
    double gaps = (double)(runs.count - found.with.machine_count);
    bool is_known = found.with.noise <= LEAST_NOISE * runs.threshold;
    found.bar = statistics_t_critical(CHANCE_OF_FALSE_CHANGE / 2 / (double)runs.count,
                                      is_known ? 1000 : fmax(0.7 * gaps, 1) + 2);
    propose(&found, (stretch){0, runs.count});
    /* A creep's parts may each be too weak to stand, so they are joined before the real test. */
    prune(&found, sqrt(GAIN_OF_A_PARAMETER));
    for (size_t i = 0; i + 1 < found.count;)
        i = !join_next(&found, i) ? i + 1 : i > 0 ? i - 1 : 0;
    prune(&found, found.bar);
    for (size_t i = 0; i < found.count; i++)
        shape(&found, i);
    for (size_t i = 0; i < found.count; i++) {
        step *each = &found.changes[i];
        *each = refit(&found, i).change;
        each->drift = fitter_fit(&found.with, runs.drifts, around(&found, i, i), *each).change.size;
    }
    step_list result = {.noise = found.with.noise};
    trace_levels(&found, &result);
    report_changes(&found, &result);
    return result;
}

void steps_move(step_list *all, step *which, size_t first)
{
    if ((which > all->items && first <= which[-1].last) ||
        (which + 1 < all->items + all->count && first >= which[1].first))
        return;
    bool is_later = first > which->first;
    for (size_t i = is_later ? which->first : first; i < (is_later ? first : which->first); i++) {
        all->path[i] += is_later ? -which->size : which->size;
        all->levels[i] += is_later ? -which->size : which->size;
    }
    which->first = which->last = first;
}
