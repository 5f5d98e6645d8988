/* glibc's heaps, known by their shape: libc's own calls to the kernel cannot be followed.
 *
 * A heap is a run of chunks. Each starts with two words, of which the second is its size, and its
 * block reaches one word into the next chunk. Bit 0 of a size says that the chunk before is in use.
 * Chunks that memsys did not see being allocated can hold pointers too. */
#include "profile/scan/target.h"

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
    HEAP_HEADER = 48
};

typedef struct walker {
    memsys_target *target;
    size_t tracked, next_tracked; /* among the graph's nodes */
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

/* Returns where the run ends. A chunk in a thread's cache looks as if it were in use. */
static uint64_t walk_run(walker *state, uint64_t chunk, uint64_t end)
{
    memsys_target *target = state->target;
    for (uint64_t size; (size = size_at(target, chunk, end)); chunk += size) {
        memsys_range block = {chunk + HEADER, chunk + size + WORD};
        if (size == HEADER || holds_tracked(state, block))
            continue;
        uint64_t mark = memsys_target_word(target, block.start + WORD);
        if ((!mark || mark != target->guide.freed_mark) && block.end <= end &&
            memsys_target_word(target, block.end) & AFTER_ONE_IN_USE)
            memsys_list_push(&target->graph.nodes,
                             (&(memsys_node){.start = block.start, .end = block.end}));
    }
    return chunk;
}

/* Between the runs lies what others took with sbrk, or a chunk that a thread was in the middle of.
 */
static void walk(walker *state, memsys_range heap)
{
    memsys_target *target = state->target;
    for (uint64_t at = heap.start; at < heap.end;) {
        if (memsys_target_is_ground(target, at) || !memsys_target_page(target, at)) {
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

static void walk_if_heap(walker *state, uint64_t start, uint64_t end)
{
    memsys_target *target = state->target;
    const uint64_t *header = memsys_target_page(target, start);
    if (!header || header[0] % HEAP_ALIGNMENT != HEAP_HEADER || header[1] % HEAP_ALIGNMENT ||
        (header[0] == start + HEAP_HEADER) != !header[1] || !header[2] || header[2] > header[3] ||
        header[3] > HEAP_ALIGNMENT || header[3] > end - start)
        return;
    memsys_list_push(&target->heaps, (&(memsys_range){start, start + header[3]}));
    walk(state, (memsys_range){start + HEAP_HEADER, start + header[2]});
}

void memsys_find_glibc_heaps(memsys_target *target)
{
    walker state = {.target = target, .tracked = target->graph.nodes.count};
    walk(&state, target->break_heap);
    state.next_tracked = 0;
    for (size_t i = 0; i < target->memory.count; i++) {
        memsys_range range = target->memory.items[i];
        for (uint64_t at = (range.start + HEAP_ALIGNMENT - 1) & -(uint64_t)HEAP_ALIGNMENT;
             at < range.end; at += HEAP_ALIGNMENT)
            walk_if_heap(&state, at, range.end);
    }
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
