#include "profile/capture/clear.h"

enum {
    STEP = 1024,
    MOST = 32 << 20 /* allocators take larger blocks fresh from the kernel */
};

void memsys_clear(void *block, size_t from, size_t to)
{
    static const char zeros[STEP];
    for (size_t at = from; at < to && at - from < MOST; at += STEP) {
        size_t size = to - at < STEP ? to - at : STEP;
        if (to - from <= STEP || memcmp((char *)block + at, zeros, size) != 0)
            memset((char *)block + at, 0, size);
    }
}
