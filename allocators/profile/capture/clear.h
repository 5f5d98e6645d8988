/* A new block holds the allocator's links and an earlier block's pointers. A scan would follow them
 * wherever the program leaves a word unset, and so miss a leak. */
#pragma once

#include <string.h>

/* Nearly free: the first two words, where allocators link their free blocks. */
static inline void memsys_clear_links(void *block, size_t size)
{
    if (__builtin_expect(size >= 2 * sizeof(void *), 1))
        memset(block, 0, 2 * sizeof(void *));
    else if (size >= sizeof(void *))
        memset(block, 0, sizeof(void *));
}

/* The bytes from `from` to `to`. Zeros are not written again, so untouched pages stay so. */
void memsys_clear(void *block, size_t from, size_t to);
