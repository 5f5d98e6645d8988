#include "profile/scan/target.h"

#include "base/allocator_pages.h"
#include "base/pages.h"
#include "profile/analyse/snapshot.h"

#include <sys/syscall.h>
#include <unistd.h>

static void add_block(const memsys_stored_block *block, void *context)
{
    memsys_target *target = context;
    const memsys_allocation *allocation = &block->allocation;
    if (allocation->address & MEMSYS_OBJECT_BIT)
        return;
    size_t offset = (size_t)((const char *)block - (const char *)target->job->store);
    bool is_judged = block->mark;
    /* With its slack, a block can reach the start of the next. */
    bool has_end_pointer = target->guide.follows_ends && is_judged && !allocation->slack;
    memsys_node node = {.start = allocation->address,
                        .end = allocation->address + allocation->size + allocation->slack +
                               has_end_pointer,
                        .has_end_pointer = has_end_pointer,
                        .record = is_judged ? (uint32_t)(offset / MEMSYS_STORE_UNIT) : 0};
    memsys_list_push(&target->graph.nodes, &node);
}

/* A block on an unmarked page must be malloc's. Any other heap there would be taken for a root with
 * its tables and its free memory, and so hide leaks. */
static memsys_scan_outcome account_for_blocks(memsys_target *target)
{
    target->among_roots.count = 0;
    for (size_t i = 0; i < target->graph.nodes.count; i++) {
        const memsys_node *node = &target->graph.nodes.items[i];
        if (!node->record || memsys_target_is_marked(target, &target->heap_pages, node->start) ||
            memsys_target_is_marked(target, &target->allocator_pages, node->start))
            continue;
        if (!target->guide.uses_malloc && !memsys_range_holds(target->break_heap, node->start))
            return MEMSYS_SCAN_STRANGE_HEAP;
        memsys_list_push(&target->among_roots, (&(memsys_range){node->start, node->end}));
    }
    return memsys_ranges_tidy(&target->among_roots) ? MEMSYS_SCAN_DONE : MEMSYS_SCAN_NO_MEMORY;
}

typedef enum inherited_blocks { NO_INHERITED, WRITTEN_INHERITED, ALL_INHERITED } inherited_blocks;

static memsys_scan_outcome build_graph(memsys_target *target, inherited_blocks wanted)
{
    const memsys_scan_job *job = target->job;
    memsys_graph_free(&target->graph);
    memsys_snapshot_each_block(
        &(memsys_snapshot_source){.store = job->store, .store_size = job->store_size}, add_block,
        target);
    if (wanted != NO_INHERITED)
        memsys_add_inherited(target, wanted == WRITTEN_INHERITED);
    if (!memsys_graph_index(&target->graph))
        return MEMSYS_SCAN_NO_MEMORY;
    memsys_scan_outcome outcome = account_for_blocks(target);
    return outcome != MEMSYS_SCAN_DONE || memsys_follow_pointers(target) ? outcome
                                                                         : MEMSYS_SCAN_NO_MEMORY;
}

/* A forked child reads no more of the inherited heap than its verdict depends on. */
static memsys_scan_outcome find_pointers(memsys_target *target)
{
    if (target->job->store->dropped_blocks)
        return MEMSYS_SCAN_UNSEEN_BLOCKS;
    memsys_scan_outcome outcome = build_graph(target, NO_INHERITED);
    if (outcome != MEMSYS_SCAN_DONE || !target->guide.ancestor ||
        memsys_graph_is_all_reached(&target->graph))
        return outcome;
    outcome = build_graph(target, WRITTEN_INHERITED);
    if (outcome != MEMSYS_SCAN_DONE || !memsys_graph_hangs_on_foreign(&target->graph))
        return outcome;
    return build_graph(target, ALL_INHERITED);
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

/* A block that nothing points to is lost at any address, but a low one may only seem reachable. */
static bool keeps_low_block(const memsys_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count && memsys_is_low(graph->nodes.items[i].start); i++)
        if (graph->nodes.items[i].record && graph->kinds.items[i] == MEMSYS_KIND_REACHABLE)
            return true;
    return false;
}

static memsys_scan_outcome judge(memsys_target *target)
{
    memsys_graph *graph = &target->graph;
    if (!memsys_graph_judge(graph, rank_of, target->job))
        return MEMSYS_SCAN_NO_MEMORY;
    if (keeps_low_block(graph))
        return MEMSYS_SCAN_LOW_HEAP;
    /* Had the process been killed meanwhile, all would seem lost. */
    if (!memsys_target_read(target, target->job->guide, &target->guide, sizeof target->guide))
        return MEMSYS_SCAN_NOT_MADE;
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i].record)
            allocation_of(&graph->nodes.items[i], target->job)->kind = graph->kinds.items[i];
    memsys_store_links(target);
    return MEMSYS_SCAN_DONE;
}

static bool has_gaps(const memsys_target *target, uint64_t map)
{
    uint8_t flag = 0;
    if (map)
        memsys_target_read(target, map + offsetof(memsys_page_map, has_gaps), &flag, sizeof flag);
    return flag;
}

static memsys_scan_outcome read_guide(memsys_target *target)
{
    if (!memsys_target_read(target, target->job->guide, &target->guide, sizeof target->guide))
        return MEMSYS_SCAN_UNREADABLE;
    if (target->job->identity &&
        (target->guide.identity != target->job->identity || target->guide.is_ending))
        return MEMSYS_SCAN_NOT_MADE;
    target->allocator_pages.address = target->guide.allocator_pages;
    target->heap_pages.address = target->guide.heap_pages;
    uint64_t obstacle = target->guide.obstacle;
    return obstacle > MEMSYS_SCAN_DONE ? (memsys_scan_outcome)(obstacle % MEMSYS_SCAN_OUTCOMES)
           : has_gaps(target, target->guide.allocator_pages) ||
                   has_gaps(target, target->guide.heap_pages)
               ? MEMSYS_SCAN_STRANGE_HEAP
               : MEMSYS_SCAN_DONE;
}

memsys_scan_outcome memsys_scan(const memsys_scan_job *job)
{
    static memsys_scan_outcome (*const steps[])(memsys_target *) = {
        memsys_threads_stop,      read_guide,    memsys_read_layout,
        memsys_find_dead_go_heap, find_pointers, judge};
    memsys_target *target = memsys_pages_map(sizeof *target);
    if (!target)
        return MEMSYS_SCAN_NO_MEMORY;
    target->job = job;
    target->reader = job->is_inside      ? (pid_t)syscall(SYS_getpid)
                     : job->caller_count ? job->callers[0].id
                                         : job->pid;
    target->page_map = -1;
    memsys_scan_outcome outcome = MEMSYS_SCAN_DONE;
    for (size_t i = 0; i < sizeof steps / sizeof *steps && outcome == MEMSYS_SCAN_DONE; i++)
        outcome = steps[i](target);
    memsys_threads_release(target);
    if (target->page_map >= 0)
        syscall(SYS_close, target->page_map);
    memsys_list_free(&target->memory);
    memsys_list_free(&target->dead);
    memsys_list_free(&target->shared);
    memsys_list_free(&target->programs);
    memsys_list_free(&target->among_roots);
    memsys_graph_free(&target->graph);
    memsys_pages_unmap(target, sizeof *target);
    return outcome;
}
