/* A sound allocator over glibc's, on which flawed_*.c build. Each of those has several flaws, and
 * the variable FLAW chooses one. Without it they are sound. */
#pragma once

#include <errno.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void __libc_free(void *block);

/* Each use looks at the environment once. */
#define FLAW(name)                                                                                 \
    ({                                                                                             \
        static int answer;                                                                         \
        if (!__atomic_load_n(&answer, __ATOMIC_RELAXED)) {                                         \
            const char *chosen = getenv("FLAW");                                                   \
            __atomic_store_n(&answer, chosen &&strcmp(chosen, name) == 0 ? 1 : -1,                 \
                             __ATOMIC_RELAXED);                                                    \
        }                                                                                          \
        __atomic_load_n(&answer, __ATOMIC_RELAXED) > 0;                                            \
    })

/* Packed, since some flaws misalign the block that follows it. */
typedef struct __attribute__((packed)) header {
    void *base; /* NULL if the block is not to be freed */
    size_t size;
    pid_t owner; /* for the flaws that need it */
} header;

static inline header *header_of(void *block)
{
    __asm__("" : "+r"(block)); /* or the compiler warns of a read before what malloc returned */
    return (header *)block - 1;
}

/* The block lies `skew` bytes past a multiple of the alignment. */
static inline void *place(size_t size, size_t alignment, size_t skew)
{
    char *base =
        size < PTRDIFF_MAX / 2 ? __libc_malloc(sizeof(header) + alignment + skew + size) : NULL;
    if (!base) {
        errno = ENOMEM;
        return NULL;
    }
    char *block = base + sizeof(header);
    block += -(uintptr_t)block % alignment + skew;
    *header_of(block) = (header){base, size, 0};
    return block;
}

static inline void *sound_malloc(size_t size)
{
    return place(size, 16, 0);
}

static inline void sound_free(void *block)
{
    if (block)
        __libc_free(header_of(block)->base);
}

/* These two finish a calloc and a realloc, given a new block or NULL. */
static inline void *zeroed(void *block)
{
    return block ? memset(block, 0, header_of(block)->size) : NULL;
}

static inline void *moved(void *to, void *from)
{
    if (to && from) {
        size_t old_size = header_of(from)->size;
        size_t new_size = header_of(to)->size;
        memcpy(to, from, old_size < new_size ? old_size : new_size);
        sound_free(from);
    }
    return to;
}

static inline size_t product(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

static inline __attribute__((noreturn)) void hang(void)
{
    for (;;)
        pause();
}
