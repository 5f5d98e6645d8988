/* Debug mode: fences around each block, fills, and a quarantine for freed blocks.
 *
 * Records are spread by address over shards, each with a lock. Blocks leave a queue of the
 * quarantine in the order in which they were freed. All threads use the first queue, until one
 * finds it locked and moves on to the next. No two of these locks are held at once, except across a
 * fork, and no allocator or misuse handler is called under one.
 *
 * An external block has no fences and no quarantine: its allocator may serve only certain sizes,
 * and may be gone as soon as the block is freed.
 */
#include "base/quarantine.h"
#include "memsys/core/guard.h"
#include "memsys/core/hooks.h"
#include "memsys/debug/table.h"

#include <pthread.h>

enum {
    SHARDS = 16,
    REGION_BITS =
        25, /* allocators give threads regions of their own, which keeps them apart here */
    QUEUES = 4,
    QUEUE_BLOCKS = 16384,
    QUEUE_BYTES = 64 << 20,
    FETCH_AHEAD = 4,
    FENCE = 16, /* keeps malloc's alignment */
    FENCE_BYTE = 0xFD
};

typedef memsys_debug_record record;

typedef struct __attribute__((aligned(128))) shard {
    pthread_mutex_t lock;
    memsys_debug_table table;
} shard;

typedef struct __attribute__((aligned(128))) queue {
    pthread_mutex_t lock;
    const memsys_backend *backend; /* of all its blocks: a swap waits until they are gone */
    size_t held;                   /* in the queue, or on the way from there to the backend */
    memsys_quarantine waiting;
    memsys_quarantined ring[QUEUE_BLOCKS];
} queue;

/* glibc's mutexes start as zeros, which keeps these out of the library's file. */
static shard shards[SHARDS];
static queue queues[QUEUES];
static __thread unsigned own_queue __attribute__((tls_model("initial-exec")));

static shard *lock_shard_of(const void *block)
{
    shard *own = &shards[((uintptr_t)block >> REGION_BITS) % SHARDS];
    pthread_mutex_lock(&own->lock);
    return own;
}

static size_t front_of(const memsys_request *request)
{
    return request->external ? 0 : request->alignment > FENCE ? request->alignment : FENCE;
}

static size_t footprint(const memsys_request *request)
{
    return front_of(request) + request->size + FENCE;
}

/* The offset of the first byte that differs, or the size. */
static size_t first_change(const unsigned char *bytes, size_t size, unsigned char expected)
{
    if (size == 0 || (bytes[0] == expected && memcmp(bytes, bytes + 1, size - 1) == 0))
        return size;
    size_t offset = 0;
    while (offset < size && bytes[offset] == expected)
        offset++;
    return offset;
}

static void set_fences(const record *block)
{
    if (block->request.external)
        return;
    memset(block->block - FENCE, FENCE_BYTE, FENCE);
    memset(block->block + block->request.size, FENCE_BYTE, FENCE);
}

/* Returns whether one was written, and where. */
static bool mend_fences(const record *block, ptrdiff_t *offset)
{
    if (block->request.external)
        return false;
    size_t size = block->request.size;
    size_t before = first_change(block->block - FENCE, FENCE, FENCE_BYTE);
    size_t after = first_change(block->block + size, FENCE, FENCE_BYTE);
    if (before == FENCE && after == FENCE)
        return false;
    *offset = after < FENCE ? (ptrdiff_t)(size + after) : (ptrdiff_t)before - FENCE;
    set_fences(block);
    return true;
}

static void report_overrun(const record *block, ptrdiff_t offset)
{
    memsys_misuse_report(MEMSYS_OVERRUN, block->block,
                         "overrun: block %p has %zu bytes, and was written at offset %td",
                         (void *)block->block, block->request.size, offset);
}

static void give_back(const memsys_backend *backend, const record *block)
{
    const memsys_allocator *external = block->request.external;
    if (external)
        external->free(external->context, block->block);
    else
        memsys_backend_free(backend, block->block - front_of(&block->request));
}

void *memsys_debug_alloc(const memsys_backend *backend, const memsys_request *wanted)
{
    size_t front = front_of(wanted);
    if (wanted->size > PTRDIFF_MAX - FENCE - front)
        return NULL;
    const memsys_allocator *external = wanted->external;
    unsigned char *base =
        external            ? external->alloc(external->context, wanted->size ? wanted->size : 1)
        : wanted->alignment ? memsys_backend_alloc_aligned(backend, front, footprint(wanted))
                            : memsys_backend_alloc(backend, footprint(wanted));
    if (!base)
        return NULL;
    record fresh = {.block = base + front, .request = *wanted};
    memset(fresh.block, wanted->zeroed ? 0 : MEMSYS_FRESH_BYTE, wanted->size);
    set_fences(&fresh);

    shard *own = lock_shard_of(fresh.block);
    bool recorded = memsys_debug_table_put(&own->table, &fresh);
    pthread_mutex_unlock(&own->lock);
    if (!recorded)
        give_back(backend, &fresh);
    return recorded ? fresh.block : NULL;
}

