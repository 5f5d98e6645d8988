/* The backend of a process that will be scanned or debugged. It stands before the allocator, and
 * below all counting, so that what the allocator leaves behind cannot pass for a pointer of the
 * program's.
 *
 * It notes the pages on which malloc puts blocks, and holds freed blocks in quarantine: otherwise a
 * dangling pointer would soon lead to a new block, and keep it reachable or free it. With --lost it
 * also clears each new block, and keeps its end from being the start of the next. */
#include "base/quarantine.h"
#include "memsys/core/path.h"
#include "preload/shim.h"
#include "profile/capture/clear.h"
#include "profile/capture/tracker.h"
#include "profile/scan/scan.h"

#include <errno.h>
#include <sys/single_threaded.h>

enum {
    /* The first queue holds more than Valgrind's 20 MB. A thread that finds its queue in use moves
     * on to another, so nobody waits: not a signal handler, nor a forked child. */
    QUEUES = 13,
    FIRST_QUEUE_BYTES = 24 << 20,
    OTHER_QUEUE_BYTES = 2 << 20,
    /* A watch would take the filling of a larger one for growth. */
    WATCHED_QUEUE_BYTES = 64 << 10,
    BYTES_FOR_EACH_PLACE = 128,
    PLACES = (FIRST_QUEUE_BYTES + (QUEUES - 1) * OTHER_QUEUE_BYTES) / BYTES_FOR_EACH_PLACE,
    /* Blocks that are too large for a queue keep only their addresses. */
    LARGE_BLOCKS = 16,
    LARGE_BYTES = 256 << 20,
    /* A larger block that grows by small steps stays in place, or the copying would be quadratic.
     */
    ALWAYS_MOVED = 4096,
    SMALL_STEP = 8,
    /* So many frees before a block leaves its queue, it is fetched into the cache. */
    FETCH_AHEAD = 8
};

typedef struct __attribute__((aligned(128))) queue {
    bool is_in_use;
    memsys_quarantine blocks;
} queue;

static const memsys_backend *allocator;
static memsys_backend front;
static bool is_sizeless, shields_allocator;
static size_t padding;
static queue queues[QUEUES];
static memsys_quarantined *rings; /* one after another */
static size_t place_count;
static void *large_blocks[LARGE_BLOCKS];
static size_t large_turn, large_bytes;
static __thread unsigned own_queue __attribute__((tls_model("initial-exec")));

static size_t usable_size(void *block)
{
    return is_sizeless ? memsys_prefixed_size(block) : allocator->plain.usable_size(block);
}

/* A signal handler that allocates usually gets away with it on glibc, where most calls only touch a
 * cache. The quarantine empties that cache, so the handler is served as inside the profiler. */
MEMSYS_ALWAYS_INLINE bool enter_allocator(void)
{
    bool was_inside = memsys_recorder_is_inside;
    memsys_recorder_set_inside(was_inside || shields_allocator);
    return was_inside;
}

MEMSYS_ALWAYS_INLINE void give_back(void *block, size_t size)
{
    bool was_inside = enter_allocator();
    if (is_sizeless)
        memsys_prefixed_free(allocator, block);
    else
        allocator->plain.free(block);
    memsys_recorder_set_inside(was_inside);
    shim_pages_note_freed(block, size);
}

/* A block is reused soon after it has gone back, so its slot of the tracker is fetched too. */
MEMSYS_ALWAYS_INLINE void evict_oldest(memsys_quarantine *blocks)
{
    memsys_quarantined next = *memsys_quarantine_at(blocks, FETCH_AHEAD);
    memsys_quarantine_fetch(next);
    __builtin_prefetch(memsys_shadow_slot(memsys_own_store, (uintptr_t)next.block), 1);
    memsys_quarantined oldest = memsys_quarantine_take(blocks);
    give_back(oldest.block, oldest.bytes);
}

/* An exchange waits for every earlier store, and one thread can do without it: a signal handler
 * leaves the flag as it found it. */
static bool try_to_use(queue *which)
{
    if (!__libc_single_threaded)
        return !__atomic_exchange_n(&which->is_in_use, true, __ATOMIC_ACQUIRE);
    bool was_in_use = which->is_in_use;
    which->is_in_use = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return !was_in_use;
}

