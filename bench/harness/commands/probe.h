/* What a check has to work with, inside its worker: an allocator's own entry points, with nothing
 * in between, and the means to give a verdict. A process runs one check. */
#pragma once

#include "backends/backend.h"
#include "commands/entry_points.h"
#include "process/channel.h"

#include <pthread.h>

#define PROBE_CXX_RUNTIME "libstdc++.so.6"

/* The harness shares this, so that it can name the call that crashed or hung. */
typedef struct probe_report {
    enum { PROBE_RUNNING, PROBE_FINISHED, PROBE_BROKEN, PROBE_ABSENT, PROBE_UNFINISHED } state;
    probe_call call; /* the main thread's latest */
    probe_call failing;
    enum { MISUSE_AHEAD, MISUSE_UNDER_WAY, MISUSE_DONE } misuse;
    /* An allocator may fill large blocks, and so use up this machine's memory through no fault. The
     * harness then needs to know how far the check came: the giant block is its last step. */
    enum { HOLDS_LITTLE, HOLDS_LARGE_BLOCKS, HOLDS_GIANT_BLOCK } holds;
    char stage[128]; /* what is going on, where no one call of the main thread says it */
    char breach[512];
    char differences[1024];
} probe_report;

enum { PROBE_LARGEST_SIZE = 4 << 20, PROBE_LARGEST_BATCH = 64 };

void probe_start(const memsys_backend *backend, probe_report *report);
probe_report *probe_own_report(void);
const memsys_backend *probe_backend(void);
/* From now on, the calling thread's calls are those that a crash or a hang is blamed on. */
void probe_lead(void);
/* Gives up if the thread cannot be started. */
pthread_t probe_start_thread(void *(*function)(void *), void *argument);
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

/* probe_broken ends the process. After probe_differs the check goes on. */
__attribute__((noreturn, format(printf, 2, 3))) void probe_broken(probe_call call,
                                                                  const char *format, ...);
__attribute__((format(printf, 1, 2))) void probe_differs(const char *format, ...);
/* Ends the check without a verdict. */
__attribute__((noreturn)) void probe_unfinished(const char *why);

/* The sweep: every size to 1,024, then four steps to each doubling with their two neighbours.
 * It starts after 0, and 0 ends it. It rises, so the first call to fail is the smallest. */
size_t probe_next_size(size_t size);
/* How many blocks of the size to hold at once. A fault often spares the first of a page. */
size_t probe_batch(size_t size);
