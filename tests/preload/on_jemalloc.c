/* A program that links jemalloc, and uses its own calls. */
#include "on_allocator.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);
size_t sallocx(const void *block, int flags);
size_t nallocx(size_t size, int flags);
void dallocx(void *block, int flags);
void sdallocx(void *block, size_t size, int flags);
int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);

enum { ZERO = 0x40, NO_CACHE = 1 << 8, ARENA_SHIFT = 20 };

/* 64 + 5 allocs, and 1 realloc. */
static void use_all(void)
{
    soil(1000);
    char *block = mallocx(1000, 8 | ZERO);
    size_t size = sallocx(block, 0);
    REQUIRE(is_aligned(block, 256) && size >= 1000 && is_all(block, 0, size, 0));
    memset(block, 7, size);
    block = rallocx(block, 5000, 12 | ZERO);
    REQUIRE(is_aligned(block, 4096) && is_all(block, 0, size, 7));
    REQUIRE(is_all(block, size, sallocx(block, 0), 0));
    free(block);

    block = malloc(100);
    size = xallocx(block, 100, 8, 0);
    REQUIRE(size >= 100 && size == malloc_usable_size(block));
    memset(block, 7, size);
    block = rallocx(block, 1000, ZERO);
    REQUIRE(is_all(block, 0, size, 7) && is_all(block, size, sallocx(block, 0), 0));
    sdallocx(block, 1000, 0);

    block = mallocx(100, 0);
    REQUIRE(nallocx(100, 0) >= 100);
    memset(block, 7, nallocx(100, 0));
    dallocx(block, 0);
    void *(*late)(size_t, int) = (void *(*)(size_t, int))dlsym(RTLD_DEFAULT, "mallocx");
    free(late(10, 0));
}

static unsigned use_arena(void)
{
    unsigned arena, found;
    size_t size = sizeof arena;
    REQUIRE(mallctl("arenas.create", &arena, &size, NULL, 0) == 0);
    int flags = NO_CACHE | (int)(arena + 1) << ARENA_SHIFT;
    void *block = rallocx(mallocx(100, flags), 3000, flags);
    REQUIRE(mallctl("arenas.lookup", &found, &size, (void *)&block, sizeof block) == 0);
    REQUIRE(found == arena);
    dallocx(mallocx(100, flags), flags);
    sink = block;
    return arena;
}

APART static void lose(void)
{
    sink = mallocx(4321, 6);
    sink = mallocx(50, 0);
}

int main(int count, char **arguments)
{
    const char *what = count > 1 ? arguments[1] : "";
    char name[32];
    if (!strcmp(what, "all"))
        use_all();
    if (!strcmp(what, "arena"))
        use_arena();
    if (!strcmp(what, "reset") && sprintf(name, "arena.%u.reset", use_arena()))
        REQUIRE(mallctl(name, NULL, NULL, NULL, 0) == 0);
    if (!strcmp(what, "lose") || (!strcmp(what, "fork") && fork() == 0))
        lose();
    if (!strcmp(what, "twice"))
        dallocx(sink = malloc(10), 0), dallocx(sink, 0);
    if (!strcmp(what, "overrun"))
        free(memset(sink = mallocx(10, 0), 1, 9 + (size_t)count));
    wait(NULL);
    return 0;
}
