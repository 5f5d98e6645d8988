/* Blocks whose first `most` bytes are all written, where work_fill writes one on each page. */
#pragma once

#include "workloads/work.h"

/* Under --verify there are none, so that it fills and checks the whole block. */
WORK_INLINE size_t filled_bytes(work on, size_t size, size_t most)
{
    return on.access == ACCESS_INSPECTED && work_backend.verifying ? 0 : size < most ? size : most;
}

WORK_WRAPPER void *filled_alloc(work on, size_t size, size_t most)
{
    size_t bytes = filled_bytes(on, size, most);
    void *block = work_alloc_as(on, (work_request){.size = size, .own_bytes = bytes});
    if (block)
        memset(block, 1, bytes);
    return block;
}

WORK_INLINE void filled_free(work on, void *block, size_t size, size_t most)
{
    work_free_as(on, block, size, filled_bytes(on, size, most));
}