/* Copies out the record of a live block. With `freeing`, only one of two racing frees succeeds. */
static bool look_up(void *block, const memsys_allocator *external, const char *call, bool freeing,
                    record *copy)
{
    shard *own = lock_shard_of(block);
    record *found = memsys_debug_table_find(&own->table, block, external);
    if (found) {
        *copy = *found;
        found->freed |= freeing;
    }
    pthread_mutex_unlock(&own->lock);
    if (!found)
        memsys_misuse_report(
            MEMSYS_FOREIGN_POINTER, block,
            "foreign pointer: %s of %p, which is not the start of a live block; it "
            "did not come from memsys, or was freed long ago",
            call, block);
    else if (copy->freed)
        memsys_misuse_report(MEMSYS_DOUBLE_FREE, block,
                             "double free: %s of block %p of %zu bytes, which is freed already",
                             call, block, copy->request.size);
    return found && !copy->freed;
}

static const char *tag_text(memsys_tag tag)
{
    const char *name = memsys_tag_name(tag);
    return name ? name : "(none)";
}

static void check_claim(const record *block, memsys_request *claimed)
{
    const memsys_request *actual = &block->request;
    void *address = block->block;
    if (claimed->external != actual->external || claimed->unsized != actual->unsized)
        memsys_misuse_report(
            MEMSYS_WRONG_OWNER, address, "wrong owner: block %p must go back %s", address,
            actual->external  ? "to the external allocator that it came from"
            : actual->unsized ? "through memsys_unsized_free"
                              : "through a free that takes its size and no allocator");
    else if (claimed->tag != actual->tag)
        memsys_misuse_report(MEMSYS_WRONG_OWNER, address,
                             "wrong owner: block %p has the tag %s, and came back with the tag %s",
                             address, tag_text(actual->tag), tag_text(claimed->tag));
    else if (!claimed->unsized && claimed->size != actual->size)
        memsys_misuse_report(MEMSYS_WRONG_SIZE, address,
                             "wrong size: block %p has %zu bytes, and came back as %zu", address,
                             actual->size, claimed->size);
    *claimed = *actual;
    ptrdiff_t offset;
    if (mend_fences(block, &offset))
        report_overrun(block, offset);
}

/* `next` will be forgotten soon, and its record has left the cache. It may be any address. */
static record forget(const void *block, const memsys_allocator *external, const void *next)
{
    shard *own = lock_shard_of(block);
    record *found = memsys_debug_table_find(&own->table, block, external);
    record copy = *found;
    memsys_debug_table_remove(&own->table, found);
    memsys_debug_table_fetch(&own->table, next);
    pthread_mutex_unlock(&own->lock);
    return copy;
}

/* Is called with the queue locked, and unlocks it meanwhile. */
static void evict_oldest(queue *from)
{
    memsys_quarantined oldest = memsys_quarantine_take(&from->waiting);
    memsys_quarantined next = *memsys_quarantine_at(&from->waiting, FETCH_AHEAD);
    const memsys_backend *backend = from->backend;
    pthread_mutex_unlock(&from->lock);

    memsys_quarantine_fetch(next);
    record block = forget(oldest.block, NULL, next.block);
    size_t size = block.request.size;
    ptrdiff_t changed =
        (ptrdiff_t)first_change(block.block - FENCE, size + 2 * FENCE, MEMSYS_FREED_BYTE) - FENCE;
    give_back(backend, &block);
    __atomic_fetch_sub(&from->held, 1, __ATOMIC_RELEASE);
    if (changed < (ptrdiff_t)size + FENCE)
        memsys_misuse_report(MEMSYS_WRITE_AFTER_FREE, block.block,
                             "write after free: block %p of %zu bytes was written at offset %td "
                             "after it was freed",
                             (void *)block.block, size, changed);
    pthread_mutex_lock(&from->lock);
}

static queue *lock_own_queue(void)
{
    if (pthread_mutex_trylock(&queues[own_queue].lock) != 0) {
        own_queue = (own_queue + 1) % QUEUES;
        pthread_mutex_lock(&queues[own_queue].lock);
    }
    queue *own = &queues[own_queue];
    if (!own->waiting.ring)
        own->waiting = (memsys_quarantine){own->ring, QUEUE_BLOCKS, .most_bytes = QUEUE_BYTES};
    return own;
}

