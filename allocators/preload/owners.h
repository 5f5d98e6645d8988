/* Notes who maps which pages, and from where, so that the harness can split RSS into its parts. */
#pragma once

#include "base/pages.h"
#include "profile/capture/tracker.h"

#pragma GCC visibility push(hidden)

/* Who it is that asks the kernel for memory from that address. Nobody, in a run without stacks. */
memsys_region_owner shim_owner_at(const void *caller);
/* Whether this thread can take a stack now. */
bool shim_owners_have_stacks(void);
/* Of every page that the range touches, or none for MAP_FAILED. */
void shim_owners_set(const void *pages, size_t size, memsys_region_owner owner,
                     memsys_store_ref stack);
/* Before the pages are unmapped at the wish of `by`. Returns their owner, or else `by`. */
memsys_region_owner shim_owners_clear(const void *pages, size_t size, memsys_region_owner by);

/* The stack starts with the caller of the function that this is inlined into. */
MEMSYS_ALWAYS_INLINE void shim_owners_note(const void *pages, size_t size,
                                           memsys_region_owner owner)
{
    bool has_stack = owner == MEMSYS_REGION_PROGRAM || owner == MEMSYS_REGION_THREAD;
    shim_owners_set(pages, size, owner,
                    has_stack && shim_owners_have_stacks() ? memsys_tracker_stack() : 0);
}

#pragma GCC visibility pop
