/* Memory is read once, in order of address: first the blocks, for the pointers between them, and
 * then the roots. So a long list costs no more than a wide tree. */
#include "profile/scan/target.h"

#include "base/allocator_pages.h"
#include "base/pages.h"
#include "profile/analyse/snapshot.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The file that `exec` shares with the shim. */
#define SHARED_SEGMENT "/memfd:memsys-"

enum { WORD = sizeof(uint64_t), PAGE = MEMSYS_TARGET_PAGE };

static void add_mapping(const memsys_mapping *mapping, void *context)
{
    memsys_target *target = context;
    bool is_kernels = strncmp(mapping->name, "[v", 2) == 0;
    if (!mapping->is_readable || (mapping->has_file && !mapping->is_writable) || is_kernels ||
        strncmp(mapping->name, SHARED_SEGMENT, strlen(SHARED_SEGMENT)) == 0)
        return;
    memsys_list_push(&target->memory, &mapping->range);
    if (strcmp(mapping->name, "[stack]") == 0)
        target->first_stack = mapping->range;
    if (strcmp(mapping->name, "[heap]") == 0) {
        target->break_heap.start = target->break_heap.start ?: mapping->range.start;
        target->break_heap.end = mapping->range.end;
    }
}

static memsys_scan_outcome read_layout(memsys_target *target)
{
    char folder[32] = "/proc/self", path[48];
    if (!target->job->caller)
        snprintf(folder, sizeof folder, "/proc/%d", target->reader);
    snprintf(path, sizeof path, "%s/pagemap", folder);
    target->page_map = memsys_open_bare(path);
    snprintf(path, sizeof path, "%s/maps", folder);
    if (!memsys_mappings_each(path, add_mapping, target))
        return MEMSYS_SCAN_NO_PROC;
    memsys_find_dead_stacks(target);
    return memsys_ranges_tidy(&target->memory) && memsys_ranges_tidy(&target->dead)
               ? MEMSYS_SCAN_DONE
               : MEMSYS_SCAN_NO_MEMORY;
}

static void add_block(const memsys_stored_block *block, void *context)
{
    memsys_target *target = context;
    const memsys_allocation *allocation = &block->allocation;
    if (allocation->address & MEMSYS_OBJECT_BIT)
        return;
    size_t offset = (size_t)((const char *)block - (const char *)target->job->store);
    bool is_judged = block->mark && allocation->stack != MEMSYS_INHERITED;
    memsys_node node = {.start = allocation->address,
                        .end = allocation->address + allocation->size + allocation->slack,
                        .record = is_judged ? (uint32_t)(offset / MEMSYS_STORE_UNIT) : 0};
    memsys_list_push(&target->graph.nodes, &node);
}

static void add_inherited(memsys_target *target)
{
    memsys_range blocks[256];
    for (uint64_t done = 0, count; (count = target->guide.inherited_count - done); done += count) {
        count = count < 256 ? count : 256;
        if (!memsys_target_read(target, target->guide.inherited + done * sizeof *blocks, blocks,
                                count * sizeof *blocks))
            return;
        for (size_t i = 0; i < count; i++)
            memsys_list_push(&target->graph.nodes,
                             (&(memsys_node){.start = blocks[i].start, .end = blocks[i].end}));
    }
}

/* A block anywhere else means a heap that would be taken for a root, and so hide every leak. */
static memsys_scan_outcome account_for_blocks(memsys_target *target)
{
    memsys_ranges alone = {0};
    bool is_known = true;
    for (size_t i = 0; i < target->graph.nodes.count && is_known; i++) {
        const memsys_node *node = &target->graph.nodes.items[i];
        if (!node->record || memsys_ranges_next(&target->heaps, node->start).start <= node->start ||
            memsys_target_is_allocator_page(target, node->start))
            continue;
        memsys_range mapping = memsys_glibc_mapping_of(target, node);
        memsys_list_push(&alone, &mapping);
        is_known = mapping.end;
    }
    memsys_list_append(&target->heaps, alone.items, alone.count);
    target->heaps.failed |= alone.failed;
    memsys_list_free(&alone);
    return is_known ? MEMSYS_SCAN_DONE : MEMSYS_SCAN_STRANGE_HEAP;
}

static memsys_scan_outcome find_blocks(memsys_target *target)
{
    const memsys_scan_job *job = target->job;
    if (job->store->dropped_blocks)
        return MEMSYS_SCAN_UNSEEN_BLOCKS;
    memsys_snapshot_each_block(
        &(memsys_snapshot_source){.store = job->store, .store_size = job->store_size}, add_block,
        target);
    if (!memsys_list_sort(&target->graph.nodes))
        return MEMSYS_SCAN_NO_MEMORY;
    memsys_find_glibc_heaps(target);
    add_inherited(target);
    if (!memsys_ranges_tidy(&target->heaps) || !memsys_graph_index(&target->graph))
        return MEMSYS_SCAN_NO_MEMORY;
    return account_for_blocks(target);
}

static void follow_root(memsys_target *target, uint64_t pointer, bool is_libcs)
{
    memsys_graph *graph = &target->graph;
    uint32_t node = memsys_graph_find(graph, pointer);
    if (node != MEMSYS_NO_NODE &&
        !(is_libcs && memsys_glibc_means_next_chunk(&graph->nodes.items[node], pointer)))
        memsys_graph_root(graph, node);
}

