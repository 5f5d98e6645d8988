/* The hot path of reference-counted blocks, for libmemsys.a alone: its symbols are hidden. It
 * serves a thread whose state says off or on, which is neither new nor in a costlier mode;
 * memsys/blocks/ref.c does the rest. */
#ifndef MEMSYS_INLINE_REF_H
#define MEMSYS_INLINE_REF_H

#include "blocks.h"
#include "inline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Follows the hot state in a thread's record. Each name is a field of memsys_stats too.
 * `releases` leaves out a block's last, which readers take from `refs_destroyed`. */
#define MEMSYS_REF_COUNTERS(X) X(refs_created) X(refs_destroyed) X(acquires) X(releases)
#define MEMSYS_FIELD(name) uint64_t name;
typedef struct memsys_ref_counts {
    MEMSYS_REF_COUNTERS(MEMSYS_FIELD)
} memsys_ref_counts;
#undef MEMSYS_FIELD

/* Flags beside the public ones. A bare block had no options, and no field after `flags` is set. */
#define MEMSYS_REF_WRAPPED 0x40u
#define MEMSYS_REF_BARE 0x80u

struct memsys_ref {
    int64_t count;
    char *data;
    size_t size;
    uint8_t flags;
    uint8_t alignment_shift; /* 0 for no padding */
    memsys_tag tag;
    memsys_destructor *destructor;
    void *context;
    const memsys_allocator *allocator;
    char *data_block; /* of a resizable block; the data starts in it, after any padding */
};

MEMSYS_HIDDEN memsys_ref *memsys_ref_create_slowly(size_t size, const memsys_ref_options *options);
MEMSYS_HIDDEN void memsys_ref_acquire_slowly(memsys_ref *ref);
MEMSYS_HIDDEN void memsys_ref_release_slowly(memsys_ref *ref);
MEMSYS_HIDDEN void memsys_ref_destroy(memsys_ref *ref);

MEMSYS_ALWAYS_INLINE memsys_ref_counts *memsys_ref_counts_of(memsys_hot_state *hot)
{
    return (memsys_ref_counts *)(hot + 1);
}

MEMSYS_ALWAYS_INLINE bool memsys_hot_is_slow(const memsys_hot_state *hot)
{
    return MEMSYS_UNLIKELY(MEMSYS_LOAD(hot->route) == MEMSYS_ROUTE_SLOW);
}

MEMSYS_ALWAYS_INLINE bool memsys_hot_is_off(const memsys_hot_state *hot)
{
    return MEMSYS_LOAD(hot->route) == MEMSYS_ROUTE_OFF;
}

MEMSYS_ALWAYS_INLINE bool memsys_hot_is_on(const memsys_hot_state *hot)
{
    return MEMSYS_LIKELY(MEMSYS_LOAD(hot->route) == MEMSYS_ROUTE_ON);
}

/* The caller's own reference keeps the block alive, so there is nothing to order. */
MEMSYS_ALWAYS_INLINE void memsys_ref_raise(memsys_ref *ref)
{
    __atomic_fetch_add(&ref->count, 1, __ATOMIC_RELAXED);
}

/* Returns whether that was the last reference. The holder of the only one races with nobody, and
 * needs no locked instruction. Either way it acquires what the others wrote before their releases.
 */
MEMSYS_ALWAYS_INLINE bool memsys_ref_lower(memsys_ref *ref)
{
    return __atomic_load_n(&ref->count, __ATOMIC_ACQUIRE) == 1 ||
           __atomic_sub_fetch(&ref->count, 1, __ATOMIC_ACQ_REL) == 0;
}

MEMSYS_ALWAYS_INLINE memsys_ref *memsys_inline_ref_create(size_t size,
                                                          const memsys_ref_options *options)
{
    memsys_hot_state *hot = memsys_hot_state_now();
    if (options || MEMSYS_UNLIKELY(size > PTRDIFF_MAX) || memsys_hot_is_slow(hot))
        return memsys_ref_create_slowly(size, options);
    memsys_ref *ref = (memsys_ref *)memsys_inline_alloc(sizeof(memsys_ref) + size);
    if (MEMSYS_UNLIKELY(!ref))
        return ref;
    ref->count = 1;
    ref->data = (char *)(ref + 1);
    ref->size = size;
    ref->flags = MEMSYS_REF_BARE;
    memsys_count(&memsys_ref_counts_of(hot)->refs_created);
    return ref;
}

MEMSYS_ALWAYS_INLINE void memsys_inline_ref_acquire(memsys_ref *ref)
{
    if (MEMSYS_UNLIKELY(!ref))
        return;
    memsys_hot_state *hot = memsys_hot_state_now();
    if (!memsys_hot_is_off(hot)) {
        if (!memsys_hot_is_on(hot)) {
            memsys_ref_acquire_slowly(ref);
            return;
        }
        memsys_count(&memsys_ref_counts_of(hot)->acquires);
    }
    memsys_ref_raise(ref);
}

/* A locked instruction waits for all earlier stores, so the count comes after it. */
MEMSYS_ALWAYS_INLINE void memsys_inline_ref_release(memsys_ref *ref)
{
    if (MEMSYS_UNLIKELY(!ref))
        return;
    memsys_hot_state *hot = memsys_hot_state_now();
    uint8_t route = MEMSYS_LOAD(hot->route);
    if (MEMSYS_UNLIKELY(route == MEMSYS_ROUTE_SLOW)) {
        memsys_ref_release_slowly(ref);
        return;
    }
    if (!memsys_ref_lower(ref)) {
        if (MEMSYS_LIKELY(route == MEMSYS_ROUTE_ON))
            memsys_count(&memsys_ref_counts_of(hot)->releases);
        return;
    }
    if (ref->flags != MEMSYS_REF_BARE) {
        memsys_ref_destroy(ref);
        return;
    }
    memsys_count(&memsys_ref_counts_of(hot)->refs_destroyed);
    memsys_inline_free(ref, sizeof(memsys_ref) + ref->size);
}

MEMSYS_ALWAYS_INLINE void *memsys_inline_ref_data(const memsys_ref *ref)
{
    return ref ? ref->data : NULL;
}

#ifdef __cplusplus
}
#endif

#endif
