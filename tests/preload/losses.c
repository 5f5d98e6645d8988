/* Each way to lose a block. */
#include "reach.h"

#include <err.h>
#include <sys/resource.h>
#include <ucontext.h>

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

static void *churn(void *nothing)
{
    for (int i = 0; i < 20000; i++)
        free(kept(malloc(100)));
    return nothing;
}

/* It lowers the limit `as` or `data` step by step, while a thread allocates. */
SCENARIO(lose_under_limit)
{
    pthread_t thread = start_thread(churn, NULL);
    for (rlim_t most = (rlim_t)16 << 30; most >= 512 << 20; most /= 2)
        REQUIRE(setrlimit(strcmp(arguments[0], "as") ? RLIMIT_DATA : RLIMIT_AS,
                          &(struct rlimit){most, most}) == 0);
    pthread_join(thread, NULL);
    free(memset(fresh(64 << 20), 1, 1));
    list_of(100000);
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

/* Allocators that have no headers would put the kept blocks just past the ends of the lost. */
SCENARIO(lose_before_neighbour)
{
    static void *volatile neighbours[10];
    for (int i = 0; i < 10; i++) {
        fresh(32);
        neighbours[i] = fresh(32);
    }
    kept(neighbours[0]);
}

SCENARIO(lose_at_reused_address)
{
    static void *volatile dangling[3];
    free(dangling[0] = fresh(LOST));
    lose();
    free(dangling[1] = fresh(1 << 20));
    fresh(1 << 20);
    free(realloc(dangling[2] = fresh(LOST), 3000));
    lose();
}

/* The quarantine has to let the holder go first. */
SCENARIO(lose_in_slack)
{
    void **holder = fresh(56);
    holder[6] = fresh(LOST);
    free(kept(holder));
    for (int i = 0; i < 30; i++)
        free(kept(malloc(1 << 20)));
    anchor = realloc(malloc(48), 56);
}

SCENARIO(lose_in_regrown)
{
    void **holder = fresh(56);
    holder[6] = fresh(LOST);
    anchor = realloc(realloc(kept(holder), 48), 56);
}

/* malloc must go on in mappings, of which its free memory is no more a root than before. */
SCENARIO(lose_beyond_break)
{
    free(fresh(1));
    void *above = (void *)(((uintptr_t)sbrk(0) + 8191) & -(uintptr_t)4096);
    kept(mmap(above, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    for (int i = 0; i < 1000; i++) {
        void **holder = fresh(1000);
        holder[50] = i % 100 ? NULL : fresh(LOST);
        free(kept(holder));
    }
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

static NOT_INLINED void litter_near(void)
{
    void *volatile copies[512];
    copies[0] = fresh(LOST);
    for (int i = 1; i < 512; i++)
        copies[i] = copies[0];
}

/* It has a large frame, with slots that it never sets. */
SCENARIO(lose_under_errx)
{
    litter_near();
    errx(0, "done");
}

static void litter_and_exit(void)
{
    litter(NULL);
    wipe();
    exit(0);
}

/* One block is in the dead part of each stack. */
SCENARIO(lose_around_fiber)
{
    static ucontext_t outside, inside;
    litter(NULL);
    wipe();
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = map(MAP_PRIVATE), .ss_size = 1 << 20};
    makecontext(&inside, litter_and_exit, 0);
    swapcontext(&outside, &inside);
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

static void lose_inherited_holder(void)
{
    ((void **)anchor)[5] = fresh(LOST);
    anchor = NULL;
}

/* Only the whole of the inherited heap shows that nothing leads to the holder. */
SCENARIO(lose_with_inherited)
{
    anchor = fresh(64);
    in_child(lose_inherited_holder);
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

/* It starts where tcmalloc has grown its heap while the shim started. */
SCENARIO(lose_first_large)
{
    kept(malloc(1 << 20));
}

static void *fork_and_lose(void *unused)
{
    in_child(lose);
    return unused;
}

SCENARIO(lose_in_threads_child)
{
    REQUIRE(pthread_join(start_thread(fork_and_lose, NULL), NULL) == 0);
}

/* jemalloc keeps, for each thread, the multiples of 1 GiB below the addresses that it has looked
 * up. The block holds one, and the blocks on either side are looked up. */
static void *lose_huge(void *unused)
{
    void *before = kept(malloc(1 << 26));
    kept(malloc(1 << 30));
    free(kept(malloc(1 << 26)));
    free(before);
    return unused;
}

static void *lose_huge_and_rest(void *unused)
{
    lose_huge(unused);
    wipe();
    rest();
}

SCENARIO(lose_huge_in_each_thread)
{
    leave_running(lose_huge_and_rest, NULL);
    lose_huge(NULL);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

// clang-format off
#define SCENARIOS(X) \
    X(lose_plain) X(lose_many) X(lose_list) X(lose_tree) X(lose_cycle) X(lose_self) \
    X(lose_empty) X(lose_large) X(lose_aligned) X(lose_before_neighbour) X(lose_in_freed) \
    X(lose_in_reused) X(lose_in_shrunk) X(lose_in_unmapped) X(lose_in_dead_frame) \
    X(lose_in_thread_frame) X(lose_in_dead_thread) X(lose_in_arena) X(lose_in_child) \
    X(lose_before_free_chunk) X(lose_in_dangling) \
    X(lose_in_flushed_cache) X(lose_at_reused_address) X(lose_in_slack) X(lose_in_regrown) \
    X(lose_beyond_break) X(lose_under_errx) X(lose_around_fiber) X(lose_with_inherited) \
    X(lose_first_large) X(lose_in_threads_child) X(lose_huge_in_each_thread) \
    X(lose_under_limit)
// clang-format on
WIPING_MAIN
