/* What the programs that link an allocator share. Each takes the name of one thing to do. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(9)))

static void *volatile sink;

static inline int is_all(const void *block, size_t from, size_t to, int byte)
{
    while (from < to && ((const unsigned char *)block)[from] == byte)
        from++;
    return from == to;
}

static inline int is_aligned(const void *block, size_t alignment)
{
    return block && (uintptr_t)block % alignment == 0;
}

/* So that a block which should have been zeroed is not so by luck. */
static inline void soil(size_t size)
{
    void *blocks[64];
    for (size_t i = 0; i < 64; i++)
        blocks[i] = memset(malloc(size), 0xee, size);
    for (size_t i = 0; i < 64; i++)
        free(blocks[i]);
}
