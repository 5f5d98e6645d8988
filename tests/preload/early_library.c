/* A library whose constructor runs before the shim's, and whose destructor runs after it. */
#include "scenario.h"

__attribute__((visibility("default"))) void *early_library_block;

static void in_child(void)
{
    free(kept(malloc(10)));
}

static void at_the_very_end(int status, void *block)
{
    (void)status;
    free(block);
    puts("last");
}

__attribute__((constructor)) static void construct(void)
{
    pthread_atfork(NULL, NULL, in_child);
    early_library_block = malloc(100);
    on_exit(at_the_very_end, malloc(200));
}

__attribute__((destructor)) static void destruct(void)
{
    free(realloc(early_library_block, 300));
}
