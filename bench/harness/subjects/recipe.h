/* An allocator and its settings, ready to paste into a shell, a Dockerfile or a systemd unit. */
#pragma once

#include "subjects/allocators.h"

typedef struct recipe {
    const char *shell;
    const char *dockerfile, *systemd; /* NULL if a value has bytes that they cannot hold */
    const char *package; /* Debian's; NULL for glibc, and for a library of the user's */
} recipe;

/* All that a deployment must set, as shell words of VAR=VALUE: the library by its soname, its
 * tuning, and what bears on the result among what we inherit and what the command sets with `env`.
 * It looks at this machine. */
const char *recipe_variables(const allocator *which, text_list arguments);
/* From those words and the quoted command alone, so that saved rows give the same. */
recipe recipe_write(const char *variables, const char *command_line);
