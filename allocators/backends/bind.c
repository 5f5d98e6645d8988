/* From a loaded library to its functions. */
#include "backends/kind.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

const memsys_kind *const memsys_kinds[] = {
#define X(name) &memsys_kind_##name,
    MEMSYS_KINDS(X)
#undef X
        NULL};

const memsys_kind *memsys_kind_of_file(const char *path)
{
    const char *name = basename(path);
    for (const memsys_kind *const *kind = memsys_kinds; *kind; kind++) {
        size_t length = strlen((*kind)->name);
        if ((*kind)->is_usual && (*kind)->files[0] && strncmp(name, "lib", 3) == 0 &&
            strncmp(name + 3, (*kind)->name, length) == 0)
            return *kind;
    }
    return NULL;
}

static bool has_any(const char *name, const char *const *parts)
{
    while (*parts && !strstr(name, *parts))
        parts++;
    return *parts;
}

/* It goes by the words in the name, so that the calls of later releases are known too. */
bool memsys_call_handles_blocks(const char *name)
{
    static const char *const handling[] = {"alloc",   "free",     "memalign",    "dup",    "_new",
                                           "_delete", "realpath", "usable_size", "expand", NULL};
    static const char *const harmless[] = {
        "nallocx", "good_size", "stats",    "_conf",    "_message",    "_trim", "_info",
        "Malloc",  "_register", "new_mode", "heap_new", "heap_delete", "_hook", NULL};
    if (strncmp(name, "_Z", 2) == 0)
        return !strncmp(name, "_Znw", 4) || !strncmp(name, "_Zna", 4) ||
               !strncmp(name, "_Zdl", 4) || !strncmp(name, "_Zda", 4);
    return has_any(name, handling) && !has_any(name, harmless);
}

memsys_symbol memsys_backend_symbol(const memsys_backend *backend, const char *name)
{
    if (!backend->library)
        return NULL;
    void *address = dlsym(backend->library, name);
    if (!address) {
        dlerror(); /* or the program's next dlerror would report our probe */
        return NULL;
    }
    Dl_info info;
    void *defined_in = NULL;
    void *own = NULL;
    if (!dladdr1(address, &info, &defined_in, RTLD_DL_LINKMAP) ||
        dlinfo(backend->library, RTLD_DI_LINKMAP, &own) != 0 || defined_in != own)
        return NULL;
    memsys_symbol symbol;
    memcpy(&symbol, &address, sizeof symbol);
    return symbol;
}

memsys_symbol memsys_backend_prefixed_symbol(const memsys_backend *backend, const char *prefix,
                                             const char *name)
{
    char full[64];
    snprintf(full, sizeof full, "%s%s", prefix, name);
    return memsys_backend_symbol(backend, full);
}

const memsys_kind *memsys_backend_recognise(const memsys_backend *backend, const char **prefix)
{
    for (const memsys_kind *const *kind = memsys_kinds; *kind; kind++)
        for (const char *const *candidate = (*kind)->prefixes; *candidate; candidate++)
            if (memsys_backend_prefixed_symbol(backend, *candidate, (*kind)->marker)) {
                *prefix = *candidate;
                return *kind;
            }
    *prefix = "";
    return &memsys_kind_generic;
}

void *memsys_backend_posix_memalign(void *context, size_t alignment, size_t size)
{
    const memsys_backend *backend = context;
    void *block = NULL;
    return ((int (*)(void **, size_t, size_t))backend->aligned_symbol)(&block, alignment, size) == 0
               ? block
               : NULL;
}

/* aligned_alloc may insist on a size that is a multiple of the alignment. */
static void *alloc_whole_multiple(void *context, size_t alignment, size_t size)
{
    const memsys_backend *backend = context;
    return ((void *(*)(size_t, size_t))backend->aligned_symbol)(alignment, (size + alignment - 1) &
                                                                               ~(alignment - 1));
}

void memsys_backend_bind_standard(memsys_backend *backend, const char *prefix)
{
    backend->plain.usable_size =
        (size_t(*)(void *))memsys_backend_prefixed_symbol(backend, prefix, "malloc_usable_size");
    if ((backend->aligned_symbol =
             memsys_backend_prefixed_symbol(backend, prefix, "posix_memalign")))
        backend->functions.alloc_aligned = memsys_backend_posix_memalign;
    else if ((backend->aligned_symbol =
                  memsys_backend_prefixed_symbol(backend, prefix, "aligned_alloc")) ||
             (backend->aligned_symbol =
                  memsys_backend_prefixed_symbol(backend, prefix, "memalign")))
        backend->functions.alloc_aligned = alloc_whole_multiple;
}

void memsys_backend_describe(memsys_backend *backend, const memsys_kind *kind, const char *prefix)
{
    backend->kind = kind;
    backend->takes_any_size = kind != &memsys_kind_generic;
    backend->context = backend;
    struct link_map *map = NULL;
    if (backend->library && dlinfo(backend->library, RTLD_DI_LINKMAP, &map) == 0)
        snprintf(backend->file, sizeof backend->file, "%s", map->l_name);
    const char *slash = strrchr(backend->file, '/');
    snprintf(backend->name, sizeof backend->name, "%.63s",
             kind->name ? kind->name
             : slash    ? slash + 1
                        : backend->file);
    kind->describe(backend, prefix);
}

const char *memsys_backend_bind(memsys_backend *backend, const memsys_kind *kind,
                                const char *prefix)
{
    memsys_plain_functions *plain = &backend->plain;
    if (!(plain->malloc =
              (void *(*)(size_t))memsys_backend_prefixed_symbol(backend, prefix, "malloc")))
        return "malloc";
    if (!(plain->free = (void (*)(void *))memsys_backend_prefixed_symbol(backend, prefix, "free")))
        return "free";
    if (!(plain->calloc =
              (void *(*)(size_t, size_t))memsys_backend_prefixed_symbol(backend, prefix, "calloc")))
        return "calloc";
    if (!(plain->realloc = (void *(*)(void *, size_t))memsys_backend_prefixed_symbol(
              backend, prefix, "realloc")))
        return "realloc";
    memsys_backend_describe(backend, kind, prefix);
    return NULL;
}
