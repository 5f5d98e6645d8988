/* The shared segment: one sparse file in memory that the harness shares with every process of a
 * program.
 *
 * It starts with a header. Then comes a slot for each process image, and after the slots, extents
 * for thread records and profile stores. A process maps only its own parts and keeps no descriptor.
 * All that it counts is written in place, so the harness can read it however the process ends.
 * Its mapping of the header holds a shared lock on the file, and so does the copy in every forked
 * child: while any of them lives, the harness knows it.
 * Only a shim and a harness of the same build ever meet here: this is not a file format.
 */
#pragma once

#include "base/mappings.h"
#include "memsys/core/thread.h"
#include "preload/misuse_kind.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Holds "PATH NAME": a link in /proc, and the name of the file in memory that it must lead to. */
#define SEGMENT_VARIABLE "MEMSYS_EXEC"

enum {
    SEGMENT_UNIT = 1 << 16, /* offsets are multiples of this, the largest page size */
    SEGMENT_MAX_PROCESSES = 1 << 18,
    SEGMENT_MAX_LAUNCHES = 1 << 16,
    SEGMENT_MAX_ENDINGS = 1 << 17,
    SEGMENT_CHUNKS = 24,
    SEGMENT_MAX_MISUSE = 100,
    SEGMENT_MAX_KEPT = 16000
};

typedef struct segment_settings {
    bool stats, peak, leaks;
    bool scans;       /* for lost blocks, at exit; it needs `leaks` */
    bool clears;      /* new blocks whole, and not only their links: see capture/clear.h */
    bool debugs;      /* the library's debug mode; it needs `leaks` */
    bool names_files; /* each process notes its `file` */
    bool finds_kept;  /* at exit, find the blocks that libc and libstdc++ keep */
    bool follows;     /* children that drop our variables, and a copy of memsys in the program */
    bool needs_libstdcxx; /* the backend does */
    int64_t filters;      /* of seccomp, that the harness itself is under */
    uint64_t sample_bytes;
    bool sums_samples;  /* by stack alone, so that memory stays bounded */
    double sample_rate; /* of the two, at most one is not 0 */
    uint64_t recording; /* the offset of the recorder's region, or 0 */
    char backend[PATH_MAX];
} segment_settings;

/* What keeps the shim from starting in a new program, as far as its parent can tell. */
typedef enum segment_obstacle {
    SEGMENT_NO_OBSTACLE,
    SEGMENT_SANDBOX,
    SEGMENT_OTHER_USER,
    SEGMENT_OTHER_ROOT,
    SEGMENT_OTHER_SESSION,
    SEGMENT_SEEN_BY_FOLLOWER, /* not an obstacle: the parent may have noted the launch too */
    SEGMENT_OBSTACLES
} segment_obstacle;

/* A program that was started. If no process follows from it, it ran without the shim. */
typedef struct segment_launch {
    int32_t pid; /* 0 if it failed */
    uint32_t processes_before;
    uint8_t obstacle;
    char program[55]; /* the end of its path */
} segment_launch;

/* Who saw a process end. */
typedef enum segment_witness {
    SEGMENT_BY_PARENT = 1,
    SEGMENT_BY_STRANGER, /* who also waits for what is no process of the program's */
    SEGMENT_BY_ITSELF    /* a child with no slot, such as one of vfork whose exec failed */
} segment_witness;

/* One word, so that it is written whole. */
typedef struct __attribute__((aligned(8))) segment_ending {
    uint64_t pid : 23, processes_before : 23, signal : 8, witness : 10;
} segment_ending;

enum { SEGMENT_HARMLESS_FILTER = 1, SEGMENT_HARMFUL_FILTER = 2 };

typedef struct segment_header {
    uint64_t layout; /* SEGMENT_LAYOUT */
    uint64_t size, used;
    uint32_t process_limit;
    uint32_t processes, launches, endings; /* they run on past their limits */
    uint32_t lost;                         /* processes that could not map their part */
    uint32_t filters_seen;
    bool filter_forbids_scan;
    /* Whether the harness traces the program, a thread that it is asked to let go of, and what
     * wakes it. The last two are futexes. */
    int32_t is_followed, release, doorbell;
    /* 1 + the slot of a running process that the follower is asked to scan, which is a futex too;
     * and how that went. */
    int32_t scan_request, scan_outcome;
    /* See last_look.c: the harness, or 0 if it takes none; the process that waits for one, which is
     * a futex; and the KiB that the latest to ask had. */
    int32_t watcher, awaits_look;
    int64_t largest_end;
    segment_settings settings;
    /* With `follows`: each NAME=VALUE that a child needs, with its terminator, and then an empty
     * one. The first sets LD_PRELOAD to the shim alone. */
    char environment[32 << 10];
    segment_launch launch[SEGMENT_MAX_LAUNCHES];
    segment_ending ending[SEGMENT_MAX_ENDINGS];
} segment_header;

typedef enum segment_standing {
    SEGMENT_STARTING,
    SEGMENT_COUNTED,
    SEGMENT_OWN_ALLOCATOR, /* `detail` names the file that defines malloc */
    SEGMENT_FAILED         /* `detail` is the cause */
} segment_standing;

/* A block that a runtime library keeps for itself. */
typedef struct segment_kept {
    uint64_t address; /* 0 once it was freed after all */
    uint64_t usable;  /* with `peak` */
} segment_kept;

