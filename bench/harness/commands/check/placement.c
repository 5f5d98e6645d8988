/* Checks of where blocks lie: alignment, overlap and usable size. */
#include "base/pattern.h"
#include "commands/check/checks.h"
#include "commands/check/probe.h"
#include "workloads/work.h"

#include <stdlib.h>
#include <unistd.h>

enum { LARGEST_ALIGNMENT = 2 << 20, MIXED_BLOCKS = 2048, MIXED_ROUNDS = 24 };

typedef struct placed {
    probe_call call;
    uint8_t *block;
    uint64_t key;
} placed;

static void expect_aligned(probe_call call, const void *block, size_t alignment)
{
    if ((uintptr_t)block % alignment)
        probe_broken(call, "%p is not aligned to %zu: it is %zu bytes past", block, alignment,
                     (size_t)((uintptr_t)block % alignment));
}

static void free_all(const placed *blocks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        probe_free(blocks[i].block);
}

static probe_call plain_call(probe_entry entry, size_t size)
{
    return (probe_call){entry, size, 1, entry == ENTRY_REALLOC ? probe_malloc(1) : NULL};
}

/* C23 asks only for the alignment of an object that fits in the block. */
void check_alignment(void)
{
    const size_t fundamental = _Alignof(max_align_t);
    size_t weakest = fundamental;
    size_t weak_up_to = 0;
    for (size_t size = 1; size; size = probe_next_size(size)) {
        size_t needed = fundamental;
        while (needed > size)
            needed /= 2;
        for (probe_entry entry = ENTRY_MALLOC; entry <= ENTRY_REALLOC; entry++) {
            placed blocks[PROBE_LARGEST_BATCH];
            size_t count = probe_batch(size);
            for (size_t i = 0; i < count; i++) {
                probe_call call = plain_call(entry, size);
                blocks[i].block = probe_get(call);
                expect_aligned(call, blocks[i].block, needed);
                while ((uintptr_t)blocks[i].block % weakest)
                    weakest /= 2;
                if ((uintptr_t)blocks[i].block % fundamental)
                    weak_up_to = size;
            }
            free_all(blocks, count);
        }
    }
    if (weak_up_to)
        probe_differs("blocks of up to %zu bytes are aligned to %zu, not %zu", weak_up_to, weakest,
                      fundamental);
}

/* Returns false if it was refused, which is permitted only beyond the page size. */
static bool try_aligned_batch(probe_call call, size_t page)
{
    placed blocks[PROBE_LARGEST_BATCH];
    size_t wanted = probe_batch(4 * (call.size + call.other));
    size_t count = 0;
    for (; count < wanted; count++) {
        uint8_t *block = call.other <= page ? probe_get(call) : probe_try(call);
        if (!block)
            break;
        expect_aligned(call, block, call.other);
        block[0] = block[call.size - 1] = 1;
        blocks[count].block = block;
    }
    free_all(blocks, count);
    return count == wanted;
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

void check_aligned_calls(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t refused = SIZE_MAX;
    bool any = false;
    for (size_t size = 1; size; size = probe_next_size(size))
        for (size_t alignment = sizeof(void *); alignment <= LARGEST_ALIGNMENT; alignment *= 2)
            for (probe_entry entry = ENTRY_POSIX_MEMALIGN; entry <= ENTRY_PVALLOC; entry++) {
                probe_call call = {entry, size, alignment, NULL};
                any |= probe_has(entry);
                if (probe_has(entry) && is_in_sweep(call, page) && !try_aligned_batch(call, page) &&
                    alignment < refused)
                    refused = alignment;
            }
    if (!any)
        probe_absent("aligned call");
    if (refused != SIZE_MAX)
        probe_differs("it refuses an alignment of %zu", refused);
}

static int by_address(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const placed *)a)->block;
    uintptr_t right = (uintptr_t)((const placed *)b)->block;
    return (left > right) - (left < right);
}

