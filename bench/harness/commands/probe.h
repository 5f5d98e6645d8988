/* What check and stress have to work with inside a worker: an allocator's own entry points, with
 * nothing in between, and the means to give a verdict. A process runs one check, or one phase. */
#pragma once

#include "backends/backend.h"
#include "commands/entry_points.h"
#include "process/channel.h"

#include <pthread.h>

#define PROBE_CXX_RUNTIME "libstdc++.so.6"

typedef enum probe_state {
    PROBE_RUNNING,
    PROBE_FINISHED,
    PROBE_ABSENT, /* the allocator lacks the calls that were to be tried */
    PROBE_UNFINISHED,
    PROBE_NEEDS_NEW_PROCESS,
    /* The rest are findings. */
    PROBE_BROKEN,
    PROBE_REFUSED, /* a request that the kernel did not refuse */
    PROBE_LEAK,
    PROBE_GUARD_BROKEN
} probe_state;

/* The harness shares this, so that it can name the call that crashed or hung. */
typedef struct probe_report {
    probe_state state;
    probe_call call; /* the main thread's latest */
    enum { MISUSE_AHEAD, MISUSE_UNDER_WAY, MISUSE_DONE } misuse;
    /* An allocator may fill large blocks, and so use up this machine's memory through no fault. The
     * harness then needs to know how far the check came: the giant block is its last step. */
    enum { HOLDS_LITTLE, HOLDS_LARGE_BLOCKS, HOLDS_GIANT_BLOCK } holds;
    char stage[128]; /* what is going on, where no one call of the main thread says it */
    char culprit[PROBE_TEXT], detail[512]; /* as probe_end gave them */
    char differences[1024];
} probe_report;

/* In the harness: a printable copy of one of the report's texts. */
static inline const char *probe_text(const char *text)
{
    return text_printable(arena_format("%s", text));
}

enum { PROBE_LARGEST_SIZE = 4 << 20, PROBE_LARGEST_BATCH = 64 };

/* The worker sets the first itself, and the second through probe_start. */
extern probe_report *probe_shared;
extern const memsys_backend *probe_backend;

/* Takes a name or a path, and gives up if that allocator does not load. */
const memsys_backend *probe_open(const char *source);
void probe_start(const memsys_backend *backend);
/* From now on, the calling thread's calls are those that a crash or a hang is blamed on. */
void probe_lead(void);
/* Gives up if the thread cannot be started. Its stack has probe_stack_bytes, if that is set. */
pthread_t probe_start_thread(void *(*function)(void *), void *argument);
extern size_t probe_stack_bytes;
/* Waits for the other threads, which counts as progress. */
void probe_meet(pthread_barrier_t *barrier);
/* Zeroed memory that is not from the allocator. Gives up if there is none. */
void *probe_records(size_t bytes);
/* Returns what fork does, or gives up. */
pid_t probe_fork(void);
/* Returns the child's wait status, unless it found the contract broken, which ends the check. */
int probe_wait(pid_t child);
bool probe_has(probe_entry entry);
/* Ends the check as absent unless the allocator has one of these. */
void probe_require(probe_entry first, probe_entry last, const char *what);

/* Makes the call, and returns the block that it gives, if any. errno is as the allocator left it.
 */
void *probe_try(probe_call call);
/* What the calling thread's latest posix_memalign returned, and whether it set its result to NULL.
 */
int probe_returned_code(void);
bool probe_cleared_result(void);
/* As probe_try, but for an ordinary request, where NULL breaks the contract. */
__attribute__((returns_nonnull)) void *probe_get(probe_call call);
__attribute__((returns_nonnull)) void *probe_malloc(size_t size);
void probe_free(void *block);
/* Returns the usable size of the call's block. */
size_t probe_usable_size(probe_call call);

/* What an allocator prints as it starts is no report of a misuse. So probe_silence discards
 * standard error, and probe_announce_misuse restores it. */
void probe_silence(void);
void probe_announce_misuse(void);

__attribute__((format(printf, 1, 2))) void probe_set_stage(const char *format, ...);
/* Notes a permitted difference, after which the check goes on. */
__attribute__((format(printf, 1, 2))) void probe_differs(const char *format, ...);
/* Ends the process, with the verdict of the first thread that has one. The culprit is the call or
 * the block that is to blame, or "". */
__attribute__((noreturn, format(printf, 3, 4))) void
probe_end(probe_state state, const char *culprit, const char *format, ...);
#define probe_broken(call, ...)                                                                    \
    probe_end(PROBE_BROKEN, call_spell(call, (char[PROBE_TEXT]){0}), __VA_ARGS__)

/* The sweep: every size to 1,024, then four steps to each doubling with their two neighbours.
 * It starts after 0, and 0 ends it. It rises, so the first call to fail is the smallest. */
size_t probe_next_size(size_t size);
/* How many blocks of the size to hold at once. A fault often spares the first of a page. */
size_t probe_batch(size_t size);
