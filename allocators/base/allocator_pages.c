#include "base/allocator_pages.h"

#include "base/host.h"

#include <errno.h>
#include <sys/mman.h>

enum { LEAF_SIZE = MEMSYS_PAGE_MAP_LEAF_PAGES / 8 };

memsys_page_map memsys_allocator_pages;
bool memsys_allocator_pages_follow_backends;

void memsys_allocator_pages_note_gap(void)
{
    __atomic_store_n(&memsys_allocator_pages.has_gaps, true, __ATOMIC_RELAXED);
}

static uint64_t *add_leaf(memsys_page_map *map, uint64_t **place)
{
    int saved_errno = errno;
    uint64_t *leaf = memsys_is_sandboxed() ? MAP_FAILED
                                           : mmap(NULL, LEAF_SIZE, PROT_READ | PROT_WRITE,
                                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    if (leaf == MAP_FAILED) {
        __atomic_store_n(&map->has_gaps, true, __ATOMIC_RELAXED);
        return NULL;
    }
    uint64_t *earlier = NULL;
    if (__atomic_compare_exchange_n(place, &earlier, leaf, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return leaf;
    munmap(leaf, LEAF_SIZE);
    return earlier;
}

void memsys_page_map_set(memsys_page_map *map, const void *start, size_t size, bool is_marked)
{
    uintptr_t page = (uintptr_t)start >> MEMSYS_ALLOCATOR_PAGE_BITS;
    uintptr_t last = ((uintptr_t)start + size - 1) >> MEMSYS_ALLOCATOR_PAGE_BITS;
    if (!size || last / MEMSYS_PAGE_MAP_LEAF_PAGES >= MEMSYS_PAGE_MAP_LEAVES)
        return;
    for (; page <= last; page = (page | 63) + 1) {
        uint64_t **place = &map->leaves[page / MEMSYS_PAGE_MAP_LEAF_PAGES];
        uint64_t *leaf = __atomic_load_n(place, __ATOMIC_ACQUIRE);
        if (!leaf && (!is_marked || !(leaf = add_leaf(map, place)))) {
            page |= MEMSYS_PAGE_MAP_LEAF_PAGES - 1;
            continue;
        }
        uint64_t bits = UINT64_MAX << page % 64;
        if (last < (page | 63))
            bits &= UINT64_MAX >> (63 - last % 64);
        uint64_t *word = &leaf[page % MEMSYS_PAGE_MAP_LEAF_PAGES / 64];
        if ((__atomic_load_n(word, __ATOMIC_RELAXED) & bits) == (is_marked ? bits : 0))
            continue;
        if (is_marked)
            __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
        else
            __atomic_fetch_and(word, ~bits, __ATOMIC_RELAXED);
    }
}
