#include "profile/analyse/libdw.h"

#include "base/crc32.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static __typeof__(dwfl_build_id_find_debuginfo) *find_by_build_id;

static int open_if_it_matches(const char *path, uint32_t crc)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return -1;
    struct stat status;
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    bool matches = bytes != MAP_FAILED && memsys_crc32(bytes, size) == crc;
    if (bytes != MAP_FAILED)
        munmap(bytes, size);
    if (matches)
        return descriptor;
    close(descriptor);
    return -1;
}

/* libdw's standard search, up to the point at which it would ask a server. */
static int find_on_this_machine(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                                const char *file, const char *link, uint32_t crc, char **found)
{
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    __typeof__(find_by_build_id) find = __atomic_load_n(&find_by_build_id, __ATOMIC_RELAXED);
    int descriptor = find(module, user, name, base, file, link, crc, found);
    char real[PATH_MAX], path[PATH_MAX];
    if (descriptor >= 0 || !link || !file || !realpath(file, real))
        return descriptor;
    *strrchr(real, '/') = '\0';
    for (size_t i = 0; descriptor < 0 && i < sizeof places / sizeof *places; i++)
        if (snprintf(path, sizeof path, "%s%s/%s%s", places[i][0], real, places[i][1], link) <
            PATH_MAX)
            descriptor = open_if_it_matches(path, crc);
    if (descriptor >= 0)
        *found = strdup(path);
    return descriptor;
}

bool memsys_libdw_load(memsys_libdw *libdw)
{
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    bool complete = true;
#define X(name) complete &= (libdw->name = (__typeof__(name) *)dlsym(library, #name)) != NULL;
    MEMSYS_LIBDW_FUNCTIONS(X)
#undef X
    /* The standard search would ask these servers, and a report must not wait for the network. */
    const char *servers = getenv("DEBUGINFOD_URLS");
    __atomic_store_n(&find_by_build_id, libdw->dwfl_build_id_find_debuginfo, __ATOMIC_RELAXED);
    libdw->callbacks.find_debuginfo =
        servers && *servers ? find_on_this_machine : libdw->dwfl_standard_find_debuginfo;
    return complete;
}
