/* Now and then writes into the block that it handed out before. */
#include "bump.h"

void *malloc(size_t size)
{
    static __thread char *previous;
    static __thread unsigned calls;
    if (++calls % 500 == 0 && previous)
        previous[bump_size(previous) - 1] ^= 0x40;
    previous = bump_alloc(size ? size : 1);
    return previous;
}

void free(void *block)
{
    (void)block;
}
