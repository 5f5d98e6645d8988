/* Allocator pages: those that belong to memsys itself or to a backend's library. They are full of
 * the addresses of blocks, and a scan for pointers must not take them for the program's.
 *
 * It is a bit for each page. Marking takes no lock, since it happens inside allocators. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MEMSYS_ALLOCATOR_PAGE_BITS = 12,
    MEMSYS_PAGE_MAP_LEAF_BITS = 34,
    MEMSYS_PAGE_MAP_LEAF_PAGES = 1 << (MEMSYS_PAGE_MAP_LEAF_BITS - MEMSYS_ALLOCATOR_PAGE_BITS),
    MEMSYS_PAGE_MAP_LEAVES = 1 << (48 - MEMSYS_PAGE_MAP_LEAF_BITS)
};

typedef struct memsys_page_map {
    bool has_gaps; /* some page could not be marked */
    uint64_t *leaves[MEMSYS_PAGE_MAP_LEAVES];
} memsys_page_map;

/* Of every page that the range touches. */
void memsys_page_map_set(memsys_page_map *map, const void *start, size_t size, bool is_marked);

static inline bool memsys_page_map_has(const memsys_page_map *map, uintptr_t address)
{
    uintptr_t page = address >> MEMSYS_ALLOCATOR_PAGE_BITS;
    const uint64_t *leaf = __atomic_load_n(
        &map->leaves[page / MEMSYS_PAGE_MAP_LEAF_PAGES % MEMSYS_PAGE_MAP_LEAVES], __ATOMIC_ACQUIRE);
    return leaf &&
           __atomic_load_n(&leaf[page % MEMSYS_PAGE_MAP_LEAF_PAGES / 64], __ATOMIC_RELAXED) >>
                   page % 64 &
               1;
}

extern memsys_page_map memsys_allocator_pages;
/* Whether the backends that are opened from now on have their pages marked. */
extern bool memsys_allocator_pages_follow_backends;

/* Mark after mapping, and unmark before unmapping. */
static inline void memsys_allocator_pages_mark(const void *start, size_t size,
                                               bool is_allocator_page)
{
    memsys_page_map_set(&memsys_allocator_pages, start, size, is_allocator_page);
}

void memsys_allocator_pages_note_gap(void);
