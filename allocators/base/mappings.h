/* The kernel's list of a process's mappings, read without malloc, a lock or a cancellation point.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MEMSYS_OWN_MAPS "/proc/thread-self/maps"

typedef struct memsys_range {
    uint64_t start, end;
} memsys_range;

typedef struct memsys_mapping {
    memsys_range range;
    bool is_readable, is_writable, is_shared, has_file;
    const char *name; /* the start of a path, a name such as [heap], or "" */
} memsys_mapping;

typedef void memsys_mapping_visitor(const memsys_mapping *mapping, void *context);

/* In order of address. `path` is a `maps` file. False if it cannot be read. */
bool memsys_mappings_each(const char *path, memsys_mapping_visitor *visit, void *context);
/* For reading; negative if it fails. Close it by the bare system call. */
long memsys_open_bare(const char *path);
/* Reads a `stat` file into `text`, and returns the fields after the name, each behind a space. NULL
 * if it fails, with ENOENT or ESRCH in errno if the thread is gone. */
const char *memsys_read_stat(const char *path, char *text, size_t size);

static inline bool memsys_range_holds(memsys_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}
