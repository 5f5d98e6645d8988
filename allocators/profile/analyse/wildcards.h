/* The three kinds of pattern that a file of suppressions can hold. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* LeakSanitizer's: whether the pattern occurs in the name. `*` is any text, a leading `^` the
 * name's start and a final `$` its end. An empty name matches nothing. */
bool memsys_pattern_matches(const char *pattern, size_t length, const char *name);

/* Valgrind's, for a whole name: `*` is any text, and `?` any character. */
bool memsys_glob_matches(const char *pattern, const char *name);

/* A part between arrows, for a whole name. `*` is any text, unless it stands where a C++ name has
 * one: in an operator, or after a parameter's type. */
bool memsys_part_matches(const char *part, const char *name);
/* The first `*` from that offset on that is any text, or NULL. */
const char *memsys_part_next_wildcard(const char *part, size_t from);
