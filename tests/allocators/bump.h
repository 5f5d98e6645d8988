/* The parts of a small allocator that hands out addresses in order and never reuses one. A file
 * that includes it defines malloc and free. */
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define BUMP_BYTES ((size_t)1 << 32)

static char *bump_start;
static size_t bump_used;

__attribute__((constructor)) static void bump_map(void)
{
    bump_start = mmap(NULL, BUMP_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* The size stands in the word before the block. */
static inline void *bump_alloc(size_t size)
{
    size_t whole = 16 + ((size + 15) & ~(size_t)15);
    size_t at =
        size < BUMP_BYTES ? __atomic_fetch_add(&bump_used, whole, __ATOMIC_RELAXED) : BUMP_BYTES;
    if (at >= BUMP_BYTES || whole > BUMP_BYTES - at) {
        errno = ENOMEM;
        return NULL;
    }
    size_t *block = (size_t *)(bump_start + at + 16);
    block[-1] = size;
    return block;
}

static inline size_t bump_size(const void *block)
{
    return ((const size_t *)block)[-1];
}

void *calloc(size_t count, size_t size)
{
    size_t total;
    void *block = __builtin_mul_overflow(count, size, &total) ? NULL : malloc(total);
    return block ? memset(block, 0, total) : NULL;
}

#ifndef BUMP_WITHOUT_REALLOC
void *realloc(void *block, size_t size)
{
    void *resized = malloc(size);
    if (block && resized) {
        memcpy(resized, block, size < bump_size(block) ? size : bump_size(block));
        free(block);
    }
    return resized;
}
#endif
