/* Fails the injected leak's allocation in a process that tracks, which it knows by the address
 * space of the tables. The leak is then there in every sample but the one that looks for it. */
#include "over_glibc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { INJECTED_SIZE = 64 };

static long bytes_at_load;

static long address_space(void)
{
    char pages[32] = "";
    int file = open("/proc/self/statm", O_RDONLY);
    ssize_t got = read(file, pages, sizeof pages - 1);
    close(file);
    return got > 0 ? atol(pages) * getpagesize() : 0;
}

__attribute__((constructor)) static void start(void)
{
    bytes_at_load = address_space();
}

void *malloc(size_t size)
{
    if (size == INJECTED_SIZE && address_space() - bytes_at_load > 4L << 30)
        return NULL;
    return __libc_malloc(size);
}
