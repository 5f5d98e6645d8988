#include "statistics/strata.h"

#include "base/arena.h"
#include "statistics/statistics.h"

static bool are_known(const double *strata, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!(strata[i] >= 1 && strata[i] <= STRATA_MOST))
            return false;
    return true;
}

double strata_mean(const double *values, const double *strata, size_t count)
{
    bool known = are_known(strata, count);
    double sums[STRATA_MOST + 1] = {0}, counts[STRATA_MOST + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t stratum = known ? (size_t)strata[i] : 0;
        sums[stratum] += values[i];
        counts[stratum]++;
    }
    double sum = 0, present = 0;
    for (size_t stratum = 0; stratum <= STRATA_MOST; stratum++) {
        if (counts[stratum] > 0) {
            sum += sums[stratum] / counts[stratum];
            present++;
        }
    }
    return sum / present;
}

/* A level is what most of a stratum's values show. Two values that disagree have no majority, so
 * the centre of all strata has the casting vote. `members` has room for it. */
static double level_of(double *members, size_t count, double overall)
{
    if (count >= 5)
        return statistics_winsorize(members, count);
    members[count] = overall;
    return statistics_median(members, count + (count % 2 == 0));
}

double strata_winsorize(double *values, const double *strata, size_t count)
{
    if (!are_known(strata, count))
        return statistics_winsorize(values, count);
    arena_mark mark = arena_set_mark();
    double *members = arena_alloc(count + 1, sizeof *members);
    double overall = statistics_measure(values, count).centre;
    double levels[STRATA_MOST + 1] = {0};
    double sum = 0;
    size_t present = 0;
    for (size_t stratum = 1; stratum <= STRATA_MOST; stratum++) {
        size_t found = 0;
        for (size_t i = 0; i < count; i++)
            if ((size_t)strata[i] == stratum)
                members[found++] = values[i];
        if (found) {
            levels[stratum] = level_of(members, found, overall) - overall;
            sum += levels[stratum];
            present++;
        }
    }
    arena_release_to(mark);

    for (size_t i = 0; i < count; i++)
        values[i] -= levels[(size_t)strata[i]];
    double centre = statistics_winsorize(values, count) + sum / (double)present;
    for (size_t i = 0; i < count; i++)
        values[i] += levels[(size_t)strata[i]];
    return centre;
}
