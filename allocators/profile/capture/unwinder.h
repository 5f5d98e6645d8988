/* Walks the calling thread's stack by the modules' unwind tables.
 *
 * An allocation can come on a small stack, while libc, the loader or libgcc holds any lock. So this
 * takes none of theirs, allocates nothing, leaves the signal mask alone and works in the caller's
 * memory. It also lists every word that it used, which is what lets a stack be recognised. */
#pragma once

#include "profile/capture/cfi.h"
#include "profile/capture/store.h"

#include <dlfcn.h>

/* The frame of the function that asks. It fits two registers. */
typedef struct memsys_origin {
    const uint64_t *record; /* the caller's frame pointer, and then the return address */
    uint32_t size;          /* from there to the caller's stack pointer */
    bool hides_caller;
} memsys_origin;

#define MEMSYS_ORIGIN(hides_caller)                                                                \
    ((memsys_origin){                                                                              \
        __builtin_frame_address(0),                                                                \
        (uint32_t)((char *)__builtin_dwarf_cfa() - (char *)__builtin_frame_address(0)),            \
        hides_caller})

typedef struct memsys_read {
    const uint64_t *place;
    uint64_t value;
} memsys_read;

/* What holds at one return address, for as long as its module is loaded. */
typedef struct memsys_stored_rule {
    uint64_t stored_return;
    memsys_store_ref next;
    bool lasts, is_signal, is_guess;
    memsys_frame_rule rule;
} memsys_stored_rule;

/* A frame can need the frame pointer, its own address and the return address. */
enum { MEMSYS_MOST_READS = 3 * (MEMSYS_STACK_DEPTH + 1) };

/* It starts out zeroed, and serves one thread at a time. */
typedef struct memsys_walk {
    size_t depth, read_count, unloadable_count;
    /* The same words, and the same modules at the unloadable returns, will mean the same stack. */
    bool is_repeatable;

    /* What is known to be the thread's own stack, and below which it cannot reach. */
    uintptr_t owner, low, top, floor;
    uintptr_t readable_page;
    uintptr_t sp, fp;
    const uint64_t *saved_fp; /* read only if needed: most code holds other things in it */
    struct dl_find_object found;
    memsys_cfi cfi;
    memsys_stored_rule fresh;

    uint64_t returns[MEMSYS_STACK_DEPTH]; /* as stored */
    /* A stored return for each module on the stack that could be unloaded. */
    uint64_t unloadable[MEMSYS_STACK_DEPTH + 1];
    memsys_read reads[MEMSYS_MOST_READS]; /* in order; each place follows from the values before */
} memsys_walk;

/* Once, before any other call. It can allocate, so not under the control lock. */
void memsys_unwinder_prepare(bool needs_libgcc);
/* `afresh` does without the rules that were remembered. */
void memsys_unwind(memsys_walk *walk, memsys_store *store, memsys_origin origin, bool afresh);
/* The same by glibc's backtrace, with its locks and its appetite for stack. Never repeatable. */
void memsys_unwind_by_libgcc(memsys_walk *walk, memsys_store *store, memsys_origin origin);

/* Other functions' frames, as they are. */
static inline __attribute__((no_sanitize("address", "thread"))) uint64_t
memsys_peek(const uint64_t *place)
{
    return *(const volatile uint64_t *)place;
}
