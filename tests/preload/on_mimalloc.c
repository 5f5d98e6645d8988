/* A program that links mimalloc, and uses its own calls. It has no C++ runtime. */
#include "on_allocator.h"

#include <mimalloc.h>

#if MI_MALLOC_VERSION >= 3200
#define mi_heap_get_default mi_theap_get_default
#define mi_heap_contains_block mi_heap_contains
#endif

void *plain_new(size_t size) __asm__("_Znwm");
void plain_delete(void *block) __asm__("_ZdlPv");

/* 64 + 10 allocs, and 2 reallocs. */
static void use_all(void)
{
    soil(1000);
    char *block = mi_zalloc_aligned(1000, 256);
    REQUIRE(is_aligned(block, 256) && is_all(block, 0, mi_usable_size(block), 0));
    free(block);
    block = mi_malloc_aligned_at(100, 64, 24);
    REQUIRE(is_aligned(block + 24, 64));
    block = mi_realloc_aligned_at(memset(block, 7, 100), 3000, 64, 24);
    REQUIRE(is_aligned(block + 24, 64) && is_all(block, 0, 100, 7));
    mi_free(block);

    block = mi_rezalloc(memset(mi_zalloc(100), 7, 100), 1000);
    REQUIRE(is_all(block, 0, 100, 7) && is_all(block, 100, 1000, 0));
    REQUIRE(mi_expand(block, 900) == block && !mi_expand(block, 9000));
    mi_free_size(block, 1000);
    mi_free(reallocarray(malloc(10), 10, 10));
    block = mi_strndup("abcdef", 3);
    REQUIRE(strcmp(block, "abc") == 0);
    free(block);
    mi_cfree(mi_new(10));
    plain_delete(plain_new(10));

    mi_heap_t *heap = mi_heap_new();
    const void *usual = mi_heap_get_default();
    block = mi_heap_calloc(heap, 10, 100);
    char *other = malloc(1000);
    REQUIRE(mi_heap_contains_block(heap, block) && is_all(block, 0, 1000, 0));
    REQUIRE(!mi_heap_contains_block(heap, other) && mi_heap_get_default() == usual);
    mi_heap_delete(heap);
    free(block);
    free(other);
}

static void destroy(void)
{
    for (int i = 0; i < 100; i++) {
        mi_heap_t *heap = mi_heap_new();
        mi_free(mi_heap_malloc(heap, 1 << 19));
        sink = mi_heap_malloc(heap, 100);
        mi_heap_destroy(heap);
    }
    puts("went on");
}

APART static void lose(void)
{
    sink = mi_malloc(4321);
    sink = mi_malloc(50);
}

int main(int count, char **arguments)
{
    const char *what = count > 1 ? arguments[1] : "";
    if (!strcmp(what, "all"))
        use_all();
    if (!strcmp(what, "destroy"))
        destroy();
    if (!strcmp(what, "lose"))
        lose();
    if (!strcmp(what, "twice"))
        mi_free(sink = malloc(10)), mi_free(sink);
    if (!strcmp(what, "overrun"))
        free(memset(sink = mi_malloc(10), 1, 9 + (size_t)count));
    return 0;
}
