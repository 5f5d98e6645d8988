/* Suppressions, applied to real leaks. The matcher is also held against fnmatch, with the input's
 * first line as the pattern and the rest as the name. */
#include "base/arena.h"
#include "fuzz/fuzz.h"
#include "profile/analyse/snapshot.h"
#include "profile/analyse/wildcards.h"

#include <fnmatch.h>
#include <memsys.h>
#include <string.h>

enum { LEAKS = 2, LEAK_BYTES = 40 };

static __attribute__((noinline)) void leak_name(void)
{
    REQUIRE(memsys_alloc(LEAK_BYTES));
}

static __attribute__((noinline)) void leak_table(void)
{
    REQUIRE(memsys_alloc_zeroed(1, LEAK_BYTES));
}

/* Reading debug information takes a thousand times as long as an input, so one profile serves for
 * all: each gets its records and totals back. */
static memsys_profile *whole_profile(void)
{
    static memsys_profile *profile;
    static memsys_record records[LEAKS];
    static memsys_totals totals;
    if (!profile) {
        REQUIRE(memsys_track_start() == MEMSYS_OK);
        leak_name();
        leak_table();
        REQUIRE(memsys_track_fetch(0, &profile) == MEMSYS_OK && profile->records.count == LEAKS);
        memcpy(records, profile->records.items, sizeof records);
        totals = profile->totals;
    }
    memcpy(profile->records.items, records, sizeof records);
    profile->records.count = LEAKS;
    profile->totals = totals;
    return profile;
}

static bool glob_matches(const char *pattern, size_t length, const char *name)
{
    char *glob = arena_alloc(2 * length + 3, 1), *end = glob;
    size_t start = length > 0 && pattern[0] == '^';
    bool at_end = length > start && pattern[length - 1] == '$';
    if (!start)
        *end++ = '*';
    for (size_t i = start; i < length - at_end; i++) {
        if (pattern[i] != '*')
            *end++ = '\\';
        *end++ = pattern[i];
    }
    if (!at_end)
        *end = '*';
    return *name && fnmatch(glob, name, 0) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const char *text = (const char *)bytes;
    memsys_profile *profile = whole_profile();
    memsys_status status = memsys_profile_suppress(profile, text, length);
    const memsys_totals *totals = memsys_profile_totals(profile);
    REQUIRE(status == MEMSYS_OK || totals->suppressed_blocks == 0);
    REQUIRE(totals->live_blocks + totals->suppressed_blocks == LEAKS);
    REQUIRE(totals->live_bytes + totals->suppressed_bytes == LEAKS * LEAK_BYTES);

    const char *lines = arena_copy(text, length), *newline = strchr(lines, '\n');
    if (newline) {
        size_t pattern = (size_t)(newline - lines);
        REQUIRE(memsys_pattern_matches(text, pattern, newline + 1) ==
                glob_matches(text, pattern, newline + 1));
    }
    arena_release();
    return 0;
}
