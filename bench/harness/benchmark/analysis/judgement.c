#include "benchmark/analysis/judgement.h"

#include <math.h>

const char *verdict_name(verdict which)
{
    static const char *const names[VERDICT_COUNT] = {"worse",          "missing", "inconclusive",
                                                     "not comparable", "better",  "bounded",
                                                     "same",           "added",   "not timed"};
    return names[which];
}

static const struct {
    const char *name;
    aspect_family family;
} aspects[ASPECT_COUNT] = {
    [ASPECT_HEALTH] = {"health", FAMILY_EXACT},
    [ASPECT_ALLOCS] = {"allocs", FAMILY_EXACT},
    [ASPECT_BYTES] = {"bytes", FAMILY_EXACT},
    [ASPECT_FREES] = {"frees", FAMILY_EXACT},
    [ASPECT_INSTRUCTIONS] = {"instructions", FAMILY_EXACT},
    [ASPECT_SYSTEM_CALLS] = {"system calls", FAMILY_EXACT},
    [ASPECT_TIME] = {"time", FAMILY_TIME},
    [ASPECT_OWN_TIME] = {"own time", FAMILY_TIME},
    [ASPECT_STALLS] = {"stalls", FAMILY_STALLS},
    [ASPECT_METRIC] = {"metric", FAMILY_TIME},
    [ASPECT_OWN_METRIC] = {"own metric", FAMILY_TIME},
    [ASPECT_CPU] = {"busy CPUs", FAMILY_SIDE},
    [ASPECT_MEMORY] = {"peak RSS", FAMILY_MEMORY},
    [ASPECT_IDLE_MEMORY] = {"idle RSS", FAMILY_SIDE},
    [ASPECT_FREED_MEMORY] = {"freed RSS", FAMILY_SIDE},
    [ASPECT_RELEASED_MEMORY] = {"released RSS", FAMILY_SIDE},
    [ASPECT_STEADY_MEMORY] = {"steady RSS", FAMILY_MEMORY},
    [ASPECT_RESTED_MEMORY] = {"rested RSS", FAMILY_MEMORY},
    [ASPECT_LOADED_MEMORY] = {"after load RSS", FAMILY_SIDE},
    [ASPECT_RETURN_TIME] = {"return time", FAMILY_MEMORY},
    [ASPECT_ALLOC_P99] = {"alloc p99", FAMILY_LATENCY},
    [ASPECT_ALLOC_P999] = {"alloc p99.9", FAMILY_LATENCY},
    [ASPECT_FREE_P99] = {"free p99", FAMILY_LATENCY},
    [ASPECT_FREE_P999] = {"free p99.9", FAMILY_LATENCY},
    [ASPECT_STATS_COST] = {"stats cost", FAMILY_TIME},
    [ASPECT_BUDGET] = {"stats budget", FAMILY_BUDGET},
    [ASPECT_LOST] = {"lost", FAMILY_EXACT},
    [ASPECT_UNFREED] = {"not freed", FAMILY_EXACT},
    [ASPECT_FAILED] = {"failed", FAMILY_EXACT},
    [ASPECT_PEAK] = {"peak", FAMILY_EXACT},
    [ASPECT_GROWTH] = {"growth", FAMILY_EXACT},
};

const char *aspect_name(aspect which)
{
    return aspects[which].name;
}

bool check_is_of_memory(const check *result)
{
    return result->aspect >= ASPECT_MEMORY && result->aspect <= ASPECT_LOADED_MEMORY;
}

const char *check_name(const check *result)
{
    const char *name = aspect_name(result->aspect);
    return result->metric ? arena_format("%s %s", name, result->metric->name) : name;
}

check judging_new_check(aspect which)
{
    return (check){.aspect = which,
                   .family = aspects[which].family,
                   .verdict = VERDICT_INCONCLUSIVE,
                   .before = NAN,
                   .after = NAN,
                   .change = {NAN, NAN, NAN, 0},
                   .p_value = NAN,
                   .tolerance = NAN};
}

void judging_add(judgement *item, check result)
{
    ARENA_APPEND(item->checks, item->check_count, result);
}

void judging_settle(claim *no_worse, const comparison_rules *rules, verdict found,
                    const char *reason)
{
    const char *why =
        reason ? arena_format("%s: %s", verdict_name(found), reason) : verdict_name(found);
    if (found == VERDICT_SAME || found == VERDICT_BETTER || found == VERDICT_BOUNDED)
        claim_pass(no_worse);
    else if (found == VERDICT_MISSING && rules->allow_missing)
        claim_waive(no_worse, "%s", why);
    else if (found == VERDICT_MISSING || found == VERDICT_WORSE)
        claim_fail(no_worse, "%s", why);
    else
        claim_doubt(no_worse, "%s", why);
}

void judging_settle_whole(claim *means_something, const comparison *whole)
{
    /* A finding is a verdict, however little else could be decided. */
    if (whole->refusal && !claims_count(&whole->claims, CLAIM_FAILED))
        claim_doubt(means_something, "%s", whole->refusal);
    else
        claim_pass(means_something);
}
