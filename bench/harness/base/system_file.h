/* The text files of /proc and /sys, of any length, and the programs on PATH. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* All of it, in the arena; "" if it is missing. */
const char *system_file_read(const char *path);

/* The file that an exec of this name would run, by PATH unless it has a slash; or NULL. */
const char *system_file_find_program(const char *name);

/* These two allocate nothing, so workers can use them. */
/* What follows `key` on the first line that starts with it, and on to the end of the file or of the
 * buffer. NULL if the file or the key is missing. */
const char *system_file_find(const char *path, const char *key, char *buffer, size_t size);
/* The number that follows the key, or -1. */
int64_t system_file_number(const char *path, const char *key);
