/* The area: one sparse file in memory that the harness shares with every process of a program.
 *
 * It starts with a header. Then comes a slot for each process image, and after the slots, extents
 * for thread records and profile stores. A process maps only its own parts and keeps no descriptor.
 * All that it counts is written in place, so the harness can read it however the process ends.
 * Its mapping of the header holds a shared lock on the file, and so does the copy in every forked
 * child: while any of them lives, the harness knows it.
 * Only a shim and a harness of the same build ever meet here: this is not a file format.
 */
#ifndef MEMSYS_PRELOAD_AREA_H
#define MEMSYS_PRELOAD_AREA_H

#include "memsys/core/thread.h"

#include <limits.h>

/* Holds "PATH NAME": a link in /proc, and the name of the file in memory that it must lead to. */
#define AREA_VARIABLE "MEMSYS_EXEC"

enum {
    AREA_UNIT = 1 << 16, /* offsets are multiples of this, the largest page size */
    AREA_MAX_PROCESSES = 1 << 18,
    AREA_MAX_LAUNCHES = 1 << 16,
    AREA_CHUNKS = 24,
    AREA_MAX_KEPT = 16000
};

typedef struct area_settings {
    bool stats, peak, leaks;
    bool scans;           /* for lost blocks, at exit; it needs `leaks` */
    bool clears;          /* new blocks whole, and not only their links: see capture/clear.h */
    bool finds_kept;      /* at exit, find the blocks that libc and libstdc++ keep */
    bool needs_libstdcxx; /* the backend does */
    int64_t filters;      /* of seccomp, that the harness itself is under */
    uint64_t sample_bytes;
    bool sums_samples;  /* by stack alone, so that memory stays bounded */
    double sample_rate; /* of the two, at most one is not 0 */
    uint64_t recording; /* the offset of the recorder's region, or 0 */
    char backend[PATH_MAX];
} area_settings;

/* A program that was started. If no process follows from it, it ran without the shim. */
typedef struct area_launch {
    int32_t pid; /* 0 if it failed */
    uint32_t processes_before;
    bool is_sandboxed; /* the cause, if the shim did not start in it */
    char program[55];  /* the end of its path */
} area_launch;

enum { AREA_HARMLESS_FILTER = 1, AREA_HARMFUL_FILTER = 2 };

typedef struct area_header {
    uint64_t layout; /* AREA_LAYOUT */
    uint64_t size, used;
    uint32_t process_limit;
    uint32_t processes, launches; /* both run on past their limits */
    uint32_t lost;                /* processes that could not map their part */
    uint32_t filters_seen;
    bool filter_forbids_scan;
    area_settings settings;
    area_launch launch[AREA_MAX_LAUNCHES];
} area_header;

typedef enum area_standing {
    AREA_STARTING,
    AREA_COUNTED,
    AREA_OWN_ALLOCATOR, /* `detail` names the file that defines malloc */
    AREA_FAILED         /* `detail` is the cause */
} area_standing;

/* A block that a runtime library keeps for itself. */
typedef struct area_kept {
    uint64_t address; /* 0 once it was freed after all */
    uint64_t usable;  /* with `peak` */
} area_kept;

typedef struct area_process {
    int32_t pid, parent;
    uint32_t standing;
    uint8_t is_forked, has_exited, found_kept;
    uint8_t lacked_room; /* for a thread record, a store or the map of its own blocks */
    uint8_t is_sandboxed;
    uint8_t is_bypassed;   /* a library with RTLD_DEEPBIND could not be led to the shim */
    uint32_t scan;         /* a memsys_scan_outcome */
    uint64_t guide;        /* the address of its memsys_scan_guide */
    uint64_t first_serial; /* of its threads */
    uint64_t inherited_frees;
    uint64_t bytes_carried; /* requested by reallocs, and missing from the thread records */
    uint64_t store, store_size;
    uint64_t chunks[AREA_CHUNKS]; /* offsets of thread records; see area_chunk_records */
    uint32_t kept_count, command_size;
    char command[1024]; /* the start of its arguments, each with its terminator */
    char detail[1024];
    /* With `peak`, in usable bytes. */
    __attribute__((aligned(128))) int64_t live_bytes;
    int64_t peak_bytes;
    area_kept kept[AREA_MAX_KEPT];
} area_process;

#define AREA_LAYOUT (sizeof(area_header) << 40 ^ sizeof(area_process) << 20 ^ sizeof(memsys_thread))

static inline uint64_t area_whole_units(uint64_t size)
{
    return (size + AREA_UNIT - 1) / AREA_UNIT * AREA_UNIT;
}

static inline uint64_t area_slot_offset(uint32_t index)
{
    return area_whole_units(sizeof(area_header)) + index * area_whole_units(sizeof(area_process));
}

static inline size_t area_chunk_records(size_t chunk)
{
    return (size_t)4 << chunk;
}

#endif
