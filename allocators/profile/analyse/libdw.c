#include "profile/analyse/libdw.h"

#include <dlfcn.h>
#include <stdlib.h>

bool memsys_libdw_load(memsys_libdw *libdw)
{
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    bool complete = true;
#define X(result, name, parameters)                                                                \
    libdw->name = (result(*) parameters)dlsym(library, #name);                                     \
    complete = complete && libdw->name;
    MEMSYS_LIBDW_FUNCTIONS(X)
#undef X
    /* The standard search would ask these servers, and a report must not wait for the network. */
    const char *servers = getenv("DEBUGINFOD_URLS");
    libdw->callbacks = (memsys_dw_callbacks){
        .find_debuginfo = dlsym(library, servers && *servers ? "dwfl_build_id_find_debuginfo"
                                                             : "dwfl_standard_find_debuginfo")};
    return complete && libdw->callbacks.find_debuginfo;
}
