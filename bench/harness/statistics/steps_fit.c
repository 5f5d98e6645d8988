#include "statistics/steps_fit.h"

#include "base/arena.h"
#include "statistics/statistics.h"

#include <math.h>
#include <string.h>

/* In standard deviations: a value that is further from its neighbours' median is a stray. */
#define STRAY 3.5
/* The chance that strays in a row pass for a level, anywhere in one series. */
#define CHANCE_OF_FALSE_LEVEL 0.001
enum { SHORTEST_STAY = 3, LONGEST_STAY = 12 };

/* The runs of each machine, one machine after another. Machine m has starts[m] to starts[m + 1]. */
typedef struct by_machine {
    size_t *runs, *starts;
} by_machine;

static by_machine sort_by_machine(const fitter *with)
{
    by_machine sorted = {arena_alloc(with->runs.count, sizeof(size_t)),
                         arena_alloc(with->machine_count + 2, sizeof(size_t))};
    for (size_t i = 0; i < with->runs.count; i++)
        sorted.starts[with->runs.machines[i] + 2]++;
    for (size_t m = 2; m < with->machine_count + 2; m++)
        sorted.starts[m] += sorted.starts[m - 1];
    for (size_t i = 0; i < with->runs.count; i++)
        sorted.runs[sorted.starts[with->runs.machines[i] + 1]++] = i;
    return sorted;
}

/* From the differences between neighbours, of which a step spoils only one. Their median says which
 * are ordinary, and the mean square of those is far steadier than the median itself. */
static double measure_noise(const fitter *with, by_machine sorted)
{
    double *gaps = arena_alloc(with->runs.count, sizeof *gaps);
    size_t count = 0;
    for (size_t m = 0; m < with->machine_count; m++)
        for (size_t i = sorted.starts[m] + 1; i < sorted.starts[m + 1]; i++)
            gaps[count++] =
                fabs(with->runs.values[sorted.runs[i]] - with->runs.values[sorted.runs[i - 1]]);
    double limit = 5 * statistics_median(gaps, count), squares = 0, ordinary = 0;
    for (size_t i = 0; i < count; i++) {
        squares += gaps[i] <= limit ? gaps[i] * gaps[i] : 0;
        ordinary += gaps[i] <= limit;
    }
    return count ? sqrt(squares / ordinary / 2) : 0;
}

/* Hampel's filter, which keeps any level that lasts for `stay` runs. Returns the strays' number. */
static size_t drop_strays(fitter *with, by_machine sorted)
{
    size_t strays = 0;
    double *own = arena_alloc(with->runs.count, sizeof *own);
    for (size_t m = 0; m < with->machine_count; m++) {
        const size_t *runs = sorted.runs + sorted.starts[m];
        size_t count = sorted.starts[m + 1] - sorted.starts[m];
        size_t width = count < 2 * with->stay - 1 ? count : 2 * with->stay - 1;
        for (size_t i = 0; i < count; i++)
            own[i] = with->runs.values[runs[i]];
        for (size_t i = 0; i < count; i++) {
            size_t from = i < width / 2 ? 0 : i - width / 2;
            from = from + width > count ? count - width : from;
            bool is_stray =
                fabs(own[i] - statistics_median(own + from, width)) > STRAY * with->noise;
            with->kept[runs[i]] = is_stray || count < SHORTEST_STAY ? (double)NAN : own[i];
            strays += is_stray;
        }
    }
    return strays;
}

fitter fitter_new(step_input runs, double least_noise)
{
    fitter with = {runs, arena_alloc(runs.count, sizeof(double)), least_noise, .stay = 1};
    memcpy(with.kept, runs.values, runs.count * sizeof(double));
    for (size_t i = 0; i < runs.count; i++)
        if (runs.machines[i] >= with.machine_count)
            with.machine_count = runs.machines[i] + 1;
    with.sums = arena_alloc(with.machine_count, sizeof *with.sums);
    with.left_sums = arena_alloc(with.machine_count, sizeof *with.left_sums);
    if (runs.is_exact)
        return with;
    by_machine sorted = sort_by_machine(&with);
    with.noise = fmax(measure_noise(&with, sorted), least_noise);
    with.stay = SHORTEST_STAY;
    /* The more often runs stray, the longer a level must last. One stray is no rate. */
    double count = (double)runs.count,
           rate = fmax((double)drop_strays(&with, sorted) - 1, 0) / count;
    while (with.stay < LONGEST_STAY && count * pow(rate, (double)with.stay) > CHANCE_OF_FALSE_LEVEL)
        with.stay++;
    if (with.stay > SHORTEST_STAY)
        drop_strays(&with, sorted);
    return with;
}

double fitter_share(step change, size_t run)
{
    return run < change.first ? 0
           : run >= change.last
               ? 1
               : (double)(run - change.first + 1) / (double)(change.last - change.first + 1);
}

