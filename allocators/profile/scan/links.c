/* Leaves the pointers between lost blocks in the store. Suppressions are matched when the process
 * is gone, and a suppressed block must then take what it owns with it. */
#include "profile/scan/target.h"

static bool is_lost(const memsys_graph *graph, size_t node)
{
    return graph->kinds.items[node] == MEMSYS_KIND_LOST ||
           graph->kinds.items[node] == MEMSYS_KIND_INDIRECT;
}

/* Returns how many there are. Without room for them, it only counts. */
static size_t list_links(const memsys_graph *graph, memsys_link *room)
{
    const memsys_node *nodes = graph->nodes.items;
    size_t count = 0;
    for (size_t from = 0; from < graph->nodes.count; from++) {
        size_t end = memsys_graph_edges_end(graph, from);
        for (size_t i = nodes[from].first_edge; is_lost(graph, from) && i < end; i++) {
            uint32_t to = graph->edges.items[i];
            if (room && is_lost(graph, to))
                room[count] = (memsys_link){nodes[from].start, nodes[to].start};
            count += is_lost(graph, to);
        }
    }
    return count;
}

/* If the store is full there are none, and owned blocks are then charged. */
void memsys_store_links(const memsys_target *target)
{
    memsys_store *store = target->job->store;
    size_t count = list_links(&target->graph, NULL);
    store->link_count = 0;
    /* Room is never given back, so a process that is scanned again and again must reuse it. */
    if (count > store->link_room) {
        size_t room = count + store->link_room;
        store->links = memsys_store_take(store, room * sizeof(memsys_link));
        store->link_room = store->links ? (uint32_t)room : 0;
    }
    size_t end = (size_t)store->links * MEMSYS_STORE_UNIT + count * sizeof(memsys_link);
    if (count && store->links && end <= target->job->store_size)
        store->link_count =
            (uint32_t)list_links(&target->graph, memsys_store_at(store, store->links));
}
