/* Allocation, backends and statistics. Include <memsys.h>, not this file. */
#ifndef MEMSYS_CORE_H
#define MEMSYS_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MEMSYS_VERSION "0.2.0"
#define MEMSYS_VERSION_MAJOR 0
#define MEMSYS_VERSION_MINOR 2
#define MEMSYS_VERSION_PATCH 0
/* For comparisons in #if: 1.2.3 is 10203. */
#define MEMSYS_VERSION_NUMBER                                                                      \
    (MEMSYS_VERSION_MAJOR * 10000 + MEMSYS_VERSION_MINOR * 100 + MEMSYS_VERSION_PATCH)

/* noplt spares each call into the shared library a jump. */
#if __has_attribute(noplt)
#define MEMSYS_API __attribute__((visibility("default"), noplt))
#else
#define MEMSYS_API __attribute__((visibility("default")))
#endif
/* What the compiler may know of a result, for its warnings and for _FORTIFY_SOURCE: that it is a
 * new block, and which arguments give its size and its alignment. */
#define MEMSYS_FRESH __attribute__((__malloc__))
#define MEMSYS_SIZED(...) __attribute__((__alloc_size__(__VA_ARGS__)))
#ifdef __clang__ /* version 14 crashes where it finds the alignment to be 0, even in dead code */
#define MEMSYS_ALIGNED(argument)
#else
#define MEMSYS_ALIGNED(argument) __attribute__((__alloc_align__(argument)))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are part of the binary interface: add at the end only. */
typedef enum memsys_status {
    MEMSYS_OK = 0,
    MEMSYS_BLOCKS_LIVE, /* refused, because blocks are live; nothing changed */
    MEMSYS_STATS_OFF,   /* there is nothing to read, because stats are off */
    MEMSYS_INVALID_ARGUMENT,
    MEMSYS_NOT_FOUND,   /* no such allocator, file or name */
    MEMSYS_BAD_BACKEND, /* the library exists and cannot serve as a backend */
    MEMSYS_NO_MEMORY,
    MEMSYS_UNSUPPORTED, /* the backend, the build or the system lacks what the call needs */
    MEMSYS_LIMIT,       /* a stated limit was reached */
    MEMSYS_IO_ERROR,
    MEMSYS_LEAKED, /* a leak check found blocks left over */
    MEMSYS_WRONG_THREAD
} memsys_status;

MEMSYS_API const char *memsys_version(void);
MEMSYS_API const char *memsys_status_text(memsys_status status);
/* The cause and remedy of the calling thread's latest failed call that returns a status.
 * MEMSYS_STATS_OFF needs no explanation and leaves it as it was. */
MEMSYS_API const char *memsys_last_error(void);

/* Allocation. These rules hold on every backend:
 * - A size of 0 gives a live block of its own.
 * - Failure returns NULL and sets errno: ENOMEM (sizes above PTRDIFF_MAX and overflowing products
 *   too), EINVAL for an alignment that is not a power of two, or ENOTSUP if the backend has no
 *   aligned call. It never moves the balance, and neither does a free of NULL.
 * - A block is aligned for any ordinary object that fits in it.
 * - memsys_realloc of NULL allocates; to size 0 it frees and returns NULL; when it fails it keeps
 *   the old block. It does not keep an alignment given to memsys_alloc_aligned.
 * - The size passed back is the size asked for. A wrong one skews byte counts and nothing else. */
MEMSYS_API void *memsys_alloc(size_t size) MEMSYS_FRESH MEMSYS_SIZED(1);
MEMSYS_API void *memsys_alloc_zeroed(size_t count, size_t size) MEMSYS_FRESH MEMSYS_SIZED(1, 2);
MEMSYS_API void *memsys_alloc_aligned(size_t alignment, size_t size) MEMSYS_FRESH MEMSYS_ALIGNED(1)
    MEMSYS_SIZED(2);
MEMSYS_API void *memsys_realloc(void *block, size_t old_size, size_t new_size) MEMSYS_SIZED(3);
MEMSYS_API void memsys_free(void *block, size_t size);

/* The balance, with stats on or off: exact when no call is in flight, otherwise never too low. */
MEMSYS_API int64_t memsys_live_blocks(void);

/* Backends last as long as the process. */
typedef struct memsys_backend memsys_backend;

