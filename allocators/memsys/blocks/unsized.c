/* The malloc-shaped family. A block's size is asked of the backend, and only while someone counts
 * it. Where the backend cannot tell, a prefix before the block holds the size. */
#include "memsys/core/path.h"

typedef struct prefix {
    size_t offset; /* from the backend's block to the caller's */
    size_t size;
} prefix;

static prefix *prefix_of(void *block)
{
    return (prefix *)block - 1;
}

static void *behind_prefix(char *base, size_t offset, size_t size)
{
    if (!base)
        return NULL;
    *prefix_of(base + offset) = (prefix){offset, size};
    return base + offset;
}

void *memsys_prefixed_alloc(const memsys_backend *backend, const memsys_request *wanted)
{
    size_t offset = wanted->alignment > sizeof(prefix) ? wanted->alignment : sizeof(prefix);
    if (wanted->size > PTRDIFF_MAX - offset)
        return NULL;
    size_t total = offset + wanted->size;
    char *base = wanted->alignment ? memsys_backend_alloc_aligned(backend, offset, total)
                 : wanted->zeroed  ? memsys_backend_alloc_zeroed(backend, total)
                                   : memsys_backend_alloc(backend, total);
    return behind_prefix(base, offset, wanted->size);
}

void *memsys_prefixed_realloc(const memsys_backend *backend, void *block, size_t size)
{
    size_t offset = prefix_of(block)->offset;
    if (size > PTRDIFF_MAX - offset)
        return NULL;
    return behind_prefix(memsys_backend_realloc(backend, (char *)block - offset, offset + size),
                         offset, size);
}

void memsys_prefixed_free(const memsys_backend *backend, void *block)
{
    memsys_backend_free(backend, (char *)block - prefix_of(block)->offset);
}

size_t memsys_prefixed_size(void *block)
{
    return prefix_of(block)->size;
}

size_t memsys_usable_size(const memsys_backend *backend, void *block)
{
    if (memsys_debugging())
        return memsys_debug_size(block);
    if (backend->plain.usable_size)
        return backend->plain.usable_size(block);
    return backend->functions.usable_size ? backend->functions.usable_size(backend->context, block)
                                          : memsys_prefixed_size(block);
}

void *memsys_unsized_malloc(size_t size)
{
    return memsys_path_alloc((memsys_request){.size = size, .unsized = true});
}

void *memsys_unsized_calloc(size_t count, size_t size)
{
    return memsys_path_alloc_zeroed((memsys_request){.size = size, .unsized = true}, count);
}

void *memsys_unsized_aligned_alloc(size_t alignment, size_t size)
{
    return memsys_path_alloc_aligned((memsys_request){.size = size, .unsized = true}, alignment);
}

void *memsys_unsized_realloc(void *block, size_t size)
{
    return memsys_request_realloc(block, &(memsys_request){.unsized = true}, size);
}

void memsys_unsized_free(void *block)
{
    if (block)
        memsys_path_free(block, (memsys_request){.unsized = true});
}

size_t memsys_unsized_usable_size(void *block)
{
    return block ? memsys_usable_size(memsys_guard_backend(), block) : 0;
}
