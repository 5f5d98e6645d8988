/* For RTLD_DEEPBIND: it frees the program's block, hands one back, and loses two of its own. */
#include "scenario.h"

__attribute__((visibility("default"))) void *trade(void *given);

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
__attribute__((constructor)) static void construct(void)
{
    kept(malloc(52));
}

void *trade(void *given)
{
    free(given);
    kept(calloc(1, 53));
    return malloc(54);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
