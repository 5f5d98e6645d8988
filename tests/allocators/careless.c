/* Its rounding wraps a huge size to nothing, and all blocks of no size share one address. */
#include "bump.h"

void *malloc(size_t size)
{
    size_t rounded = (size + 15) & ~(size_t)15;
    return rounded ? bump_alloc(rounded) : bump_start;
}

void free(void *block)
{
    (void)block;
}
