/* glibc. Its functions come from a handle on libc itself, because the plain names, and even
 * __libc_malloc, belong to whichever allocator is preloaded. */
#include "backends/kind.h"
#include "memsys/inline.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static memsys_backend glibc;

static void describe(memsys_backend *backend, const char *prefix)
{
    memsys_kind_generic.describe(backend, prefix);
    snprintf(backend->version, sizeof backend->version, "%s", gnu_get_libc_version());
}

const memsys_kind memsys_kind_system = {.name = "system",
                                        .package = "libc6",
                                        .variables = {"MALLOC_"},
                                        .is_usual = true,
                                        .describe = describe};

static void use_linked_functions(void)
{
    memsys_backend_describe(&glibc, &memsys_kind_system, "");
    glibc.plain = (memsys_plain_functions){malloc, calloc, realloc, free, malloc_usable_size};
    glibc.aligned_symbol = (memsys_symbol)posix_memalign;
    glibc.functions.alloc_aligned = memsys_backend_posix_memalign;
    glibc.release_symbol = (memsys_symbol)malloc_trim;
    glibc.functions.release = memsys_backend_malloc_trim;
}

static void load(void)
{
    glibc.library = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
    /* A fully static program has no libc.so, and nothing preloaded either. */
    bool use_linked = !glibc.library || memsys_backend_bind(&glibc, &memsys_kind_system, "");
#ifdef MEMSYS_SANITIZED
    use_linked = true; /* a sanitizer can check only the blocks that it hands out */
#endif
    if (use_linked)
        use_linked_functions();
}

const memsys_backend *memsys_backend_system(void)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    pthread_once(&loaded, load);
    return &glibc;
}
