/* Ways to make memory resident. */
#pragma once

#include "scenario.h"

#include <sys/mman.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define PAGE ((size_t)getpagesize())
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)

static inline __attribute__((always_inline, artificial)) char *map(size_t size, int flags, int file)
{
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0);
    REQUIRE(pages != MAP_FAILED);
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

static void *filled(void *block, size_t size)
{
    return kept(memset(block, 1, size));
}

static NOT_INLINED void share(size_t size)
{
    filled(map(size, MAP_SHARED | MAP_ANONYMOUS, -1), size);
}

static void *use_stack(void *size)
{
    filled(alloca((size_t)size), (size_t)size);
    return NULL;
}
