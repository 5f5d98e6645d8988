/* The scan: which of a process's tracked blocks can still be reached from its roots.
 *
 * The scanner is never one of the process's threads. It stops them all, reads their memory through
 * the kernel, so that no address can make it fault, and writes each block's kind into the store.
 * It calls no malloc, takes no lock and passes no cancellation point, so it can share the memory of
 * a process that was stopped anywhere.
 *
 * A root is any memory of the process but that which is known not to be the program's. */
#pragma once

#include "base/mappings.h"
#include "profile/capture/store.h"

#include <sched.h>
#include <sys/types.h>

typedef enum memsys_scan_outcome {
    MEMSYS_SCAN_NOT_MADE,
    MEMSYS_SCAN_DONE,
    MEMSYS_SCAN_SANDBOXED,
    MEMSYS_SCAN_NO_MEMORY,
    MEMSYS_SCAN_NO_HELPER,
    MEMSYS_SCAN_NO_PROC,
    MEMSYS_SCAN_UNREADABLE,
    MEMSYS_SCAN_UNTRACEABLE,
    MEMSYS_SCAN_RESTLESS,
    MEMSYS_SCAN_STRANGE_LIBC,
    MEMSYS_SCAN_STRANGE_HEAP,
    MEMSYS_SCAN_UNSEEN_BLOCKS,
    MEMSYS_SCAN_BARE_FORK,
    MEMSYS_SCAN_OUTCOMES
} memsys_scan_outcome;

/* Why there are no kinds, and what to do about it. It takes any number. */
const char *memsys_scan_explain(unsigned outcome);

enum { MEMSYS_STACKS_USED, MEMSYS_STACKS_GIVEN, MEMSYS_STACKS_CACHED, MEMSYS_STACK_LISTS };

/* What a process tells its scanner. All addresses are the process's own. */
typedef struct memsys_scan_guide {
    uint64_t obstacle; /* an outcome that is known beforehand, or 0 */
    uint64_t allocator_pages;
    memsys_range libc;
    memsys_range side_stacks; /* on which a malloc hook works for a thread */
    uint64_t freed_mark;      /* the second word of a block in glibc's thread cache */
    uint64_t first_stack_end;
    uint64_t stack_lists[MEMSYS_STACK_LISTS]; /* glibc's, of thread descriptors */
    uint64_t link_offset, descriptor_size;
    uint64_t moving_offset;              /* of memsys_recorder_moving, from a thread pointer */
    uint64_t inherited, inherited_count; /* ranges: the blocks from before a fork */
} memsys_scan_guide;

extern memsys_scan_guide memsys_own_guide;

/* Fills the guide. It uses the loader. */
void memsys_scan_prepare(void);

/* A thread that waits for the scan, and so need not be stopped. */
typedef struct memsys_scan_caller {
    pid_t id;
    bool is_alone;
    uint64_t sp, thread_pointer;
    size_t register_count;
    uint64_t registers[256];
} memsys_scan_caller;

typedef struct memsys_scan_job {
    pid_t pid;
    uint64_t guide;      /* its address there */
    memsys_store *store; /* as it is mapped here; it may be damaged */
    size_t store_size;
    const memsys_scan_caller *caller; /* NULL unless the scanner shares the process's memory */
} memsys_scan_job;

/* Call it on a thread that then ends: only that lets go of a thread that was too slow to stop. */
memsys_scan_outcome memsys_scan(const memsys_scan_job *job);

#define MEMSYS_SCAN_CLONE_FLAGS (CLONE_VM | CLONE_VFORK | CLONE_UNTRACED)

/* Scans this process, from a helper. The caller's live stack starts at `edge`, which is the
 * __builtin_dwarf_cfa() of the function that the program called, or `frames_beyond` frames further
 * out. Of the frames within, only the saved registers count: the rest is left over from earlier
 * calls. Signal mask, errno and descriptors stay as they were. */
memsys_scan_outcome memsys_scan_self(const void *edge, unsigned frames_beyond);
