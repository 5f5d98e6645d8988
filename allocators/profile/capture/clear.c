#include "profile/capture/clear.h"

#include <malloc.h>
#include <stdlib.h>

enum {
    STEP = MEMSYS_CLEAR_STEP,
    MOST = 32 << 20 /* allocators take larger blocks fresh from the kernel */
};

void memsys_clear_large(void *block, size_t from, size_t to)
{
    static const char zeros[STEP];
    for (size_t at = from; at < to && at - from < MOST; at += STEP) {
        size_t size = to - at < STEP ? to - at : STEP;
        if (memcmp((char *)block + at, zeros, size) != 0)
            memset((char *)block + at, 0, size);
    }
}

/* New blocks get the complement of this byte. */
void memsys_clear_malloc_frees(bool is_on)
{
    mallopt(M_PERTURB, is_on ? 0xff : 0);
}

void memsys_clear_malloc_cache(void)
{
    enum { LARGEST_CACHED = 1024 + 8, MOST_CACHED = 16, SIZE_STEP = 16 };
    for (size_t size = LARGEST_CACHED; size > SIZE_STEP; size -= SIZE_STEP) {
        void *blocks[MOST_CACHED];
        for (size_t i = 0; i < MOST_CACHED; i++)
            if ((blocks[i] = malloc(size)))
                explicit_bzero(blocks[i], size);
        for (size_t i = 0; i < MOST_CACHED; i++)
            free(blocks[i]);
        explicit_bzero(blocks, sizeof blocks);
    }
}
