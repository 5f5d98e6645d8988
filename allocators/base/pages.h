/* Zeroed memory straight from the kernel. memsys never asks a backend for its own. */
#pragma once

#include "base/allocator_pages.h"

#include <stddef.h>
#include <sys/mman.h>

/* In place of an offset, which the kernel ignores for anonymous memory. By it the shim knows the
 * tables of a program's own copy of memsys, which are no roots of the program's. It must be a whole
 * number of pages. Valgrind stops at a tag in the descriptor. */
enum { MEMSYS_PAGES_TAG = 0x6d650000 };

/* NULL if there is none. */
static inline void *memsys_pages_map(size_t size)
{
    void *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, MEMSYS_PAGES_TAG);
    if (pages == MAP_FAILED)
        return NULL;
    memsys_allocator_pages_mark(pages, size, true);
    return pages;
}

/* NULL if there is none, and the pages then stay. */
static inline void *memsys_pages_remap(void *pages, size_t size, size_t new_size)
{
    memsys_allocator_pages_mark(pages, size, false);
    void *moved = mremap(pages, size, new_size, MREMAP_MAYMOVE);
    bool has_failed = moved == MAP_FAILED;
    memsys_allocator_pages_mark(has_failed ? pages : moved, has_failed ? size : new_size, true);
    return has_failed ? NULL : moved;
}

static inline void memsys_pages_unmap(void *pages, size_t size)
{
    memsys_allocator_pages_mark(pages, size, false);
    munmap(pages, size);
}