typedef struct segment_misuse {
    uint32_t kind;
    uint32_t stack, allocated, freed; /* in the process's store, or 0 */
    int64_t count;                    /* 0 until the rest is written */
    char detail[135];
    bool is_refused; /* the address is no live block's, and the free was left undone */
} segment_misuse;

/* Each is "" unless the process has an allocator of its own: see linked.h. */
typedef struct segment_allocator {
    char name[16], version[48]; /* of the library on which it is counted */
    char unseen_call[64];       /* that gives it blocks which are not counted */
    char unfollowed_call[64];   /* after which its counts are wrong */
} segment_allocator;

typedef struct segment_process {
    int32_t pid, parent;
    uint32_t standing;
    uint32_t forked_from; /* 1 + the slot of that process, or 0 */
    uint8_t is_forked, has_exited, found_kept;
    uint8_t lacked_room; /* for a thread record, a store or the map of its own blocks */
    uint8_t is_sandboxed, has_own_backend;
    uint8_t has_namespace;   /* of dlmopen, with a malloc of its own */
    uint8_t is_bypassed;     /* a library with RTLD_DEEPBIND could not be led to the shim */
    uint8_t had_last_check;  /* of debug mode */
    uint32_t scan;           /* a memsys_scan_outcome */
    uint64_t guide;          /* the address of its memsys_scan_guide */
    uint64_t first_serial;   /* of its threads */
    memsys_range quarantine; /* its array of memsys_quarantined, which is empty if it has none */
    uint64_t inherited_frees;
    uint32_t misuse_count; /* it can run on past its limit */
    int64_t unlisted_misuse;
    int64_t untracked_blocks;   /* live, and allocated while their thread was inside the profiler */
    int64_t own_backend_blocks; /* live at its end, in a backend that it made for its own memsys */
    char backend[64];           /* that it chose for its own memsys, and the shim stands in for */
    uint64_t bytes_carried;     /* requested by reallocs, and missing from the thread records */
    uint64_t store, store_size;
    uint64_t chunks[SEGMENT_CHUNKS]; /* offsets of thread records; see segment_chunk_records */
    uint32_t kept_count, command_size;
    char command[1024]; /* the start of its arguments, each with its terminator */
    char file[1024];    /* the start of its executable's path, or "" */
    char detail[1024];
    segment_allocator own_allocator;
    /* With `peak`, in usable bytes. */
    __attribute__((aligned(128))) int64_t live_bytes;
    int64_t peak_bytes;
    segment_kept kept[SEGMENT_MAX_KEPT];
    segment_misuse misuse[SEGMENT_MAX_MISUSE];
} segment_process;

#define SEGMENT_LAYOUT                                                                             \
    (sizeof(segment_header) << 40 ^ sizeof(segment_process) << 20 ^ sizeof(memsys_thread))

static inline uint64_t segment_whole_units(uint64_t size)
{
    return (size + SEGMENT_UNIT - 1) / SEGMENT_UNIT * SEGMENT_UNIT;
}

static inline uint64_t segment_slot_offset(uint32_t index)
{
    return segment_whole_units(sizeof(segment_header)) +
           index * segment_whole_units(sizeof(segment_process));
}

/* The status is as waitpid gives it. */
static inline void segment_note_ending(segment_header *header, pid_t pid, int status,
                                       segment_witness witness)
{
    segment_ending ending = {(uint32_t)pid & 0x7fffff,
                             __atomic_load_n(&header->processes, __ATOMIC_RELAXED) & 0x7fffff,
                             WIFSIGNALED(status) ? (uint8_t)WTERMSIG(status) : 0, (uint8_t)witness};
    uint32_t index = __atomic_fetch_add(&header->endings, 1, __ATOMIC_RELAXED);
    if (index < SEGMENT_MAX_ENDINGS)
        __atomic_store(&header->ending[index], &ending, __ATOMIC_RELEASE);
}

/* Returns the note's number, which may be beyond the limit. */
static inline uint32_t segment_note_launch(segment_header *header, pid_t pid,
                                           uint32_t processes_before, const char *program,
                                           segment_obstacle obstacle)
{
    uint32_t index = __atomic_fetch_add(&header->launches, 1, __ATOMIC_RELAXED);
    if (index >= SEGMENT_MAX_LAUNCHES)
        return index;
    segment_launch *launch = &header->launch[index];
    size_t size = program ? strlen(program) + 1 : 0;
    size_t skipped = size > sizeof launch->program ? size - sizeof launch->program : 0;
    launch->program[0] = '\0';
    if (program)
        memcpy(launch->program, program + skipped, size - skipped);
    if (skipped)
        memset(launch->program, '.', 3);
    launch->obstacle = (uint8_t)obstacle;
    launch->processes_before = processes_before;
    __atomic_store_n(&launch->pid, pid, __ATOMIC_RELEASE);
    return index;
}

/* While the word has that value, for less than a second; with 0 for as long as it takes. */
static inline void segment_await(int32_t *word, int32_t value, long most_ns)
{
    syscall(SYS_futex, word, FUTEX_WAIT, value,
            most_ns ? &(struct timespec){.tv_nsec = most_ns} : NULL);
}

static inline void segment_wake(int32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

static inline void segment_ring(segment_header *header)
{
    __atomic_fetch_add(&header->doorbell, 1, __ATOMIC_SEQ_CST);
    segment_wake(&header->doorbell);
}

static inline size_t segment_chunk_records(size_t chunk)
{
    return (size_t)4 << chunk;
}
