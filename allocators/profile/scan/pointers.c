/* Memory is read once, in order of address: first the blocks, for the pointers between them, and
 * then the roots. So a long list costs no more than a wide tree. */
#include "profile/scan/target.h"

enum { WORD = sizeof(uint64_t), PAGE = MEMSYS_TARGET_PAGE, MALLOC_ALIGNMENT = 2 * WORD };

/* Programs keep counts and types in the bits above these. */
#ifdef __x86_64__
#define ADDRESS_MASK (UINT64_MAX >> 17)
#else
#define ADDRESS_MASK (UINT64_MAX >> 16)
#endif

/* Whose words they are: the number of a block, or one of these. */
#define PROGRAMS_ROOT MEMSYS_NO_NODE
#define LIBCS_ROOT (MEMSYS_NO_NODE - 1)
#define HEAPS_ROOT (MEMSYS_NO_NODE - 2) /* malloc's heap, where its blocks are not all known */

/* malloc points just before each piece of its free memory, and so to the end of the block there.
 * In libc's data such a pointer can also be stale, and lead anywhere into a later block. */
static bool may_be_mallocs(const memsys_node *block, uint64_t pointer, uint32_t from)
{
    return from != PROGRAMS_ROOT && pointer != block->start && pointer % MALLOC_ALIGNMENT == 0 &&
           (from == LIBCS_ROOT || block->end - pointer <= WORD);
}

static inline void follow(memsys_graph *graph, uint64_t word, uint32_t from)
{
    uint64_t pointer = word & ADDRESS_MASK;
    uint32_t to =
        pointer - graph->start < graph->size ? memsys_graph_find(graph, pointer) : MEMSYS_NO_NODE;
    if (to == MEMSYS_NO_NODE)
        return;
    if (from < HEAPS_ROOT)
        memsys_graph_link(graph, from, to);
    else if (!may_be_mallocs(&graph->nodes.items[to], pointer, from))
        memsys_graph_root(graph, to);
}

/* jemalloc looks an address up by the multiple of 1 GiB below it, and leaves that key in a
 * register of a thread that may then sleep for good. It can lie in another block. */
static bool is_allocators_key(memsys_graph *graph, uint64_t word)
{
    if (word % (1 << 30) || word - graph->start >= graph->size)
        return false;
    uint32_t block = memsys_graph_find(graph, word);
    return block != MEMSYS_NO_NODE && graph->nodes.items[block].start != word;
}

static void follow_words(memsys_target *target, uint64_t start, uint64_t end, uint32_t from)
{
    for (uint64_t at = (start + WORD - 1) & -(uint64_t)WORD, stop; at + WORD <= end; at = stop) {
        stop = (at | (PAGE - 1)) + 1;
        const uint64_t *page = memsys_target_page(target, at);
        bool is_libcs = from >= HEAPS_ROOT && memsys_range_holds(target->guide.libc, at);
        for (; page && at < stop && at + WORD <= end; at += WORD)
            follow(&target->graph, page[at % PAGE / WORD], is_libcs ? LIBCS_ROOT : from);
    }
}

static void follow_except(memsys_target *target, memsys_range range, const memsys_ranges *holes,
                          uint32_t from)
{
    while (range.start < range.end) {
        memsys_range hole = memsys_ranges_next(holes, range.start);
        follow_words(target, range.start, hole.start < range.end ? hole.start : range.end, from);
        range.start = hole.end;
    }
}

static void follow_roots_in(memsys_target *target, memsys_range range, const memsys_ranges *holes)
{
    while (range.start < range.end) {
        memsys_range root = memsys_next_root(target, range);
        bool is_heap = !target->guide.heap_pages &&
                       memsys_ranges_next(&target->among_roots, root.start).start < root.end;
        follow_except(target, root, holes, is_heap ? HEAPS_ROOT : PROGRAMS_ROOT);
        range.start = root.end;
    }
}

bool memsys_follow_pointers(memsys_target *target)
{
    memsys_graph *graph = &target->graph;
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        const memsys_node *node = &graph->nodes.items[i];
        if (node->end <= UINT64_C(1) << MEMSYS_ADDRESS_BITS)
            follow_except(target, (memsys_range){node->start, node->end - node->has_end_pointer},
                          &target->dead, i);
    }
    memsys_ranges holes = {0};
    memsys_list_append(&holes, target->among_roots.items, target->among_roots.count);
    memsys_list_append(&holes, target->dead.items, target->dead.count);
    bool has_room = memsys_ranges_tidy(&holes);
    /* The scanner's own lists are allocator pages, and from here on they stay where they are. */
    memsys_target_forget(target);
    for (size_t i = 0; has_room && i < target->memory.count; i++)
        follow_roots_in(target, target->memory.items[i], &holes);
    for (size_t i = 0; i < target->registers.count; i++)
        if (!is_allocators_key(graph, target->registers.items[i]))
            follow(graph, target->registers.items[i], PROGRAMS_ROOT);
    /* Reading these can fill them, so it is done only if it could matter. */
    if (has_room && target->shared.count && !memsys_graph_is_all_reached(graph)) {
        memsys_target_forget(target);
        target->reads_absent = true;
        for (size_t i = 0; i < target->shared.count; i++)
            follow_roots_in(target, target->shared.items[i], &holes);
        target->reads_absent = false;
    }
    memsys_list_free(&holes);
    return has_room;
}
