/* Other shapes of block: reference-counted, external and unsized. The rules of memsys_alloc hold
 * for all, and all are part of the balance and the guard. Include <memsys.h>, not this file. */
#ifndef MEMSYS_BLOCKS_H
#define MEMSYS_BLOCKS_H

#include "named.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An allocator for single blocks, whatever the backend is. It must outlive them, and align them as
 * malloc does. It is never asked for 0 bytes and never given NULL. */
typedef struct memsys_allocator {
    void *(*alloc)(void *context, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
    void *context;
    void *reserved[4]; /* leave zero */
} memsys_allocator;

/* An allocator that lacks a function fails with EINVAL; in a free it is misuse. */
MEMSYS_API void *memsys_external_alloc(const memsys_allocator *allocator, size_t size)
    MEMSYS_SIZED(2);
MEMSYS_API void *memsys_external_realloc(const memsys_allocator *allocator, void *block,
                                         size_t old_size, size_t new_size) MEMSYS_SIZED(4);
MEMSYS_API void memsys_external_free(const memsys_allocator *allocator, void *block, size_t size);

/* The shape of malloc, for libraries that take allocator hooks. Bytes are counted by usable size,
 * all of which may be used, and size classes by the size asked for. Blocks of this family go to
 * this family alone. */
MEMSYS_API void *memsys_unsized_malloc(size_t size) MEMSYS_FRESH;
MEMSYS_API void *memsys_unsized_calloc(size_t count, size_t size) MEMSYS_FRESH;
MEMSYS_API void *memsys_unsized_aligned_alloc(size_t alignment, size_t size) MEMSYS_FRESH
    MEMSYS_ALIGNED(1);
MEMSYS_API void *memsys_unsized_realloc(void *block, size_t size);
MEMSYS_API void memsys_unsized_free(void *block);
MEMSYS_API size_t memsys_unsized_usable_size(void *block); /* 0 for NULL */

/* The same with a tag, as memsys_tagged_alloc takes it. */
MEMSYS_API void *memsys_tagged_unsized_malloc(memsys_tag tag, size_t size) MEMSYS_FRESH;
MEMSYS_API void *memsys_tagged_unsized_calloc(memsys_tag tag, size_t count,
                                              size_t size) MEMSYS_FRESH;
MEMSYS_API void *memsys_tagged_unsized_aligned_alloc(memsys_tag tag, size_t alignment,
                                                     size_t size) MEMSYS_FRESH MEMSYS_ALIGNED(2);
MEMSYS_API void *memsys_tagged_unsized_realloc(memsys_tag tag, void *block, size_t size);
MEMSYS_API void memsys_tagged_unsized_free(memsys_tag tag, void *block);

/* A reference-counted block. Its header is counted with its data. */
typedef struct memsys_ref memsys_ref;
#define MEMSYS_REF_HEADER_BYTES 64

/* Runs on the thread that drops the last reference, before the memory is freed. */
typedef void memsys_destructor(void *data, size_t size, void *context);

#define MEMSYS_REF_ZEROED 1u    /* the data starts as zeros, and so does what a resize adds */
#define MEMSYS_REF_RESIZABLE 2u /* the data is a second block, so that the header never moves */

/* Zero in any field is the default. */
typedef struct memsys_ref_options {
    size_t alignment; /* of the data, also after a resize: a power of two; at least 16 is given */
    memsys_destructor *destructor;
    void *context;
    const memsys_allocator *allocator;
    memsys_tag tag;
    uint32_t flags;
    void *reserved[3];
} memsys_ref_options;

/* Both return a block with one reference, or NULL with errno set. `options` may be NULL. */
MEMSYS_API memsys_ref *memsys_ref_create(size_t size, const memsys_ref_options *options);
/* Allocates a header for memory that someone else owns, and that the destructor gives back. After
 * a failure the memory is still the caller's. Takes no alignment and no flags. */
MEMSYS_API memsys_ref *memsys_ref_wrap(void *data, size_t size, const memsys_ref_options *options);
/* Both do nothing with NULL. The caller of either must hold a reference. */
MEMSYS_API void memsys_ref_acquire(memsys_ref *ref);
MEMSYS_API void memsys_ref_release(memsys_ref *ref);
MEMSYS_API void *memsys_ref_data(const memsys_ref *ref);
MEMSYS_API size_t memsys_ref_size(const memsys_ref *ref);
MEMSYS_API int64_t memsys_ref_count(const memsys_ref *ref);
/* May move the data, so no other thread may be using it. A failure changes nothing. */
MEMSYS_API memsys_status memsys_ref_resize(memsys_ref *ref, size_t size);
/* Created less destroyed: a second balance, kept like memsys_live_blocks. */
MEMSYS_API int64_t memsys_live_refs(void);

/* For a runtime that is going down: from now on no destructor starts. All else works as before. */
MEMSYS_API void memsys_shutdown(void);

#ifdef __cplusplus
}
#endif

#endif
