/* A lone allocator has nothing to be swapped with, so it gets a twin: a backend that passes every
 * call on to it. A block that crossed from one to the other would do no harm, and so go unseen. The
 * twin therefore keeps a balance of its own, which such a block upsets. */
#include "backends/backend.h"
#include "commands/stress/worker_state.h"

static void *counted(stress_state *state, void *block)
{
    if (block)
        __atomic_add_fetch(&state->twin_blocks, 1, __ATOMIC_RELAXED);
    return block;
}

static const memsys_backend *original(void *state)
{
    return ((stress_state *)state)->backends[0];
}

static void *twin_alloc(void *state, size_t size)
{
    return counted(state, memsys_backend_alloc(original(state), size));
}

static void *twin_alloc_zeroed(void *state, size_t size)
{
    return counted(state, memsys_backend_alloc_zeroed(original(state), size));
}

static void *twin_alloc_aligned(void *state, size_t alignment, size_t size)
{
    return counted(state, memsys_backend_alloc_aligned(original(state), alignment, size));
}

static void *twin_realloc(void *state, void *block, size_t size)
{
    return memsys_backend_realloc(original(state), block, size);
}

static void twin_free(void *state, void *block)
{
    __atomic_sub_fetch(&((stress_state *)state)->twin_blocks, 1, __ATOMIC_RELAXED);
    memsys_backend_free(original(state), block);
}

memsys_status stress_add_twin(stress_state *state)
{
    memsys_functions functions = {
        .name = "twin",
        .alloc = twin_alloc,
        .alloc_zeroed = twin_alloc_zeroed,
        .alloc_aligned = memsys_backend_can_align(original(state)) ? twin_alloc_aligned : NULL,
        .realloc = twin_realloc,
        .free = twin_free};
    return memsys_backend_create(&functions, state, &state->backends[state->backend_count++]);
}
