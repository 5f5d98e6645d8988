/* The crossed checks: a block from each call that allocates (a maker) is given to each call that
 * may resize or free it (a taker). */
#include "commands/check/check_runner.h"
#include "commands/held_block.h"

#include "benchmark/measure/worker/resident.h"

#define MIB ((size_t)1 << 20)

/* These sizes lie at and beside the limits of size classes, pages and the usual mmap thresholds. */
static const size_t sizes[] = {
    0,    1,    7,    8,    9,    15,   16,   17,    24,    31,    32,    40,     48,     63,
    64,   65,   96,   100,  128,  129,  200,  256,   384,   500,   512,   720,    1000,   1024,
    1025, 2048, 3000, 4095, 4096, 4097, 8192, 12289, 32768, 40000, 65537, 131073, 300000, MIB + 1};
static const size_t alignments[] = {8, 16, 32, 64, 128, 256, 512, 1024, 4096, 16384, 2 * MIB};

/* Visits calls of one maker, smallest first. A call of more than a page may cost system calls, so
 * there each size takes some of the alignments. */
static void for_each_call(probe_entry maker, probe_entry taker,
                          void (*visit)(probe_call call, probe_entry taker))
{
    bool is_aligned = entry_takes(maker, 'a');
    size_t ways = is_aligned ? LENGTH(alignments) : entry_takes(maker, 'c') ? 4 : 1;
    for (size_t s = 0; probe_has(maker) && s < LENGTH(sizes); s++) {
        for (size_t way = 0; way < ways; way++) {
            bool is_costly = sizes[s] > 8192 || (is_aligned && alignments[way] > 4096);
            if (!is_costly || way % 4 == s % 4 % ways)
                visit(call_for(maker, sizes[s], alignments[way], 5 * way + s), taker);
        }
    }
}

static void verify_all(const held *blocks, size_t count, probe_call blamed)
{
    for (size_t i = 0; i < count; i++)
        if (blocks[i].block)
            held_verify(&blocks[i], blamed, "another block changed, or was given out again");
}

/* Frees every second block and allocates more. If a free has put a block in the wrong size class,
 * its reuse overwrites a neighbour. */
static void free_among_neighbours(probe_call call, probe_entry taker)
{
    enum { MOST = 8 };
    size_t bytes = call_bytes(call), alignment = call_alignment(call);
    size_t count = bytes + alignment <= 8192 ? MOST : 2;
    held blocks[MOST], later[3 * MOST] = {0};
    for (size_t i = 0; i < count; i++) {
        blocks[i] = held_make(call);
        if (blocks[i].block && entry_is_operator(call.entry))
            held_expect_aligned(&blocks[i]);
        if (blocks[i].block)
            held_mark(&blocks[i], held_usable_size(&blocks[i]));
    }
    verify_all(blocks, count, call);
    probe_call freeing = held_freeing(&blocks[0], taker);
    for (size_t i = 0; i < count; i += 2)
        held_free(&blocks[i], taker);
    verify_all(blocks, count, freeing);
    const size_t nearby[] = {bytes + 1, bytes + 16, 2 * bytes + 1, alignment};
    for (size_t i = 0; i < (count == MOST ? LENGTH(later) : 1); i++)
        later[i] =
            held_make(i % 3 ? call_for(ENTRY_MALLOC, nearby[i / 3 % LENGTH(nearby)], 0, 0) : call);
    verify_all(blocks, count, freeing);
    verify_all(later, LENGTH(later), freeing);
    held_free_all(later, LENGTH(later));
    held_free_all(blocks, count);
}

static bool can_pair(probe_entry maker, probe_entry taker)
{
    return probe_has(maker) && probe_has(taker) && entries[taker].role == ROLE_FREES &&
           (entry_pairs_with(maker, taker) || held_some_free(maker, 0) == taker);
}

static void cross_frees(probe_entry first_maker, probe_entry last_maker, probe_entry first_taker,
                        probe_entry last_taker)
{
    for (probe_entry taker = first_taker; taker <= last_taker; taker++) {
        if (probe_has(taker))
            probe_try((probe_call){taker, .other = entry_takes(taker, 'a') ? 64 : 0});
        for (probe_entry maker = first_maker; maker <= last_maker; maker++)
            if (can_pair(maker, taker))
                for_each_call(maker, taker, free_among_neighbours);
    }
}

