/* Checks of where blocks lie: alignment, overlap and usable size. */
#include "commands/check/check_runner.h"
#include "commands/held_block.h"
#include "workloads/work.h"

#include <stdlib.h>
#include <unistd.h>

enum { SWEPT_ALIGNMENT = 2 << 20, LARGEST_ALIGNMENT = 256 << 20 };
enum { MIXED_BLOCKS = 2048, MIXED_ROUNDS = 24, MANY_BLOCKS = 150000 };

/* Allocates a block and leaves it unfilled, for a check of addresses alone. */
static held place(probe_call call)
{
    if (call.entry == ENTRY_REALLOC)
        call = call_on(call, probe_malloc(1), call_for(ENTRY_MALLOC, 1, 0, 0));
    return (held){call, .block = probe_get(call)};
}

void check_alignment(void)
{
    const size_t fundamental = _Alignof(max_align_t);
    size_t weakest = fundamental;
    size_t weak_up_to = 0;
    for (size_t size = 1; size; size = probe_next_size(size)) {
        for (probe_entry entry = ENTRY_MALLOC; entry <= ENTRY_LAST_C_MAKER; entry++) {
            if (!probe_has(entry) || (entry > ENTRY_REALLOC && entry != ENTRY_REALLOCARRAY))
                continue;
            held blocks[PROBE_LARGEST_BATCH];
            size_t count = probe_batch(size);
            for (size_t i = 0; i < count; i++) {
                blocks[i] = place(call_for(entry, size, 0, i));
                held_expect_aligned(&blocks[i]);
                while ((uintptr_t)blocks[i].block % weakest)
                    weakest /= 2;
                if ((uintptr_t)blocks[i].block % fundamental)
                    weak_up_to = size;
            }
            held_free_all(blocks, count);
        }
    }
    if (weak_up_to)
        probe_differs("blocks of up to %zu bytes are aligned to %zu, not %zu", weak_up_to, weakest,
                      fundamental);
}

static void try_aligned_batch(probe_call call)
{
    held blocks[PROBE_LARGEST_BATCH];
    size_t count = probe_batch(4 * (call.size + call.other) + 1);
    for (size_t i = 0; i < count; i++) {
        blocks[i] = (held){call, .block = held_try(call)};
        held_expect_aligned(&blocks[i]);
        if (blocks[i].block && call.size)
            blocks[i].block[0] = blocks[i].block[call.size - 1] = 1;
    }
    held_free_all(blocks, count);
}

static bool is_in_sweep(probe_call call, size_t page)
{
    if (call.entry == ENTRY_VALLOC || call.entry == ENTRY_PVALLOC)
        return call.other == page;
    if (call.entry == ENTRY_ALIGNED_ALLOC) /* C11 asks for a whole multiple */
        return call.size % call.other == 0;
    /* Each block with a large alignment may cost system calls, so those get fewer sizes. */
    return call.other <= page || __builtin_popcountll(call.size) == 1 ||
           __builtin_popcountll(call.size - 1) == 1;
}

/* Tries alignments beyond the sweep's, size 0, and for aligned_alloc a size that is no multiple of
 * the alignment. */
static void try_odd_alignments(probe_entry entry)
{
    const size_t sizes[] = {0, 1, 100, 4097, 100000};
    size_t least = entry == ENTRY_POSIX_MEMALIGN ? sizeof(void *) : 1;
    for (size_t alignment = least; alignment <= LARGEST_ALIGNMENT; alignment *= 2)
        for (size_t i = 0; i < LENGTH(sizes); i++)
            try_aligned_batch((probe_call){entry, sizes[i], .other = alignment});
    /* This alignment is impossible, so a block means that the allocator dropped its upper bits. */
    held far = {{entry, 1, .other = SIZE_MAX / 4 + 1}, .block = NULL};
    far.block = probe_try(far.call);
    held_expect_aligned(&far);
    /* Since C17, aligned_alloc must survive one that is no power of two. glibc 2.36 rounds it up.
     */
    for (size_t alignment = 3; entry == ENTRY_ALIGNED_ALLOC && alignment < 16384; alignment *= 8) {
        held odd = {{entry, 2 * alignment, .other = alignment}, .block = NULL};
        if ((odd.block = probe_try(odd.call)))
            held_mark(&odd, held_usable_size(&odd));
        held_free(&odd, ENTRY_FREE);
    }
}

void check_aligned_calls(void)
{
    probe_require(ENTRY_POSIX_MEMALIGN, ENTRY_PVALLOC, "aligned call");
    size_t page = (size_t)getpagesize();
    for (size_t size = 1; size; size = probe_next_size(size))
        for (size_t alignment = sizeof(void *); alignment <= SWEPT_ALIGNMENT; alignment *= 2)
            for (probe_entry entry = ENTRY_POSIX_MEMALIGN; entry <= ENTRY_PVALLOC; entry++) {
                probe_call call = {entry, size, .other = alignment};
                if (probe_has(entry) && is_in_sweep(call, page))
                    try_aligned_batch(call);
            }
    probe_shared->holds = HOLDS_LARGE_BLOCKS;
    for (probe_entry entry = ENTRY_POSIX_MEMALIGN; entry <= ENTRY_MEMALIGN; entry++)
        if (probe_has(entry))
            try_odd_alignments(entry);
}

