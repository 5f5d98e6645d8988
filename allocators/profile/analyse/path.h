/* A stack as a suppression spells it: what the site called, the site, and its callers up to main.
 * It has no lines, and no frames of the standard library, so it outlasts an edit to the program and
 * does not depend on libc's debug symbols. */
#pragma once

#include "profile/analyse/names.h"
#include "profile/analyse/snapshot.h"

#define MEMSYS_PATH_ARROW " <- "

/* Beyond a dozen callers, a new route to a leak is not a new leak. */
enum { MEMSYS_PATH_NAMES = 13 };

typedef struct memsys_path {
    size_t count; /* 0 for a stack with no frames, and otherwise at least 2 */
    char names[MEMSYS_PATH_NAMES][MEMSYS_SHORT_NAME_SIZE];
} memsys_path;

/* Of a resolved stack. A frame with no function is its module and offset. How deep a function
 * recurs depends on the input, so a path that is written has each name only where it first occurs.
 */
void memsys_path_of(const memsys_profile *profile, const memsys_stack *stack, bool repeats_names,
                    memsys_path *path);
