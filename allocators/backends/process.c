/* Whatever malloc the process has: a preloaded or linked allocator, a sanitizer, a heap profiler.
 */
#include "backends/kind.h"
#include "base/host.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static memsys_backend own;
static const memsys_backend *process;

static bool is_definition(void *address, struct link_map **file)
{
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    return dladdr1(address, &info, (void **)file, RTLD_DL_LINKMAP) &&
           dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) &&
           (!symbol || symbol->st_shndx != SHN_UNDEF);
}

static void *handle_of(const struct link_map *file)
{
    return dlopen(*file->l_name ? file->l_name : NULL, RTLD_LAZY | RTLD_NOLOAD);
}

/* A handle on the file whose function the process calls by this name. In a program that is not
 * position-independent the address can be a stub, which leads to the first definition after it. */
static void *definer_of(void *address, const char *name)
{
    struct link_map *file = NULL;
    if (is_definition(address, &file))
        return handle_of(file);
    while (file && (file = file->l_next)) {
        own.library = handle_of(file);
        if (memsys_backend_symbol(&own, name))
            return own.library;
    }
    return NULL;
}

static void load(void)
{
    process = memsys_backend_system();
    memsys_plain_functions linked = {malloc, calloc, realloc, free, NULL};
    /* A host that sets the backend itself is the process's malloc. */
    if (memsys_host.never_swaps || !process->library || linked.malloc == process->plain.malloc ||
        definer_of((void *)linked.malloc, "malloc") == process->library)
        return;
    /* Only the owner of free can align a block or tell its size: a wrapper may define malloc alone.
     */
    own.library = definer_of((void *)linked.free, "free");
    const char *prefix = "";
    const memsys_kind *kind = memsys_backend_recognise(&own, &prefix);
    memsys_backend_describe(&own, kind, prefix);
    own.plain = (memsys_plain_functions){malloc, calloc, realloc, free, own.plain.usable_size};
    snprintf(own.name, sizeof own.name, MEMSYS_PROCESS_BACKEND);
    process = &own;
}

const memsys_backend *memsys_backend_process(void)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    pthread_once(&loaded, load);
    return process;
}

#define SPELT(name) #name
#define NAME_OF(macro) SPELT(macro)

bool memsys_backend_tell_shim(const char *backend, int64_t (*unseen_blocks)(void))
{
    memsys_symbol hook = memsys_backend_process() == &own
                             ? memsys_backend_symbol(&own, NAME_OF(MEMSYS_SHIM_HOOK))
                             : NULL;
    return hook && ((memsys_shim_hook *)hook)(backend, unseen_blocks);
}

void memsys_backend_lead_to_shim(memsys_backend *backend)
{
    if (!memsys_backend_tell_shim(NULL, NULL))
        return;
    backend->plain = own.plain;
    backend->functions = own.functions;
    backend->context = own.context;
    backend->takes_any_size = own.takes_any_size;
}
