/* Keeps base/allocator_pages.h up to date with all that an allocator's library maps. */
#pragma once

/* dlopen. If that map follows backends, and this call is the one that loads the library, then its
 * data, what its constructors map and what it maps later become allocator pages. */
void *memsys_mapping_hooks_load(const char *file, int flags);
