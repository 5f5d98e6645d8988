/* glibc's heaps, known by their shape: libc's own calls to the kernel cannot be followed.
 *
 * A heap is a run of chunks. Each starts with two words, of which the second is its size, and its
 * block reaches one word into the next chunk. Bit 0 of a size says that the chunk before is in use.
 * Chunks that memsys did not see being allocated can hold pointers too. */
#include "profile/scan/target.h"

#include <stdlib.h>

enum {
    WORD = sizeof(uint64_t),
    HEADER = 2 * WORD,
    AFTER_ONE_IN_USE = 1,
    MAPPED_ALONE = 2,
    FLAGS = 7,
    CONVINCING_RUN = 16,
    /* The heaps of arenas other than the first. Each starts with its arena, the heap before it, its
     * size and how much of it is writable. The arena follows the header of its first heap. */
    HEAP_ALIGNMENT = 64 << 20,
    HEAP_HEADER = 48,
    /* An arena holds its fast bins, two more words, and a pair of words for each other bin. */
    FAST_BINS = 10,
    FAST_BINS_TO_LAST_BIN = (FAST_BINS + 2 + 2 * 126) * WORD,
    LARGEST_FAST_CHUNK = 176,
    LINK_MASK_SHIFT = 12 /* a link is XORed with its own address, shifted */
};

/* A chunk in a fast bin looks as if it were in use, and has the mark only if a thread that ended
 * had it in its cache. */
typedef struct small_chunk {
    uint64_t start, next; /* `next` if it is in a fast bin */
    uint32_t size;
    bool is_marked, is_in_bin;
} small_chunk;

typedef struct walker {
    memsys_target *target;
    size_t tracked, next_tracked; /* among the graph's nodes */
    MEMSYS_LIST(small_chunk) small;
    MEMSYS_LIST(uint64_t) fast_bins; /* the first chunk of each */
} walker;

/* 0 if there is no chunk. */
static uint64_t size_at(memsys_target *target, uint64_t chunk, uint64_t end)
{
    uint64_t word = chunk + HEADER <= end ? memsys_target_word(target, chunk + WORD) : 0;
    uint64_t size = word & ~(uint64_t)FLAGS;
    return !(word & MAPPED_ALONE) && size % HEADER == 0 && size <= end - chunk ? size : 0;
}

/* The last chunk ends with a page, or just before for a mark. */
static bool ends_a_run(uint64_t address)
{
    return (address + HEADER) % MEMSYS_TARGET_PAGE <= HEADER;
}

static bool starts_a_run(memsys_target *target, uint64_t chunk, uint64_t end)
{
    if (!(memsys_target_word(target, chunk + WORD) & AFTER_ONE_IN_USE))
        return false;
    size_t count = 0;
    for (uint64_t size; count < CONVINCING_RUN && (size = size_at(target, chunk, end)); count++)
        chunk += size;
    return count == CONVINCING_RUN || (count > 1 && ends_a_run(chunk));
}

static bool holds_tracked(walker *state, memsys_range block)
{
    const memsys_node *nodes = state->target->graph.nodes.items;
    while (state->next_tracked < state->tracked && nodes[state->next_tracked].start < block.start)
        state->next_tracked++;
    return state->next_tracked < state->tracked && nodes[state->next_tracked].start < block.end;
}

static void add_foreign(memsys_target *target, uint64_t chunk, uint64_t size)
{
    memsys_list_push(&target->graph.nodes,
                     (&(memsys_node){.start = chunk + HEADER, .end = chunk + size + WORD}));
}

/* Returns where the run ends. A chunk in a thread's cache looks as if it were in use. */
static uint64_t walk_run(walker *state, uint64_t chunk, uint64_t end)
{
    memsys_target *target = state->target;
    for (uint64_t size; (size = size_at(target, chunk, end)); chunk += size) {
        memsys_range block = {chunk + HEADER, chunk + size + WORD};
        if (size == HEADER || holds_tracked(state, block))
            continue;
        uint64_t next = memsys_target_word(target, block.start) ^ block.start >> LINK_MASK_SHIFT;
        uint64_t mark = memsys_target_word(target, block.start + WORD);
        bool is_marked = mark && mark == target->guide.freed_mark;
        if (block.end > end || !(memsys_target_word(target, block.end) & AFTER_ONE_IN_USE))
            continue;
        if (size <= LARGEST_FAST_CHUNK && next % HEADER == 0)
            memsys_list_push(&state->small,
                             (&(small_chunk){chunk, next, (uint32_t)size, is_marked, false}));
        else if (!is_marked)
            add_foreign(target, chunk, size);
    }
    return chunk;
}

/* Between the runs lies what others took with sbrk, or a chunk that a thread was in the middle of.
 */
static void walk(walker *state, memsys_range heap)
{
    memsys_target *target = state->target;
    for (uint64_t at = heap.start; at < heap.end;) {
        if (memsys_target_is_allocator_page(target, at) || !memsys_target_page(target, at)) {
            at = (at | (MEMSYS_TARGET_PAGE - 1)) + 1;
        } else if (starts_a_run(target, at, heap.end)) {
            memsys_range run = {at, walk_run(state, at, heap.end)};
            memsys_list_push(&target->heaps, &run);
            at = run.end;
        } else {
            at += HEADER;
        }
    }
}

