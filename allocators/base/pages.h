/* Zeroed memory straight from the kernel. memsys never asks a backend for its own. */
#ifndef MEMSYS_PAGES_H
#define MEMSYS_PAGES_H

#include <stddef.h>
#include <sys/mman.h>

/* NULL if there is none. */
static inline void *memsys_pages_map(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static inline void memsys_pages_unmap(void *pages, size_t size)
{
    munmap(pages, size);
}

#endif