static void add_up(const fitter *with, const double *values, stretch within, step place)
{
    for (size_t i = within.from; i < within.to; i++)
        with->sums[with->runs.machines[i]] = with->left_sums[with->runs.machines[i]] =
            (machine_sums){0};
    for (size_t i = within.from; i < within.to; i++) {
        machine_sums *own = &with->sums[with->runs.machines[i]];
        if (!isnan(with->kept[i]))
            *own = (machine_sums){own->count + 1, own->shares + fitter_share(place, i),
                                  own->values + values[i]};
    }
}

fit fitter_fit(const fitter *with, const double *values, stretch within, step place)
{
    add_up(with, values, within, place);
    /* x and y are a run's share and value, less the means of its machine. */
    double xx = 0, xy = 0, xxxx = 0, xxxy = 0, xxyy = 0;
    for (size_t i = within.from; i < within.to; i++) {
        const machine_sums *own = &with->sums[with->runs.machines[i]];
        if (isnan(with->kept[i]))
            continue;
        double x = fitter_share(place, i) - own->shares / own->count;
        double y = values[i] - own->values / own->count;
        xx += x * x;
        xy += x * y;
        xxxx += x * x * x * x;
        xxxy += x * x * x * y;
        xxyy += x * x * y * y;
    }
    double size = place.size = xx > 1e-9 ? xy / xx : 0, variance = with->noise * with->noise;
    if (size == 0)
        return (fit){place, 0, 0};
    /* White's error is the larger one where a short level is ragged, as a row of strays is. */
    double ragged = with->runs.is_exact ? 0 : xxyy - 2 * size * xxxy + size * size * xxxx;
    return (fit){place, size * xy / variance, fabs(xy) / sqrt(fmax(variance * xx, ragged))};
}

/* Adds what one machine gives to the sums of fitter_fit, for a step after the `left` runs. */
static void add_contrast(machine_sums left, machine_sums all, double sign, double *xx, double *xy)
{
    *xx += sign * left.count * (all.count - left.count) / all.count;
    *xy += sign * (left.count * all.values / all.count - left.values);
}

fit fitter_best_step(const fitter *with, stretch within)
{
    add_up(with, with->kept, within, (step){0});
    size_t kept = 0, passed = 0;
    for (size_t i = within.from; i < within.to; i++)
        kept += isnan(with->kept[i]) ? 0 : 1;
    fit best = {0};
    double xx = 0, xy = 0;
    for (size_t i = within.from; i < within.to; i++) {
        if (isnan(with->kept[i]))
            continue;
        double gain = xx > 1e-9 ? xy * xy / xx / (with->noise * with->noise) : 0;
        if (passed >= with->stay && kept - passed >= with->stay && gain > best.gain)
            best = (fit){{i, i, .size = xy / xx}, gain, sqrt(gain)};
        size_t machine = with->runs.machines[i];
        machine_sums *left = &with->left_sums[machine];
        add_contrast(*left, with->sums[machine], -1, &xx, &xy);
        left->count++;
        left->values += with->kept[i];
        add_contrast(*left, with->sums[machine], 1, &xx, &xy);
        passed++;
    }
    return best;
}

fit fitter_best_ramp(const fitter *with, stretch within, step start)
{
    static const int moves[][2] = {{-1, 1}, {-1, 0}, {0, 1}, {1, 0}, {0, -1}, {1, -1}};
    fit best = fitter_fit(with, with->kept, within, start);
    for (ptrdiff_t stride = (ptrdiff_t)(within.to - within.from + 3) / 4; stride > 0;) {
        double before = best.gain;
        for (size_t i = 0; i < LENGTH(moves); i++) {
            ptrdiff_t first = (ptrdiff_t)best.change.first + stride * moves[i][0];
            ptrdiff_t last = (ptrdiff_t)best.change.last + stride * moves[i][1];
            if (first <= (ptrdiff_t)within.from || first > last || last >= (ptrdiff_t)within.to)
                continue;
            fit tried = fitter_fit(with, with->kept, within,
                                   (step){.first = (size_t)first, .last = (size_t)last});
            best = tried.gain > best.gain ? tried : best;
        }
        stride /= best.gain > before ? 1 : 2;
    }
    return best;
}

size_t fitter_locate(const fitter *with, stretch within, step rough)
{
    add_up(with, with->kept, within, rough);
    double cap = fmax(STRAY * with->noise, fabs(rough.size) / 2), cost = 0, least = INFINITY;
    size_t best = rough.first;
    /* The cost is that of having the runs before i on the old level, and not on the new one. */
    for (size_t i = within.from; i < within.to; i++) {
        const machine_sums *own = &with->sums[with->runs.machines[i]];
        if (i > within.from && cost <= least) {
            least = cost;
            best = i;
        }
        if (own->count == 0)
            continue;
        double above = with->runs.values[i] - (own->values - rough.size * own->shares) / own->count;
        cost += pow(fmin(fabs(above), cap), 2) - pow(fmin(fabs(above - rough.size), cap), 2);
    }
    return best;
}