static void retire(const memsys_backend *backend, const record *block)
{
    size_t fence = block->request.external ? 0 : FENCE;
    size_t bytes = footprint(&block->request);
    memset(block->block - fence, MEMSYS_FREED_BYTE, block->request.size + 2 * fence);

    if (block->request.external || bytes > QUEUE_BYTES) {
        forget(block->block, block->request.external, NULL);
        give_back(backend, block);
        return;
    }
    queue *own = lock_own_queue();
    while (!memsys_quarantine_has_room(&own->waiting, bytes))
        evict_oldest(own);
    memsys_quarantine_add(&own->waiting, block->block, bytes);
    own->backend = backend;
    __atomic_fetch_add(&own->held, 1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&own->lock);
}

bool memsys_debug_free(const memsys_backend *backend, void *block, memsys_request *claimed)
{
    record old;
    if (!look_up(block, claimed->external, "free", true, &old))
        return false;
    check_claim(&old, claimed);
    retire(backend, &old);
    return true;
}

/* Always moves the block, so that a stale pointer points into the quarantine. */
void *memsys_debug_realloc(const memsys_backend *backend, void *block, memsys_request *claimed,
                           size_t new_size)
{
    record old;
    if (!look_up(block, claimed->external, "realloc", false, &old))
        return NULL;
    check_claim(&old, claimed);
    memsys_request wanted = {.size = new_size,
                             .external = claimed->external,
                             .tag = claimed->tag,
                             .unsized = claimed->unsized};
    void *moved = memsys_debug_alloc(backend, &wanted);
    if (!moved)
        return NULL;
    memcpy(moved, block, new_size < claimed->size ? new_size : claimed->size);
    memsys_debug_free(backend, block, claimed);
    return moved;
}

size_t memsys_debug_size(void *block)
{
    record found;
    return look_up(block, NULL, "usable size", false, &found) ? found.request.size : 0;
}

bool memsys_debug_is_live(void *block, const char *call)
{
    record found;
    return look_up(block, NULL, call, false, &found);
}

bool memsys_debug_holds_blocks(void)
{
    for (size_t i = 0; i < QUEUES; i++)
        if (__atomic_load_n(&queues[i].held, __ATOMIC_ACQUIRE))
            return true;
    return false;
}

void memsys_debug_flush(void)
{
    if (!memsys_debug_holds_blocks())
        return; /* and takes no lock in a process whose fork handlers may not be set yet */
    for (queue *each = queues; each < queues + QUEUES; each++) {
        pthread_mutex_lock(&each->lock);
        /* Only those that are there now, or threads that keep freeing would keep this going. */
        for (size_t left = each->waiting.count; left && each->waiting.count; left--)
            evict_oldest(each);
        pthread_mutex_unlock(&each->lock);
    }
}

/* The fences are read under the lock, so that no other thread can free the block meanwhile. */
void memsys_debug_check_all(void)
{
    memsys_debug_flush();
    for (shard *each = shards; each < shards + SHARDS; each++) {
        pthread_mutex_lock(&each->lock);
        for (size_t i = 0; i < each->table.capacity; i++) {
            record block = each->table.slots[i];
            ptrdiff_t offset;
            if (!block.block || block.freed || !mend_fences(&block, &offset))
                continue;
            pthread_mutex_unlock(&each->lock);
            report_overrun(&block, offset);
            pthread_mutex_lock(&each->lock);
        }
        pthread_mutex_unlock(&each->lock);
    }
}

void memsys_debug_before_swap(void)
{
    memsys_debug_flush();
}

/* A backend of the program's own may be gone by now, and its memory with it. */
static __attribute__((destructor(102))) void flush_at_exit(void)
{
    if (memsys_debug_holds_blocks() && memsys_get_backend()->kind)
        memsys_debug_flush();
}

void memsys_debug_before_fork(void)
{
    for (size_t i = 0; i < QUEUES; i++)
        pthread_mutex_lock(&queues[i].lock);
    for (size_t i = 0; i < SHARDS; i++)
        pthread_mutex_lock(&shards[i].lock);
}

void memsys_debug_after_fork(bool in_child)
{
    for (size_t i = 0; i < SHARDS; i++)
        pthread_mutex_unlock(&shards[i].lock);
    for (queue *each = queues; each < queues + QUEUES; each++) {
        /* A block that another thread was evicting is lost to the child, which must not wait for
         * it. */
        if (in_child)
            __atomic_store_n(&each->held, each->waiting.count, __ATOMIC_RELAXED);
        pthread_mutex_unlock(&each->lock);
    }
}