/* An empty bin points twice to just before itself, and an arena's last bin is never used. Returns
 * the last such pair in the range, or 0. */
static uint64_t find_last_bin(memsys_target *target, memsys_range range)
{
    uint64_t last = 0;
    for (uint64_t at = range.start; at + HEADER <= range.end; at += WORD)
        if (memsys_target_word(target, at) == at - HEADER &&
            memsys_target_word(target, at + WORD) == at - HEADER)
            last = at;
    return last;
}

static void note_arena_in(walker *state, memsys_range range)
{
    uint64_t last = find_last_bin(state->target, range), first_chunks[FAST_BINS];
    if (last && memsys_target_read(state->target, last - FAST_BINS_TO_LAST_BIN, first_chunks,
                                   sizeof first_chunks))
        memsys_list_append(&state->fast_bins, first_chunks, FAST_BINS);
}

static int by_start(const void *start, const void *item)
{
    uint64_t wanted = *(const uint64_t *)start, found = ((const small_chunk *)item)->start;
    return (wanted > found) - (wanted < found);
}

/* Only chunks in use count: otherwise a dangling pointer to a freed block would keep all that the
 * block pointed to. */
static void add_small_in_use(walker *state)
{
    memsys_target *target = state->target;
    target->graph.nodes.failed |=
        state->small.failed || state->fast_bins.failed || !memsys_list_sort(&state->small);
    for (size_t i = 0; i < state->fast_bins.count && state->small.count; i++) {
        small_chunk *chunk;
        for (const uint64_t *link = &state->fast_bins.items[i];
             (chunk =
                  bsearch(link, state->small.items, state->small.count, sizeof *chunk, by_start)) &&
             !chunk->is_in_bin;
             link = &chunk->next)
            chunk->is_in_bin = true;
    }
    for (size_t i = 0; i < state->small.count; i++)
        if (!state->small.items[i].is_marked && !state->small.items[i].is_in_bin)
            add_foreign(target, state->small.items[i].start, state->small.items[i].size);
}

static void walk_if_heap(walker *state, uint64_t start, uint64_t end)
{
    memsys_target *target = state->target;
    const uint64_t *header = memsys_target_page(target, start);
    if (!header || header[0] % HEAP_ALIGNMENT != HEAP_HEADER || header[1] % HEAP_ALIGNMENT ||
        (header[0] == start + HEAP_HEADER) != !header[1] || !header[2] || header[2] > header[3] ||
        header[3] > HEAP_ALIGNMENT || header[3] > end - start)
        return;
    memsys_list_push(&target->heaps, (&(memsys_range){start, start + header[3]}));
    memsys_range heap = {start + HEAP_HEADER, start + header[2]};
    if (!header[1])
        note_arena_in(state, (memsys_range){heap.start, start + MEMSYS_TARGET_PAGE});
    walk(state, heap);
}

void memsys_find_glibc_heaps(memsys_target *target)
{
    walker state = {.target = target, .tracked = target->graph.nodes.count};
    walk(&state, target->break_heap);
    state.next_tracked = 0;
    for (size_t i = 0; i < target->memory.count; i++) {
        memsys_range range = target->memory.items[i], libc = target->guide.libc;
        note_arena_in(&state, (memsys_range){range.start > libc.start ? range.start : libc.start,
                                             range.end < libc.end ? range.end : libc.end});
        for (uint64_t at = (range.start + HEAP_ALIGNMENT - 1) & -(uint64_t)HEAP_ALIGNMENT;
             at < range.end; at += HEAP_ALIGNMENT)
            walk_if_heap(&state, at, range.end);
    }
    add_small_in_use(&state);
    memsys_list_free(&state.small);
    memsys_list_free(&state.fast_bins);
}

/* Its first word is its distance from the start of the mapping. memsys may have put a header of
 * its own before the block, which is as long as the block's alignment at most. */
memsys_range memsys_glibc_mapping_of(memsys_target *target, const memsys_node *block)
{
    uint64_t reach = (block->start & -block->start) + MEMSYS_TARGET_PAGE;
    for (uint64_t back = HEADER; back <= reach && back <= block->start; back += HEADER) {
        uint64_t chunk = (block->start & -(uint64_t)HEADER) - back;
        uint64_t distance = memsys_target_word(target, chunk);
        uint64_t word = memsys_target_word(target, chunk + WORD);
        memsys_range mapping = {chunk - distance, chunk + (word & ~(uint64_t)FLAGS)};
        if ((word & FLAGS) == MAPPED_ALONE && distance <= chunk && mapping.end >= block->end &&
            (mapping.start | mapping.end) % MEMSYS_TARGET_PAGE == 0)
            return mapping;
    }
    return (memsys_range){0};
}

bool memsys_glibc_means_next_chunk(const memsys_node *block, uint64_t pointer)
{
    return pointer != block->start && pointer % HEADER == 0 && block->end - pointer <= WORD;
}
