/* The ground: the pages that belong to memsys itself or to a backend's library. They are full of
 * the addresses of blocks, and a scan for pointers must not take them for the program's.
 *
 * It is a bit for each page. Marking takes no lock, since it happens inside allocators. */
#ifndef MEMSYS_GROUND_H
#define MEMSYS_GROUND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MEMSYS_GROUND_PAGE_BITS = 12,
    MEMSYS_GROUND_LEAF_BITS = 34,
    MEMSYS_GROUND_LEAF_PAGES = 1 << (MEMSYS_GROUND_LEAF_BITS - MEMSYS_GROUND_PAGE_BITS),
    MEMSYS_GROUND_LEAVES = 1 << (48 - MEMSYS_GROUND_LEAF_BITS)
};

typedef struct memsys_ground_map {
    bool follows_backends; /* those that are opened from now on */
    bool has_gaps;         /* some page could not be marked */
    uint64_t *leaves[MEMSYS_GROUND_LEAVES];
} memsys_ground_map;

extern memsys_ground_map memsys_ground;

/* Of every page that the range touches. Mark after mapping, and unmark before unmapping. */
void memsys_ground_mark(const void *start, size_t size, bool is_ground);
void memsys_ground_note_gap(void);

#endif
