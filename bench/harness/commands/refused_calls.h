/* Every C call that gives a block, made while the kernel may refuse and again when it has memory.
 * Each has its own path for a failure, so none can stand in for another. */
#pragma once

#include "commands/held_block.h"

typedef struct refused_calls {
    size_t size; /* a resize asks for twice as much */
    held blocks[ENTRY_LAST_C_MAKER + 1];
} refused_calls;

/* Makes those calls that have not succeeded yet. Returns the first that was refused, if any.
 * `is_lasting` says that once the kernel has refused, it grants nothing more. */
probe_call refused_calls_make(refused_calls *own, bool is_lasting);
/* Verifies the blocks, and frees them. */
void refused_calls_free(refused_calls *own);
