/* Stand-ins for mimalloc's own calls. One that names a heap makes it the thread's default while the
 * shim's malloc runs, so the block lies where the program expects it. */
#include "preload/linked.h"

#include "backends/kind.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

static struct {
    /* In newer releases the default is a theap, which is one thread's share of a heap. */
    void *(*mi_heap_theap)(void *heap);
    void *(*set_default)(void *heap_or_theap);
    void (*mi_heap_delete)(void *heap);
    void (*mi_heap_destroy)(void *heap);
    void *(*mi_malloc_aligned_at)(size_t size, size_t alignment, size_t offset);
    size_t (*mi_good_size)(size_t size);
    bool (*mi_is_in_heap_region)(const void *block);
} real;
/* Of the byte that must be aligned. It goes round the shim's malloc, to the backend. */
static __thread size_t aligned_offset __attribute__((tls_model("initial-exec")));

static void *alloc_aligned(void *context, size_t alignment, size_t size)
{
    (void)context;
    return real.mi_malloc_aligned_at(size, alignment, aligned_offset);
}

static void *resize_at(void *block, size_t size, size_t alignment, size_t offset, bool zeroed)
{
    enum { ALWAYS_ASKED_FOR = 2 * sizeof(void *) };
    if (!alignment || (alignment & (alignment - 1)))
        return NULL;
    aligned_offset = offset % alignment;
    block = linked_resize(
        block, size, aligned_offset && alignment < ALWAYS_ASKED_FOR ? ALWAYS_ASKED_FOR : alignment,
        zeroed);
    aligned_offset = 0;
    return block;
}

static void *resize_or_free(void *block, size_t size)
{
    void *resized = linked_resize(block, size, 0, false);
    if (!resized)
        linked_free(block);
    return resized;
}

static void *resize_as_new(void *block, size_t size)
{
    void *resized;
    while (!(resized = linked_resize(block, size, 0, false)) && linked_handle_failed_new(true))
        continue;
    return resized;
}

static void *copy_of(const void *text, size_t length, size_t letter_size)
{
    char *copy = linked_take((length + 1) * letter_size, 0, false);
    if (copy) {
        memcpy(copy, text, length * letter_size);
        memset(copy + length * letter_size, 0, letter_size);
    }
    return copy;
}

static void *enter(void *heap)
{
    if (real.set_default)
        return real.set_default(real.mi_heap_theap ? real.mi_heap_theap(heap) : heap);
    linked_lose_track("mi_heap_malloc in a release without mi_heap_set_default");
    return NULL;
}

static void leave(void **outer)
{
    if (*outer)
        real.set_default(*outer);
}

#define TOTAL linked_product(count, size)
#define ALIGNED(X, name, block, size_of, zeroed, ...)                                              \
    X(name, void *, linked_resize(block, size_of, 0, zeroed), __VA_ARGS__)                         \
    X(name##_aligned, void *, resize_at(block, size_of, alignment, 0, zeroed), __VA_ARGS__,        \
      size_t alignment)                                                                            \
    X(name##_aligned_at, void *, resize_at(block, size_of, alignment, offset, zeroed),             \
      __VA_ARGS__, size_t alignment, size_t offset)

/* Each of these is there twice: as mi_NAME, and as mi_heap_NAME with a heap before its arguments.
 */
