/* The malloc family, with glibc's conventions on every backend. reallocarray, strdup and the like
 * are not here, because glibc's call these. */
#include "preload/misuse.h"
#include "profile/capture/tracker.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

/* The first is older than glibc's headers, and the others newer. */
void cfree(void *block);
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

static inline bool is_fast(void)
{
    return MEMSYS_LIKELY(__atomic_load_n(&shim_dispatch.route, __ATOMIC_RELAXED) == SHIM_FAST);
}

static inline bool is_owned(void)
{
    return __atomic_load_n(&shim_dispatch.owned_span, __ATOMIC_RELAXED);
}

static void *fail(int error)
{
    errno = error;
    return NULL;
}

#if __has_attribute(zero_call_used_regs)
#define LEAVES_NO_REGISTERS __attribute__((zero_call_used_regs("all-gpr")))
#else
#define LEAVES_NO_REGISTERS
#endif

/* The calls that made a block have left its address in the dead stack and in scratch registers. A
 * later frame with a slot that it never sets would keep the block reachable. */
static __attribute__((noinline)) LEAVES_NO_REGISTERS void *wipe_traces(void *block)
{
    enum { DEPTH = 384 };
    typedef uint64_t pair __attribute__((vector_size(16)));
    volatile pair dead[DEPTH / sizeof(pair)];
#pragma GCC unroll 24
    for (size_t i = 0; i < DEPTH / sizeof(pair); i++)
        dead[i] = (pair){0, 0};
    (void)dead;
    return block;
}

/* Prevents a tail call, so that a block's stack shows which function allocated it. */
MEMSYS_ALWAYS_INLINE void *from_here(void *block)
{
    if (shim.settings.clears)
        block = wipe_traces(block);
    __asm__ volatile("");
    return block;
}

MEMSYS_ALWAYS_INLINE void *allocate(size_t size)
{
    if (is_fast())
        return memsys_inline_alloc(size);
    return from_here(__atomic_load_n(&shim_dispatch.tracked_span, __ATOMIC_RELAXED)
                         ? shim_alloc_tracked(size)
                     : is_owned() ? shim_alloc_owned(size, 0)
                                  : shim_alloc(size, 0, false));
}

MEMSYS_ALWAYS_INLINE void release(void *block, shim_family family)
{
    if (MEMSYS_UNLIKELY(!block))
        return;
    if (MEMSYS_LIKELY(shim_frees_fast(block)))
        shim_count_and_free(block);
    else if (shim_is_in(&shim_dispatch.tracked_span, block))
        shim_free_tracked(block, family);
    else if (shim_is_in(&shim_dispatch.owned_span, block))
        shim_free_owned(block);
    else
        shim_free(block, family);
}

void *shim_note_family(void *block, shim_family family)
{
    memsys_stored_block *record = block && shim.settings.leaks ? memsys_tracker_find(block) : NULL;
    if (record)
        record->allocation.family = (uint8_t)family;
    return from_here(block);
}

void shim_delete(void *block, shim_family family)
{
    release(block, family);
}

SHIM_EXPORT void *malloc(size_t size)
{
    return allocate(size);
}

SHIM_EXPORT void free(void *block)
{
    release(block, SHIM_BY_MALLOC);
}

SHIM_EXPORT void cfree(void *block)
{
    release(block, SHIM_BY_MALLOC);
}

SHIM_EXPORT void free_sized(void *block, size_t size)
{
    (void)size;
    release(block, SHIM_BY_MALLOC);
}

SHIM_EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment;
    (void)size;
    release(block, SHIM_BY_MALLOC);
}

SHIM_EXPORT void *calloc(size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    if (!is_fast())
        return from_here(shim_alloc(total, 0, true));
    memsys_hot_state *hot = memsys_own_hot_state;
    if (MEMSYS_UNLIKELY(!memsys_hot_is_on(hot) || total - 1 >= MEMSYS_SMALL_SIZE))
        return memsys_alloc_zeroed(1, total);
    memsys_count(&hot->taken);
    return memsys_inline_allocated(hot, shim.backend->plain.calloc(1, total), total);
}

SHIM_EXPORT void *realloc(void *block, size_t size)
{
    if (!block)
        return allocate(size);
    if (size == 0) {
        release(block, SHIM_BY_MALLOC);
        return NULL;
    }
    return shim_frees_fast(block) ? memsys_realloc(block, 0, size)
                                  : from_here(shim_resize(block, size));
}

SHIM_EXPORT size_t malloc_usable_size(void *block)
{
    if (!block)
        return 0;
    return shim_frees_fast(block) ? shim.backend->plain.usable_size(block)
                                  : shim_usable_size(block);
}

static bool is_power_of_two(size_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

/* Rounds the alignment up to a power of two. */
MEMSYS_ALWAYS_INLINE void *allocate_aligned(size_t alignment, size_t size)
{
    if (alignment > SIZE_MAX / 2 + 1)
        return fail(EINVAL);
    alignment =
        alignment < sizeof(void *) ? sizeof(void *) : (size_t)1 << memsys_size_bucket(alignment);
    void *block = is_fast()    ? memsys_alloc_aligned(alignment, size)
                  : is_owned() ? shim_alloc_owned(size, alignment)
                               : from_here(shim_alloc(size, alignment, false));
    return block ? block : fail(ENOMEM);
}

SHIM_EXPORT void *memalign(size_t alignment, size_t size)
{
    return allocate_aligned(alignment, size);
}

SHIM_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    /* Before 2.38 it is another name for memalign. */
    if (__GLIBC_PREREQ(2, 38) && !is_power_of_two(alignment))
        return fail(EINVAL);
    return allocate_aligned(alignment, size);
}

SHIM_EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;
    void *block = allocate_aligned(alignment, size);
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

SHIM_EXPORT void *valloc(size_t size)
{
    return allocate_aligned((size_t)getpagesize(), size);
}

SHIM_EXPORT void *pvalloc(size_t size)
{
    size_t page = (size_t)getpagesize();
    return allocate_aligned(page, size > SIZE_MAX - page ? size : (size + page - 1) & ~(page - 1));
}
