/* What the tests of tracking and sampling share. */
#pragma once

#include "support/unit.h"

/* A function that keeps its own frame and its own code. */
#if __has_attribute(noipa)
#define SITE static __attribute__((noipa))
#else
#define SITE static __attribute__((noinline))
#endif

/* Keeps a call from becoming a jump, which would take its caller off the stack. */
static inline __attribute__((always_inline)) void *returned(void *block)
{
    __asm__ volatile("" : "+r"(block));
    return block;
}

static inline memsys_profile *fetch_tracked(uint64_t mark)
{
    memsys_profile *profile = NULL;
    assert_int_equal(memsys_track_fetch(mark, &profile), MEMSYS_OK);
    return profile;
}

static inline memsys_profile *fetch_samples(void)
{
    memsys_profile *profile = NULL;
    assert_int_equal(memsys_profile_fetch(&profile), MEMSYS_OK);
    return profile;
}

/* Frees the profile. */
static inline memsys_totals totals_of(memsys_profile *profile)
{
    memsys_totals totals = *memsys_profile_totals(profile);
    memsys_profile_free(profile);
    return totals;
}

static inline const char *site_of(memsys_profile *profile, const memsys_record *record)
{
    const memsys_frame *frame = memsys_profile_frame(profile, record, 0);
    return frame ? frame->function : "";
}

/* Lasts until the next call. */
static inline const char *report_of(memsys_profile *profile, memsys_report_format format,
                                    size_t most)
{
    static char text[1 << 16];
    text[0] = '\0';
    FILE *out = fmemopen(text, sizeof text, "w");
    assert_int_equal(memsys_profile_write(profile, format, most, out), MEMSYS_OK);
    fclose(out);
    return text;
}

static inline uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}