static void stop_using(queue *which)
{
    __atomic_store_n(&which->is_in_use, false, __ATOMIC_RELEASE);
}

/* Debug mode cannot check pages that are gone, so there a write to them is made to crash. */
static void set_pages_aside(void *block, size_t size, bool is_aside)
{
    static bool has_protected;
    int saved_errno = errno;
    size_t page = (size_t)getpagesize();
    size_t skipped = -(uintptr_t)block % page;
    char *start = (char *)block + skipped;
    size_t length = (size - skipped) / page * page;
    if (is_aside && !memsys_is_sandboxed()) {
        madvise(start, length, MADV_DONTNEED);
        if (shim.settings.debugs && mprotect(start, length, PROT_NONE) == 0)
            __atomic_store_n(&has_protected, true, __ATOMIC_RELAXED);
    } else if (!is_aside && __atomic_load_n(&has_protected, __ATOMIC_RELAXED)) {
        mprotect(start, length, PROT_READ | PROT_WRITE);
    }
    errno = saved_errno;
}

/* Returns whether the place held a block. */
static bool replace_large(size_t turn, void *block)
{
    void *earlier =
        __atomic_exchange_n(&large_blocks[turn % LARGE_BLOCKS], block, __ATOMIC_ACQ_REL);
    if (!earlier)
        return false;
    size_t size = usable_size(earlier);
    __atomic_fetch_sub(&large_bytes, size, __ATOMIC_RELAXED);
    set_pages_aside(earlier, size, false);
    give_back(earlier, size);
    return true;
}

/* The latest stays, whatever its size. */
static __attribute__((noinline, cold)) void hold_large(void *block, size_t size)
{
    set_pages_aside(block, size, true);
    __atomic_fetch_add(&large_bytes, size, __ATOMIC_RELAXED);
    size_t turn = __atomic_fetch_add(&large_turn, 1, __ATOMIC_RELAXED);
    replace_large(turn, block);
    for (size_t later = 1; later < LARGE_BLOCKS; later++)
        if (__atomic_load_n(&large_bytes, __ATOMIC_RELAXED) > LARGE_BYTES)
            replace_large(turn + later, NULL);
}

static void quarantine(void *block)
{
    size_t size = usable_size(block);
    for (size_t tries = 0; tries < QUEUES; tries++, own_queue = (own_queue + 1) % QUEUES) {
        queue *own = &queues[own_queue];
        if (!own->blocks.most_bytes)
            break;
        if (size >= own->blocks.most_bytes) {
            hold_large(block, size);
            return;
        }
        if (!try_to_use(own))
            continue;
        while (!memsys_quarantine_has_room(&own->blocks, size))
            evict_oldest(&own->blocks);
        memsys_quarantine_add(&own->blocks, block, size);
        stop_using(own);
        return;
    }
    give_back(block, size);
}

memsys_range shim_heap_rings(void)
{
    return (memsys_range){(uintptr_t)rings, (uintptr_t)rings + place_count * sizeof *rings};
}

bool shim_heap_is_quarantined(const void *block)
{
    for (size_t place = 0; place < place_count; place++)
        if (__atomic_load_n(&rings[place].block, __ATOMIC_RELAXED) == block)
            return true;
    for (size_t turn = 0; turn < LARGE_BLOCKS; turn++)
        if (__atomic_load_n(&large_blocks[turn], __ATOMIC_RELAXED) == block)
            return true;
    return false;
}

/* A program must not run out of memory that it has freed. Returns whether there was any. */
static __attribute__((noinline, cold)) bool empty_queues(void)
{
    bool had_any = false;
    for (queue *each = queues; each < queues + QUEUES; each++) {
        if (!try_to_use(each))
            continue;
        for (; each->blocks.count; had_any = true)
            evict_oldest(&each->blocks);
        stop_using(each);
    }
    for (size_t turn = 0; turn < LARGE_BLOCKS; turn++)
        had_any |= replace_large(turn, NULL);
    return had_any;
}

/* The first `filled` bytes need no clearing. */
MEMSYS_ALWAYS_INLINE void *hand_out(void *block, size_t size, size_t filled)
{
    if (!block)
        return NULL;
    shim_pages_note_block(block, size);
    if (shim.settings.clears)
        memsys_clear(block, filled, usable_size(block));
    return block;
}

