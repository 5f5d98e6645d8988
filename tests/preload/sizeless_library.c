/* An allocator that cannot tell a block's size. */
#include <errno.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

EXPORTED void *malloc(size_t size)
{
    return __libc_malloc(size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    return __libc_calloc(count, size);
}

EXPORTED void *realloc(void *block, size_t size)
{
    return __libc_realloc(block, size);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    return (*block = __libc_memalign(alignment, size)) ? 0 : ENOMEM;
}

EXPORTED void free(void *block)
{
    __libc_free(block);
}
