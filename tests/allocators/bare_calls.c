/* Maps its heap by a bare system call, which memsys cannot follow. For one thread. */
#include "bump.h"

#include <sys/syscall.h>
#include <unistd.h>

void *malloc(size_t size)
{
    if (!bump_used)
        bump_start = (char *)syscall(SYS_mmap, 0L, BUMP_BYTES, (long)(PROT_READ | PROT_WRITE),
                                     (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE), -1L, 0L);
    return bump_alloc(size);
}

void free(void *block)
{
    (void)block;
}
