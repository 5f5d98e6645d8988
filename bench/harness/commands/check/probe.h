/* What a check has to work with, inside its worker: an allocator's own entry points, with nothing
 * in between, and the means to give a verdict. A process runs one check. */
#ifndef HARNESS_PROBE_H
#define HARNESS_PROBE_H

#include "backends/backend.h"
#include "process/channel.h"

typedef enum probe_entry {
    ENTRY_NONE,
    ENTRY_MALLOC,
    ENTRY_CALLOC,
    ENTRY_REALLOC,
    ENTRY_POSIX_MEMALIGN,
    ENTRY_ALIGNED_ALLOC,
    ENTRY_MEMALIGN,
    ENTRY_VALLOC,
    ENTRY_PVALLOC,
    ENTRY_USABLE_SIZE,
    ENTRY_FREE,
    ENTRY_COUNT
} probe_entry;

typedef struct probe_call {
    probe_entry entry;
    size_t size;
    size_t other; /* the alignment, calloc's count, or the old size in a realloc */
    void *block;  /* for realloc, free and the usable size */
} probe_call;

/* Shared with the harness, which can so name the call that crashed or hung. */
typedef struct probe_report {
    enum { PROBE_RUNNING, PROBE_FINISHED, PROBE_BROKEN, PROBE_ABSENT } state;
    probe_call call; /* the main thread's latest */
    probe_call failing;
    enum { MISUSE_AHEAD, MISUSE_UNDER_WAY, MISUSE_DONE } misuse;
    bool holds_giant_block; /* which an allocator is free to fill */
    char stage[128];        /* what is going on, where no one call of the main thread says it */
    char breach[512];
    char differences[1024];
} probe_report;

enum { PROBE_TEXT = 160, PROBE_LARGEST_SIZE = 4 << 20, PROBE_LARGEST_BATCH = 64 };

void probe_start(const memsys_backend *backend, probe_report *report);
probe_report *probe_own_report(void);
const char *probe_entry_name(probe_entry entry);
bool probe_has(probe_entry entry);
/* As it would be written in C, or "" for ENTRY_NONE. Returns `text`. */
const char *probe_spell(probe_call call, char text[static PROBE_TEXT]);

/* Makes an allocating call. errno is as the allocator left it. */
void *probe_try(probe_call call);
/* What the calling thread's latest posix_memalign returned. */
int probe_returned_code(void);
/* The same for an ordinary request, where NULL breaks the contract. */
__attribute__((returns_nonnull)) void *probe_get(probe_call call);
__attribute__((returns_nonnull)) void *probe_malloc(size_t size);
void probe_free(void *block);
size_t probe_usable_size(void *block);

/* The first and the last of these end the process. A check goes on after a difference. */
__attribute__((noreturn, format(printf, 2, 3))) void probe_broken(probe_call call,
                                                                  const char *format, ...);
__attribute__((format(printf, 1, 2))) void probe_differs(const char *format, ...);
__attribute__((noreturn)) void probe_absent(const char *what);
/* Broken unless the block holds the pattern. `what` says what it means if it does not. */
void probe_expect(probe_call call, const void *block, size_t size, uint64_t key, const char *what);

/* The sweep: every size to 1,024, then four steps to each doubling with their two neighbours.
 * It starts after 0, and 0 ends it. It rises, so the first call to fail is the smallest. */
size_t probe_next_size(size_t size);
/* How many blocks of the size to hold at once. A fault often spares the first of a page. */
size_t probe_batch(size_t size);

#endif
