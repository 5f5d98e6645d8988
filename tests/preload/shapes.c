/* Programs whose memory has a known shape: at its peak, and over time. */
#define SCENARIOS(X)                                                                               \
    X(two_hills)                                                                                   \
    X(relay)                                                                                       \
    X(family)                                                                                      \
    X(grow)                                                                                        \
    X(fill) X(strand) X(stubborn) X(crash_on_term) X(churn_children) X(forget_on_term) X(pools)
#include "scenario.h"

#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */

enum { BLOCKS = 1000, ROUNDS = 60000, PAUSE_US = 1000 };

static NOT_INLINED void *xmalloc(size_t size)
{
    return kept(malloc(size));
}

static NOT_INLINED void climb_first(void **blocks)
{
    for (size_t i = 0; i < BLOCKS; i++)
        blocks[i] = xmalloc(300);
}

static NOT_INLINED void climb_second(void **blocks, size_t size)
{
    for (size_t i = 0; i < BLOCKS; i++)
        blocks[i] = xmalloc(size);
}

static void *free_all(void *blocks)
{
    for (size_t i = 0; i < BLOCKS; i++)
        free(((void **)blocks)[i]);
    return NULL;
}

static NOT_INLINED void borrow(void)
{
    free(xmalloc(16));
}

/* A base of 50 bytes, a hill of 300,000, and one of 1,000 times the argument. */
SCENARIO(two_hills)
{
    static void *blocks[BLOCKS];
    void *base = kept(realloc(kept(malloc(10)), 50));
    REQUIRE(!kept(realloc(base, PTRDIFF_MAX)));
    climb_first(blocks);
    free_all(blocks);
    climb_second(blocks, strtoul(arguments[0], NULL, 10));
    free_all(blocks);
    for (size_t i = 0; i < 5000; i++)
        borrow();
    free(base);
}

/* One thread allocates and another frees. The peak is 2,000,000 bytes, halfway. */
SCENARIO(relay)
{
    static void *blocks[BLOCKS];
    for (size_t round = 0; round < 20; round++) {
        if (round == 10)
            climb_second(blocks, 2000);
        else
            climb_first(blocks);
        pthread_join(start_thread(free_all, blocks), NULL);
    }
}

/* Three processes, of which the second has the highest peak. */
SCENARIO(family)
{
    static void *blocks[BLOCKS];
    static const size_t sizes[] = {500, 100};
    climb_first(blocks);
    for (size_t i = 0; i < 2; i++) {
        if (fork() == 0) {
            climb_second(blocks, sizes[i]);
            _exit(0);
        }
        wait(NULL);
    }
}

/* A worker as nginx has them. It keeps half of its pools, and frees a block of its parent's. */
SCENARIO(pools)
{
    void *inherited = xmalloc(10), *pool;
    if (fork() != 0) {
        wait(NULL);
        return;
    }
    free(inherited);
    REQUIRE(posix_memalign(&pool, 256, PTRDIFF_MAX / 2) != 0);
    for (size_t i = 0; i < BLOCKS; i++) {
        REQUIRE(posix_memalign(&pool, 256, 1000) == 0 && (uintptr_t)kept(pool) % 256 == 0);
        if (i % 2)
            free(pool);
    }
}

static NOT_INLINED void remember(size_t round)
{
    static void *cache[64];
    free(cache[round % 64]);
    cache[round % 64] = memset(xmalloc(50000), 1, 50000);
}

static NOT_INLINED void hoard(void)
{
    static void *list;
    void **node = xmalloc(2000);
    *node = list;
    list = node;
}

static void serve(int hoards)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        remember(round);
        if (hoards)
            hoard();
        if (round >= 64)
            usleep(PAUSE_US);
    }
}

/* A bounded cache, and a list that stays reachable and never ends. With an argument, in a child. */
SCENARIO(grow)
{
    if (arguments[0] && fork() != 0)
        return;
    serve(1);
}

SCENARIO(fill)
{
    serve(0);
}

SCENARIO(strand)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        free(memset(xmalloc(8000), 1, 8000));
        usleep(PAUSE_US);
    }
}

SCENARIO(stubborn)
{
    signal(SIGTERM, SIG_IGN);
    serve(0);
}

static void crash(int number)
{
    (void)number;
    abort();
}

SCENARIO(crash_on_term)
{
    signal(SIGTERM, crash);
    serve(0);
}

static void *volatile held;

static void forget(int number)
{
    (void)number;
    held = NULL;
    _exit(3);
}

static NOT_INLINED void lose(void)
{
    for (size_t i = 0; i < BLOCKS; i++)
        held = xmalloc(77);
    held = xmalloc(900000);
}

/* It loses 77,000 bytes, and at SIGTERM 900,000 more. With an argument, it dies of the signal. */
SCENARIO(forget_on_term)
{
    signal(SIGTERM, arguments[0] ? SIG_DFL : forget);
    lose();
    serve(0);
}

/* A process for each request: 20 with megabytes of records, then 400 of which some exec. */
SCENARIO(churn_children)
{
    for (size_t round = 0; round < 420; round++) {
        if (fork() == 0) {
            for (size_t i = 0; i < (round < 20 ? 30000 : 1); i++)
                xmalloc(8);
            if (round % 50 == 49)
                execlp("true", "true", NULL);
            exit(0);
        }
        wait(NULL);
    }
    fclose(fopen("done", "w"));
    serve(0);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

SCENARIO_MAIN
