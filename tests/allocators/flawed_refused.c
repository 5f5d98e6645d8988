/* Flaws in what one call does once the kernel has refused it memory. Sizes that no machine has are
 * refused rightly, so only a real refusal shows them. */
#include "flawed.h"

#include <signal.h>

static void *get(size_t size, size_t alignment, bool crashes)
{
    static bool has_failed;
    /* No check ends early at a wrong errno, so that flaw keeps its test short with a limit. */
    if (size > 100000 && (FLAW("no-errno") || __atomic_load_n(&has_failed, __ATOMIC_RELAXED))) {
        errno = ENOMEM;
        return NULL;
    }
    void *block = place(size, alignment < 16 ? 16 : alignment, 0);
    if (block || size > 1 << 30)
        return block;
    if (crashes)
        raise(SIGSEGV);
    if (FLAW("latch"))
        __atomic_store_n(&has_failed, true, __ATOMIC_RELAXED);
    if (FLAW("no-errno"))
        errno = 0;
    return NULL;
}

void *malloc(size_t size)
{
    return get(size, 16, false);
}

void free(void *block)
{
    sound_free(block);
}

void *calloc(size_t count, size_t size)
{
    return zeroed(get(product(count, size), 16, FLAW("calloc")));
}

void *realloc(void *block, size_t size)
{
    return moved(get(size, 16, FLAW("realloc")), block);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return get(size, alignment, FLAW("aligned_alloc"));
}

void *memalign(size_t alignment, size_t size)
{
    return get(size, alignment, FLAW("memalign"));
}

void *valloc(size_t size)
{
    return get(size, (size_t)getpagesize(), FLAW("valloc"));
}

int posix_memalign(void **result, size_t alignment, size_t size)
{
    void *block = get(size, alignment, false);
    if (!block && !FLAW("false-success"))
        return FLAW("wrong-code") ? EINVAL : ENOMEM;
    *result = block;
    return 0;
}
