/* The process under a scan, and the steps that the scan takes on it. */
#pragma once

#include "profile/scan/graph.h"
#include "profile/scan/scan.h"

enum {
    MEMSYS_TARGET_PAGE = 4096, /* no machine has smaller ones */
    MEMSYS_WINDOW_PAGES = 64,
    MEMSYS_PRESENCE_PAGES = 4096,
    MEMSYS_PAGE_MAP_WORDS = 512
};

typedef MEMSYS_LIST(memsys_range) memsys_ranges;

typedef struct memsys_stopped_thread {
    pid_t id;
    int status;         /* of its stop, as waitpid has it; 0 while it runs */
    bool was_traced;    /* by the scanner, before the scan */
    uint64_t stack_low; /* the lowest address in use */
    uint64_t thread_pointer, exit_frame;
} memsys_stopped_thread;

/* A memsys_page_map of the process's, with the part of it that was read last. */
typedef struct memsys_page_bits {
    uint64_t address; /* 0 if there is none */
    uint64_t number, words[MEMSYS_PAGE_MAP_WORDS];
} memsys_page_bits;

typedef struct memsys_target {
    const memsys_scan_job *job;
    memsys_scan_guide guide;
    pid_t reader; /* a live thread with the process's memory */
    long page_map;
    MEMSYS_LIST(memsys_stopped_thread) threads;
    MEMSYS_LIST(uint64_t) registers;

    memsys_ranges memory; /* all that could hold a root */
    memsys_range first_stack, break_heap;
    memsys_ranges shared;      /* of `memory`; its pages have contents even while they are absent */
    memsys_ranges programs;    /* not malloc's, though it may once have had blocks there */
    memsys_ranges dead;        /* of stacks and TLS; it holds no pointers, even inside a block */
    memsys_ranges among_roots; /* the blocks that neither map of pages has */
    memsys_page_bits allocator_pages, heap_pages;
    bool reads_absent;
    memsys_graph graph;

    /* Each holds what was read last, and is numbered from 1. */
    uint64_t window_number, presence_number;
    uint64_t window_pages; /* a bit for each that has contents */
    uint64_t window[MEMSYS_WINDOW_PAGES * MEMSYS_TARGET_PAGE / sizeof(uint64_t)];
    uint64_t presence[MEMSYS_PRESENCE_PAGES];
    uint64_t in_core_start;
    uint8_t in_core[MEMSYS_PRESENCE_PAGES];
} memsys_target;

/* Whether an ordinary number is likely to equal the address. */
static inline bool memsys_is_low(uint64_t address)
{
    return address <= UINT32_MAX;
}

/* target.c. Whether all of it could be read. */
bool memsys_thread_read(pid_t id, uint64_t address, void *copy, size_t size);
bool memsys_target_read(const memsys_target *target, uint64_t address, void *copy, size_t size);
/* A copy of the page that holds the address, until the next call. NULL if the page was never
 * touched or cannot be read. It is fast for rising addresses. */
const uint64_t *memsys_target_page(memsys_target *target, uint64_t address);
/* Drops the copies that were read. */
void memsys_target_forget(memsys_target *target);
/* Whether the page has contents that no other process is known to share. */
bool memsys_target_is_unshared(memsys_target *target, uint64_t address);
/* The first address in the range whose page is not so, or the range's end. */
uint64_t memsys_target_skip_pages(memsys_target *target, memsys_page_bits *map, memsys_range range,
                                  bool is_marked);

static inline bool memsys_target_is_marked(memsys_target *target, memsys_page_bits *map,
                                           uint64_t address)
{
    return memsys_target_skip_pages(target, map, (memsys_range){address, address + 1}, true) >
           address;
}

/* Sorts the ranges and joins those that touch. False if memory ran out, here or before. */
bool memsys_ranges_tidy(memsys_ranges *ranges);
/* Of tidy ranges, the first that ends after the address; or one beyond all addresses. */
memsys_range memsys_ranges_next(const memsys_ranges *ranges, uint64_t address);

/* threads.c. Fills `threads` and `registers`, and sets `reader`. Release them even if it fails. */
memsys_scan_outcome memsys_threads_stop(memsys_target *target);
void memsys_threads_release(memsys_target *target);

/* thread_stacks.c. Fills `dead`, and adds the stacks to `programs`. */
void memsys_find_dead_stacks(memsys_target *target);

/* layout.c. The first fills the ranges. The second gives the first part of a range of `memory` that
 * is no allocator's, which is empty at the range's end. */
memsys_scan_outcome memsys_read_layout(memsys_target *target);
memsys_range memsys_next_root(memsys_target *target, memsys_range range);

/* go_heap.c. Adds to `dead`, once the layout is read. */
memsys_scan_outcome memsys_find_dead_go_heap(memsys_target *target);

/* inherited.c. Adds foreign nodes to the graph. */
void memsys_add_inherited(memsys_target *target, bool only_written);

/* pointers.c. Gives the graph its links and roots. False if memory ran out. */
bool memsys_follow_pointers(memsys_target *target);

/* links.c, once the blocks have their kinds. */
void memsys_store_links(const memsys_target *target);
