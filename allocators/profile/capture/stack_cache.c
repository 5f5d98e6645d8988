#include "profile/capture/stack_cache.h"

#include "profile/capture/stacks.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With no more room, a thread forgets its stacks and learns them again. */
enum {
    CHUNK_SIZE = 16 << 10,
    MOST_CHUNKS = 1024,
    SHARE_OF_STORE = 16, /* for the chunks of all threads */
    FIRST_BUCKET_BITS = 7
};

typedef struct memsys_chunk {
    struct memsys_chunk *next;
    uint64_t room[];
} memsys_chunk;

bool memsys_stack_cache_checks;
static bool checks_by_libgcc;

void memsys_stack_cache_prepare(void)
{
    /* Not a setting: it is meant for a host's copy of the library too. */
    const char *check = secure_getenv("MEMSYS_CHECK_STACKS");
    checks_by_libgcc = check && strcmp(check, "libgcc") == 0;
    memsys_stack_cache_checks = checks_by_libgcc || (check && strcmp(check, "1") == 0);
    memsys_modules_prepare();
    memsys_unwinder_prepare(checks_by_libgcc);
}

static size_t bucket_count(const memsys_stack_cache *own)
{
    return own->buckets ? (size_t)1 << (64 - own->shift) : 0;
}

static void enter(memsys_stack_cache *own, memsys_trail *trail)
{
    memsys_trail **bucket = memsys_trail_bucket(own, trail->parent, trail->reads[0]);
    trail->next = *bucket;
    *bucket = trail;
}

/* Without room for more buckets, the chains grow longer. */
static void add_buckets(memsys_stack_cache *own, memsys_store *store)
{
    memsys_trail **old = own->buckets;
    size_t old_count = bucket_count(own);
    unsigned shift = old ? own->shift - 2 : 64 - FIRST_BUCKET_BITS;
    memsys_store_ref buckets = memsys_store_take(store, sizeof(void *) << (64 - shift));
    if (!buckets)
        return;
    own->buckets = memsys_store_at(store, buckets);
    own->shift = shift;
    for (size_t i = 0; i < old_count; i++) {
        for (memsys_trail *trail = old[i], *next; trail; trail = next) {
            next = trail->next;
            enter(own, trail);
        }
    }
}

memsys_stack_cache *memsys_stack_cache_create(memsys_store *store)
{
    memsys_store_ref ref = memsys_store_take(store, sizeof(memsys_stack_cache));
    if (!ref)
        return NULL;
    memsys_stack_cache *own = memsys_store_at(store, ref);
    add_buckets(own, store);
    return own->buckets ? own : NULL;
}

static void forget_all(memsys_stack_cache *own)
{
    if (own->trail_count)
        memset(own->buckets, 0, bucket_count(own) * sizeof(void *));
    own->trail_count = 0;
    own->chunk = NULL;
}

static bool next_chunk(memsys_stack_cache *own, memsys_store *store)
{
    memsys_chunk **next = own->chunk ? &own->chunk->next : &own->first_chunk;
    if (!*next) {
        bool may_grow = own->chunk_count < MOST_CHUNKS &&
                        __atomic_fetch_add(&store->trail_bytes, CHUNK_SIZE, __ATOMIC_RELAXED) <
                            __atomic_load_n(&store->size, __ATOMIC_RELAXED) / SHARE_OF_STORE;
        memsys_store_ref ref = may_grow ? memsys_store_take(store, CHUNK_SIZE) : 0;
        if (!ref)
            return false;
        *next = memsys_store_at(store, ref);
        own->chunk_count++;
    }
    own->chunk = *next;
    own->chunk_used = sizeof(memsys_chunk);
    return true;
}

/* Follows the walk's reads through the tree, and returns how many it has. That is all of them, or
 * they do not fit in at all, only after a module has been replaced. */
