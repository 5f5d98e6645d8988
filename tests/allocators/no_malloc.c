/* Depends on libc and defines no malloc, so dlsym finds glibc's in it. */
#include <stdlib.h>

void *allocate_elsewhere(size_t size);
void *allocate_elsewhere(size_t size)
{
    return malloc(size);
}
