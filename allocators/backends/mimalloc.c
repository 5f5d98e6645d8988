#include "backends/kind.h"

#include <stdio.h>

/* In 2.0.9 every other aligned call returns misaligned blocks for some sizes, such as 256 at 256.
 */
static void *alloc_aligned(void *context, size_t alignment, size_t size)
{
    const memsys_backend *backend = context;
    return ((void *(*)(size_t, size_t, size_t))backend->aligned_symbol)(size, alignment, 0);
}

static void release(void *context)
{
    const memsys_backend *backend = context;
    ((void (*)(bool))backend->release_symbol)(true);
}

static void describe(memsys_backend *backend, const char *prefix)
{
    backend->plain.usable_size =
        (size_t(*)(void *))memsys_backend_prefixed_symbol(backend, prefix, "usable_size");
    if ((backend->aligned_symbol =
             memsys_backend_prefixed_symbol(backend, prefix, "malloc_aligned_at")))
        backend->functions.alloc_aligned = alloc_aligned;
    if ((backend->release_symbol = memsys_backend_prefixed_symbol(backend, prefix, "collect")))
        backend->functions.release = release;

    /* The number has grown twice: 209 is 2.0.9, 3208 is 3.2.8 and 20300 is 2.3.0. */
    int number = ((int (*)(void))memsys_backend_prefixed_symbol(backend, prefix, "version"))();
    int major_unit = number < 1000 ? 100 : number < 10000 ? 1000 : 10000;
    int minor_unit = number < 1000 ? 10 : 100;
    snprintf(backend->version, sizeof backend->version, "%d.%d.%d", number / major_unit,
             number % major_unit / minor_unit, number % minor_unit);
}

const memsys_kind memsys_kind_mimalloc = {
    .name = "mimalloc",
    .package = "libmimalloc-dev",
    .files = {"libmimalloc.so.3", "libmimalloc.so.2", "libmimalloc.so"},
    .marker = "version",
    .prefixes = {"mi_"},
    .variables = {"MIMALLOC_"},
    .is_usual = true,
    .describe = describe,
};
