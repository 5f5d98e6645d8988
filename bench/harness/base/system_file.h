/* The small text files of /proc and /sys. Nothing here allocates, so workers can use it. */
#ifndef HARNESS_SYSTEM_FILE_H
#define HARNESS_SYSTEM_FILE_H

#include <stddef.h>
#include <stdint.h>

/* What follows `key` on the first line that starts with it, to the end of what fits in the buffer.
 * The key "" gives the whole file. NULL if the file or the key is missing. */
const char *system_file_find(const char *path, const char *key, char *buffer, size_t size);
/* The number that follows the key, or -1. */
int64_t system_file_number(const char *path, const char *key);

#endif