static int by_address(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const held *)a)->block;
    uintptr_t right = (uintptr_t)((const held *)b)->block;
    return (left > right) - (left < right);
}

static void expect_apart(held *blocks, size_t count)
{
    qsort(blocks, count, sizeof *blocks, by_address);
    for (size_t i = 1; i < count; i++) {
        char text[PROBE_TEXT];
        const held *lower = &blocks[i - 1];
        if ((uintptr_t)lower->block + call_bytes(lower->call) > (uintptr_t)blocks[i].block)
            probe_broken(blocks[i].call, "%p lies inside the live block %p, from %s",
                         (void *)blocks[i].block, (void *)lower->block,
                         call_spell(lower->call, text));
    }
}

static held make_at_random(uint64_t *state)
{
    uint64_t random = work_random(state);
    size_t size = 1 + (random & 0xffffffff) % ((size_t)8 << work_below(random, 12));
    size_t alignment = (size_t)16 << work_below(work_random(state), 6);
    size_t variety = work_random(state) >> 32;
    return held_make(call_for(held_some_maker(work_random(state) >> 32), size, alignment, variety));
}

static void replace_at_random(held *own, uint64_t *state)
{
    size_t variety = work_random(state) >> 32;
    if (variety % 4 == 0 && !entry_is_operator(own->call.entry)) {
        held_resize(own, call_for(ENTRY_REALLOC, 1 + variety / 4 % (2 * own->marked), 0, 0));
        return;
    }
    held_free(own, held_some_free(own->call.entry, variety / 4));
    *own = make_at_random(state);
}

/* Addresses show blocks that overlap each other, and contents one that overlaps the allocator's
 * own bookkeeping. */
void check_overlap(void)
{
    held *blocks = probe_records(MANY_BLOCKS * sizeof *blocks);
    for (size_t size = 1; size; size = probe_next_size(size)) {
        /* The count varies, so that some batches need more blocks than earlier ones have freed in
         * their size class. */
        size_t count = probe_batch(size) + size % 4;
        for (size_t i = 0; i < count; i++)
            blocks[i] = place(call_for(ENTRY_MALLOC, size, 0, 0));
        expect_apart(blocks, count);
        held_free_all(blocks, count);
    }
    uint64_t state = 1;
    for (size_t i = 0; i < MIXED_BLOCKS; i++)
        blocks[i] = make_at_random(&state);
    for (int round = 0; round < MIXED_ROUNDS; round++) {
        expect_apart(blocks, MIXED_BLOCKS);
        for (held *each = blocks; each < blocks + MIXED_BLOCKS; each++) {
            held_verify(each, each->call, "the block changed while others came and went");
            if (work_below(work_random(&state), 2))
                replace_at_random(each, &state);
        }
    }
    held_free_all(blocks, MIXED_BLOCKS);
    /* So many blocks of one size class overflow an index that is too narrow. */
    for (size_t i = 0; i < MANY_BLOCKS; i++)
        blocks[i] = held_make(call_for(ENTRY_MALLOC, 16, 0, 0));
    for (size_t i = 0; i < MANY_BLOCKS; i++)
        held_verify(&blocks[i], blocks[i].call, "the block changed among very many");
    held_free_all(blocks, MANY_BLOCKS);
}

static void use_all_usable_bytes(probe_call call)
{
    held blocks[PROBE_LARGEST_BATCH];
    size_t usable[PROBE_LARGEST_BATCH];
    size_t count = probe_batch(call.size);
    for (size_t i = 0; i < count; i++) {
        blocks[i] = place(call);
        usable[i] = held_usable_size(&blocks[i]);
    }
    for (size_t i = 0; i < count; i++)
        held_mark(&blocks[i], usable[i]);
    for (size_t i = 0; i < count; i++) {
        held_verify(&blocks[i], call, "writing all the usable bytes of one block changed another");
        if (held_usable_size(&blocks[i]) != usable[i])
            probe_broken(call, "the usable size was %zu, and writing so many bytes changed it",
                         usable[i]);
    }
    held_free_all(blocks, count);
}

void check_usable_size(void)
{
    probe_require(ENTRY_USABLE_SIZE, ENTRY_USABLE_SIZE, entries[ENTRY_USABLE_SIZE].symbol);
    for (size_t size = 1; size; size = probe_next_size(size)) {
        use_all_usable_bytes(call_for(ENTRY_MALLOC, size, 0, 0));
        if (probe_has(ENTRY_POSIX_MEMALIGN) && size <= 65536)
            use_all_usable_bytes(call_for(ENTRY_POSIX_MEMALIGN, size, 64, 0));
    }
    size_t of_nothing = probe_usable_size((probe_call){0});
    if (of_nothing)
        probe_differs("the usable size of NULL is %zu, not 0", of_nothing);
}