/* The caller's own allocator. It is never asked for 0 bytes or more than PTRDIFF_MAX, never given
 * NULL, and only asked for power-of-two alignments of at least sizeof(void *). */
typedef struct memsys_functions {
    void *(*alloc)(void *context, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
    /* The rest may be NULL. */
    void *(*alloc_zeroed)(void *context, size_t size);
    void *(*alloc_aligned)(void *context, size_t alignment, size_t size);
    size_t (*usable_size)(void *context, void *block);
    void (*release)(void *context); /* give unused memory back to the system */
    const char *name;
    void *reserved[8]; /* leave zero */
} memsys_functions;

/* Takes process, system, jemalloc, mimalloc, tcmalloc, tbbmalloc, or the path of a shared library.
 * system is always glibc. process is whatever malloc the process has, and is system where that is
 * glibc's. memsys starts on process, unless MEMSYS_BACKEND in the environment names another. */
MEMSYS_API memsys_status memsys_backend_open(const char *name_or_path,
                                             const memsys_backend **backend);
MEMSYS_API memsys_status memsys_backend_create(const memsys_functions *functions, void *context,
                                               const memsys_backend **backend);

/* Swaps the backend, or refuses with MEMSYS_BLOCKS_LIVE. Once it has swapped, no call is left
 * inside the old backend. Setting the current backend again always succeeds. */
MEMSYS_API memsys_status memsys_set_backend(const memsys_backend *backend);
MEMSYS_API const memsys_backend *memsys_get_backend(void);

/* A version or file that is not known is "". */
MEMSYS_API const char *memsys_backend_name(const memsys_backend *backend);
MEMSYS_API const char *memsys_backend_version(const memsys_backend *backend);
MEMSYS_API const char *memsys_backend_file(const memsys_backend *backend);
/* Asks the backend to give unused memory back to the system, or is MEMSYS_UNSUPPORTED. */
MEMSYS_API memsys_status memsys_backend_release(const memsys_backend *backend);

/* Bucket b counts allocations of more than 2^(b-1) and at most 2^b bytes; bucket 0 those of 0
 * and 1. */
#define MEMSYS_SIZE_BUCKETS 64
/* The most by which each thread can put peak_live_bytes off, in either direction. */
#define MEMSYS_PEAK_ERROR_BYTES 65536

/* What happened while stats were on, since the last reset. The struct never changes size: new
 * fields take the place of reserved ones. */
typedef struct memsys_stats {
    uint64_t allocs;
    uint64_t frees;
    uint64_t reallocs; /* of a block to a new size; neither an alloc nor a free */
    uint64_t failed;
    uint64_t bytes_allocated; /* a realloc adds its growth */
    uint64_t bytes_freed;     /* a realloc adds its shrinkage */
    int64_t live_bytes;       /* bytes_allocated - bytes_freed */
    int64_t peak_live_bytes;  /* of the process; -1 in a thread's stats */
    /* Not 0 if blocks were live when stats were switched on or reset: live_bytes and
     * peak_live_bytes then leave those blocks out, and their frees can make live_bytes negative. */
    uint64_t bytes_are_relative;
    uint64_t sizes[MEMSYS_SIZE_BUCKETS];
    /* The same allocations in three classes. */
    uint64_t allocs_up_to_512;
    uint64_t allocs_up_to_4096;
    uint64_t allocs_larger;
    uint64_t refs_created;
    uint64_t refs_destroyed;
    uint64_t acquires;
    uint64_t releases;
    uint64_t objects; /* refs_created, and those given to memsys_note_objects */
    uint64_t reserved[47];
} memsys_stats;

/* False in a library built with `make STATS=0`, whose stats stay off. */
MEMSYS_API bool memsys_stats_available(void);
/* Stats start off, unless MEMSYS_STATS=1 or MEMSYS_DUMP is in the environment. Off keeps what was
 * counted. */
MEMSYS_API void memsys_stats_enable(void);
MEMSYS_API void memsys_stats_disable(void);
MEMSYS_API bool memsys_stats_enabled(void);
MEMSYS_API void memsys_stats_reset(void);
/* With stats off these return MEMSYS_STATS_OFF and leave *stats alone. */
MEMSYS_API memsys_status memsys_stats_read(memsys_stats *stats);
MEMSYS_API memsys_status memsys_thread_stats_read(memsys_stats *stats);

#ifdef __cplusplus
}
#endif

#endif
