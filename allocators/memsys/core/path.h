/* Allocation policy and the slow path, for every kind of block. Every rule about zero sizes,
 * overflow, errno and alignment is here, so backends stay plain and all behave alike.
 *
 * Each public function inlines these with a request that is mostly constant, and so pays only for
 * the features that it uses.
 */
#pragma once

#include "memsys/core/guard.h"
#include "memsys/core/hooks.h"

#include <errno.h>

/* Counts a failure, sets errno and returns NULL. */
__attribute__((cold)) void *memsys_path_fail(int error);
/* Counts an attempt against the injected fault, and says whether it must fail. */
bool memsys_fault_strikes(void);

/* Unsized blocks on a backend that cannot tell a block's size: a prefix holds it. */
void *memsys_prefixed_alloc(const memsys_backend *backend, const memsys_request *wanted);
void *memsys_prefixed_realloc(const memsys_backend *backend, void *block, size_t size);
void memsys_prefixed_free(const memsys_backend *backend, void *block);
size_t memsys_prefixed_size(void *block);
size_t memsys_usable_size(const memsys_backend *backend, void *block);

static inline bool memsys_allocator_is_whole(const memsys_allocator *allocator)
{
    return allocator && allocator->alloc && allocator->realloc && allocator->free;
}

static inline bool memsys_path_counting(const memsys_thread *thread)
{
    return thread->switches & MEMSYS_SWITCHES_COUNTING;
}

static inline bool memsys_path_must_fail(const memsys_thread *thread)
{
    return MEMSYS_UNLIKELY(thread->switches & MEMSYS_SWITCH_FAULTS) && memsys_fault_strikes();
}

MEMSYS_ALWAYS_INLINE bool memsys_path_prefixed(const memsys_backend *backend, memsys_request block)
{
    return block.unsized && !backend->plain.usable_size && !backend->functions.usable_size;
}

/* The sampler's budget may have moved whenever it has seen an allocation. */
MEMSYS_ALWAYS_INLINE void memsys_path_settle_if_due(memsys_thread *thread, bool overdrawn)
{
    if (MEMSYS_UNLIKELY(overdrawn || (thread->switches & MEMSYS_SWITCH_SAMPLING)))
        memsys_ledger_settle(thread);
}

/* The copy keeps the caller's request in registers. */
#define MEMSYS_COPY_OF(request) ((memsys_request[]){request})

MEMSYS_ALWAYS_INLINE void *memsys_path_ask(const memsys_backend *backend, memsys_request wanted)
{
    size_t size = wanted.size ? wanted.size : 1;
    if (memsys_debugging())
        return memsys_debug_alloc(backend, MEMSYS_COPY_OF(wanted));
    if (wanted.external)
        return wanted.external->alloc(wanted.external->context, size);
    if (memsys_path_prefixed(backend, wanted))
        return memsys_prefixed_alloc(backend, MEMSYS_COPY_OF(wanted));
    if (wanted.alignment)
        return memsys_backend_alloc_aligned(backend, wanted.alignment, size);
    return wanted.zeroed ? memsys_backend_alloc_zeroed(backend, size)
                         : memsys_backend_alloc(backend, size);
}

/* Tells the stats and the observer of a new block. Its class goes by the size that was asked for.
 */
MEMSYS_ALWAYS_INLINE void memsys_path_count(memsys_thread *thread, void *block,
                                            memsys_request wanted, size_t bytes)
{
    bool overdrawn = false;
    if (memsys_path_counting(thread)) {
        memsys_count(&thread->ledger.slow.allocs);
        memsys_count(&thread->ledger.slow.sizes[memsys_size_bucket(wanted.size)]);
        overdrawn = wanted.spent_inline || memsys_spend(&thread->hot.alloc_budget, bytes);
    }
    const memsys_observer *observer = memsys_observer_get();
    if (MEMSYS_UNLIKELY(observer))
        observer->allocated(thread, block, bytes, wanted.tag);
    memsys_path_settle_if_due(thread, overdrawn);
}

MEMSYS_ALWAYS_INLINE void *memsys_path_alloc(memsys_request wanted)
{
    if (MEMSYS_UNLIKELY(wanted.size > PTRDIFF_MAX - wanted.alignment))
        return memsys_path_fail(ENOMEM);
    memsys_thread *thread = memsys_thread_enter();
    const memsys_backend *backend = memsys_guard_take(thread);
    void *block = memsys_path_must_fail(thread) ? NULL : memsys_path_ask(backend, wanted);
    if (MEMSYS_UNLIKELY(!block)) {
        memsys_guard_take_back(thread);
        memsys_thread_leave(thread);
        return memsys_path_fail(wanted.alignment && !memsys_backend_can_align(backend) ? ENOTSUP
                                                                                       : ENOMEM);
    }

    bool is_watched = thread->switches & (MEMSYS_SWITCHES_COUNTING | MEMSYS_SWITCHES_SLOW);
    /* In debug mode a block has just the size that was asked for. */
    size_t bytes = wanted.unsized && (is_watched || wanted.tag) && !memsys_debugging()
                       ? memsys_usable_size(backend, block)
                       : wanted.size;
    if (wanted.tag) {
        memsys_count(&thread->tags[wanted.tag].counts.allocs);
        memsys_tag_count_bytes(thread->tags, wanted.tag, true, bytes);
    }
    /* With stats alone on, count as the hot path does. */
    wanted.spent_inline = thread->switches == MEMSYS_SWITCH_STATS;
    if (wanted.spent_inline && MEMSYS_LIKELY(!memsys_spend(&thread->hot.alloc_budget, bytes)))
        memsys_count(&thread->hot.small_allocs[memsys_slot_of(wanted.size)]);
    else if (is_watched)
        memsys_path_count(thread, block, wanted, bytes);
    memsys_thread_leave(thread);
    return block;
}

