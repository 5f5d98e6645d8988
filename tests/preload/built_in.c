/* A program with an allocator compiled in, which takes its memory from the kernel, as a Rust
 * program's may. All that tells of it is one of jemalloc's messages. It loses every block. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { EXTENT = 64 << 10 };

static __attribute__((noinline)) void *map_extent(void)
{
    void *pages = mmap(NULL, EXTENT, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        fputs("<jemalloc>: Error in mmap()\n", stderr);
        exit(9);
    }
    return memset(pages, 1, EXTENT);
}

#ifdef DEFINES_MALLOC
void *malloc(size_t size)
{
    return size <= EXTENT ? map_extent() : NULL;
}

void free(void *block)
{
    (void)block;
}
#endif

int main(int count, char **arguments)
{
    (void)arguments;
    for (;; usleep(5000))
        if (map_extent() && count == 1)
            return 0;
}