/* The words are those of the block `from`, or of a root if that is MEMSYS_NO_NODE. */
static void follow_words(memsys_target *target, uint64_t start, uint64_t end, uint32_t from)
{
    memsys_graph *graph = &target->graph;
    for (uint64_t at = (start + WORD - 1) & -(uint64_t)WORD, stop; at + WORD <= end; at = stop) {
        stop = (at | (PAGE - 1)) + 1;
        const uint64_t *page = from == MEMSYS_NO_NODE && memsys_target_is_allocator_page(target, at)
                                   ? NULL
                                   : memsys_target_page(target, at);
        for (; page && at < stop && at + WORD <= end; at += WORD) {
            uint64_t pointer = page[at % PAGE / WORD];
            uint32_t to;
            if (pointer - graph->start >= graph->size)
                continue;
            if (from == MEMSYS_NO_NODE)
                follow_root(target, pointer, memsys_range_holds(target->guide.libc, at));
            else if ((to = memsys_graph_find(graph, pointer)) != MEMSYS_NO_NODE)
                memsys_graph_link(graph, from, to);
        }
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

static bool follow_pointers(memsys_target *target)
{
    for (uint32_t i = 0; i < target->graph.nodes.count; i++) {
        const memsys_node *node = &target->graph.nodes.items[i];
        if (node->end <= UINT64_C(1) << MEMSYS_ADDRESS_BITS)
            follow_except(target, (memsys_range){node->start, node->end}, &target->dead, i);
    }
    memsys_list_append(&target->heaps, target->dead.items, target->dead.count);
    if (!memsys_ranges_tidy(&target->heaps))
        return false;
    /* The scanner's own lists are allocator pages, and from here on they stay where they are. */
    target->page_bits_number = target->window_number = 0;
    for (size_t i = 0; i < target->memory.count; i++)
        follow_except(target, target->memory.items[i], &target->heaps, MEMSYS_NO_NODE);
    for (size_t i = 0; i < target->registers.count; i++)
        follow_root(target, target->registers.items[i], false);
    return true;
}

static memsys_allocation *allocation_of(const memsys_node *node, const memsys_scan_job *job)
{
    return &((memsys_stored_block *)memsys_store_at(job->store, node->record))->allocation;
}

/* Stacks are stored in the order of their first use, which is the same on every allocator. */
static uint64_t rank_of(const memsys_node *node, const void *job)
{
    return allocation_of(node, job)->stack;
}

static memsys_scan_outcome judge(memsys_target *target)
{
    memsys_graph *graph = &target->graph;
    if (!follow_pointers(target) || !memsys_graph_judge(graph, rank_of, target->job))
        return MEMSYS_SCAN_NO_MEMORY;
    /* Had the process been killed meanwhile, all would seem lost. */
    if (!memsys_target_read(target, target->job->guide, &target->guide, sizeof target->guide))
        return MEMSYS_SCAN_NOT_MADE;
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i].record)
            allocation_of(&graph->nodes.items[i], target->job)->kind = graph->kinds.items[i];
    return MEMSYS_SCAN_DONE;
}

static memsys_scan_outcome read_guide(memsys_target *target)
{
    if (!memsys_target_read(target, target->job->guide, &target->guide, sizeof target->guide))
        return MEMSYS_SCAN_UNREADABLE;
    uint8_t has_gaps = 0;
    memsys_target_read(
        target, target->guide.allocator_pages + offsetof(memsys_allocator_pages_map, has_gaps),
        &has_gaps, sizeof has_gaps);
    uint64_t obstacle = target->guide.obstacle;
    return obstacle > MEMSYS_SCAN_DONE ? (memsys_scan_outcome)(obstacle % MEMSYS_SCAN_OUTCOMES)
           : has_gaps                  ? MEMSYS_SCAN_STRANGE_HEAP
                                       : MEMSYS_SCAN_DONE;
}

memsys_scan_outcome memsys_scan(const memsys_scan_job *job)
{
    static memsys_scan_outcome (*const steps[])(memsys_target *) = {
        memsys_threads_stop, read_guide, read_layout, find_blocks, judge};
    memsys_target *target = memsys_pages_map(sizeof *target);
    if (!target)
        return MEMSYS_SCAN_NO_MEMORY;
    target->job = job;
    target->reader = job->caller ? (pid_t)syscall(SYS_getpid) : job->pid;
    target->page_map = -1;
    memsys_scan_outcome outcome = MEMSYS_SCAN_DONE;
    for (size_t i = 0; i < sizeof steps / sizeof *steps && outcome == MEMSYS_SCAN_DONE; i++)
        outcome = steps[i](target);
    memsys_threads_release(target);
    if (target->page_map >= 0)
        syscall(SYS_close, target->page_map);
    memsys_list_free(&target->memory);
    memsys_list_free(&target->dead);
    memsys_list_free(&target->heaps);
    memsys_graph_free(&target->graph);
    memsys_pages_unmap(target, sizeof *target);
    return outcome;
}