MEMSYS_ALWAYS_INLINE void *memsys_path_alloc_zeroed(memsys_request wanted, size_t count)
{
    if (__builtin_mul_overflow(count, wanted.size, &wanted.size))
        return memsys_path_fail(ENOMEM);
    wanted.zeroed = true;
    return memsys_path_alloc(wanted);
}

MEMSYS_ALWAYS_INLINE void *memsys_path_alloc_aligned(memsys_request wanted, size_t alignment)
{
    if (alignment == 0 || (alignment & (alignment - 1)) != 0)
        return memsys_path_fail(EINVAL);
    if (alignment > PTRDIFF_MAX)
        return memsys_path_fail(ENOMEM);
    wanted.alignment = alignment < sizeof(void *) ? sizeof(void *) : alignment;
    return memsys_path_alloc(wanted);
}

/* The block is not NULL. */
MEMSYS_ALWAYS_INLINE void memsys_path_free(void *block, memsys_request claimed)
{
    memsys_thread *thread = memsys_thread_enter();
    const memsys_backend *backend = memsys_guard_backend();
    const memsys_observer *observer = memsys_observer_get();
    if (MEMSYS_UNLIKELY(observer))
        observer->freeing(block);

    /* A thread with the spare in hand has no hot state of its own for the hot path's count to land
     * in.
     */
    bool counted_inline = claimed.counted_inline && !thread->is_spare;
    size_t size = claimed.size;
    memsys_tag tag = claimed.tag;
    if (memsys_debugging()) {
        memsys_request corrected = claimed;
        if (!memsys_debug_free(backend, block, &corrected)) {
            memsys_counter_add(&thread->hot.inline_frees, counted_inline ? (uint64_t)-1 : 0);
            memsys_thread_leave(thread);
            return;
        }
        size = corrected.size;
        tag = corrected.tag;
    } else if (claimed.external) {
        claimed.external->free(claimed.external->context, block);
    } else {
        if (claimed.unsized && (tag || memsys_path_counting(thread)))
            size = memsys_usable_size(backend, block);
        if (memsys_path_prefixed(backend, claimed))
            memsys_prefixed_free(backend, block);
        else
            memsys_backend_free(backend, block);
    }

    if (!counted_inline)
        memsys_guard_return(thread);
    if (tag) {
        memsys_tag_count_bytes(thread->tags, tag, false, size);
        memsys_count(&thread->tags[tag].counts.frees); /* last: the tag can now be released */
    }
    if (memsys_path_counting(thread)) {
        if (!counted_inline)
            memsys_count(&thread->ledger.slow.frees);
        if (!claimed.spent_inline && memsys_spend(memsys_thread_free_budget(thread), size))
            memsys_ledger_settle(thread);
    }
    memsys_thread_leave(thread);
}

/* The block is not NULL and the new size is not 0. */
MEMSYS_ALWAYS_INLINE void *memsys_path_resize(void *block, memsys_request claimed, size_t new_size)
{
    if (new_size > PTRDIFF_MAX)
        return memsys_path_fail(ENOMEM);
    memsys_thread *thread = memsys_thread_enter();
    if (memsys_path_must_fail(thread)) {
        memsys_thread_leave(thread);
        return memsys_path_fail(ENOMEM);
    }
    const memsys_backend *backend = memsys_guard_backend();
    const memsys_observer *observer = memsys_observer_get();
    memsys_observer_held held;
    if (MEMSYS_UNLIKELY(observer))
        observer->resizing(block, &held);

    bool measured = claimed.unsized && (claimed.tag || memsys_path_counting(thread) || observer);
    size_t old_size = claimed.size;
    memsys_tag tag = claimed.tag;
    void *resized;
    if (memsys_debugging()) {
        memsys_request corrected = claimed;
        resized = memsys_debug_realloc(backend, block, &corrected, new_size);
        old_size = corrected.size;
        tag = corrected.tag;
    } else if (claimed.external) {
        resized = claimed.external->realloc(claimed.external->context, block, new_size);
    } else {
        if (measured)
            old_size = memsys_usable_size(backend, block);
        resized = memsys_path_prefixed(backend, claimed)
                      ? memsys_prefixed_realloc(backend, block, new_size)
                      : memsys_backend_realloc(backend, block, new_size);
        if (measured && resized)
            new_size = memsys_usable_size(backend, resized);
    }

    bool grew = new_size >= old_size;
    size_t change = grew ? new_size - old_size : old_size - new_size;
    if (resized && tag)
        memsys_tag_count_bytes(thread->tags, tag, grew, change);
    bool overdrawn = false;
    if (resized && memsys_path_counting(thread)) {
        memsys_count(&thread->ledger.slow.reallocs);
        overdrawn = memsys_spend(
            grew ? &thread->hot.alloc_budget : memsys_thread_free_budget(thread), change);
    }
    if (MEMSYS_UNLIKELY(observer))
        observer->resized(thread, tag, &held, resized, new_size);
    memsys_path_settle_if_due(thread, overdrawn);
    memsys_thread_leave(thread);
    return resized ? resized : memsys_path_fail(ENOMEM);
}

/* The same three out of line, for requests that are not constant. */
void *memsys_request_alloc(const memsys_request *wanted);
void memsys_request_free(void *block, const memsys_request *claimed);
/* Also from NULL and to size 0. */
void *memsys_request_realloc(void *block, const memsys_request *claimed, size_t new_size);
