/* The one reader of a process's memory from the kernel's files. It never stops the process, and
 * keeps nothing in the arena. Amounts are in bytes, and the id 0 stands for this process.
 *
 * The kernel leaves explicit huge pages out of RSS, and here they count. Once the first thread has
 * ended a process looks empty, so it is then read through another. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum memory_reading {
    MEMORY_READ,
    MEMORY_ENDED,  /* or it is a thread of the kernel, which has no memory */
    MEMORY_HIDDEN, /* we may not read its mappings */
    MEMORY_MISSED  /* it runs, but its threads ended before we were through; try again later */
} memory_reading;

typedef struct process_memory {
    int64_t resident; /* the sum of the next four */
    int64_t anonymous, files, shared, huge;
    int64_t swapped;
    int64_t peak;    /* the kernel's mark, which has no huge pages, or `resident` if that is more */
    char folder[48]; /* in /proc, of a thread that runs */
} process_memory;

/* The kernel's counters, which are cheap and which anyone may read. It allocates nothing while the
 * first thread runs, and changes `memory` only if it has read them. */
memory_reading memory_read(pid_t id, process_memory *memory);

/* Each of glibc's arenas starts at a multiple of this, right after the unused end of another. */
enum { MEMORY_ARENA_ALIGNMENT = 64 << 20 };

typedef struct memory_mapping {
    uint64_t start, end;
    const char *name; /* a path, a word in brackets, or "" */
    bool is_shared, is_accessible, is_file;
    bool is_unreserved; /* by MAP_NORESERVE */
    bool is_stack; /* of any thread, even one that has ended; see memory.c for how it is told */
    int64_t resident;
    int64_t anonymous;   /* of those; in a file's mapping, the pages that were written to */
    int64_t share;       /* of those, with each page divided among the processes that have it */
    int64_t shared_huge; /* the kernel does not divide these, so `share` lacks them */
    int64_t file_share, anonymous_share; /* of `share`; only MEMORY_TOTAL has these */
    int64_t swapped, swapped_share;
} memory_mapping;

/* The last two walk every page of the process, which takes some milliseconds for each GiB. */
typedef enum memory_detail {
    MEMORY_ADDRESSES, /* each mapping, without amounts */
    MEMORY_AMOUNTS,
    MEMORY_TOTAL /* all mappings as one */
} memory_detail;

typedef void memory_visitor(const memory_mapping *mapping, void *context);

/* The lowest address first. Unless it returns MEMORY_READ, what was visited is not all. `memory`
 * gets the counters as they are afterwards. */
memory_reading memory_visit(pid_t id, memory_detail detail, memory_visitor *visit, void *context,
                            process_memory *memory);

/* Whether any process of this machine can have explicit huge pages. */
bool memory_has_huge_pool(void);
