/* gperftools' tcmalloc. Its sized free is not used: after a realloc, 2.10 files the block in the
 * wrong size class. */
#include "backends/kind.h"

#include <stdio.h>

static void release(void *context)
{
    const memsys_backend *backend = context;
    backend->release_symbol();
}

static void describe(memsys_backend *backend, const char *prefix)
{
    memsys_backend_bind_standard(backend, prefix);
    backend->plain.usable_size =
        (size_t(*)(void *))memsys_backend_prefixed_symbol(backend, prefix, "malloc_size");
    if ((backend->release_symbol =
             memsys_backend_symbol(backend, "MallocExtension_ReleaseFreeMemory")))
        backend->functions.release = release;

    int major = 0;
    int minor = 0;
    const char *patch = "";
    ((const char *(*)(int *, int *, const char **))memsys_backend_prefixed_symbol(
        backend, prefix, "version"))(&major, &minor, &patch);
    snprintf(backend->version, sizeof backend->version, "%d.%d%s", major, minor, patch);
}

const memsys_kind memsys_kind_tcmalloc = {
    .name = "tcmalloc",
    .package = "libtcmalloc-minimal4",
    .files = {"libtcmalloc_minimal.so.4", "libtcmalloc.so.4", "libtcmalloc_minimal.so"},
    .marker = "version",
    .prefixes = {"tc_"},
    .variables = {"TCMALLOC_"},
    .is_usual = true,
    .describe = describe,
};
