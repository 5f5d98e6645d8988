/* Ways to allocate, within one process. */
#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#define SCENARIOS(X)                                                                               \
    X(nothing)                                                                                     \
    X(family)                                                                                      \
    X(conventions)                                                                                 \
    X(libc) X(leak) X(peak) X(threads) X(busy_at_exit) X(plugin) X(loop) X(whose) X(foreign)

/* NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

static void free_aligned(void *block, size_t alignment, size_t size)
{
    REQUIRE(block && (uintptr_t)block % alignment == 0);
    REQUIRE(malloc_usable_size(block) >= size);
    free(memset(block, 1, size));
}

SCENARIO(nothing)
{
}

/* 10 allocs, 2 reallocs, 9 frees and 13,000 bytes. */
SCENARIO(family)
{
    free_aligned(malloc(100), 16, 100);
    char *zeros = calloc(20, 10);
    REQUIRE(zeros[0] == 0 && zeros[199] == 0);
    zeros[0] = 'x';
    zeros = reallocarray(realloc(zeros, 5000), 100, 60); /* NOLINT: it cannot fail here */
    REQUIRE(zeros[0] == 'x');
    free(zeros);
    free(realloc(NULL, 300));
    free(reallocarray(NULL, 4, 25));
    void *block = NULL;
    REQUIRE(posix_memalign(&block, 256, 256) == 0);
    free_aligned(block, 256, 256);
    free_aligned(aligned_alloc(512, 512), 512, 512);
    free_aligned(memalign(64, 32), 64, 32);
    free_aligned(valloc(496), (size_t)getpagesize(), 496);
    free(kept(malloc(0)));
    free(kept(NULL));
    kept(strdup("abc"));
}

/* What glibc does at the edges. 7 failures count; a bad alignment is not an attempt. */
SCENARIO(conventions)
{
    volatile size_t huge = SIZE_MAX - 8;
    volatile size_t odd = 48;
    void *block = &block;
    errno = 0;
    REQUIRE(!malloc(huge) && errno == ENOMEM);
    errno = 0;
    REQUIRE(!calloc(huge, 2) && errno == ENOMEM);
    errno = 0;
    REQUIRE(!malloc(huge / 4) && errno == ENOMEM);
    REQUIRE(!pvalloc(huge) && !memalign(64, huge));
    REQUIRE(posix_memalign(&block, 64, huge) == ENOMEM && block == &block);
    REQUIRE(posix_memalign(&block, odd, 8) == EINVAL && posix_memalign(&block, 2, 8) == EINVAL);
    REQUIRE(!memalign(huge, 8) && errno == EINVAL);
    free_aligned(memalign(odd, 8), 64, 8);
    free_aligned(pvalloc(1), (size_t)getpagesize(), (size_t)getpagesize());
    REQUIRE(malloc_usable_size(NULL) == 0);

    static char *volatile text;
    text = strdup("kept");
    errno = 0;
    REQUIRE(!realloc(text, huge) && errno == ENOMEM && strcmp(text, "kept") == 0);
    errno = EDOM;
    REQUIRE(!realloc(text, 0));
    free(kept(malloc(8)));
    REQUIRE(errno == EDOM);
}

/* libc keeps blocks for all of these. */
SCENARIO(libc)
{
    setlocale(LC_ALL, "C.UTF-8");
    REQUIRE(setenv("A_NAME", "a value", 1) == 0);
    time_t now = 0;
    printf("%d\n", gmtime(&now)->tm_year + !localtime(&now));
}

static NOT_INLINED void lose_small(void)
{
    for (int i = 0; i < 3; i++)
        kept(malloc(100));
}

static NOT_INLINED void lose_large(void)
{
    kept(realloc(kept(malloc(10)), 5000));
}

SCENARIO(leak)
{
    puts("leaking");
    lose_small();
    lose_large();
    if (arguments[0])
        exit(atoi(arguments[0]));
}

SCENARIO(peak)
{
    enum { MIB = 1 << 20 };
    free(kept(malloc(MIB)));
    void *first = kept(malloc(MIB));
    free(realloc(kept(calloc(1, MIB)), 4 * MIB));
    free(first);
    kept(malloc(2 * MIB));
}

static pthread_key_t late_key;

/* It asks for every round of destructors, and so outlasts the shim's own. */
static void allocate_late(void *value)
{
    free(kept(malloc(24)));
    pthread_setspecific(late_key, value);
}

static void *trade(void *gift)
{
    pthread_setspecific(late_key, &late_key);
    free(gift);
    for (size_t i = 0; i < 1000; i++)
        free(kept(malloc(i * 7)));
    kept(malloc(40));
    return malloc(16);
}

/* 24 threads, 12 at a time, each of which loses a block. */
SCENARIO(threads)
{
    pthread_key_create(&late_key, allocate_late);
    for (int wave = 0; wave < 2; wave++) {
        pthread_t team[12];
        for (size_t i = 0; i < 12; i++)
            team[i] = start_thread(trade, malloc(32));
        for (size_t i = 0; i < 12; i++) {
            void *gift;
            pthread_join(team[i], &gift);
            free(gift);
        }
    }
}

static void *use_locale_for_ever(void *started)
{
    for (;;) {
        char text[32];
        REQUIRE(snprintf(text, sizeof text, "%ls", L"\u00e9") == 2);
        free(kept(malloc(64)));
        __atomic_store_n((bool *)started, true, __ATOMIC_RELEASE);
    }
    return NULL;
}

/* The thread would crash if libc's blocks were really freed at exit. */
SCENARIO(busy_at_exit)
{
    static bool started;
    REQUIRE(setlocale(LC_ALL, "C.UTF-8") != NULL);
    start_thread(use_locale_for_ever, &started);
    while (!__atomic_load_n(&started, __ATOMIC_ACQUIRE))
        usleep(1000);
    printf("done");
}

SCENARIO(plugin)
{
    for (int round = 0; round < 3; round++) {
        void *library = dlopen(arguments[0], RTLD_NOW);
        REQUIRE(library != NULL);
        ((void (*)(int))dlsym(library, "plugin_run"))(atoi(arguments[1]));
        dlclose(library);
    }
}

static void *replace_blocks(void *count)
{
    enum { SLOTS = 256 };
    void *slots[SLOTS] = {0};
    uint32_t random = 1;
    for (long left = atol(count); left > 0; left--) {
        random = random * 1664525 + 1013904223;
        void **slot = &slots[random >> 24];
        free(*slot);
        *slot = malloc(16 + (random >> 16 & 255));
        *(volatile char *)*slot = 1;
    }
    for (size_t i = 0; i < SLOTS; i++)
        free(slots[i]);
    return NULL;
}

/* The tight loop of scripts/measure-exec.sh: two threads, each with so many allocations. */
SCENARIO(loop)
{
    pthread_t team[] = {start_thread(replace_blocks, arguments[0]),
                        start_thread(replace_blocks, arguments[0])};
    pthread_join(team[0], NULL);
    pthread_join(team[1], NULL);
}

void *__libc_malloc(size_t size);

SCENARIO(foreign)
{
    free(__libc_malloc(10));
}

/* Allocators round these sizes up differently. */
SCENARIO(whose)
{
    static const size_t sizes[] = {1, 100, 1100, 5000, 70000};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        printf("%zu ", malloc_usable_size(malloc(sizes[i])));
}

/* NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

SCENARIO_MAIN