static size_t padded(size_t size)
{
    return size + (size < PTRDIFF_MAX ? padding : 0);
}

static __attribute__((noinline)) void *ask_with_prefix(size_t size, size_t alignment, bool zeroed)
{
    return memsys_prefixed_alloc(
        allocator, &(memsys_request){.size = size, .alignment = alignment, .zeroed = zeroed});
}

MEMSYS_ALWAYS_INLINE void *take(size_t size, size_t alignment, bool zeroed, size_t filled)
{
    void *block;
    bool was_inside = enter_allocator();
    do {
        block = is_sizeless ? ask_with_prefix(size, alignment, zeroed)
                : alignment ? memsys_backend_alloc_aligned(allocator, alignment, padded(size))
                : zeroed    ? memsys_backend_alloc_zeroed(allocator, padded(size))
                            : allocator->plain.malloc(padded(size));
    } while (MEMSYS_UNLIKELY(!block) && empty_queues());
    memsys_recorder_set_inside(was_inside);
    return hand_out(block, size, filled);
}

static void *alloc(size_t size)
{
    return take(size, 0, false, 0);
}

/* memsys has multiplied them already. */
static void *alloc_zeroed(size_t count, size_t size)
{
    return take(count * size, 0, true, count * size);
}

static void *alloc_aligned(void *context, size_t alignment, size_t size)
{
    (void)context;
    return take(size, alignment, false, 0);
}

static void *resize_by_allocator(void *block, size_t size)
{
    size_t old_size = usable_size(block);
    void *resized;
    do {
        resized = is_sizeless ? memsys_prefixed_realloc(allocator, block, size)
                              : allocator->plain.realloc(block, padded(size));
    } while (!resized && empty_queues());
    if (resized && resized != block)
        shim_pages_note_freed(block, old_size);
    return hand_out(resized, size, old_size < size ? old_size : size);
}

/* The allocator's own realloc would free the old address at once. */
static void *resize_through_quarantine(void *block, size_t size)
{
    size_t room = usable_size(block);
    if (padded(size) <= room && (size < room / 2 || is_sizeless))
        return resize_by_allocator(block, size);
    if (padded(size) <= room) {
        shim_pages_note_block(block, size);
        return block;
    }
    bool moves =
        room <= ALWAYS_MOVED || (size >= room + room / SMALL_STEP && room <= FIRST_QUEUE_BYTES);
    void *moved = moves ? take(size, 0, false, room) : NULL;
    if (!moved)
        return resize_by_allocator(block, size);
    memcpy(moved, block, room);
    quarantine(block);
    return moved;
}

static bool make_queues(void)
{
    rings = memsys_pages_map(PLACES * sizeof *rings);
    for (size_t i = 0; rings && i < QUEUES; i++) {
        size_t bytes = shim.settings.sums_samples ? WATCHED_QUEUE_BYTES
                       : i                        ? OTHER_QUEUE_BYTES
                                                  : FIRST_QUEUE_BYTES;
        queues[i].blocks = (memsys_quarantine){rings + place_count, bytes / BYTES_FOR_EACH_PLACE,
                                               .most_bytes = bytes};
        place_count += queues[i].blocks.most_blocks;
    }
    return rings;
}

const memsys_backend *shim_heap_open(const memsys_backend *backend)
{
    bool is_system = backend == memsys_backend_system();
    bool clears = shim.settings.clears;
    if (!make_queues())
        memsys_own_guide.obstacle = MEMSYS_SCAN_NO_MEMORY;
    memsys_scan_meet_backend(backend);
    if (memsys_own_guide.uses_malloc)
        shim_pages_follow();
    allocator = backend;
    shields_allocator = is_system;
    is_sizeless = !backend->plain.usable_size;
    /* glibc and a prefix both put a header between two blocks. */
    padding = clears && !is_system && !is_sizeless;
    memsys_own_guide.follows_ends = clears || is_system;
    front = *backend;
    front.plain = (memsys_plain_functions){alloc, alloc_zeroed, resize_through_quarantine,
                                           quarantine, usable_size};
    if (memsys_backend_can_align(backend))
        front.functions.alloc_aligned = alloc_aligned;
    return &front;
}
