/* Plain blocks and external ones. */
#include "memsys/core/path.h"

void *memsys_path_fail(int error)
{
    memsys_thread *thread = memsys_thread_enter();
    if (memsys_path_counting(thread))
        memsys_count(&thread->ledger.slow.failed);
    memsys_thread_leave(thread);
    errno = error;
    return NULL;
}

void *memsys_alloc(size_t size)
{
    return memsys_inline_alloc(size);
}

void memsys_free(void *block, size_t size)
{
    memsys_inline_free(block, size);
}

void *memsys_alloc_zeroed(size_t count, size_t size)
{
    return memsys_path_alloc_zeroed((memsys_request){.size = size}, count);
}

void *memsys_alloc_aligned(size_t alignment, size_t size)
{
    return memsys_path_alloc_aligned((memsys_request){.size = size}, alignment);
}

void *memsys_realloc(void *block, size_t old_size, size_t new_size)
{
    if (!block)
        return memsys_inline_alloc(new_size);
    if (new_size == 0) {
        memsys_free(block, old_size);
        return NULL;
    }
    return memsys_path_resize(block, (memsys_request){.size = old_size}, new_size);
}

void *memsys_request_alloc(const memsys_request *wanted)
{
    return memsys_path_alloc(*wanted);
}

void memsys_request_free(void *block, const memsys_request *claimed)
{
    memsys_path_free(block, *claimed);
}

void *memsys_request_realloc(void *block, const memsys_request *claimed, size_t new_size)
{
    if (!block) {
        memsys_request wanted = *claimed;
        wanted.size = new_size;
        return memsys_request_alloc(&wanted);
    }
    if (new_size == 0) {
        memsys_request_free(block, claimed);
        return NULL;
    }
    return memsys_path_resize(block, *claimed, new_size);
}

void *memsys_external_alloc(const memsys_allocator *allocator, size_t size)
{
    return memsys_external_realloc(allocator, NULL, 0, size);
}

void *memsys_external_realloc(const memsys_allocator *allocator, void *block, size_t old_size,
                              size_t new_size)
{
    if (!memsys_allocator_is_whole(allocator))
        return memsys_path_fail(EINVAL);
    return memsys_request_realloc(block, &(memsys_request){.size = old_size, .external = allocator},
                                  new_size);
}

void memsys_external_free(const memsys_allocator *allocator, void *block, size_t size)
{
    if (block && !memsys_allocator_is_whole(allocator))
        memsys_misuse_report(MEMSYS_BAD_HANDLE, block,
                             "memsys_external_free of %p needs the allocator that the block came "
                             "from, with all three functions",
                             block);
    else if (block)
        memsys_request_free(block, &(memsys_request){.size = size, .external = allocator});
}
