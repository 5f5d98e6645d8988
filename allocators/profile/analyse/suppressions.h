/* Removes the records that a file of suppressions matches: see rules.h for what it may hold. */
#pragma once

#include "profile/analyse/rules.h"

/* What the records are, or which of them are charged and so can be suppressed. */
typedef enum memsys_suppressing {
    MEMSYS_SUPPRESS_LIVE,
    MEMSYS_SUPPRESS_LOST,
    MEMSYS_SUPPRESS_MISUSE
} memsys_suppressing;

/* As memsys_profile_suppress. Each rule for such records is added to the profile's `suppressions`,
 * with what it has suppressed. An error in the text starts with `origin`. */
memsys_status memsys_suppress(memsys_profile *profile, memsys_suppressing what, const char *text,
                              size_t length, const char *origin);
