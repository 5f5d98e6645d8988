/* Checks of what blocks hold: calloc's zeros, and what realloc keeps. */
#include "base/pattern.h"
#include "commands/check/checks.h"
#include "commands/check/probe.h"

/* Fresh pages are zero anyway, so each calloc follows the free of a dirty block of its size. */
void check_calloc_zeroes(void)
{
    for (size_t size = 1; size; size = probe_next_size(size)) {
        void *blocks[PROBE_LARGEST_BATCH];
        size_t count = probe_batch(size);
        for (size_t i = 0; i < count; i++)
            blocks[i] = memset(probe_malloc(size), 0xa5, size);
        for (size_t i = 0; i < count; i++)
            probe_free(blocks[i]);
        for (size_t i = 0; i < count; i++) {
            probe_call call = {ENTRY_CALLOC, i % 2 ? 1 : size, i % 2 ? size : 1, NULL};
            blocks[i] = probe_get(call);
            probe_expect(call, blocks[i], size, PATTERN_ZEROS, "reused memory is not zeroed");
        }
        for (size_t i = 0; i < count; i++)
            probe_free(blocks[i]);
    }
}

static void *filled(size_t size, uint64_t key)
{
    void *block = probe_malloc(size);
    pattern_fill(block, size, key);
    return block;
}

/* With a neighbour the block must move, and without one it may stay. Every resize has a key of its
 * own, or what an earlier one left in reused memory would pass for a copy. */
static void resize(size_t from, size_t to, bool with_neighbour)
{
    static uint64_t latest_key;
    uint64_t key = latest_key += 2;
    probe_call call = {ENTRY_REALLOC, to, from, filled(from, key)};
    void *neighbour = with_neighbour ? filled(from, key + 1) : NULL;
    void *block = probe_get(call);
    probe_expect(call, block, from < to ? from : to, key, "the contents were not kept");
    pattern_fill(block, to, key);
    if (neighbour) {
        probe_expect(call, neighbour, from, key + 1, "another block was overwritten");
        probe_free(neighbour);
    }
    probe_free(block);
}

static void resize_over_sweep(bool growing)
{
    for (size_t small = 1; small; small = probe_next_size(small)) {
        const size_t larger[] = {small + 1, small + small / 2 + 8, 4 * small + 64,
                                 small + (256 << 10)};
        /* Copying is most of the cost, so the far steps are taken from some sizes only. */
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

/* One size fails at the allocator's first test of it, and the other only in the kernel. */
void check_realloc_failed(void)
{
    const size_t impossible[] = {SIZE_MAX / 4, SIZE_MAX / 4 * 3};
    for (size_t size = 1; size <= PROBE_LARGEST_SIZE / 4; size *= 2)
        for (size_t i = 0; i < LENGTH(impossible); i++) {
            probe_call call = {ENTRY_REALLOC, impossible[i], size, filled(size, size)};
            if (probe_try(call))
                probe_broken(call, "it succeeded, with a size that no machine has");
            void *others[PROBE_LARGEST_BATCH];
            size_t count = probe_batch(size);
            for (size_t j = 0; j < count; j++)
                if ((others[j] = filled(size, size + 1)) == call.block)
                    probe_broken(call, "it failed, and yet freed the old block");
            probe_expect(call, call.block, size, size, "it failed, and changed the old block");
            for (size_t j = 0; j < count; j++)
                probe_free(others[j]);
            probe_free(call.block);
        }
}
