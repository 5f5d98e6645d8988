/* What every backend answers, and backends made of the caller's own functions. */
#include "backends/backend.h"

#include "base/pages.h"
#include "base/status.h"

#include <stdio.h>

memsys_status memsys_backend_create(const memsys_functions *functions, void *context,
                                    const memsys_backend **backend)
{
    if (!functions || !backend)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "memsys_backend_create needs the functions and a place for the backend");
    const char *missing = !functions->alloc     ? "alloc"
                          : !functions->realloc ? "realloc"
                          : !functions->free    ? "free"
                                                : NULL;
    if (missing)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "the function %s is NULL; a backend needs alloc, realloc and free",
                           missing);
    memsys_backend *created = memsys_pages_map(sizeof *created);
    if (!created)
        return memsys_fail(MEMSYS_NO_MEMORY, "no memory for another backend");
    created->functions = *functions;
    created->context = context;
    snprintf(created->name, sizeof created->name, "%s",
             functions->name ? functions->name : "custom");
    *backend = created;
    return MEMSYS_OK;
}

const char *memsys_backend_name(const memsys_backend *backend)
{
    return backend ? backend->name : "";
}

const char *memsys_backend_version(const memsys_backend *backend)
{
    return backend ? backend->version : "";
}

const char *memsys_backend_file(const memsys_backend *backend)
{
    return backend ? backend->file : "";
}

memsys_status memsys_backend_release(const memsys_backend *backend)
{
    if (!backend)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "memsys_backend_release needs a backend");
    if (!backend->functions.release)
        return memsys_fail(MEMSYS_UNSUPPORTED, "%s has no call that gives memory back",
                           backend->name);
    backend->functions.release(backend->context);
    return MEMSYS_OK;
}
