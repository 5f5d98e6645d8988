/* Checks of what blocks hold: calloc's zeros, and what realloc keeps. */
#include "commands/check/check_runner.h"
#include "commands/held_block.h"

#include <sys/mman.h>

/* Fresh pages are zero anyway, so each calloc follows the free of a dirty block of its size. */
void check_calloc_zeroes(void)
{
    for (size_t size = 1; size; size = probe_next_size(size)) {
        held blocks[PROBE_LARGEST_BATCH];
        size_t count = probe_batch(size);
        for (size_t i = 0; i < count; i++)
            blocks[i] = held_make(call_for(ENTRY_MALLOC, size, 0, 0));
        held_free_all(blocks, count);
        for (size_t i = 0; i < count; i++)
            blocks[i] = held_make(call_for(ENTRY_CALLOC, size, 0, count > 2 ? i : size / 3 + i));
        held_free_all(blocks, count);
    }
}

/* The kernel refuses to discard a page that the program has locked, so an allocator that ignores
 * madvise's answer takes old contents for zeros. The smallest usual limit allows 16 such pages. */
void check_locked_pages(void)
{
    enum { BYTES = 16 << 20, MOST_BLOCKS = 8192, LOCKS = 16 };
    held *blocks = probe_records(MOST_BLOCKS * sizeof *blocks);
    for (size_t size = 250; size <= PROBE_LARGEST_SIZE; size *= 4) {
        size_t count = BYTES / size < MOST_BLOCKS ? BYTES / size : MOST_BLOCKS;
        for (size_t i = 0; i < count; i++)
            blocks[i] = held_make(call_for(ENTRY_MALLOC, size, 0, 0));
        for (size_t i = 0; i < LOCKS; i++)
            if (mlock(blocks[i * count / LOCKS].block + size / 2, 1) != 0)
                probe_end(PROBE_UNFINISHED, "",
                          "it cannot lock 16 pages; raise the limit (ulimit -l)");
        held_free_all(blocks, count);
        if (probe_backend->functions.release)
            memsys_backend_release(probe_backend);
        for (size_t i = 0; i < count; i++)
            blocks[i] = held_make(call_for(ENTRY_CALLOC, size, 0, 0));
        munlockall();
        for (size_t i = 0; i < count; i++) {
            held_verify(&blocks[i], blocks[i].call, "a live block changed");
            held_free(&blocks[i], ENTRY_FREE);
        }
    }
}

/* With a neighbour the block must move, and without one it may stay. */
static void resize(size_t from, size_t to, bool with_neighbour)
{
    probe_call making = call_for(ENTRY_MALLOC, from, 0, 0);
    held own = held_make(making);
    held neighbour = with_neighbour ? held_make(making) : (held){0};
    if (own.block)
        held_resize(&own, call_for(ENTRY_REALLOC, to, 0, 0));
    held_verify(&neighbour, own.call, "another block was overwritten");
    held_free(&neighbour, ENTRY_FREE);
    held_free(&own, ENTRY_FREE);
}

static void resize_over_sweep(bool growing)
{
    for (size_t small = 1; small; small = probe_next_size(small)) {
        const size_t larger[] = {small + 1, small + small / 2 + 8, 4 * small + 64,
                                 small + (256 << 10)};
        /* Copying is most of the cost, so only some sizes make the large changes. */
        size_t steps = small <= 65536 && small % 16 <= 1 ? 4
                       : small <= 65536                  ? 3
                       : small % 2                       ? 0
                                                         : 2;
        for (size_t i = 0; i < steps; i++)
            for (int with_neighbour = 0; with_neighbour < (small <= 65536 ? 2 : 1);
                 with_neighbour++)
                resize(growing ? small : larger[i], growing ? larger[i] : small, with_neighbour);
    }
}

void check_realloc_grow(void)
{
    resize_over_sweep(true);
}

void check_realloc_shrink(void)
{
    resize_over_sweep(false);
}
