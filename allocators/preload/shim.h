/* The preload shim: malloc for an unmodified program, on a memsys backend.
 *
 * C++'s new and delete come to one malloc and one free each: see operators.c.
 */
#pragma once

#include "backends/backend.h"
#include "base/allocator_pages.h"
#include "base/mappings.h"
#include "preload/hooks.h"
#include "preload/segment.h"

#define SHIM_EXPORT __attribute__((visibility("default")))
#pragma GCC visibility push(hidden)

/* A block must go back through the family that it came from. The last is a linked allocator's own
 * calls, which go with all the others. */
typedef enum shim_family {
    SHIM_BY_MALLOC,
    SHIM_BY_NEW,
    SHIM_BY_NEW_ARRAY,
    SHIM_BY_ANY
} shim_family;

#ifdef __x86_64__
#define SHIM_PAGE 4096
#else
#define SHIM_PAGE SEGMENT_UNIT
#endif

/* The kernel zeroes this page in a forked child. So the child notices at its first call, even if
 * that comes before our fork handler or no handlers run, and never writes the parent's counters. */
extern struct __attribute__((aligned(SHIM_PAGE))) shim_dispatch {
    shim_route route;
    uintptr_t fast_span;    /* of the addresses that are freed on the fast route; otherwise 0 */
    uintptr_t tracked_span; /* the same, where calls are watched only for --leaks */
    uintptr_t owned_span;   /* the same, where a forked child only counts or samples */
    __attribute__((aligned(128))) uint32_t stacks_taken; /* a bit for each: see own_stacks.c */
} shim_dispatch;

extern struct shim_state {
    segment_header *header;   /* NULL without a harness */
    segment_process *process; /* never NULL once started */
    segment_settings settings;
    const memsys_backend *backend;
    const struct link_map *linked_module; /* the program's own allocator, or NULL: see linked.h */
    pid_t pid;
    bool is_forked;
    bool checks_families;
    bool is_prefixed; /* the backend cannot tell a block's size, so a prefix or debug mode does */
    /* A backend can need libstdc++, which then takes its pool for exceptions from private memory.
     * If the program has that library anyway, a counted block of the same size stands in. */
    void *early_pool, *pool_stand_in;
} shim;

static inline bool shim_takes_stacks(void)
{
    return shim.settings.leaks || shim.settings.sample_bytes || shim.settings.sample_rate != 0;
}

/* segment.c */
bool shim_segment_attach(void);
/* The link in /proc by which a new program opens the shared segment. */
const char *shim_segment_path(void);
/* Gives this process a slot, or private memory in its place. */
void shim_segment_join(void);
/* The recorder's region, or NULL. */
void *shim_segment_recording(void);
void shim_segment_describe(int count, char **arguments);
/* The library's two sources of memory: see base/host.h. */
void *shim_segment_thread_record(size_t size);
void *shim_segment_store(size_t size);
void shim_segment_shrink_store(size_t room);
/* Maps records for the threads that a sandbox may yet see. */
void shim_segment_reserve_records(void);

/* private.c: blocks that the shim itself causes, mostly through the dynamic loader. */
enum { SHIM_PRIVATE_SIZE = 4 << 20 };
extern char shim_private_memory[SHIM_PRIVATE_SIZE];
/* Zeroed, or NULL when there is no more room. */
void *shim_private_alloc(size_t alignment, size_t size);
/* The largest block from before the backend was loaded, or NULL. */
void *shim_private_largest(void);
size_t shim_private_size(const void *block);
/* The block is the program's after all, and has no record: it is noted as untracked until the
 * second call, which passes over other private blocks. */
void shim_private_lend(void *block);
void shim_private_take_back(void *block);
bool shim_private_is_lent(const void *block);

static inline bool shim_is_private(const void *block)
{
    return (uintptr_t)block - (uintptr_t)shim_private_memory < SHIM_PRIVATE_SIZE;
}

static inline void shim_set_route(shim_route route)
{
    __atomic_store_n(&shim_dispatch.fast_span,
                     route == SHIM_FAST ? -(uintptr_t)SHIM_PRIVATE_SIZE : 0, __ATOMIC_RELAXED);
    __atomic_store_n(&shim_dispatch.tracked_span, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&shim_dispatch.owned_span, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&shim_dispatch.route, route, __ATOMIC_RELEASE);
}

