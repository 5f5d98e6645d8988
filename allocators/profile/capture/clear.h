/* A new block holds the allocator's links and an earlier block's pointers. A scan would follow them
 * wherever the program leaves a word unset, and so miss a leak. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Nearly free: the first two words, where allocators link their free blocks. */
static inline void memsys_clear_links(void *block, size_t size)
{
    if (__builtin_expect(size >= 2 * sizeof(void *), 1))
        memset(block, 0, 2 * sizeof(void *));
    else if (size >= sizeof(void *))
        memset(block, 0, sizeof(void *));
}

/* Without a shim, malloc's blocks are not known, and its whole heap is read as a root. These two
 * keep old pointers out of that. The first has malloc overwrite what is freed. It leaves out the
 * small blocks that it caches for a thread, so the second clears those of the caller. */
void memsys_clear_malloc_frees(bool is_on);
void memsys_clear_malloc_cache(void);

enum { MEMSYS_CLEAR_STEP = 1024 };

/* Zeros are not written again, so untouched pages stay so. */
void memsys_clear_large(void *block, size_t from, size_t to);

/* The bytes from `from` to `to`, if there are any. */
static inline void memsys_clear(void *block, size_t from, size_t to)
{
    size_t size = to - from;
    if (size > MEMSYS_CLEAR_STEP) {
        memsys_clear_large(block, from, to);
        return;
    }
    __asm__("" : "+r"(size)); /* gcc would expand a bounded memset into a slow `rep stos` */
    memset((char *)block + from, 0, size);
}
