/* The process under a scan, and the steps that the scan takes on it. */
#pragma once

#include "profile/scan/graph.h"
#include "profile/scan/scan.h"

enum {
    MEMSYS_TARGET_PAGE = 4096, /* no machine has smaller ones */
    MEMSYS_WINDOW_PAGES = 64,
    MEMSYS_PRESENCE_PAGES = 4096,
    MEMSYS_PAGE_MAP_WORDS = 64
};

typedef MEMSYS_LIST(memsys_range) memsys_ranges;

typedef struct memsys_stopped_thread {
    pid_t id;
    int signal;         /* that it was about to take */
    uint64_t stack_low; /* the lowest address in use */
    uint64_t thread_pointer;
} memsys_stopped_thread;

typedef struct memsys_target {
    const memsys_scan_job *job;
    memsys_scan_guide guide;
    pid_t reader; /* a live thread with the process's memory */
    long page_map;
    MEMSYS_LIST(memsys_stopped_thread) threads;
    MEMSYS_LIST(uint64_t) registers;

    memsys_ranges memory; /* all that could hold a root */
    memsys_range first_stack, break_heap;
    memsys_ranges dead;  /* of stacks; it holds no pointers, even inside a block */
    memsys_ranges heaps; /* glibc's */
    memsys_graph graph;

    /* Each holds what was read last, and is numbered from 1. */
    uint64_t window_number, presence_number, page_bits_number;
    uint64_t window_pages; /* a bit for each that has contents */
    uint64_t window[MEMSYS_WINDOW_PAGES * MEMSYS_TARGET_PAGE / sizeof(uint64_t)];
    uint64_t presence[MEMSYS_PRESENCE_PAGES];
    uint64_t page_bits[MEMSYS_PAGE_MAP_WORDS];
} memsys_target;

/* target.c. Whether all of it could be read. */
bool memsys_target_read(const memsys_target *target, uint64_t address, void *copy, size_t size);
/* A copy of the page that holds the address, until the next call. NULL if the page was never
 * touched or cannot be read. It is fast for rising addresses. */
const uint64_t *memsys_target_page(memsys_target *target, uint64_t address);
/* 0 if there is no such page. */
uint64_t memsys_target_word(memsys_target *target, uint64_t address);
bool memsys_target_is_allocator_page(memsys_target *target, uint64_t address);
/* Sorts the ranges and joins those that touch. False if memory ran out, here or before. */
bool memsys_ranges_tidy(memsys_ranges *ranges);
/* Of tidy ranges, the first that ends after the address; or one beyond all addresses. */
memsys_range memsys_ranges_next(const memsys_ranges *ranges, uint64_t address);

/* threads.c. Fills `threads` and `registers`, and sets `reader`. Release them even if it fails. */
memsys_scan_outcome memsys_threads_stop(memsys_target *target);
void memsys_threads_release(memsys_target *target);

/* stacks.c. Fills `dead`. */
void memsys_find_dead_stacks(memsys_target *target);

/* glibc.c. Fills `heaps`, and adds a foreign node for each chunk in use that holds none of the
 * graph's nodes, which are sorted. */
void memsys_find_glibc_heaps(memsys_target *target);
/* The mapping that glibc made for this one block, or an empty range. */
memsys_range memsys_glibc_mapping_of(memsys_target *target, const memsys_node *block);
/* Whether glibc's own data could hold this pointer as that of the chunk after the block. */
bool memsys_glibc_means_next_chunk(const memsys_node *block, uint64_t pointer);
