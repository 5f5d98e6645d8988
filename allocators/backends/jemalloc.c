#include "backends/kind.h"

#include <stdio.h>

typedef int (*mallctl_function)(const char *name, void *old, size_t *old_size, void *new,
                                size_t new_size);

static void release(void *context)
{
    const memsys_backend *backend = context;
    mallctl_function mallctl = (mallctl_function)backend->release_symbol;
    mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
    mallctl("arena.4096.purge", NULL, NULL, NULL, 0); /* 4096 stands for all arenas */
}

static void describe(memsys_backend *backend, const char *prefix)
{
    memsys_backend_bind_standard(backend, prefix);
    backend->release_symbol = memsys_backend_prefixed_symbol(backend, prefix, "mallctl");
    backend->functions.release = release;

    const char *version = NULL;
    size_t size = sizeof version;
    if (((mallctl_function)backend->release_symbol)("version", (void *)&version, &size, NULL, 0) !=
        0)
        return;
    /* A release is 5.3.0-0-gHASH, where the 0 counts the commits since the tag. */
    const char *at_tag = strstr(version, "-0-g");
    snprintf(backend->version, sizeof backend->version, "%.*s",
             (int)(at_tag ? (size_t)(at_tag - version) : strlen(version)), version);
}

const memsys_kind memsys_kind_jemalloc = {
    .name = "jemalloc",
    .package = "libjemalloc2",
    .files = {"libjemalloc.so.2", "libjemalloc.so"},
    .marker = "mallctl",
    .prefixes = {"", "je_"},
    .variables = {"MALLOC_CONF=", "JE_MALLOC_CONF="},
    .is_usual = true,
    .describe = describe,
};
