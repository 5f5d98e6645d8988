#include "profile/analyse/demangle.h"

#include <dlfcn.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { BFD_STYLE_RUST = 1 << 17 };

static char *(*for_cxx)(const char *symbol, char *buffer, size_t *size, int *status);
static char *(*for_rust)(void *file, const char *symbol, int options);

static void load_for_cxx(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    if (library)
        for_cxx = (__typeof__(for_cxx))dlsym(library, "__cxa_demangle");
}

/* binutils' library has its version in its name, and lies beside libc. */
static void load_for_rust(void)
{
    Dl_info libc;
    const char *name;
    if (!dladdr(gnu_get_libc_version(), &libc) || !(name = strrchr(libc.dli_fname, '/')))
        return;
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%.*s/libbfd-*.so", (int)(name - libc.dli_fname),
             libc.dli_fname);
    glob_t files = {0};
    glob(pattern, 0, NULL, &files);
    for (size_t i = files.gl_pathc; i-- > 0 && !for_rust;) {
        void *library = dlopen(files.gl_pathv[i], RTLD_LAZY | RTLD_LOCAL);
        if (library)
            for_rust = (__typeof__(for_rust))dlsym(library, "bfd_demangle");
    }
    globfree(&files);
}

bool memsys_is_mangled(const char *symbol)
{
    return symbol && symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* Rust's older mangling is valid C++, whose last name is a hash of 17 characters. */
char *memsys_demangle(const char *symbol)
{
    static pthread_once_t cxx_loaded = PTHREAD_ONCE_INIT, rust_loaded = PTHREAD_ONCE_INIT;
    if (!memsys_is_mangled(symbol))
        return NULL;
    if (symbol[1] == 'R' || strstr(symbol, "17h")) {
        pthread_once(&rust_loaded, load_for_rust);
        char *name = for_rust ? for_rust(NULL, symbol, BFD_STYLE_RUST) : NULL;
        if (name || symbol[1] == 'R')
            return name;
    }
    pthread_once(&cxx_loaded, load_for_cxx);
    return for_cxx ? for_cxx(symbol, NULL, NULL, &(int){0}) : NULL;
}
