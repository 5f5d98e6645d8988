/* Call stacks in the store, each distinct one once, and the modules that their addresses are in. */
#ifndef MEMSYS_PROFILE_STACKS_H
#define MEMSYS_PROFILE_STACKS_H

#include "profile/capture/store.h"

/* Both run between memsys_unwinder_enter and memsys_unwinder_leave. */

/* Returns 0 if the store is full. A known stack is found without a lock or a write. */
memsys_store_ref memsys_stacks_intern(memsys_store *store, void *const *returns, size_t depth);
/* Adds the modules that were loaded since the last call, and returns how many there are now. */
uint32_t memsys_modules_refresh(memsys_store *store);

#endif
