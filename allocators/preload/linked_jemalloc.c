/* Stand-ins for jemalloc's own calls. The arena and the cache that their flags name go round the
 * shim's malloc, in a variable of the thread's, and the backend passes them on. */
#include "preload/linked.h"

#include "backends/kind.h"

#include <malloc.h>

enum { ALIGNMENT_BITS = 0x3f, ZERO = 0x40, PLACE_BITS = ~0xff, MIB_LENGTH = 3 };

static struct {
    void *(*mallocx)(size_t size, int flags);
    void *(*rallocx)(void *block, size_t size, int flags);
    void (*dallocx)(void *block, int flags);
    size_t (*nallocx)(size_t size, int flags);
    int (*mallctl)(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
    int (*mallctlbymib)(const size_t *mib, size_t length, void *old, size_t *old_size, void *new,
                        size_t new_size);
    int (*mallctlnametomib)(const char *name, size_t *mib, size_t *length);
} real;
static memsys_plain_functions plain;
static __thread int place __attribute__((tls_model("initial-exec")));

/* An arena's hooks may allocate, and must not come back to that arena. */
#define AT_PLACE(flags, call)                                                                      \
    ({                                                                                             \
        int outer = place;                                                                         \
        place = PLACE_BITS & (flags);                                                              \
        __auto_type result = (call);                                                               \
        place = outer;                                                                             \
        result;                                                                                    \
    })

static __attribute__((noinline)) void *alloc_at_place(size_t size, int flags)
{
    flags |= place;
    return AT_PLACE(0, real.mallocx(size ? size : 1, flags));
}

static void *alloc(size_t size)
{
    return MEMSYS_UNLIKELY(place) ? alloc_at_place(size, 0) : plain.malloc(size);
}

static void *alloc_zeroed(size_t count, size_t size)
{
    return MEMSYS_UNLIKELY(place) ? alloc_at_place(count * size, ZERO) : plain.calloc(count, size);
}

static void *alloc_aligned(void *context, size_t alignment, size_t size)
{
    return MEMSYS_UNLIKELY(place) ? alloc_at_place(size, __builtin_ctzl(alignment))
                                  : memsys_backend_posix_memalign(context, alignment, size);
}

static void *resize(void *block, size_t size)
{
    int flags = place;
    return flags ? AT_PLACE(0, real.rallocx(block, size, flags)) : plain.realloc(block, size);
}

static void release(void *block)
{
    if (MEMSYS_UNLIKELY(place))
        real.dallocx(block, place);
    else
        plain.free(block);
}

static size_t alignment_of(int flags)
{
    return (size_t)1 << (flags & ALIGNMENT_BITS);
}

static void *mallocx(size_t size, int flags)
{
    return AT_PLACE(flags, linked_take(size, alignment_of(flags), flags & ZERO));
}

static void *rallocx(void *block, size_t size, int flags)
{
    return AT_PLACE(flags, linked_resize(block, size, alignment_of(flags), flags & ZERO));
}

static void dallocx(void *block, int flags)
{
    AT_PLACE(flags, (linked_free(block), 0));
}

static void sdallocx(void *block, size_t size, int flags)
{
    (void)size;
    dallocx(block, flags);
}

static size_t nallocx(size_t size, int flags)
{
    return linked_good_size(size, real.nallocx(size, flags));
}

/* The first two free all the blocks of an arena, and the third makes many at once. */
static const char *const unfollowed[] = {"arena.0.reset", "arena.0.destroy",
                                         "experimental.batch_alloc"};
enum { UNFOLLOWED = sizeof unfollowed / sizeof *unfollowed, OF_ARENAS = 2 };
static struct {
    size_t parts[MIB_LENGTH], length;
} mibs[UNFOLLOWED];

static bool may_go_ahead(const size_t *mib, size_t length)
{
    for (size_t i = 0; i < UNFOLLOWED; i++)
        if (length && length == mibs[i].length && mib[0] == mibs[i].parts[0] &&
            mib[length - 1] == mibs[i].parts[length - 1])
            return linked_lose_track(i < OF_ARENAS ? "mallctl to reset or destroy an arena"
                                                   : "mallctl to allocate a batch") ||
                   i >= OF_ARENAS;
    return true;
}

static int mallctlbymib(const size_t *mib, size_t length, void *old, size_t *old_size, void *new,
                        size_t new_size)
{
    return may_go_ahead(mib, length) ? real.mallctlbymib(mib, length, old, old_size, new, new_size)
                                     : 0;
}

static int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size)
{
    size_t mib[MIB_LENGTH], length = MIB_LENGTH;
    return real.mallctlnametomib(name, mib, &length) != 0 || may_go_ahead(mib, length)
               ? real.mallctl(name, old, old_size, new, new_size)
               : 0;
}

static void meet(memsys_backend *backend)
{
#define FIND(name) real.name = (__typeof__(real.name))memsys_backend_symbol(backend, #name)
    FIND(mallocx), FIND(rallocx), FIND(dallocx), FIND(nallocx);
    FIND(mallctl), FIND(mallctlbymib), FIND(mallctlnametomib);
    for (size_t i = 0; i < UNFOLLOWED; i++) {
        mibs[i].length = MIB_LENGTH;
        if (real.mallctlnametomib(unfollowed[i], mibs[i].parts, &mibs[i].length) != 0)
            mibs[i].length = 0;
    }
    plain = backend->plain;
    backend->plain =
        (memsys_plain_functions){alloc, alloc_zeroed, resize, release, plain.usable_size};
    backend->functions.alloc_aligned = alloc_aligned;
}

/* xallocx may always refuse to resize a block, and then gives the size that the block has. */
// clang-format off
static const linked_call calls[] = {
    LINKED_ROW(mallocx) LINKED_ROW(rallocx) LINKED_ROW(dallocx) LINKED_ROW(sdallocx)
    LINKED_ROW(nallocx) LINKED_ROW(mallctl) LINKED_ROW(mallctlbymib)
    LINKED_AS(sallocx, malloc_usable_size) LINKED_AS(xallocx, malloc_usable_size)
    {0}};
// clang-format on

const linked_library linked_jemalloc = {&memsys_kind_jemalloc, calls, meet};
