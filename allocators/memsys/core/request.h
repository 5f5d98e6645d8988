/* A block as its caller describes it, on the way out and on the way back. */
#pragma once

#include "memsys/blocks.h"

typedef struct memsys_request {
    size_t size;                      /* not known when an unsized block comes back */
    size_t alignment;                 /* 0 for the allocator's own */
    const memsys_allocator *external; /* NULL for the backend */
    memsys_tag tag;
    bool zeroed;
    bool unsized;
    bool counted_inline; /* of a free: the hot path counts it when the call returns */
    bool spent_inline;   /* its bytes have been taken off the budget */
} memsys_request;