void check_free_any(void)
{
    cross_frees(ENTRY_MALLOC, ENTRY_LAST_C_MAKER, ENTRY_FREE, ENTRY_FREE);
}

void check_new_delete(void)
{
    probe_require(ENTRY_NEW, ENTRY_LAST_MAKER, "operator new");
    cross_frees(ENTRY_NEW, ENTRY_LAST_MAKER, ENTRY_FREE, ENTRY_COUNT - 1);
}

static bool resize(held *own, probe_entry resizer, size_t bytes, size_t variety)
{
    if (!held_resize(own, call_for(resizer, bytes, 0, variety)))
        return false;
    held_expect_aligned(own);
    held_usable_size(own);
    return true;
}

/* Each block is resized a second time, which exposes any wrong size that the first resize recorded.
 */
static void resize_and_free(probe_call call, probe_entry resizer, probe_entry taker)
{
    size_t bytes = call_bytes(call);
    const size_t targets[] = {bytes,     bytes + 1,      bytes - 1,
                              bytes / 2, bytes + 24,     bytes + call_alignment(call) / 2 + 8,
                              8,         3 * bytes + 64, bytes + (256 << 10)};
    static size_t turn;
    for (size_t i = 0; i < LENGTH(targets); i++) {
        size_t to = targets[i];
        /* Copying is most of the cost, so only some of the calls make each large change of size. */
        if (to == 0 || to == SIZE_MAX || (to + bytes > 16384 && turn++ % 4))
            continue;
        held blocks[] = {held_make(call), held_make(call), held_make(call)};
        held *own = &blocks[i % 2];
        if (own->block && resize(own, resizer, to, turn + i)) {
            probe_call first = own->call;
            held later = held_make(call_for(ENTRY_MALLOC, to, 0, 0));
            verify_all(blocks, LENGTH(blocks), first);
            if (i % 3 != 2)
                resize(own, resizer, i % 3 ? 2 * to + 16 : to / 3 + 1, i);
            verify_all(&later, 1, own->call);
            verify_all(blocks, LENGTH(blocks), own->call);
            held_free(own, taker);
            held_free(&later, ENTRY_FREE);
        }
        held_free_all(blocks, LENGTH(blocks));
    }
}

static void resize_any(probe_call call, probe_entry resizer)
{
    resize_and_free(call, resizer, ENTRY_FREE);
}

static void resize_and_free_sized(probe_call call, probe_entry resizer)
{
    resize_and_free(call, resizer, ENTRY_FREE_SIZED);
}

static void cross_resizes(probe_entry last_maker, void (*visit)(probe_call, probe_entry))
{
    for (probe_entry resizer = ENTRY_MALLOC; resizer <= ENTRY_LAST_C_MAKER; resizer++)
        for (probe_entry maker = ENTRY_MALLOC; maker <= last_maker; maker++)
            if (entries[resizer].role == ROLE_RESIZES && probe_has(resizer))
                for_each_call(maker, resizer, visit);
}

void check_realloc_any(void)
{
    cross_resizes(ENTRY_LAST_C_MAKER, resize_any);
}

void check_sized_free(void)
{
    probe_require(ENTRY_FREE_SIZED, ENTRY_FREE_ALIGNED_SIZED, "free_sized");
    cross_frees(ENTRY_MALLOC, ENTRY_LAST_C_MAKER, ENTRY_FREE_SIZED, ENTRY_FREE_ALIGNED_SIZED);
    if (probe_has(ENTRY_FREE_SIZED))
        cross_resizes(ENTRY_CALLOC, resize_and_free_sized);
}

/* The allocator's own test refuses some of these sizes at once. Others fail only in the kernel,
 * which is a different path. */