#define CALLS_WITH_HEAPS(X, mi_)                                                                   \
    ALIGNED(X, mi_##malloc, NULL, size, false, size_t size)                                        \
    ALIGNED(X, mi_##zalloc, NULL, size, true, size_t size)                                         \
    ALIGNED(X, mi_##calloc, NULL, TOTAL, true, size_t count, size_t size)                          \
    ALIGNED(X, mi_##realloc, block, size, false, void *block, size_t size)                         \
    ALIGNED(X, mi_##rezalloc, block, size, true, void *block, size_t size)                         \
    ALIGNED(X, mi_##recalloc, block, TOTAL, true, void *block, size_t count, size_t size)          \
    X(mi_##malloc_small, void *, linked_take(size, 0, false), size_t size)                         \
    X(mi_##mallocn, void *, linked_take(TOTAL, 0, false), size_t count, size_t size)               \
    X(mi_##reallocn, void *, linked_resize(block, TOTAL, 0, false), void *block, size_t count,     \
      size_t size)                                                                                 \
    X(mi_##reallocf, void *, resize_or_free(block, size), void *block, size_t size)                \
    X(mi_##strdup, char *, text ? copy_of(text, strlen(text), 1) : NULL, const char *text)         \
    X(mi_##strndup, char *, text ? copy_of(text, strnlen(text, most), 1) : NULL, const char *text, \
      size_t most)                                                                                 \
    X(mi_##realpath, char *, realpath(path, room), const char *path, char *room)
#define HEAP_CALLS(X)                                                                              \
    CALLS_WITH_HEAPS(X, mi_heap_)                                                                  \
    X(mi_heap_alloc_new, void *, linked_new(size, 0, true), size_t size)                           \
    X(mi_heap_alloc_new_n, void *, linked_new(TOTAL, 0, true), size_t count, size_t size)
#define PLAIN_CALLS(X)                                                                             \
    CALLS_WITH_HEAPS(X, mi_)                                                                       \
    X(mi_new, void *, linked_new(size, 0, true), size_t size)                                      \
    X(mi_new_n, void *, linked_new(TOTAL, 0, true), size_t count, size_t size)                     \
    X(mi_new_nothrow, void *, linked_new(size, 0, false), size_t size)                             \
    X(mi_new_aligned, void *, linked_new(size, alignment, true), size_t size, size_t alignment)    \
    X(mi_new_aligned_nothrow, void *, linked_new(size, alignment, false), size_t size,             \
      size_t alignment)                                                                            \
    X(mi_new_realloc, void *, resize_as_new(block, size), void *block, size_t size)                \
    X(mi_new_reallocn, void *, resize_as_new(block, TOTAL), void *block, size_t count,             \
      size_t size)                                                                                 \
    X(mi_expand, void *, size <= malloc_usable_size(block) ? block : NULL, void *block,            \
      size_t size)                                                                                 \
    X(mi_good_size, size_t, linked_good_size(size, real.mi_good_size(size)), size_t size)

#define DEFINE_IN_HEAP(name, type, result, ...)                                                    \
    static type name(void *heap, __VA_ARGS__)                                                      \
    {                                                                                              \
        __attribute__((cleanup(leave), unused)) void *outer = enter(heap);                         \
        return result;                                                                             \
    }

PLAIN_CALLS(LINKED_DEFINE)
HEAP_CALLS(DEFINE_IN_HEAP)

static int mi_reallocarr(void **block, size_t count, size_t size)
{
    void *resized = block ? mi_reallocn(*block, count, size) : NULL;
    if (!resized)
        return errno = block ? ENOMEM : EINVAL;
    *block = resized;
    return 0;
}

static unsigned short *mi_wcsdup(const unsigned short *text)
{
    size_t length = 0;
    while (text && text[length])
        length++;
    return text ? copy_of(text, length, sizeof *text) : NULL;
}

static int mi_dupenv_s(char **copy, size_t *size, const char *name)
{
    if (!copy || !name)
        return EINVAL;
    const char *value = getenv(name);
    *copy = mi_strdup(value);
    if (size)
        *size = *copy ? strlen(value) : 0;
    return value && !*copy ? ENOMEM : 0;
}

static void mi_cfree(void *block)
{
    if (real.mi_is_in_heap_region(block))
        linked_free(block);
}

/* Deleting a heap keeps its blocks. */
static void mi_heap_destroy(void *heap)
{
    (linked_lose_track("mi_heap_destroy") ? real.mi_heap_destroy : real.mi_heap_delete)(heap);
}

static void meet(memsys_backend *backend)
{
#define FIND(name) real.name = (__typeof__(real.name))memsys_backend_symbol(backend, #name)
    FIND(mi_heap_theap), FIND(mi_heap_delete), FIND(mi_heap_destroy);
    FIND(mi_malloc_aligned_at), FIND(mi_good_size), FIND(mi_is_in_heap_region);
    real.set_default = (__typeof__(real.set_default))memsys_backend_symbol(
        backend, real.mi_heap_theap ? "mi_theap_set_default" : "mi_heap_set_default");
    backend->functions.alloc_aligned = alloc_aligned;
}

// clang-format off
static const linked_call calls[] = {
    PLAIN_CALLS(LINKED_ROW) HEAP_CALLS(LINKED_ROW)
    LINKED_ROW(mi_reallocarr) LINKED_ROW(mi_wcsdup) LINKED_ROW(mi_dupenv_s) LINKED_ROW(mi_cfree)
    LINKED_ROW(mi_heap_destroy)
    LINKED_AS(mi_free, linked_free) LINKED_AS(mi_free_size, linked_free)
    LINKED_AS(mi_free_aligned, linked_free) LINKED_AS(mi_free_size_aligned, linked_free)
    LINKED_AS(mi_free_small, linked_free) LINKED_AS(mi_free_small_nonnull, linked_free)
    LINKED_AS(mi_usable_size, malloc_usable_size) LINKED_AS(mi_malloc_size, malloc_usable_size)
    LINKED_AS(mi_malloc_usable_size, malloc_usable_size)
    LINKED_AS(mi_malloc_good_size, mi_good_size) LINKED_AS(malloc_good_size, mi_good_size)
    LINKED_AS(mi_posix_memalign, posix_memalign) LINKED_AS(mi_memalign, memalign)
    LINKED_AS(mi_aligned_alloc, aligned_alloc) LINKED_AS(_aligned_malloc, aligned_alloc)
    LINKED_AS(mi_valloc, valloc) LINKED_AS(mi_pvalloc, pvalloc)
    LINKED_AS(mi_zalloc_small, mi_zalloc) LINKED_AS(mi__expand, mi_expand)
    LINKED_AS(mi_aligned_recalloc, mi_recalloc_aligned)
    LINKED_AS(mi_aligned_offset_recalloc, mi_recalloc_aligned_at)
    LINKED_AS(mi_reallocarray, mi_reallocn) LINKED_AS(reallocarray, mi_reallocn)
    LINKED_AS(reallocarr, mi_reallocarr) LINKED_AS(reallocf, mi_reallocf)
    LINKED_AS(mi_mbsdup, mi_strdup) LINKED_AS(strdup, mi_strdup) LINKED_AS(strndup, mi_strndup)
    {0}};
// clang-format on

const linked_library linked_mimalloc = {&memsys_kind_mimalloc, calls, meet};
