/* Allocation policy and the slow path. Every rule about zero sizes, overflow, errno and alignment
 * is here, so backends stay plain and all behave alike. */
#include "memsys/guard.h"

#include <errno.h>

typedef struct request {
    size_t size;
    size_t alignment; /* 0 for the backend's own */
    bool zeroed;
} request;

static bool counting(const memsys_thread *thread)
{
    return thread->switches & MEMSYS_SWITCHES_COUNTING;
}

static __attribute__((cold)) void *fail(int error)
{
    memsys_thread *thread = memsys_thread_enter();
    if (counting(thread))
        memsys_count(&thread->ledger.slow.failed);
    memsys_thread_leave(thread);
    errno = error;
    return NULL;
}

MEMSYS_ALWAYS_INLINE void *ask_backend(const memsys_backend *backend, request wanted)
{
    size_t size = wanted.size ? wanted.size : 1;
    if (wanted.alignment)
        return memsys_backend_alloc_aligned(backend, wanted.alignment, size);
    return wanted.zeroed ? memsys_backend_alloc_zeroed(backend, size)
                         : memsys_backend_alloc(backend, size);
}

/* The sampler's budget may have moved whenever it has seen an allocation. */
MEMSYS_ALWAYS_INLINE void settle_if_due(memsys_thread *thread, bool overdrawn)
{
    if (MEMSYS_UNLIKELY(overdrawn || (thread->switches & MEMSYS_SWITCH_SAMPLING)))
        memsys_ledger_settle(thread);
}

MEMSYS_ALWAYS_INLINE void *allocate(request wanted)
{
    if (MEMSYS_UNLIKELY(wanted.size > PTRDIFF_MAX - wanted.alignment))
        return fail(ENOMEM);
    memsys_thread *thread = memsys_thread_enter();
    const memsys_backend *backend = memsys_guard_take(thread);
    void *block = ask_backend(backend, wanted);
    if (MEMSYS_UNLIKELY(!block)) {
        memsys_guard_return(thread);
        memsys_thread_leave(thread);
        return fail(wanted.alignment && !memsys_backend_can_align(backend) ? ENOTSUP : ENOMEM);
    }

    bool overdrawn = false;
    if (counting(thread)) {
        memsys_count(&thread->ledger.slow.allocs);
        memsys_count(&thread->ledger.slow.sizes[memsys_size_bucket(wanted.size)]);
        overdrawn = memsys_spend(&thread->lane.alloc_budget, wanted.size);
    }
    const memsys_observer *observer = memsys_observer_get();
    if (MEMSYS_UNLIKELY(observer))
        observer->allocated(thread, block, wanted.size, 0);
    settle_if_due(thread, overdrawn);
    memsys_thread_leave(thread);
    return block;
}

void *memsys_alloc_slowly(size_t size)
{
    return allocate((request){.size = size});
}

void *memsys_alloc_over_budget(size_t size)
{
    memsys_counter_add(&memsys_own_lane->alloc_budget, size);
    return memsys_alloc_slowly(size);
}

void *memsys_alloc_failed_off(void)
{
    memsys_guard_return(memsys_own_thread());
    errno = ENOMEM;
    return NULL;
}

void *memsys_alloc_failed_on(size_t size)
{
    memsys_lane *lane = memsys_own_lane;
    memsys_counter_add(&lane->alloc_budget, size);
    memsys_counter_add(&lane->small_allocs[memsys_size_bucket(size)], (uint64_t)-1);
    return fail(ENOMEM);
}

void memsys_free_slowly(void *block, size_t size)
{
    memsys_thread *thread = memsys_thread_enter();
    const memsys_observer *observer = memsys_observer_get();
    if (MEMSYS_UNLIKELY(observer))
        observer->freeing(block);
    memsys_backend_free(memsys_guard_backend(), block);
    memsys_guard_return(thread);
    if (counting(thread)) {
        memsys_count(&thread->ledger.slow.frees);
        if (memsys_spend(&thread->lane.free_budget, size))
            memsys_ledger_settle(thread);
    }
    memsys_thread_leave(thread);
}

void memsys_free_over_budget(void)
{
    memsys_ledger_settle(memsys_own_thread());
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
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return fail(ENOMEM);
    return allocate((request){.size = total, .zeroed = true});
}

void *memsys_alloc_aligned(size_t alignment, size_t size)
{
    if (alignment == 0 || (alignment & (alignment - 1)) != 0)
        return fail(EINVAL);
    if (alignment > PTRDIFF_MAX)
        return fail(ENOMEM);
    return allocate((request){
        .size = size, .alignment = alignment < sizeof(void *) ? sizeof(void *) : alignment});
}

void *memsys_realloc(void *block, size_t old_size, size_t new_size)
{
    if (!block)
        return memsys_inline_alloc(new_size);
    if (new_size == 0) {
        memsys_free(block, old_size);
        return NULL;
    }
    if (new_size > PTRDIFF_MAX)
        return fail(ENOMEM);

    memsys_thread *thread = memsys_thread_enter();
    const memsys_observer *observer = memsys_observer_get();
    memsys_observer_held held;
    if (MEMSYS_UNLIKELY(observer))
        observer->resizing(block, &held);
    void *resized = memsys_backend_realloc(memsys_guard_backend(), block, new_size);

    bool overdrawn = false;
    if (resized && counting(thread)) {
        memsys_count(&thread->ledger.slow.reallocs);
        overdrawn = new_size >= old_size
                        ? memsys_spend(&thread->lane.alloc_budget, new_size - old_size)
                        : memsys_spend(&thread->lane.free_budget, old_size - new_size);
    }
    if (MEMSYS_UNLIKELY(observer))
        observer->resized(thread, block, &held, resized, new_size);
    settle_if_due(thread, overdrawn);
    memsys_thread_leave(thread);
    return resized ? resized : fail(ENOMEM);
}
