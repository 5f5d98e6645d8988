/* Any library that defines malloc. It has no version call that we know. */
#include "backends/kind.h"

void memsys_backend_malloc_trim(void *context)
{
    const memsys_backend *backend = context;
    ((int (*)(size_t))backend->release_symbol)(0);
}

static void describe(memsys_backend *backend, const char *prefix)
{
    memsys_backend_bind_standard(backend, prefix);
    if ((backend->release_symbol = memsys_backend_symbol(backend, "malloc_trim")))
        backend->functions.release = memsys_backend_malloc_trim;
}

const memsys_kind memsys_kind_generic = {.describe = describe};
