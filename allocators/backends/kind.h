/* A kind of allocator library: how to find it, know it and call it. Adding one takes a file with
 * its descriptor and a line in MEMSYS_KINDS. */
#pragma once

#include "backends/backend.h"

typedef struct memsys_kind {
    const char *name;
    const char *package;  /* on Debian and Ubuntu */
    const char *files[5]; /* tried in order when it is asked for by name */
    /* A library is of this kind if it defines the marker behind one of the prefixes. That prefix
     * then stands before malloc, calloc, realloc and free too. */
    const char *marker;
    const char *prefixes[3];
    const char *variables[3]; /* how the environment variables that tune it start */
    bool is_usual;            /* measured when no allocator is named */
    /* Fills in the version and the optional functions. */
    void (*describe)(memsys_backend *backend, const char *prefix);
} memsys_kind;

#define MEMSYS_KINDS(X) X(system) X(jemalloc) X(mimalloc) X(tcmalloc) X(tbbmalloc)

#define X(name) extern const memsys_kind memsys_kind_##name;
MEMSYS_KINDS(X)
X(generic)
#undef X

/* The kinds that have a name, then NULL. */
extern const memsys_kind *const memsys_kinds[];

/* The usual kind that a library is named after, or NULL. A larger library that merely has one
 * inside calls it directly, and does not count. */
const memsys_kind *memsys_kind_of_file(const char *path);
/* For a name that such a library exports: whether the call makes, frees or measures a block. */
bool memsys_call_handles_blocks(const char *name);

memsys_symbol memsys_backend_prefixed_symbol(const memsys_backend *backend, const char *prefix,
                                             const char *name);
/* Binds the usable size and the aligned call by their standard names, where they exist. */
void memsys_backend_bind_standard(memsys_backend *backend, const char *prefix);
/* An adapter for an aligned_symbol with the signature of posix_memalign. */
void *memsys_backend_posix_memalign(void *context, size_t alignment, size_t size);
/* An adapter for a release_symbol with the signature of malloc_trim. */
void memsys_backend_malloc_trim(void *context);
/* The kind of the backend's library, and the prefix of its functions. */
const memsys_kind *memsys_backend_recognise(const memsys_backend *backend, const char **prefix);
/* Fills in all but the four plain calls. */
void memsys_backend_describe(memsys_backend *backend, const memsys_kind *kind, const char *prefix);
/* Binds malloc, calloc, realloc and free, and describes the backend. Returns the name of a function
 * that is missing, or NULL. */
const char *memsys_backend_bind(memsys_backend *backend, const memsys_kind *kind,
                                const char *prefix);