static void fail_and_go_on(probe_call call, probe_entry resizer)
{
    const size_t impossible[] = {SIZE_MAX / 4, SIZE_MAX / 4 * 3, SIZE_MAX};
    static size_t turn;
    held own = held_make(call);
    if (!own.block)
        return;
    /* These products overflow to 0 and to the count. */
    size_t count = (size_t)2 << turn % 62;
    probe_call overflowing = {resizer, SIZE_MAX / count + 1 + turn / 2 % 2, .other = count};
    held_fail_to_resize(&own, resizer == ENTRY_REALLOCARRAY && turn % 2
                                  ? overflowing
                                  : call_for(resizer, impossible[turn % LENGTH(impossible)], 0, 0));
    turn++;
    resize(&own, resizer, 2 * own.marked + 32, 0);
    held_free(&own, ENTRY_FREE);
}

void check_realloc_failed(void)
{
    for (size_t size = 1; size <= PROBE_LARGEST_SIZE / 4; size *= 2) {
        held own = held_make(call_for(ENTRY_MALLOC, size, 0, 0));
        held_fail_to_resize(&own, call_for(ENTRY_REALLOC, SIZE_MAX / 4, 0, 0));
        held_fail_to_resize(&own, call_for(ENTRY_REALLOC, SIZE_MAX / 4 * 3, 0, 0));
        held_free(&own, ENTRY_FREE);
    }
    cross_resizes(ENTRY_LAST_C_MAKER, fail_and_go_on);
}

static held make_large(probe_call call)
{
    held own = held_make(call);
    if (own.block) {
        held_expect_aligned(&own);
        held_usable_size(&own);
    }
    return own;
}

/* Every byte is verified, on the way up to the largest size and down again. */
static void climb_and_descend(void)
{
    held own = held_make(call_for(ENTRY_MALLOC, PROBE_LARGEST_SIZE, 0, 0));
    own.is_dense = true;
    const size_t steps[] = {17 * MIB + 1, 129 * MIB + 4095, 256 * MIB, 65 * MIB + 9, 5 * MIB};
    for (size_t i = 0; i < LENGTH(steps); i++)
        resize(&own, ENTRY_REALLOC, steps[i], 0);
    held_free(&own, ENTRY_FREE);
}

/* Each maker's block is made after a dirty one of its size has been freed. */
static void cross_large(probe_entry maker, size_t bytes, size_t alignment)
{
    static size_t turn;
    for (probe_entry taker = ENTRY_FREE; taker < ENTRY_COUNT; taker++) {
        if (!can_pair(maker, taker))
            continue;
        held dirty = held_make(call_for(ENTRY_MALLOC, bytes, 0, 0));
        held_free(&dirty, ENTRY_FREE);
        held own = make_large(call_for(maker, bytes, alignment, turn++));
        held_free(&own, taker);
    }
}

static void resize_large(probe_entry maker, probe_entry resizer, size_t from, size_t to)
{
    static size_t turn;
    held own = make_large(call_for(maker, from, turn++ % 2 ? 4096 : 2 * MIB, 5));
    if (own.block && from > to)
        held_fail_to_resize(&own, call_for(resizer, SIZE_MAX / 4, 0, 0));
    if (own.block)
        resize(&own, resizer, to, 3);
    held_free(&own, held_some_free(own.call.entry, turn / 2));
}

/* Past 32 bits, where a size may be cut short. We touch little but its two ends, and resize it
 * only downwards, since a copy of it all would take gigabytes. */
static void try_giant_block(void)
{
    probe_call call = {ENTRY_MALLOC, .size = ((size_t)4 << 30) + 4096};
    probe_shared->holds = HOLDS_GIANT_BLOCK;
    held giant = {call, .block = probe_try(call)};
    volatile uint8_t *block = giant.block;
    if (!block) {
        probe_differs("it refuses 4 GiB on this machine");
        return;
    }
    held_usable_size(&giant);
    block[0] = block[call.size - 1] = 1;
    held_mark(&giant, (size_t)2 * PROBE_LARGEST_SIZE);
    held_resize(&giant, call_for(ENTRY_REALLOC, giant.marked, 0, 0));
    held_free(&giant, ENTRY_FREE);
}

