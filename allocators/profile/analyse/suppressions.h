/* LeakSanitizer's suppression files: `leak:pattern` lines, blank lines and `#` comments. A pattern
 * with arrows is our own addition: each of its parts matches one whole name of a path.h. */
#pragma once

#include "memsys/core.h"

#define MEMSYS_MAX_SUPPRESSION_BYTES (1 << 20)

/* Whether the pattern occurs in the name. `*` is any text, a leading `^` the name's start and a
 * final `$` its end. An empty name matches nothing. */
bool memsys_pattern_matches(const char *pattern, size_t length, const char *name);