/* One comparison: the span is open, and the block is not private. */
static inline bool shim_is_in(const uintptr_t *span, const void *block)
{
    return (uintptr_t)block - (uintptr_t)shim_private_memory - SHIM_PRIVATE_SIZE <
           __atomic_load_n(span, __ATOMIC_RELAXED);
}

static inline bool shim_frees_fast(const void *block)
{
    return shim_is_in(&shim_dispatch.fast_span, block);
}

/* The shim never swaps backends, so unlike the library it may count a free first, and leave by a
 * tail call. */
MEMSYS_ALWAYS_INLINE void shim_count_and_free(void *block)
{
    memsys_hot_state *hot = memsys_own_hot_state;
    if (memsys_hot_is_slow(hot)) {
        (memsys_free)(block, 0);
        return;
    }
    memsys_count(&hot->inline_frees);
    MEMSYS_LOAD(memsys_entry.free)(block);
}

/* Counts as malloc does: nginx takes every pool with posix_memalign, and the slow path would
 * consult the sampler for each. After NULL nothing was counted, and the slow path must be taken. */
MEMSYS_ALWAYS_INLINE void *shim_try_aligned(size_t size, size_t alignment)
{
    memsys_hot_state *hot = memsys_own_hot_state;
    void *block =
        memsys_hot_is_on(hot) && size - 1 < MEMSYS_SMALL_SIZE && alignment <= MEMSYS_SMALL_SIZE
            ? memsys_backend_alloc_aligned(shim.backend, alignment, size)
            : NULL;
    if (MEMSYS_UNLIKELY(!block))
        return NULL;
    memsys_count(&hot->taken);
    return memsys_inline_allocated(hot, block, size);
}

/* routes.c: every route but the fast one. An alignment is 0 or a power of two. */
void *shim_alloc(size_t size, size_t alignment, bool zeroed);
void shim_free(void *block, shim_family family);
/* The same two with no questions asked, while the tracked span is open. */
void *shim_alloc_tracked(size_t size);
void shim_free_tracked(void *block, shim_family family);
/* As shim_alloc and shim_free, while the owned span is open: the route of a server's workers. */
void *shim_alloc_owned(size_t size, size_t alignment);
void shim_free_owned(void *block);
/* The block is not NULL and the size is not 0. */
void *shim_resize(void *block, size_t size);
size_t shim_usable_size(void *block);

/* reentry.c, for a thread that seems to be inside the profiler. If it has left by a jump, this
 * mends what that left half done, and returns true. */
bool shim_reentry_recover(void);

/* owned.c, for a forked child. The blocks that it has allocated itself are in address_set.h. */
void shim_owned_reset(void);
/* With --leaks, the child also remembers where it has freed a block, or a second free would pass
 * for that of an inherited one. */
void shim_owned_set_freed(const void *block);
bool shim_owned_was_freed(const void *block);
/* False if it is certain that no ancestor had a block there as it forked. */
bool shim_owned_may_be_inherited(const void *block);

/* ending.c */
void shim_ending_prepare(void);
/* The process is about to end. The argument is that of memsys_scan_self. */
void shim_end(const void *edge);
/* Before a sandbox: finds what libc keeps so far. */
void shim_ending_anticipate(void);
void shim_kept_add(void *block);
void shim_kept_remove(const void *block);

/* last_look.c, as the process ends. */
void shim_last_look(void);

/* lost.c. The first comes before the backend is opened, and the second in a forked child
 * that still has its parent's store. */
void shim_lost_prepare(void);
void shim_lost_inherit(void);
/* The argument is that of memsys_scan_self. */
void shim_lost_scan(const void *edge);

/* heap.c: the backend to use in place of this one, in a process that will be scanned. */
const memsys_backend *shim_heap_open(const memsys_backend *backend);
/* The rings of all its queues, in which a vacant place has no block. */
memsys_range shim_heap_rings(void);
/* It reads the whole quarantine, and takes no lock. */
bool shim_heap_is_quarantined(const void *block);

