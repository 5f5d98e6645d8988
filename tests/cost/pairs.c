/* Usage: pairs MODE COUNT
 * Allocates and frees COUNT blocks on glibc, for scripts/count-instructions.sh. mk/cost.mk builds
 * it once for each way of linking. */
#include <memsys.h>
#include <stdlib.h>
#include <string.h>

static volatile size_t block_size = 64;

static __attribute__((noinline)) void run_direct(long count, size_t size)
{
    static void *(*volatile allocate)(size_t) = malloc;
    static void (*volatile release)(void *) = free;
    void *(*own_allocate)(size_t) = allocate;
    void (*own_release)(void *) = release;
    for (long i = 0; i < count; i++) {
        volatile char *block = own_allocate(size);
        if (!block)
            abort();
        *block = 1;
        own_release((void *)block);
    }
}

static __attribute__((noinline)) void run_counted(long count, size_t size)
{
    for (long i = 0; i < count; i++) {
        volatile char *block = memsys_alloc(size);
        if (!block)
            abort();
        *block = 1;
        memsys_free((void *)block, size);
    }
}

static memsys_status enter(const char *mode)
{
    if (strcmp(mode, "direct") == 0 || strcmp(mode, "off") == 0)
        return MEMSYS_OK;
    memsys_stats_enable();
    return strcmp(mode, "on") == 0        ? MEMSYS_OK
           : strcmp(mode, "profile") == 0 ? memsys_profile_start_bytes(0)
           : strcmp(mode, "track") == 0   ? memsys_track_start()
           : strcmp(mode, "debug") == 0   ? memsys_debug_enable()
                                          : MEMSYS_INVALID_ARGUMENT;
}

int main(int count, char **arguments)
{
    if (count != 3 || enter(arguments[1]) != MEMSYS_OK)
        return 2;
    (strcmp(arguments[1], "direct") == 0 ? run_direct : run_counted)(strtol(arguments[2], NULL, 10),
                                                                     block_size);
    return memsys_live_blocks() != 0;
}