void check_large_blocks(void)
{
    probe_shared->holds = HOLDS_LARGE_BLOCKS;
    const size_t large[] = {8 * MIB + 1, 24 * MIB, 64 * MIB - 1, 256 * MIB};
    for (size_t i = 0; i < LENGTH(large); i++)
        for (probe_entry maker = ENTRY_MALLOC; maker <= ENTRY_LAST_MAKER; maker++)
            cross_large(maker, large[i], (size_t)64 << (5 * i));
    for (probe_entry maker = ENTRY_MALLOC; maker <= ENTRY_LAST_C_MAKER; maker++) {
        probe_entry other = probe_has(ENTRY_REALLOCARRAY) ? ENTRY_REALLOCARRAY : ENTRY_REALLOC;
        if (!probe_has(maker))
            continue;
        resize_large(maker, ENTRY_REALLOC, 5 * MIB + 8, 12 * MIB);
        resize_large(maker, maker % 2 ? ENTRY_REALLOC : other, 33 * MIB + 8, 256 * MIB);
        resize_large(maker, maker % 2 ? other : ENTRY_REALLOC, 256 * MIB, 17 * MIB + 8);
        /* So small a change may be made in place. Each is tried with both alignments. */
        for (int i = 0; i < 4; i++)
            resize_large(maker, ENTRY_REALLOC, 6 * MIB + 8, i < 2 ? 5 * MIB : 6 * MIB + 72);
    }
    climb_and_descend();
    try_giant_block();
}

/* Memory has come back once an address is given again. A quarantine delays that, and some
 * allocators never reuse an address, so it is lost only while the process keeps growing. */
static void expect_return(probe_call call, probe_call taking)
{
    enum { STEP = 32 << 20, MOST_STEPS = 12, SLOTS = 1021 };
    const void *seen[SLOTS] = {0};
    size_t each = call_bytes(call) + 16;
    probe_call blamed = taking;
    for (int step = 0; step < MOST_STEPS; step++) {
        int64_t before = resident_now();
        for (size_t spent = 0; spent < STEP; spent += each) {
            held own = held_make(call);
            own.is_dense = true;
            if (own.marked > PROBE_LARGEST_SIZE)
                held_mark(&own, own.marked);
            const void **slot = &seen[(uintptr_t)own.block % SLOTS];
            bool is_back = *slot == own.block;
            *slot = *slot ? *slot : own.block;
            blamed = entries[taking.entry].role == ROLE_FREES
                         ? held_freeing(&own, taking.entry)
                         : call_on(taking, own.block, own.call);
            void *left = probe_try(blamed);
            if (entries[taking.entry].role == ROLE_RESIZES)
                probe_free(left);
            if (is_back)
                return;
        }
        if (resident_now() - before < STEP / 2)
            return;
    }
    probe_broken(blamed,
                 "the block is not freed: repeating this took over %d MiB, and reused none of it",
                 MOST_STEPS * (STEP >> 20));
}

void check_memory_returns(void)
{
    const size_t tried[] = {200, 3000, 70000, 3 * MIB};
    for (size_t s = 0; s < LENGTH(tried); s++) {
        for (probe_entry maker = ENTRY_MALLOC; maker <= ENTRY_LAST_MAKER; maker++) {
            probe_call call = call_for(maker, tried[s], 128, 2);
            const size_t targets[] = {0, tried[s] / 4, tried[s] + tried[s] / 4};
            for (probe_entry taker = ENTRY_MALLOC; probe_has(maker) && taker < ENTRY_COUNT;
                 taker++) {
                bool resizes = entries[taker].role == ROLE_RESIZES && probe_has(taker) &&
                               entry_pairs_with(maker, taker);
                if (can_pair(maker, taker))
                    expect_return(call, (probe_call){.entry = taker});
                for (size_t t = 0; resizes && t < LENGTH(targets); t++)
                    expect_return(call, call_for(taker, targets[t], 0, 0));
            }
        }
    }
    /* A leak of so large a block shows in RSS only if it is filled, which is slow. So only one
     * maker of each kind is tried. */
    const probe_entry makers[] = {ENTRY_MALLOC, ENTRY_ALIGNED_ALLOC, ENTRY_NEW};
    for (size_t m = 0; m < LENGTH(makers); m++)
        for (probe_entry taker = ENTRY_FREE; taker < ENTRY_COUNT; taker++)
            if (can_pair(makers[m], taker))
                expect_return(call_for(makers[m], 33 * MIB, 128, 0), (probe_call){.entry = taker});
}