static size_t follow(const memsys_stack_cache *own, const memsys_trail **parent)
{
    const memsys_walk *walk = &own->walk;
    size_t at = 0;
    for (const memsys_trail *trail; (trail = memsys_trail_branch(own, *parent, walk->reads[at]));) {
        *parent = trail;
        for (size_t i = 0;; i++, at++) {
            if (i == trail->read_count || at == walk->read_count ||
                trail->reads[i].place != walk->reads[at].place)
                return walk->read_count;
            if (trail->reads[i].value != walk->reads[at].value)
                break;
        }
    }
    return at;
}

static __attribute__((noinline)) void add_trail(memsys_stack_cache *own, memsys_store *store,
                                                memsys_store_ref stack)
{
    const memsys_walk *walk = &own->walk;
    const memsys_trail *parent = NULL;
    size_t shared = follow(own, &parent);
    size_t reads_size = (walk->read_count - shared) * sizeof *walk->reads;
    size_t unloadable_size = walk->unloadable_count * sizeof *walk->unloadable;
    size_t size = sizeof(memsys_trail) + reads_size + unloadable_size;
    if (!reads_size ||
        ((!own->chunk || size > CHUNK_SIZE - own->chunk_used) && !next_chunk(own, store))) {
        forget_all(own);
        return;
    }
    memsys_trail *trail = (memsys_trail *)((char *)own->chunk + own->chunk_used);
    own->chunk_used += size;
    trail->parent = parent;
    trail->stack = stack;
    trail->read_count = (uint16_t)(walk->read_count - shared);
    trail->unloadable_count = (uint16_t)walk->unloadable_count;
    memcpy(mempcpy(trail->reads, walk->reads + shared, reads_size), walk->unloadable,
           unloadable_size);
    enter(own, trail);
    if (++own->trail_count > bucket_count(own) / 2)
        add_buckets(own, store);
}

/* libgcc ends at code without tables and at an address of 0, and does not add 1 after a signal. */
static bool agrees(const memsys_stored_stack *stack, const memsys_walk *walk, bool is_libgcc)
{
    for (size_t i = 0; i < stack->depth && i < walk->depth; i++)
        if (stack->returns[i] - walk->returns[i] > is_libgcc)
            return false;
    return is_libgcc ? stack->depth >= walk->depth ||
                           (stack->depth + 1U == walk->depth && !walk->returns[stack->depth])
                     : stack->depth == walk->depth;
}

static __attribute__((noinline, cold)) void check(memsys_walk *walk, memsys_store *store,
                                                  memsys_origin origin, memsys_store_ref ref)
{
    const memsys_stored_stack *stack = memsys_store_at(store, ref);
    memsys_unwind(walk, store, origin, true);
    bool is_right = agrees(stack, walk, false);
    if (is_right && checks_by_libgcc) {
        memsys_unwind_by_libgcc(walk, store, origin);
        is_right = agrees(stack, walk, true);
    }
    if (is_right)
        return;
    fputs("memsys: a stack differs from its full unwinding:\n", stderr);
    for (size_t i = 0; i < stack->depth || i < walk->depth; i++)
        fprintf(stderr, "%18p %18p\n", (void *)(i < stack->depth ? stack->returns[i] : 0),
                (void *)(i < walk->depth ? walk->returns[i] : 0));
    abort();
}

memsys_store_ref memsys_stack_cache_learn(memsys_stack_cache *own, memsys_store *store,
                                          memsys_origin origin)
{
    int saved_errno = errno;
    memsys_walk *walk = &own->walk;
    memsys_store_ref stack =
        memsys_stack_cache_checks ? memsys_stack_cache_find(own, store, origin.record) : 0;
    if (!stack) {
        memsys_unwind(walk, store, origin, false);
        stack = memsys_stacks_intern(store, walk->returns, walk->depth);
        if (stack && walk->is_repeatable)
            add_trail(own, store, stack);
    }
    if (stack && memsys_stack_cache_checks)
        check(walk, store, origin, stack);
    errno = saved_errno;
    return stack;
}
