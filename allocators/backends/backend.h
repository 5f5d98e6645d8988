/* A backend is an allocator and nothing more: policy lives in memsys/core/path.h. */
#pragma once

#include "memsys/core.h"

#include <limits.h>
#include <string.h>

/* A library's own functions, which the hot path calls with nothing in between. */
typedef struct memsys_plain_functions {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void (*free)(void *block);
    size_t (*usable_size)(void *block); /* may be NULL */
} memsys_plain_functions;

/* Any function, until it is cast back to its own type. */
typedef void (*memsys_symbol)(void);

struct memsys_backend {
    memsys_plain_functions plain; /* all NULL for the caller's own allocator */
    /* For a library, only alloc_aligned and release are set, and the context is the backend. */
    memsys_functions functions;
    void *context;

    /* Its malloc is known to give 0 bytes a block of their own, or NULL, and to refuse a size that
     * it cannot hold. The hot path then need not look at the size. */
    bool takes_any_size;

    const struct memsys_kind *kind; /* NULL for the caller's own allocator */
    void *library;
    memsys_symbol aligned_symbol, release_symbol; /* what the kind's adapters call */
    struct memsys_backend *next;                  /* among the open libraries */
    char name[64];
    char version[64];
    char file[PATH_MAX];
};

/* glibc's allocator, whatever is preloaded. Never fails. */
const memsys_backend *memsys_backend_system(void);
/* The process's own malloc, which is the system backend where that is glibc's. Never fails. */
#define MEMSYS_PROCESS_BACKEND "process"
const memsys_backend *memsys_backend_process(void);

/* Under `exec`, every block must pass through the shim's malloc, or it would not be judged. So the
 * shim exports this function. It returns whether it counts, and notes the name of the backend that
 * is now set, if one is given. For a backend of the caller's own, it gets a count of the live
 * blocks. */
typedef bool memsys_shim_hook(const char *backend, int64_t (*unseen_blocks)(void));
#define MEMSYS_SHIM_HOOK exec_shim_meets_backend_1
/* False if the process is not under `exec`. */
bool memsys_backend_tell_shim(const char *backend, int64_t (*unseen_blocks)(void));
/* Under `exec`, gives the backend the process's functions in place of its own. */
void memsys_backend_lead_to_shim(memsys_backend *backend);

/* The function of that name in the backend's own file, or NULL. dlsym alone would answer with
 * glibc's for a name that the library lacks. */
memsys_symbol memsys_backend_symbol(const memsys_backend *backend, const char *name);

static inline void *memsys_backend_alloc(const memsys_backend *backend, size_t size)
{
    return backend->plain.malloc ? backend->plain.malloc(size)
                                 : backend->functions.alloc(backend->context, size);
}

static inline void *memsys_backend_alloc_zeroed(const memsys_backend *backend, size_t size)
{
    if (backend->plain.calloc)
        return backend->plain.calloc(1, size);
    if (backend->functions.alloc_zeroed)
        return backend->functions.alloc_zeroed(backend->context, size);
    void *block = backend->functions.alloc(backend->context, size);
    return block ? memset(block, 0, size) : NULL;
}

static inline bool memsys_backend_can_align(const memsys_backend *backend)
{
    return backend->functions.alloc_aligned != NULL;
}

static inline void *memsys_backend_alloc_aligned(const memsys_backend *backend, size_t alignment,
                                                 size_t size)
{
    return memsys_backend_can_align(backend)
               ? backend->functions.alloc_aligned(backend->context, alignment, size)
               : NULL;
}

static inline void *memsys_backend_realloc(const memsys_backend *backend, void *block, size_t size)
{
    return backend->plain.realloc ? backend->plain.realloc(block, size)
                                  : backend->functions.realloc(backend->context, block, size);
}

static inline void memsys_backend_free(const memsys_backend *backend, void *block)
{
    if (backend->plain.free)
        backend->plain.free(block);
    else
        backend->functions.free(backend->context, block);
}
