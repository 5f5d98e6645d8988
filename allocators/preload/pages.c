/* Tells malloc's pages from the program's, with no knowledge of how malloc lays them out. libc's
 * own calls to the kernel cannot be hooked, as a library's are. But a page that has held a block is
 * malloc's until the program maps it, and the program's calls come here. The pages of a
 * copy of memsys in the program count as malloc's. */
#include "base/pages.h"
#include "base/list.h"
#include "preload/next.h"
#include "preload/owners.h"
#include "preload/shim.h"
#include "profile/scan/scan.h"

#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

memsys_page_map shim_heap_pages;
bool shim_follows_pages;

/* What the program has taken of the break, where it may share a page with malloc. It needs no lock,
 * since sbrk has none. */
static MEMSYS_LIST(memsys_range) breaks;

void shim_pages_follow(void)
{
    shim_follows_pages = true;
    memsys_own_guide.heap_pages = (uintptr_t)&shim_heap_pages;
}

static void mark_page(void *number)
{
    memsys_page_map_set(&shim_heap_pages, (void *)((uintptr_t)number << MEMSYS_ALLOCATOR_PAGE_BITS),
                        1, true);
}

/* To map a new leaf takes more of the program's stack than the shim may. */
static void provide_leaf(uintptr_t page)
{
    size_t leaf = page / MEMSYS_PAGE_MAP_LEAF_PAGES % MEMSYS_PAGE_MAP_LEAVES;
    if (!__atomic_load_n(&shim_heap_pages.leaves[leaf], __ATOMIC_RELAXED))
        shim_call_on_own_stack(mark_page, (void *)page);
}

void shim_pages_mark_block(const void *block, size_t size)
{
    provide_leaf((uintptr_t)block >> MEMSYS_ALLOCATOR_PAGE_BITS);
    provide_leaf(((uintptr_t)block + size - 1) >> MEMSYS_ALLOCATOR_PAGE_BITS);
    memsys_page_map_set(&shim_heap_pages, block, size, true);
}

static const memsys_backend *allocator;

static void *noted(void *block, size_t size)
{
    if (block)
        shim_pages_note_block(block, size);
    return block;
}

static void *alloc(size_t size)
{
    return noted(allocator->plain.malloc(size), size);
}

static void *alloc_zeroed(size_t count, size_t size)
{
    return noted(allocator->plain.calloc(count, size), count * size);
}

static void *alloc_aligned(void *context, size_t alignment, size_t size)
{
    return noted(allocator->functions.alloc_aligned(context, alignment, size), size);
}

static void *resize(void *block, size_t size)
{
    return noted(allocator->plain.realloc(block, size), size);
}

const memsys_backend *shim_pages_open(const memsys_backend *backend)
{
    static memsys_backend front;
    memsys_scan_meet_backend(backend);
    memsys_own_guide.follows_ends = backend == memsys_backend_system();
    if (!memsys_own_guide.uses_malloc)
        return backend;
    shim_pages_follow();
    front = *(allocator = backend);
    front.plain.malloc = alloc;
    front.plain.calloc = alloc_zeroed;
    front.plain.realloc = resize;
    if (memsys_backend_can_align(backend))
        front.functions.alloc_aligned = alloc_aligned;
    return &front;
}

static void mark(const void *pages, size_t size, bool is_heap)
{
    if (shim_follows_pages && pages != MAP_FAILED)
        memsys_page_map_set(&shim_heap_pages, pages, size, is_heap);
}

void shim_pages_note_mapped(const void *pages, size_t size)
{
    mark(pages, size, false);
}

/* The advice is what every page has anyway, and fails where nothing is mapped. */
void shim_pages_drop_if_unmapped(const void *block, size_t size)
{
    int saved_errno = errno;
    void *page = (void *)((uintptr_t)block & -(uintptr_t)getpagesize());
    if (!memsys_is_sandboxed() && madvise(page, 1, MADV_NORMAL) != 0 && errno == ENOMEM)
        memsys_page_map_set(&shim_heap_pages, block, size, false);
    errno = saved_errno;
}

SHIM_EXPORT void *mmap(void *hint, size_t size, int protection, int flags, int file, off_t offset)
{
    void *pages = SHIM_NEXT(mmap)(hint, size, protection, flags, file, offset);
    bool is_table = (flags & MAP_ANONYMOUS) && offset == MEMSYS_PAGES_TAG;
    mark(pages, size, is_table);
    memsys_region_owner owner = shim_owner_at(__builtin_return_address(0));
    shim_owners_note(pages, size, owner && is_table ? MEMSYS_REGION_MEMSYS : owner);
    return pages;
}

SHIM_EXPORT __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

/* libc may map something of the program's there next, and we would not hear of it. */
SHIM_EXPORT int munmap(void *pages, size_t size)
{
    __auto_type next = SHIM_NEXT(munmap);
    mark(pages, size, false);
    shim_owners_clear(pages, size, shim_owner_at(__builtin_return_address(0)));
    return next(pages, size);
}

SHIM_EXPORT void *mremap(void *pages, size_t size, size_t new_size, int flags, ...)
{
    __auto_type next = SHIM_NEXT(mremap);
    va_list rest;
    va_start(rest, flags);
    void *place = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    bool is_heap = memsys_page_map_has(&shim_heap_pages, (uintptr_t)pages);
    mark(pages, size, false);
    memsys_region_owner owner =
        shim_owners_clear(pages, size, shim_owner_at(__builtin_return_address(0)));
    void *moved = next(pages, size, new_size, flags, place);
    if (moved == MAP_FAILED || (flags & MREMAP_DONTUNMAP)) {
        mark(pages, size, is_heap);
        shim_owners_note(pages, size, owner);
    }
    mark(moved, new_size, is_heap);
    shim_owners_note(moved, new_size, owner);
    return moved;
}

static void note_break(uintptr_t from, uintptr_t to)
{
    while (breaks.count && breaks.items[breaks.count - 1].start >= to)
        breaks.count--;
    memsys_range *last = breaks.count ? &breaks.items[breaks.count - 1] : NULL;
    if (last && (last->end == from || last->end > to))
        last->end = to;
    else if (from < to &&
             (memsys_is_sandboxed() || !memsys_list_push(&breaks, (&(memsys_range){from, to}))))
        shim_heap_pages.has_gaps = true;
    memsys_own_guide.breaks = (uintptr_t)breaks.items;
    memsys_own_guide.break_count = breaks.count;
}

MEMSYS_ALWAYS_INLINE void move_break(char *from, char *to)
{
    if (shim_follows_pages)
        note_break((uintptr_t)from, (uintptr_t)to);
    memsys_region_owner owner = shim_owner_at(__builtin_return_address(0));
    char *first_gone = to + -(uintptr_t)to % (uintptr_t)getpagesize();
    if (to > from)
        shim_owners_note(from, (size_t)(to - from), owner);
    else if (first_gone < from)
        shim_owners_clear(first_gone, (size_t)(from - first_gone), owner);
}

SHIM_EXPORT void *sbrk(intptr_t change)
{
    char *earlier = SHIM_NEXT(sbrk)(change);
    if (change && earlier != (char *)-1)
        move_break(earlier, earlier + change);
    return earlier;
}

SHIM_EXPORT int brk(void *end)
{
    char *earlier = sbrk(0);
    int result = shim_next.brk(end);
    if (result == 0)
        move_break(earlier, shim_next.sbrk(0));
    return result;
}
