/* Each way to lose a block. */
#include "reach.h"

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
static __thread void *volatile local;

SCENARIO(lose_plain)
{
    lose();
}

/* They are not set, so each holds what its allocator left there. */
SCENARIO(lose_many)
{
    for (int i = 0; i < 1000; i++)
        kept(malloc(LOST));
}

SCENARIO(lose_list)
{
    list_of(100);
}

static NOT_INLINED void *tree_of(int depth)
{
    void **node = fresh(LOST);
    for (int i = 0; depth && i < 2; i++)
        node[i] = tree_of(depth - 1);
    return node;
}

SCENARIO(lose_tree)
{
    tree_of(3);
}

SCENARIO(lose_cycle)
{
    void **first = fresh(LOST);
    void **second = *first = fresh(1000);
    *second = first;
}

SCENARIO(lose_self)
{
    void **block = fresh(LOST);
    *block = block;
}

SCENARIO(lose_empty)
{
    anchor = malloc(0); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
    kept(malloc(0));    /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
}

SCENARIO(lose_large)
{
    ((void **)fresh(40 << 20))[4 << 20] = fresh(LOST);
}

SCENARIO(lose_aligned)
{
    kept(aligned_alloc(4096, 4096));
    kept(aligned_alloc(1 << 20, 1 << 20));
}

SCENARIO(lose_past_end)
{
    anchor = (char *)fresh(LOST) + LOST;
}

SCENARIO(lose_in_freed)
{
    for (size_t size = 64; size <= 1 << 20; size *= 4) {
        void **holder = fresh(size);
        holder[5] = fresh(LOST);
        free(kept(holder));
    }
}

SCENARIO(lose_in_reused)
{
    void **holder = fresh(200);
    holder[20] = fresh(LOST);
    free(kept(holder));
    anchor = malloc(200);
}

SCENARIO(lose_in_shrunk)
{
    void **holder = fresh(200);
    holder[24] = fresh(LOST);
    anchor = realloc(kept(holder), 192);
}

SCENARIO(lose_in_unmapped)
{
    void **pages = map(MAP_PRIVATE);
    *pages = fresh(LOST);
    munmap(pages, 1 << 20);
}

static NOT_INLINED void *litter(void *unused)
{
    void *volatile copies[8192];
    copies[0] = fresh(LOST);
    for (int i = 1; i < 4096; i++)
        copies[i] = copies[0];
    return unused;
}

SCENARIO(lose_in_dead_frame)
{
    litter(NULL);
}

static void *litter_and_rest(void *unused)
{
    litter(unused);
    wipe();
    rest();
}

SCENARIO(lose_in_thread_frame)
{
    leave_running(litter_and_rest, NULL);
}

static void *litter_and_end(void *unused)
{
    litter(unused);
    local = fresh(LOST);
    return fresh(LOST);
}

SCENARIO(lose_in_dead_thread)
{
    REQUIRE(pthread_join(start_thread(litter_and_end, fresh(LOST)), NULL) == 0);
}

/* More holders than a thread's cache takes, and the program still points to each. */
SCENARIO(lose_in_dangling)
{
    static void **volatile holders[20];
    for (int i = 0; i < 20; i++)
        (holders[i] = fresh(64))[5] = fresh(LOST);
    for (int i = 0; i < 20; i++)
        free(holders[i]);
}

static void *dangle_and_end(void *unused)
{
    lose_in_dangling(NULL);
    return unused;
}

SCENARIO(lose_in_flushed_cache)
{
    REQUIRE(pthread_join(start_thread(dangle_and_end, NULL), NULL) == 0);
}

static void *free_holders(void *arguments)
{
    lose_in_freed(arguments);
    lose_in_dangling(arguments);
    wipe();
    rest();
}

/* Another thread has a heap and a cache of its own. */
SCENARIO(lose_in_arena)
{
    leave_running(free_holders, NULL);
}

static void drop_holder(void)
{
    ((void **)anchor)[5] = fresh(LOST);
    free(anchor);
    anchor = NULL;
}

SCENARIO(lose_in_child)
{
    anchor = fresh(64);
    in_child(drop_holder);
    free(anchor);
}

/* glibc points to the free chunk, whose header is the last word of the block before it. */
SCENARIO(lose_before_free_chunk)
{
    fresh(5000);
    void *gap = fresh(5000);
    fresh(5000);
    free(gap);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

// clang-format off
#define SCENARIOS(X) \
    X(lose_plain) X(lose_many) X(lose_list) X(lose_tree) X(lose_cycle) X(lose_self) \
    X(lose_empty) X(lose_large) X(lose_aligned) X(lose_past_end) X(lose_in_freed) \
    X(lose_in_reused) X(lose_in_shrunk) X(lose_in_unmapped) X(lose_in_dead_frame) \
    X(lose_in_thread_frame) X(lose_in_dead_thread) X(lose_in_arena) X(lose_in_child) \
    X(lose_before_free_chunk) X(lose_in_dangling) \
    X(lose_in_flushed_cache)
// clang-format on
WIPING_MAIN
