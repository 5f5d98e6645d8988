/* What check and stress need, to let the kernel refuse an allocator and nobody else. Both start
 * their threads first, and turn the refusals on only while those threads do nothing but call the
 * allocator and look at its blocks. */
#pragma once

#include "commands/held_block.h"

#define REFUSAL_NONE_MET "the allocator asked the kernel for nothing that could be refused"

/* Ends the worker as unfinished if nothing can be refused here. `refuses` is that of
 * kernel_calls_refuse, or NULL if a limit is to do the refusing. */
void refusal_start(bool (*refuses)(const char *call));
/* Each thread calls this before the refusals begin. It does not call the allocator. */
void refusal_prepare_thread(void);

/* Every C call that gives a block, made while the kernel may refuse and again when it has memory.
 * Each has its own path for a failure, so none can stand in for another. */
typedef struct refused_calls {
    size_t size; /* a resize asks for twice as much */
    held blocks[ENTRY_LAST_C_MAKER + 1];
} refused_calls;

/* Makes those calls that have not succeeded yet. Returns the first that was refused, if any.
 * `is_lasting` says that once the kernel has refused, it grants nothing more. */
probe_call refused_calls_make(refused_calls *own, bool is_lasting);
/* Verifies the blocks, and frees them. */
void refused_calls_free(refused_calls *own);
