/* Profiles and leak reports of this very process. */
#include "base/clock.h"
#include "memsys/core/control.h"
#include "memsys/core/hooks.h"
#include "profile/analyse/snapshot.h"
#include "profile/capture/clear.h"
#include "profile/capture/live.h"
#include "profile/capture/recorder.h"
#include "profile/capture/spinlock.h"
#include "profile/scan/scan.h"

#include <string.h>

enum { GROUPS_IN_REFUSAL = 10 };

/* A program may well retry a swap in a loop. */
static uint64_t quiet_until_ns;

static memsys_status fetch(bool samples, bool is_scanned, uint64_t mark, memsys_profile **result)
{
    if (!result)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "a fetch needs a place for the profile");
    memsys_profile *profile = *result = memsys_snapshot_create();
    if (!profile)
        return memsys_snapshot_no_memory();
    profile->is_sampled = samples;
    const memsys_store *store = __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE);
    if (!store)
        return MEMSYS_OK;
    memsys_snapshot_source source = {.store = store,
                                     .store_size = store->size,
                                     .samples = samples,
                                     .is_scanned = is_scanned,
                                     .mark = mark,
                                     .lock = memsys_live_lock,
                                     .unlock = memsys_live_unlock};
    if (samples)
        memsys_spin_lock(&memsys_spinlocks.samples);
    bool complete = memsys_snapshot_add(profile, &source);
    if (samples)
        memsys_spin_unlock(&memsys_spinlocks.samples);
    if (complete)
        return MEMSYS_OK;
    memsys_profile_free(profile);
    *result = NULL;
    return memsys_snapshot_no_memory();
}

memsys_status memsys_profile_fetch(memsys_profile **profile)
{
    return fetch(true, false, 0, profile);
}

bool memsys_track_enabled(void)
{
    return memsys_switches() & MEMSYS_SWITCH_TRACKING;
}

memsys_status memsys_track_fetch(uint64_t mark, memsys_profile **profile)
{
    if (memsys_track_enabled())
        return fetch(false, false, mark, profile);
    if (profile)
        *profile = NULL;
    return memsys_fail(MEMSYS_UNSUPPORTED,
                       "tracking is off; call memsys_track_start before the blocks are allocated");
}

static void keep_tag(memsys_profile *profile, const char *tag)
{
    size_t kept = 0;
    for (size_t i = 0; i < profile->records.count; i++)
        if (strcmp(profile->records.items[i].tag, tag) == 0)
            profile->records.items[kept++] = profile->records.items[i];
    profile->records.count = kept;
    memsys_snapshot_sum(profile);
}

/* `edge` is that of memsys_scan_self. */
static memsys_status scan(const void *edge, uint64_t mark, memsys_profile **profile)
{
    if (profile)
        *profile = NULL;
    bool is_ready = __atomic_load_n(&memsys_recorder_clears, __ATOMIC_RELAXED);
    if (is_ready) {
        memsys_scan_meet_backend(memsys_get_backend());
        memsys_clear_malloc_cache();
    }
    memsys_lock();
    memsys_scan_outcome outcome = is_ready ? memsys_scan_self(edge) : MEMSYS_SCAN_NOT_MADE;
    memsys_unlock();
    if (outcome == MEMSYS_SCAN_DONE && memsys_own_store)
        memsys_modules_note_closed(memsys_own_store);
    if (outcome == MEMSYS_SCAN_DONE)
        return fetch(false, true, mark, profile);
    return memsys_fail(MEMSYS_UNSUPPORTED, "this process cannot be scanned: %s",
                       is_ready ? memsys_scan_explain(outcome)
                                : "call memsys_track_start_lost before the blocks are allocated");
}

__attribute__((noinline)) memsys_status memsys_track_scan(uint64_t mark, memsys_profile **profile)
{
    return scan(__builtin_dwarf_cfa(), mark, profile);
}

/* With an edge, it is a report of the lost blocks. */
static memsys_status report(const void *edge, uint64_t mark, const char *tag, const char *heading,
                            size_t most, FILE *out)
{
    memsys_profile *profile = NULL;
    memsys_status status = edge ? scan(edge, mark, &profile) : memsys_track_fetch(mark, &profile);
    if (!profile)
        return status;
    if (tag)
        keep_tag(profile, tag);
    const char *suppressions = memsys_setting("MEMSYS_SUPPRESSIONS");
    if (suppressions && *suppressions)
        status = memsys_profile_suppress_file(profile, suppressions);
    size_t charged = profile->totals.records - profile->totals.reachable_blocks;
    if (status == MEMSYS_OK && charged) {
        fputs(heading, out);
        status = memsys_profile_write(profile, MEMSYS_FORMAT_LOST, most, out);
        if (status == MEMSYS_OK)
            status = memsys_fail(MEMSYS_LEAKED, "blocks %s: %zu; the report has their stacks",
                                 edge ? "lost" : "not freed", charged);
    } else if (status == MEMSYS_OK && profile->totals.dropped) {
        status = memsys_fail(MEMSYS_LIMIT, "the table of live blocks was full, so a leak may have "
                                           "been missed; track a smaller part of the program");
    }
    memsys_profile_free(profile);
    return status;
}

memsys_status memsys_track_report(uint64_t mark, FILE *out)
{
    if (!out)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "memsys_track_report needs a stream");
    return memsys_track_report_tag(mark, NULL, out);
}

memsys_status memsys_track_report_tag(uint64_t mark, const char *tag, FILE *out)
{
    return report(NULL, mark, tag, "", 0, out);
}

__attribute__((noinline)) memsys_status memsys_track_report_lost(uint64_t mark, FILE *out)
{
    if (!out)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "memsys_track_report_lost needs a stream");
    return report(__builtin_dwarf_cfa(), mark, NULL, "", 0, out);
}

void memsys_leaks_expect_refusal(void)
{
    __atomic_store_n(&quiet_until_ns, 0, __ATOMIC_RELAXED);
}

static void keep_quiet(void)
{
    __atomic_store_n(&quiet_until_ns, memsys_clock_ns(CLOCK_MONOTONIC) + MEMSYS_SECOND_NS,
                     __ATOMIC_RELAXED);
}

void memsys_recorder_explain_refusal(void)
{
    if (!memsys_track_enabled() ||
        memsys_clock_ns(CLOCK_MONOTONIC) < __atomic_load_n(&quiet_until_ns, __ATOMIC_RELAXED))
        return;
    keep_quiet();
    memsys_status status =
        report(NULL, 0, NULL, "memsys: the swap was refused, because blocks are live.\n\n",
               GROUPS_IN_REFUSAL, stderr);
    if (status != MEMSYS_OK && status != MEMSYS_LEAKED)
        fprintf(stderr, "memsys: cannot list the live blocks: %s\n", memsys_last_error());
    keep_quiet();
}
