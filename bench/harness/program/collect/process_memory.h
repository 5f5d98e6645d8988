/* The resident memory of one running process, from /proc, without the shim's own records. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* In bytes. All zeros before the first reading. */
typedef struct process_memory {
    int64_t anonymous, files, shared;
    int64_t shared_with_shim; /* when `shared` was last worked out, which is slow */
} process_memory;

/* Renews the previous reading. False if the process has ended. `shim_file` is the name of the
 * shared memory that holds the shim's records. */
bool process_memory_read(process_memory *memory, pid_t pid, const char *shim_file);
