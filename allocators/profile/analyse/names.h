/* Names and frames as people want to read them. */
#pragma once

#include "memsys/profile.h"

enum { MEMSYS_SHORT_NAME_SIZE = 160 };

/* A demangled name without its return type, template arguments, tags and long parameter lists. What
 * is still too long ends in "...". The result lies in `room`. */
const char *memsys_short_name(const char *name, char room[MEMSYS_SHORT_NAME_SIZE]);

/* Without what an optimiser adds to its copies of a function, such as .constprop.0 or .cold. */
size_t memsys_length_without_suffix(const char *name, size_t length);

/* libc, the C++ and Rust runtimes, and the loader. */
bool memsys_module_is_runtime(const char *path);
/* Whether it allocates only for its caller: the standard library, or a wrapper such as xmalloc. */
bool memsys_frame_is_plumbing(const memsys_frame *frame);
bool memsys_starts_with(const char *text, const char *start);
