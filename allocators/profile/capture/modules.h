/* The modules that stacks pass through. Each is noted while it is loaded, so a stack keeps its
 * meaning after a dlclose or the end of the process. The loader is asked only through
 * _dl_find_object, which takes no lock, and nothing here allocates. */
#pragma once

#include "profile/capture/store.h"

#include <dlfcn.h>

/* Once, before any other call. */
void memsys_modules_prepare(void);
/* The module's number in the store, from 1; or 0 if there is no room to note it. */
unsigned memsys_modules_number(memsys_store *store, const struct dl_find_object *found);
/* Whether a stored return address is still in the module that it names, or still in none. */
bool memsys_modules_hold(memsys_store *store, uint64_t stored_return);

/* Marks those that are no longer loaded. */
void memsys_modules_note_closed(memsys_store *store);

/* Whether dlclose can never take it away. */
static inline bool memsys_module_lasts(memsys_store *store, unsigned number)
{
    return number &&
           ((const memsys_stored_module *)memsys_store_at(store, store->modules[number - 1]))
               ->lasts;
}
