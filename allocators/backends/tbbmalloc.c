#include "backends/kind.h"

#include <stdio.h>
#include <stdlib.h>

enum { TBBMALLOC_CLEAN_ALL_BUFFERS = 0 };

static void release(void *context)
{
    const memsys_backend *backend = context;
    ((int (*)(int, void *))backend->release_symbol)(TBBMALLOC_CLEAN_ALL_BUFFERS, NULL);
}

static void describe(memsys_backend *backend, const char *prefix)
{
    memsys_backend_bind_standard(backend, prefix);
    backend->plain.usable_size =
        (size_t(*)(void *))memsys_backend_prefixed_symbol(backend, prefix, "msize");
    if ((backend->release_symbol =
             memsys_backend_prefixed_symbol(backend, prefix, "allocation_command")))
        backend->functions.release = release;

    /* There is no version call. The file's own number is all there is: 2.8 for oneTBB 2021.8. */
    char file[PATH_MAX];
    const char *number = realpath(backend->file, file) ? strstr(strrchr(file, '/'), ".so.") : NULL;
    if (number)
        snprintf(backend->version, sizeof backend->version, "so.%.32s", number + strlen(".so."));
}

const memsys_kind memsys_kind_tbbmalloc = {
    .name = "tbbmalloc",
    .package = "libtbbmalloc2",
    .files = {"libtbbmalloc.so.2", "libtbbmalloc.so"},
    .marker = "malloc",
    .prefixes = {"scalable_"},
    .variables = {"TBB_MALLOC_"},
    .describe = describe,
};