/* pages.c */
extern memsys_page_map shim_heap_pages;
extern bool shim_follows_pages;
void shim_pages_follow(void);
/* In place of shim_heap_open, where only a snapshot may scan: the heap stays as it would be without
 * the shim, and its pages are only noted. */
const memsys_backend *shim_pages_open(const memsys_backend *backend);
/* By the program. It takes MAP_FAILED too. */
void shim_pages_note_mapped(const void *pages, size_t size);
void shim_pages_mark_block(const void *block, size_t size);
void shim_pages_drop_if_unmapped(const void *block, size_t size);

static inline void shim_pages_note_block(const void *block, size_t size)
{
    uintptr_t start = (uintptr_t)block;
    if (shim_follows_pages && ((start ^ (start + size)) >> MEMSYS_ALLOCATOR_PAGE_BITS ||
                               !memsys_page_map_has(&shim_heap_pages, start)))
        shim_pages_mark_block(block, size ? size : 1);
}

/* A large block often has a mapping to itself, whose place an inline system call may take next. */
static inline void shim_pages_note_freed(const void *block, size_t size)
{
    if (MEMSYS_UNLIKELY(size >= 128 << 10) && shim_follows_pages)
        shim_pages_drop_if_unmapped(block, size);
}

/* tracing.c. Both return whether the follower was asked. The second is for a call of ptrace that
 * has just failed. */
bool shim_tracing_release(pid_t id);
bool shim_tracing_make_way(long request, pid_t id);

/* fibers.c */
void shim_fibers_prepare(void);

/* embedded.c. The first is for a forked child. */
void shim_embedded_inherit(void);
void shim_embedded_end(void);

/* environment.c. The first has Go overwrite what it collects, whose pointers would hide leaks. */
void shim_environment_prepare_go(void);
typedef struct shim_child {
    segment_obstacle obstacle;
    size_t entries, room; /* of the environment that it must get instead; 0 if the given will do */
} shim_child;
shim_child shim_environment_examine(char *const *environment);
char *const *shim_environment_restore(char *const *environment, shim_child child, void *room);

/* wait.c: as wait4. */
struct rusage;
pid_t shim_wait(pid_t which, int *status, int options, struct rusage *usage);

/* shell.c */
void shim_shell_prepare(void);

/* sigpipe.c */
void shim_sigpipe_arm(bool arms);

/* launch.c */
void shim_launch_prepare(void);

/* linkage.c */
struct link_map;
void shim_run_libc_constructors(int count, char **arguments);
/* dlsym would need a lock, and for a plug-in's libraries a dlopen, which after the destructors runs
 * the constructors again. */
memsys_symbol shim_function_in(const struct link_map *module, const char *name);
const struct link_map *shim_own_module(void);
/* The loader no longer finds these functions of the shim's. */
void shim_withdraw(const char *const *names, size_t count);
/* From now on the loader finds this function for the module's name, or none if it is NULL. */
bool shim_redefine(const struct link_map *module, const char *name, memsys_symbol function);
/* For a function that may be missing, where dlsym would allocate. */
memsys_symbol shim_next_function(const char *name);

/* own_stacks.c */
memsys_range shim_own_stacks(void);
void shim_call_on_own_stack(void (*function)(void *), void *argument);

/* sandbox.c */
void shim_sandbox_inherit(void);

/* sandbox_limits.c */
extern struct shim_forbidden {
    bool getpid, masking, start;
} shim_forbidden;
/* Where a filter could kill a new program as the shim starts in it: empties the variable that would
 * make it start. Returns whether a sandbox would explain its absence. */
bool shim_sandbox_keep_out(char *const *environment);
/* Whether the signal mask may be changed. */
bool shim_sandbox_allows_masking(void);
bool shim_sandbox_allows_scan(void);
/* Without a harness, or where a filter forbids the call, a child of vfork gets its parent's. */
pid_t shim_getpid(void);

/* proc.c: the number after the key at the start of a line, or -1. */
int64_t shim_proc_number(const char *path, const char *key);

#pragma GCC visibility pop
