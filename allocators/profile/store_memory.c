#include "memsys/control.h"
#include "profile/store.h"

#include <sys/resource.h>

enum { SMALLEST_STORE = 1 << 20, SHARE_OF_LIMIT = 8 };

/* Room for about 50 million live blocks, but most of a limited address space is the program's. */
void *memsys_store_map(size_t *size, bool *shared)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    *shared = false;
    for (*size = (size_t)4 << 30; *size >= SMALLEST_STORE; *size /= 2) {
        void *pages = *size <= limit.rlim_cur / SHARE_OF_LIMIT ? memsys_pages_map(*size) : NULL;
        if (pages)
            return pages;
    }
    return NULL;
}
