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

typedef int debug_file_finder(void *module, void **user, const char *name, uint64_t base,
                              const char *file, const char *link, uint32_t crc, char **found);
static debug_file_finder *find_by_build_id;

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
static int find_on_this_machine(void *module, void **user, const char *name, uint64_t base,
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
#define X(result, name, parameters)                                                                \
    libdw->name = (result(*) parameters)dlsym(library, #name);                                     \
    complete = complete && libdw->name;
    MEMSYS_LIBDW_FUNCTIONS(X)
#undef X
    /* The standard search would ask these servers, and a report must not wait for the network. */
    const char *servers = getenv("DEBUGINFOD_URLS");
    debug_file_finder *by_build_id =
        (debug_file_finder *)dlsym(library, "dwfl_build_id_find_debuginfo");
    __atomic_store_n(&find_by_build_id, by_build_id, __ATOMIC_RELAXED);
    libdw->callbacks = (memsys_dw_callbacks){
        .find_debuginfo = servers && *servers ? (void *)find_on_this_machine
                                              : dlsym(library, "dwfl_standard_find_debuginfo")};
    return complete && by_build_id && libdw->callbacks.find_debuginfo;
}
