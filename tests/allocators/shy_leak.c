/* glibc's allocator, except that it refuses the blocks of --inject=leak once the process has loaded
 * the unwinder. The leak is then there in every sample but the one that looks for it. */
#include <dlfcn.h>
#include <stdlib.h>

enum { INJECTED_SIZE = 64 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

void *malloc(size_t size)
{
    if (size == INJECTED_SIZE && dlopen("libunwind.so.8", RTLD_NOW | RTLD_NOLOAD))
        return NULL;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    return __libc_realloc(block, size);
}

void free(void *block)
{
    __libc_free(block);
}
