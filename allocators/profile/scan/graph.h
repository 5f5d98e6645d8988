/* Blocks and the pointers between them. It knows nothing of processes, and all of it is linear. */
#pragma once

#include "base/list.h"
#include "memsys/profile.h"

#define MEMSYS_NO_NODE UINT32_MAX

typedef struct memsys_node {
    uint64_t start, end; /* a block of no bytes still holds its start */
    uint32_t record;     /* 0 for a foreign block: one that passes pointers on, but is not judged */
    uint32_t first_edge : 31;
    uint32_t has_end_pointer : 1; /* `end` is one more, for a pointer just past the block */
} memsys_node;

/* A run of nodes with no wide gap, and a table that leads from an address to a few of them. */
typedef struct memsys_span {
    uint64_t start, end;
    size_t first_slot;
    unsigned shift;
} memsys_span;

/* It starts out zeroed. */
typedef struct memsys_graph {
    MEMSYS_LIST(memsys_node) nodes;
    MEMSYS_LIST(uint8_t) kinds;
    MEMSYS_LIST(uint32_t) edges, slots, pending;
    MEMSYS_LIST(memsys_span) spans;
    uint64_t start, size; /* of all spans together */
    size_t linked;        /* the nodes that have their first_edge */
} memsys_graph;

/* A node's edges run from its first_edge up to this. */
static inline size_t memsys_graph_edges_end(const memsys_graph *graph, size_t node)
{
    return node + 1 < graph->nodes.count ? graph->nodes.items[node + 1].first_edge
                                         : graph->edges.count;
}

/* Sorts items by the uint64_t that each starts with, and keeps the order of equals. */
bool memsys_sort_by_key(void *items, size_t count, size_t item_size);
#define memsys_list_sort(list)                                                                     \
    memsys_sort_by_key((list)->items, (list)->count, sizeof *(list)->items)

/* Once the nodes are there, in any order. A foreign block that overlaps another kind is dropped,
 * since it must have been freed. False if there is no memory. */
bool memsys_graph_index(memsys_graph *graph);
/* The node that holds the address, or MEMSYS_NO_NODE. */
uint32_t memsys_graph_find(const memsys_graph *graph, uint64_t address);
/* In the order of `from`. */
void memsys_graph_link(memsys_graph *graph, uint32_t from, uint32_t to);
/* A root points to the node. This maps no memory. */
void memsys_graph_root(memsys_graph *graph, uint32_t node);

/* These two come after the links and the roots so far. The second tells whether a foreign node that
 * no root leads to points to such a judged one. */
bool memsys_graph_is_all_reached(memsys_graph *graph);
bool memsys_graph_hangs_on_foreign(memsys_graph *graph);

/* Gives every judged node its kind. In a cycle that nothing points to, the node of the lowest rank
 * is the one that was lost. False if memory ran out, here or before. */
typedef uint64_t memsys_node_rank(const memsys_node *node, const void *context);
bool memsys_graph_judge(memsys_graph *graph, memsys_node_rank *rank, const void *context);
void memsys_graph_free(memsys_graph *graph);
