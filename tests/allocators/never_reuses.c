/* Never reuses memory, and gives neighbouring blocks to whichever threads ask next. It has none of
 * the optional functions. */
#include "bump.h"

void *malloc(size_t size)
{
    return bump_alloc(size);
}

void free(void *block)
{
    (void)block;
}
