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

typedef struct memsys_allocator_pages_map {
    bool follows_backends; /* those that are opened from now on */
    bool has_gaps;         /* some page could not be marked */
    uint64_t *leaves[MEMSYS_PAGE_MAP_LEAVES];
} memsys_allocator_pages_map;

extern memsys_allocator_pages_map memsys_allocator_pages;

/* Of every page that the range touches. Mark after mapping, and unmark before unmapping. */
void memsys_allocator_pages_mark(const void *start, size_t size, bool is_allocator_page);
void memsys_allocator_pages_note_gap(void);