static void expect_apart(placed *blocks, size_t count)
{
    qsort(blocks, count, sizeof *blocks, by_address);
    for (size_t i = 1; i < count; i++) {
        char text[PROBE_TEXT];
        const placed *lower = &blocks[i - 1];
        if ((uintptr_t)lower->block + lower->call.size > (uintptr_t)blocks[i].block)
            probe_broken(blocks[i].call, "%p lies inside the live block %p, from %s",
                         (void *)blocks[i].block, (void *)lower->block,
                         probe_spell(lower->call, text));
    }
}

static placed place_at_random(uint64_t *state)
{
    uint64_t random = work_random(state);
    size_t size = 1 + (random & 0xffffffff) % ((size_t)8 << work_below(random, 12));
    probe_entry entry = (probe_entry)(ENTRY_MALLOC + work_below(work_random(state), 4));
    probe_call call = plain_call(probe_has(entry) ? entry : ENTRY_MALLOC, size);
    if (call.entry == ENTRY_POSIX_MEMALIGN)
        call.other = (size_t)16 << work_below(work_random(state), 6);
    placed made = {call, probe_get(call), random | 1};
    pattern_fill(made.block, size, made.key);
    return made;
}

/* Addresses show blocks that overlap each other, and contents one that overlaps the allocator's
 * own bookkeeping. */
void check_overlap(void)
{
    static placed blocks[MIXED_BLOCKS];
    for (size_t size = 1; size; size = probe_next_size(size)) {
        size_t count = probe_batch(size);
        for (size_t i = 0; i < count; i++)
            blocks[i] = (placed){plain_call(ENTRY_MALLOC, size), probe_malloc(size), 0};
        expect_apart(blocks, count);
        free_all(blocks, count);
    }
    uint64_t state = 1;
    for (size_t i = 0; i < MIXED_BLOCKS; i++)
        blocks[i] = place_at_random(&state);
    for (int round = 0; round < MIXED_ROUNDS; round++) {
        expect_apart(blocks, MIXED_BLOCKS);
        for (placed *each = blocks; each < blocks + MIXED_BLOCKS; each++) {
            probe_expect(each->call, each->block, each->call.size, each->key,
                         "the block changed while others came and went");
            if (work_below(work_random(&state), 2)) {
                probe_free(each->block);
                *each = place_at_random(&state);
            }
        }
    }
    free_all(blocks, MIXED_BLOCKS);
}

static void use_all_usable_bytes(probe_call call)
{
    uint8_t *blocks[PROBE_LARGEST_BATCH];
    size_t usable[PROBE_LARGEST_BATCH];
    size_t count = probe_batch(call.size);
    for (size_t i = 0; i < count; i++) {
        blocks[i] = probe_get(call);
        usable[i] = probe_usable_size(blocks[i]);
        if (usable[i] < call.size)
            probe_broken(call, "the usable size is only %zu", usable[i]);
    }
    for (size_t i = 0; i < count; i++)
        pattern_fill(blocks[i], usable[i], i + 1);
    for (size_t i = 0; i < count; i++) {
        probe_expect(call, blocks[i], usable[i], i + 1,
                     "writing all the usable bytes of one block changed another");
        if (probe_usable_size(blocks[i]) != usable[i])
            probe_broken(call, "the usable size was %zu, and writing so many bytes changed it",
                         usable[i]);
    }
    for (size_t i = 0; i < count; i++)
        probe_free(blocks[i]);
}

void check_usable_size(void)
{
    if (!probe_has(ENTRY_USABLE_SIZE))
        probe_absent(probe_entry_name(ENTRY_USABLE_SIZE));
    for (size_t size = 1; size; size = probe_next_size(size)) {
        use_all_usable_bytes(plain_call(ENTRY_MALLOC, size));
        if (probe_has(ENTRY_POSIX_MEMALIGN) && size <= 65536)
            use_all_usable_bytes((probe_call){ENTRY_POSIX_MEMALIGN, size, 64, NULL});
    }
    size_t of_nothing = probe_usable_size(NULL);
    if (of_nothing)
        probe_differs("the usable size of NULL is %zu, not 0", of_nothing);
}
