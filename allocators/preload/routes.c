/* The calls that cannot take the library's hot path alone. */
#include "memsys/core/path.h"
#include "preload/address_set.h"
#include "preload/misuse.h"
#include "preload/next.h"
#include "preload/record.h"
#include "preload/shim.h"
#include "profile/capture/clear.h"
#include "profile/capture/thread_totals.h"
#include "profile/capture/tracker.h"

MEMSYS_ALWAYS_INLINE shim_route route_now(void)
{
    shim_route route = __atomic_load_n(&shim_dispatch.route, __ATOMIC_ACQUIRE);
    return MEMSYS_LIKELY(route != SHIM_UNDECIDED) ? route : shim_current_route();
}

static size_t backend_size(void *block)
{
    return memsys_usable_size(shim.backend, block);
}

/* One shared sum makes the peak exact, at a price that only --peak pays. */
static void move_live_bytes(int64_t change)
{
    segment_process *own = shim.process;
    int64_t live = __atomic_add_fetch(&own->live_bytes, change, __ATOMIC_RELAXED);
    int64_t peak = __atomic_load_n(&own->peak_bytes, __ATOMIC_RELAXED);
    while (live > peak && !__atomic_compare_exchange_n(&own->peak_bytes, &peak, live, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

static void *alloc_aside(size_t size, size_t alignment, bool zeroed)
{
    void *block = NULL;
    if (alignment)
        return shim_next.posix_memalign(&block, alignment, size) == 0 ? block : NULL;
    return zeroed ? shim_next.calloc(1, size) : shim_next.malloc(size);
}

/* Not inlined, so that its frame is gone again when the stack is taken. */
static __attribute__((noinline)) void *alloc_by_request(size_t size, size_t alignment, bool zeroed)
{
    if (alignment > PTRDIFF_MAX)
        return memsys_path_fail(ENOMEM);
    return memsys_path_alloc((memsys_request){
        .size = size, .alignment = alignment, .zeroed = zeroed, .unsized = shim.is_prefixed});
}

MEMSYS_ALWAYS_INLINE void track(void *block, size_t size)
{
    memsys_thread_totals_block(memsys_tracker_add(block, size), block, size, false);
}

/* The program's own block, for which there is neither private memory nor a record. */
static __attribute__((noinline, cold)) void note_dropped_record(void)
{
    memsys_store *store = __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE);
    if (store)
        __atomic_fetch_add(&store->dropped_blocks, 1, __ATOMIC_RELAXED);
}

MEMSYS_ALWAYS_INLINE bool is_reentered(void)
{
    return MEMSYS_UNLIKELY(memsys_recorder_is_inside) && !shim_reentry_recover();
}

MEMSYS_ALWAYS_INLINE void note_gone(void *block, const memsys_allocation *gone, shim_family family,
                                    memsys_store_ref stack)
{
    if (MEMSYS_UNLIKELY(gone->family != family))
        shim_misuse_mismatch(gone->stack, gone->family, family, stack);
    shim_note_freed(block, gone->stack, stack);
}

/* Returns false if the free is refused. */
MEMSYS_ALWAYS_INLINE bool untrack(void *block, memsys_store_ref *slot, shim_family family,
                                  memsys_store_ref stack)
{
    memsys_allocation gone;
    if (MEMSYS_UNLIKELY(!memsys_tracker_remove(block, slot, &gone)))
        return !shim_misuse_refuse(block, family, stack);
    memsys_thread_totals_block(gone.stack, block, gone.size, true);
    note_gone(block, &gone, family, stack);
    return true;
}

/* An inherited block has no record, so a forked child asks these before it looks for one. */
static bool is_bad_in_child(const void *block)
{
    if (!shim.is_forked || !shim.settings.leaks)
        return false;
    if (address_set_has(&shim_owned, block))
        return (uintptr_t)block % sizeof(void *) != 0;
    return shim_owned_was_freed(block) ||
           (!memsys_tracker_find(block) && !shim_owned_may_be_inherited(block));
}

void *shim_alloc(size_t size, size_t alignment, bool zeroed)
{
    shim_route route = route_now();
    if (route == SHIM_ASIDE)
        return alloc_aside(size, alignment, zeroed);
    bool has_backend = route == SHIM_FAST || route == SHIM_WATCHED;
    if (MEMSYS_UNLIKELY(!has_backend || is_reentered())) {
        void *block = shim_private_alloc(alignment, size);
        if (!block)
            errno = ENOMEM;
        else if (has_backend)
            shim_private_lend(block);
        if (block || !has_backend)
            return block;
    }

    void *block;
    if (zeroed || shim.is_prefixed)
        block = alloc_by_request(size, alignment, zeroed);
    else if (!alignment)
        block = memsys_inline_alloc(size);
    else if (!(block = shim_try_aligned(size, alignment)))
        block = alloc_by_request(size, alignment, false);
    if (!block)
        return NULL;
    if (shim.settings.leaks && !zeroed && !shim.settings.debugs)
        memsys_clear_links(block, size);
    if (shim.settings.leaks && !memsys_recorder_is_inside)
        track(block, size);
    else if (shim.settings.leaks)
        note_dropped_record();
    if (shim.is_forked)
        address_set_add(&shim_owned, block);
    if (shim.settings.peak)
        move_live_bytes((int64_t)backend_size(block));
    if (shim.settings.recording)
        record_alloc(block, size, alignment, zeroed);
    return block;
}

/* Takes the block off the lists that it must leave before its address can be given out again.
 * Returns false if this process did not allocate it. */
static bool disown(void *block)
{
    if (shim.is_forked) {
        if (shim.settings.leaks)
            shim_owned_set_freed(block);
        if (!address_set_take(&shim_owned, block))
            return false;
    }
    if (MEMSYS_UNLIKELY(__atomic_load_n(&shim.process->kept_count, __ATOMIC_RELAXED)))
        shim_kept_remove(block);
    return true;
}

static void free_inherited(void *block, memsys_store_ref stack)
{
    __atomic_fetch_add(&shim.process->inherited_frees, 1, __ATOMIC_RELAXED);
    if (shim.settings.leaks)
        shim_note_freed(block, 0, stack);
    if (memsys_debugging()) {
        memsys_debug_free(shim.backend, block, &(memsys_request){.unsized = true});
        return;
    }
    if (shim.settings.clears) /* the scan still takes it for a block */
        memsys_clear(block, 0, backend_size(block));
    if (shim.is_prefixed)
        memsys_prefixed_free(shim.backend, block);
    else
        memsys_backend_free(shim.backend, block);
}

static void free_counted(void *block, shim_family family, memsys_store_ref stack)
{
    if (is_bad_in_child(block) && shim_misuse_refuse(block, family, stack))
        return;
    if (!disown(block)) {
        free_inherited(block, stack);
        return;
    }
    if (shim.settings.leaks && !untrack(block, memsys_tracker_locate(block), family, stack))
        return;
    if (shim.settings.peak)
        move_live_bytes(-(int64_t)backend_size(block));
    if (shim.settings.recording) {
        record_touched(block, backend_size(block));
        record_free(block);
    }
    if (shim.is_prefixed)
        memsys_unsized_free(block);
    else
        memsys_inline_free(block, 0);
}

void shim_free(void *block, shim_family family)
{
    if (MEMSYS_UNLIKELY(shim_is_private(block))) {
        shim_private_take_back(block);
        if (block != shim.early_pool || !shim.pool_stand_in)
            return;
        block = shim.pool_stand_in;
    }
    shim_route route = route_now();
    if (route == SHIM_PROBING) {
        if (!shim.is_forked || address_set_take(&shim_owned, block))
            shim_kept_add(block);
    } else if (route == SHIM_ASIDE) {
        shim_next.free(block);
    } else if (route == SHIM_STARTING) {
        return; /* no block of the backend's has passed through here yet */
    } else {
        free_counted(block, family, shim.settings.leaks ? memsys_tracker_stack() : 0);
    }
}

void *shim_alloc_tracked(size_t size)
{
    if (MEMSYS_UNLIKELY(memsys_recorder_is_inside))
        return shim_alloc(size, 0, false);
    void *block = memsys_inline_alloc(size);
    if (MEMSYS_UNLIKELY(!block))
        return NULL;
    memsys_clear_links(block, size);
    track(block, size);
    return block;
}

void shim_free_tracked(void *block, shim_family family)
{
    memsys_store_ref *slot = memsys_tracker_locate(block);
    if (MEMSYS_LIKELY(untrack(block, slot, family, memsys_tracker_stack())))
        shim_count_and_free(block);
}

static void *copy_to(void *copy, size_t size, void *block)
{
    size_t old_size = shim_usable_size(block);
    return copy ? memcpy(copy, block, old_size < size ? old_size : size) : NULL;
}

/* These two are not inlined, so that their frames are not there while the block is resized. */
static __attribute__((noinline)) void move_record(void *block, const memsys_allocation *earlier,
                                                  void *resized, size_t size)
{
    memsys_thread_totals_block(earlier->stack, block, earlier->size, true);
    track(resized, size);
}

static __attribute__((noinline)) bool take_record(void *block, memsys_allocation *record)
{
    return memsys_tracker_remove(block, memsys_tracker_locate(block), record);
}

static __attribute__((noinline)) void *resize_prefixed(void *block, size_t size)
{
    return memsys_path_resize(block, (memsys_request){.unsized = true}, size);
}

/* A block that has shrunk in place may grow again, and must not get its old pointers back. */
static void clear_given_up(void *block, size_t size, size_t old_size)
{
    size_t usable = backend_size(block);
    memsys_clear(block, size, old_size < usable ? old_size : usable);
}

/* Returns false if the realloc is refused. The block is noted as freed even if it will not move, as
 * a later free then overrules that. */
static __attribute__((noinline)) bool check_resize(void *block)
{
    memsys_store_ref stack = memsys_tracker_stack();
    const memsys_stored_block *record = memsys_tracker_find(block);
    if (shim.is_forked ? is_bad_in_child(block) : !record && !memsys_recorder_is_inside)
        return !shim_misuse_refuse(block, SHIM_BY_MALLOC, stack);
    note_gone(block, record ? &record->allocation : &(memsys_allocation){0}, SHIM_BY_MALLOC, stack);
    return true;
}

void *shim_resize(void *block, size_t size)
{
    shim_route route = route_now();
    if (shim_is_private(block) || route == SHIM_PROBING) {
        /* A block that was lent to the program moves to the backend, where it has a record. */
        bool is_lent = shim_is_private(block) && shim_private_is_lent(block);
        void *copy = is_lent ? NULL : shim_private_alloc(0, size);
        if (!copy && (copy = shim_alloc(size, 0, false)) && is_lent)
            shim_private_take_back(block);
        return copy_to(copy, size, block);
    }
    if (route == SHIM_ASIDE || route == SHIM_STARTING)
        return shim_next.realloc(block, size);

    if (MEMSYS_UNLIKELY(memsys_recorder_is_inside))
        shim_reentry_recover();
    if (shim.settings.leaks && !check_resize(block)) {
        errno = ENOMEM;
        return NULL;
    }
    /* A forked child frees its parent's block, and is charged for the one that takes its place. */
    if (shim.is_forked && !address_set_has(&shim_owned, block)) {
        void *copy = copy_to(shim_alloc(size, 0, false), size, block);
        if (copy)
            shim_free(block, SHIM_BY_MALLOC);
        return copy;
    }
    disown(block);
    size_t old_size = shim.settings.peak || shim.is_prefixed ? backend_size(block) : 0;
    if (shim.settings.recording) {
        record_touched(block, backend_size(block));
        record_realloc_begin(block);
    }
    memsys_allocation earlier;
    memsys_recorder_set_moving(true);
    bool is_tracked = shim.settings.leaks && take_record(block, &earlier);
    void *resized =
        shim.is_prefixed ? resize_prefixed(block, size) : memsys_realloc(block, 0, size);
    if (resized == block && shim.settings.clears && is_tracked)
        clear_given_up(block, size, earlier.size + earlier.slack);
    if (is_tracked && (!resized || memsys_recorder_is_inside)) {
        earlier.address = (uintptr_t)(resized ? resized : block);
        memsys_tracker_put_back(&earlier);
    } else if (is_tracked) {
        move_record(block, &earlier, resized, size);
    }
    memsys_recorder_set_moving(false);
    if (shim.settings.recording)
        record_realloc_end(block, resized, size);
    if (resized && shim.is_prefixed)
        __atomic_fetch_add(&shim.process->bytes_carried, old_size < size ? old_size : size,
                           __ATOMIC_RELAXED);
    if (shim.is_forked)
        address_set_add(&shim_owned, resized ? resized : block);
    if (resized && shim.settings.peak)
        move_live_bytes((int64_t)(backend_size(resized) - old_size));
    return resized;
}

size_t shim_usable_size(void *block)
{
    if (shim_is_private(block))
        return shim_private_size(block);
    shim_route route = route_now();
    if (route == SHIM_ASIDE || route == SHIM_STARTING)
        return shim_next.malloc_usable_size(block);
    size_t usable = backend_size(block);
    if (route == SHIM_WATCHED && shim.settings.leaks)
        memsys_tracker_note_usable(block, usable);
    return usable;
}

void *shim_alloc_owned(size_t size, size_t alignment)
{
    void *block = NULL;
    if (MEMSYS_UNLIKELY(memsys_recorder_is_inside ||
                        (alignment && !(block = shim_try_aligned(size, alignment)))))
        return shim_alloc(size, alignment, false);
    if (MEMSYS_LIKELY(block || (block = memsys_inline_alloc(size))))
        address_set_add(&shim_owned, block);
    return block;
}

void shim_free_owned(void *block)
{
    if (MEMSYS_LIKELY(address_set_take(&shim_owned, block)))
        shim_count_and_free(block);
    else
        shim_free(block, SHIM_BY_MALLOC);
}
