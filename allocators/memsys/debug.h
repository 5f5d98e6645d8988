/* The debug layer, between the slow path and the allocators. */
#ifndef MEMSYS_DEBUG_H
#define MEMSYS_DEBUG_H

#include "backends/backend.h"
#include "memsys/request.h"

void *memsys_debug_alloc(const memsys_backend *backend, const memsys_request *wanted);
/* These two report what is wrong with the claim, and correct it. They fail for a pointer that is
 * not a live block. */
bool memsys_debug_free(const memsys_backend *backend, void *block, memsys_request *claimed);
void *memsys_debug_realloc(const memsys_backend *backend, void *block, memsys_request *claimed,
                           size_t new_size);
size_t memsys_debug_size(void *block);
/* Reports a pointer that is not a live block, and names the call that was given it. */
bool memsys_debug_is_live(void *block, const char *call);

/* Whether any block is in the quarantine, or on its way from there to its backend. */
bool memsys_debug_holds_blocks(void);

/* Under the control lock. */
void memsys_debug_before_fork(void);
void memsys_debug_after_fork(bool in_child);

#endif
