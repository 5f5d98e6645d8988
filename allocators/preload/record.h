/* The recorder's half inside the program. It needs libc alone, never allocates, and keeps errno.
 * It notices forks, execs and the ends of threads by itself. */
#pragma once

#include "preload/record_region.h"

/* Once in each process image, before any other call. The harness has prepared the region. */
void record_attach(void *region);

/* After a successful allocation. The alignment is 0 if none was asked for. */
void record_alloc(const void *block, size_t size, size_t alignment, bool zeroed);
/* Before the allocator gets the block back, since another thread may then be given its address. */
void record_free(const void *block);
/* Before and after the allocator's realloc of a live block. `resized` is NULL if that failed. */
void record_realloc_begin(const void *block);
void record_realloc_end(const void *block, const void *resized, size_t size);
/* Before record_free or record_realloc_begin, with the block's usable size. */
void record_touched(const void *block, size_t size);
/* The same for the blocks that are still live, at the end of a process. */
void record_all_touched(void);

/* The CPU time between these two calls is not the program's own. The second takes the result of
 * the first. */
int64_t record_begin_charge(void);
void record_end_charge(int64_t begun);
