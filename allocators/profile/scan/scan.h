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
    MEMSYS_SCAN_CUT_OFF,
    MEMSYS_SCAN_LOW_HEAP,
    MEMSYS_SCAN_STRANGE_GO,
    MEMSYS_SCAN_OUTCOMES
} memsys_scan_outcome;

/* Why there are no kinds, and what to do about it. It takes any number. */
const char *memsys_scan_explain(unsigned outcome);

enum { MEMSYS_STACKS_USED, MEMSYS_STACKS_GIVEN, MEMSYS_STACKS_CACHED, MEMSYS_STACK_LISTS };

/* The top of a side stack in use has the registers that the thread must get back, padded with
 * zeros. The last word is the stack pointer that it left. */
enum { MEMSYS_SIDE_STACK_SIZE = 32 << 10, MEMSYS_SIDE_STACK_SAVED = 12 };

/* What a process tells its scanner. All addresses are the process's own. */
typedef struct memsys_scan_guide {
    uint64_t obstacle; /* an outcome that is known beforehand, or 0 */
    uint64_t identity;
    uint64_t is_ending;       /* its own last scan has begun, whose kinds must stand */
    uint64_t exiting;         /* the memsys_scan_caller of a thread that has called exit, or 0 */
    uint64_t allocator_pages; /* a memsys_page_map */
    uint64_t heap_pages;      /* another, of malloc's; 0 unless every call of malloc is seen */
    uint64_t breaks, break_count; /* with it, the ranges that the program took with sbrk */
    uint64_t first_module;        /* the link_map of the program, after which come all others */
    uint64_t tls_place_offset; /* in a link_map, of its storage's distance from a thread pointer */
    uint32_t uses_malloc;      /* the backend does */
    uint32_t follows_ends;     /* no block starts where another ends */
    memsys_range libc;
    memsys_range side_stacks; /* on which a malloc hook works for a thread */
    uint64_t first_stack_end;
    uint64_t first_thread_pointer; /* or 0; its storage outlasts that thread, and a fork */
    uint64_t stack_lists[MEMSYS_STACK_LISTS]; /* glibc's, of thread descriptors */
    uint64_t link_offset, descriptor_size;
    uint64_t moving_offset; /* of memsys_recorder_moving, from a thread pointer */
    uint64_t fiber_offset;  /* the same, of the range of the fiber's stack that it is on; or 0 */
    uint64_t ancestor;      /* in a forked child, the nearest; otherwise 0 */
} memsys_scan_guide;

/* The blocks that were live in a process as it forked. Each of these has a page to itself. */
typedef struct memsys_ancestor {
    uint64_t extents, count, earlier;
} memsys_ancestor;

/* The word at this address of a stack, if the stack was left just above it for a fiber's. */
static inline uint64_t memsys_stack_mark(uint64_t address)
{
    return address ^ UINT64_C(0x9e37f9b97f4a7c15);
}

extern memsys_scan_guide memsys_own_guide;

/* Moves a low break up, if nothing has taken memory from it yet and the kernel allows it. */
void memsys_scan_raise_break(int (*libc_brk)(void *end));
/* Fills the guide. It uses the loader. */
void memsys_scan_prepare(void);
/* Tells the guide whether the backend takes its blocks from malloc. It may allocate one to see. */
void memsys_scan_meet_backend(const memsys_backend *backend);

/* A thread that need not be stopped: it waits for the scan, or has ended with its process. */
typedef struct memsys_scan_caller {
    pid_t id;
    uint64_t sp, thread_pointer;
    uint64_t exit_frame; /* its frame pointer, if it was stopped in a system call that ends it */
    size_t register_count;
    uint64_t registers[512];
} memsys_scan_caller;

typedef struct memsys_scan_job {
    pid_t pid;
    uint64_t guide;      /* its address there */
    memsys_store *store; /* as it is mapped here; it may be damaged */
    size_t store_size;
    bool is_inside; /* the scanner shares the process's memory */
    bool is_alone;  /* there are no threads but the callers, the first of which still exists */
    const memsys_scan_caller *callers;
    size_t caller_count;
    uint64_t identity; /* of a process that runs on, which its guide must confirm; otherwise 0 */
    /* For a scanner that traces the threads already. It is given each of their stops, with the
     * status as waitpid has it, and lets the thread go on. Otherwise NULL. */
    void (*serve_stop)(pid_t id, int status);
} memsys_scan_job;

/* Without `serve_stop`, call it on a thread that then ends: only that lets go of a thread that was
 * too slow to stop. */
memsys_scan_outcome memsys_scan(const memsys_scan_job *job);

/* For a tracer, of a thread that it has stopped. `guide` is the address there. */
typedef enum memsys_exit_call {
    MEMSYS_NO_EXIT_CALL,
    MEMSYS_EXITS_THREAD,
    MEMSYS_EXITS_PROCESS
} memsys_exit_call;
memsys_exit_call memsys_thread_exit_call(pid_t id);
/* False if it was stopped in a realloc, where its pointers cannot all be seen. */
bool memsys_thread_describe(pid_t id, uint64_t guide, memsys_scan_caller *caller);
/* A few calls, such as epoll_wait, would fail with EINTR though no handler ran. */
void memsys_thread_hide_interruption(pid_t id);
/* What the guide has, or 0 if it cannot be read. */
uint64_t memsys_scan_identity(pid_t id, uint64_t guide);

#define MEMSYS_SCAN_CLONE_FLAGS (CLONE_VM | CLONE_VFORK | CLONE_UNTRACED)

/* Scans this process, from a helper. The caller's live stack starts at `edge`, which is the
 * __builtin_dwarf_cfa() of the function that was called. If libc called it on its way out, the live
 * stack starts with the frame that called libc. Of the frames within, only the saved registers
 * count: the rest is left over from earlier calls. Signal mask, errno and descriptors stay as they
 * were. */
memsys_scan_outcome memsys_scan_self(const void *edge);
/* For a scan from outside, once this thread's exit is through. It makes no system call. */
void memsys_scan_note_exit(const void *edge);
