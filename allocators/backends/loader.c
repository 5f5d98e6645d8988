/* From a name or a path to a loaded library.
 *
 * Libraries are loaded with RTLD_LOCAL, or they would replace malloc for the whole process, and are
 * never closed: mimalloc 2.0.9 would crash at the next thread exit.
 */
#include "backends/kind.h"
#include "backends/mapping_hooks.h"
#include "base/pages.h"
#include "base/status.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static memsys_backend *open_libraries;

/* One library is one backend, so that setting it again is never a swap. */
static const memsys_backend *remember(memsys_backend *backend)
{
    backend->next = __atomic_load_n(&open_libraries, __ATOMIC_ACQUIRE);
    do {
        for (const memsys_backend *known = backend->next; known; known = known->next) {
            if (known->library == backend->library) {
                memsys_pages_unmap(backend, sizeof *backend);
                return known;
            }
        }
    } while (!__atomic_compare_exchange_n(&open_libraries, &backend->next, backend, false,
                                          __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
    return backend;
}

static memsys_status bind_library(memsys_backend *backend, const char *file,
                                  const memsys_kind *expected)
{
    if (backend->library == memsys_backend_system()->library)
        return memsys_fail(MEMSYS_BAD_BACKEND, "%s is glibc; ask for it as 'system'", file);
    const char *prefix;
    const memsys_kind *kind = memsys_backend_recognise(backend, &prefix);
    if (expected && kind != expected)
        return memsys_fail(MEMSYS_BAD_BACKEND,
                           "%s is not %s: it does not define %s%s. Check the library search path",
                           file, expected->name, expected->prefixes[0], expected->marker);
    const char *missing = memsys_backend_bind(backend, kind, prefix);
    if (missing && !backend->plain.malloc)
        return memsys_fail(MEMSYS_BAD_BACKEND,
                           "%s does not define %smalloc: calls would reach glibc's. Give a library "
                           "that exports its own",
                           file, prefix);
    if (missing)
        return memsys_fail(
            MEMSYS_BAD_BACKEND,
            "%s does not define %s%s; an allocator must export malloc, calloc, realloc and free",
            file, prefix, missing);
    return MEMSYS_OK;
}

static memsys_status adopt(void *library, const char *file, const memsys_kind *expected,
                           const memsys_backend **result)
{
    memsys_backend *backend = memsys_pages_map(sizeof *backend);
    if (!backend)
        return memsys_fail(MEMSYS_NO_MEMORY, "no memory for another backend");
    backend->library = library;
    memsys_status status = bind_library(backend, file, expected);
    if (status != MEMSYS_OK) {
        memsys_pages_unmap(backend, sizeof *backend);
        return status;
    }
    char real_file[PATH_MAX];
    if (realpath(backend->file, real_file))
        memcpy(backend->file, real_file, strlen(real_file) + 1);
    memsys_backend_lead_to_shim(backend);
    *result = remember(backend);
    return MEMSYS_OK;
}

static memsys_status explain_load_failure(const char *file, const char *reason)
{
    if (strstr(reason, "static TLS"))
        return memsys_fail(MEMSYS_BAD_BACKEND,
                           "%s needs more static TLS than this process has. Start the program with "
                           "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=16384",
                           file);
    if (strstr(reason, "failed to map segment") || strstr(reason, "annot allocate memory") ||
        strstr(reason, "cannot map zero-fill"))
        return memsys_fail(
            MEMSYS_BAD_BACKEND,
            "cannot load %s. Raise the limit (ulimit -v), or move it off a noexec mount", reason);
    return memsys_fail(MEMSYS_BAD_BACKEND,
                       "cannot load %s. Give a shared library built for this machine", reason);
}

/* The loader reports a missing dependency under the dependency's name. */
static bool is_absent(const char *file, const char *reason)
{
    return strncmp(reason, file, strlen(file)) == 0 && strstr(reason, "cannot open shared object");
}

static memsys_status open_by_name(const memsys_kind *kind, const memsys_backend **backend)
{
    for (const char *const *file = kind->files; *file; file++) {
        void *library = memsys_mapping_hooks_load(*file, RTLD_NOW | RTLD_LOCAL);
        if (library)
            return adopt(library, *file, kind, backend);
        const char *reason = dlerror();
        if (!is_absent(*file, reason))
            return explain_load_failure(*file, reason);
    }
    return memsys_fail(MEMSYS_NOT_FOUND,
                       "%s is not installed. Install it (Debian and Ubuntu: apt-get install %s), "
                       "or give the path of its library",
                       kind->name, kind->package);
}

static memsys_status open_by_path(const char *path, const memsys_backend **backend)
{
    /* Without RTLD_DEEPBIND, a calloc that calls its own malloc by name gets glibc's. The
     * sanitizers end a process that uses the flag. */
    bool sanitized = dlsym(RTLD_DEFAULT, "__asan_init") || dlsym(RTLD_DEFAULT, "__tsan_init");
    void *library =
        memsys_mapping_hooks_load(path, RTLD_NOW | RTLD_LOCAL | (sanitized ? 0 : RTLD_DEEPBIND));
    if (library)
        return adopt(library, path, NULL, backend);
    const char *reason = dlerror();
    if (is_absent(path, reason) && access(path, F_OK) != 0)
        return memsys_fail(MEMSYS_NOT_FOUND, "there is no library %s; check the path", path);
    return explain_load_failure(path, reason);
}

static const memsys_backend *system_by_name;

static void choose_system(void)
{
    static memsys_backend stand_in;
    system_by_name = memsys_backend_system();
    if (!memsys_backend_tell_shim(NULL, NULL))
        return;
    stand_in = *system_by_name;
    memsys_backend_lead_to_shim(&stand_in);
    system_by_name = &stand_in;
}

memsys_status memsys_backend_open(const char *name_or_path, const memsys_backend **backend)
{
    if (!name_or_path || !backend)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "memsys_backend_open needs a name and a place for the backend");
    if (strcmp(name_or_path, memsys_kind_system.name) == 0) {
        static pthread_once_t chosen = PTHREAD_ONCE_INIT;
        pthread_once(&chosen, choose_system);
        *backend = system_by_name;
        return MEMSYS_OK;
    }
    if (strcmp(name_or_path, MEMSYS_PROCESS_BACKEND) == 0) {
        *backend = memsys_backend_process();
        return MEMSYS_OK;
    }
    for (const memsys_kind *const *kind = memsys_kinds; *kind; kind++)
        if (strcmp(name_or_path, (*kind)->name) == 0)
            return open_by_name(*kind, backend);
    if (strchr(name_or_path, '/') || strstr(name_or_path, ".so"))
        return open_by_path(name_or_path, backend);
#define X(name) #name ", "
    return memsys_fail(MEMSYS_NOT_FOUND,
                       "unknown allocator '%s'; use " MEMSYS_KINDS(X) "or the path of a library",
                       name_or_path);
#undef X
}
