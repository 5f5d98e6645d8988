#include "profile/scan/graph.h"

#include <assert.h>
#include <string.h>

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, WIDE_GAP = 1 << 20 };
/* Until it has a kind: an unreachable node that another one points to. */
enum { POINTED_TO = UINT8_MAX };

bool memsys_sort_by_key(void *items, size_t count, size_t item_size)
{
    size_t words = item_size / sizeof(uint64_t);
    uint64_t *from = items;
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= from[i * words] ^ from[0];
        is_sorted &= from[i * words] >= from[(i - 1) * words];
    }
    if (is_sorted)
        return true;
    MEMSYS_LIST(uint64_t) spare = {0};
    if (!memsys_list_append(&spare, NULL, count * words))
        return false;
    uint64_t *to = spare.items;
    while (varying) {
        int shift = __builtin_ctzll(varying);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        size_t places[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            places[(from[i * words] >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++) {
            size_t place = places[(from[i * words] >> shift) % DIGITS]++;
            for (size_t word = 0; word < words; word++)
                to[place * words + word] = from[i * words + word];
        }
        uint64_t *sorted = to;
        to = from;
        from = sorted;
    }
    if (from == spare.items)
        memcpy(items, from, count * item_size);
    memsys_list_free(&spare);
    return true;
}

static void remove_overlaps(memsys_graph *graph)
{
    memsys_node *nodes = graph->nodes.items;
    size_t count = 0;
    size_t judged = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        memsys_node node = nodes[i];
        node.end += node.end == node.start;
        while (judged < graph->nodes.count && (judged <= i || !nodes[judged].record))
            judged++;
        if (node.end < node.start ||
            (!node.record && judged < graph->nodes.count && nodes[judged].start < node.end))
            continue;
        memsys_node *last = count ? &nodes[count - 1] : NULL;
        bool overlaps = last && last->end > node.start;
        if (overlaps && node.record)
            last->end = node.start;
        else if (overlaps && !last->record && node.end > last->end)
            last->end = node.end;
        if (node.record || !overlaps)
            nodes[count++] = node;
    }
    graph->nodes.count = count;
}

/* A slot holds the first node that ends after the slot's start. There are fewer slots than nodes.
 */
static void add_span(memsys_graph *graph, uint32_t first, uint32_t last)
{
    const memsys_node *nodes = graph->nodes.items;
    memsys_span span = {nodes[first].start, nodes[last].end, graph->slots.count, 0};
    while (span.shift < 63 && (span.end - span.start) >> span.shift > (last - first) / 2)
        span.shift++;
    uint32_t node = first;
    for (uint64_t slot = 0; slot <= (span.end - span.start) >> span.shift; slot++) {
        while (node < last && nodes[node].end <= span.start + (slot << span.shift))
            node++;
        memsys_list_push(&graph->slots, &node);
    }
    memsys_list_push(&graph->slots, &last);
    memsys_list_push(&graph->spans, &span);
}

bool memsys_graph_index(memsys_graph *graph)
{
    if (graph->nodes.failed || graph->nodes.count > INT32_MAX || !memsys_list_sort(&graph->nodes))
        return false;
    remove_overlaps(graph);
    const memsys_node *nodes = graph->nodes.items;
    uint32_t count = (uint32_t)graph->nodes.count;
    for (uint32_t first = 0, i = 0; i < count; i++) {
        assert(i + 1 == count || nodes[i].end <= nodes[i + 1].start);
        if (i + 1 == count || nodes[i + 1].start - nodes[i].end > WIDE_GAP) {
            add_span(graph, first, i);
            first = i + 1;
        }
    }
    graph->start = count ? nodes[0].start : 0;
    graph->size = count ? nodes[count - 1].end - graph->start : 0;
    bool has_room = memsys_list_append(&graph->kinds, NULL, count) &&
                    memsys_list_append(&graph->pending, NULL, count);
    graph->pending.count = 0;
    return has_room && !graph->slots.failed && !graph->spans.failed;
}

uint32_t memsys_graph_find(const memsys_graph *graph, uint64_t address)
{
    if (address - graph->start >= graph->size)
        return MEMSYS_NO_NODE;
    const memsys_span *span = graph->spans.items;
    for (size_t count = graph->spans.count; count > 1; count -= count / 2)
        span += span[count / 2].start <= address ? count / 2 : 0;
    if (address >= span->end)
        return MEMSYS_NO_NODE;
    const uint32_t *slot =
        &graph->slots.items[span->first_slot + ((address - span->start) >> span->shift)];
    const memsys_node *node = &graph->nodes.items[slot[0]];
    for (size_t count = slot[1] - slot[0] + 1; count > 1; count -= count / 2)
        node += node[count / 2].start <= address ? count / 2 : 0;
    return address >= node->start && address < node->end ? (uint32_t)(node - graph->nodes.items)
                                                         : MEMSYS_NO_NODE;
}

static void link_up_to(memsys_graph *graph, size_t count)
{
    for (; graph->linked < count; graph->linked++)
        graph->nodes.items[graph->linked].first_edge = graph->edges.count & INT32_MAX;
}

void memsys_graph_link(memsys_graph *graph, uint32_t from, uint32_t to)
{
    assert((size_t)from + 1 >= graph->linked && to < graph->nodes.count);
    link_up_to(graph, (size_t)from + 1);
    size_t count = graph->edges.count;
    bool repeats =
        count > graph->nodes.items[from].first_edge && graph->edges.items[count - 1] == to;
    if (to != from && !repeats)
        memsys_list_push(&graph->edges, &to);
}

static void push(memsys_graph *graph, uint32_t node, memsys_block_kind kind)
{
    /* There is room for each node once, so none may be pushed after it has its kind. */
    assert(graph->kinds.items[node] == MEMSYS_KIND_UNKNOWN ||
           graph->kinds.items[node] == POINTED_TO);
    graph->kinds.items[node] = (uint8_t)kind;
    graph->pending.items[graph->pending.count++] = node;
}

void memsys_graph_root(memsys_graph *graph, uint32_t node)
{
    if (graph->kinds.items[node] == MEMSYS_KIND_UNKNOWN)
        push(graph, node, MEMSYS_KIND_REACHABLE);
}

/* Gives the kind to all that the pending nodes lead to. A node that was taken for lost, and is
 * met from another, was lost through that one. */
static void spread(memsys_graph *graph, memsys_block_kind kind, uint32_t leader)
{
    while (graph->pending.count) {
        uint32_t node = graph->pending.items[--graph->pending.count];
        for (size_t i = graph->nodes.items[node].first_edge;
             i < memsys_graph_edges_end(graph, node); i++) {
            uint32_t to = graph->edges.items[i];
            uint8_t *known = &graph->kinds.items[to];
            if (*known == MEMSYS_KIND_UNKNOWN || *known == POINTED_TO)
                push(graph, to, kind);
            else if (*known == MEMSYS_KIND_LOST && to != leader)
                *known = MEMSYS_KIND_INDIRECT;
        }
    }
}

static void spread_from_roots(memsys_graph *graph)
{
    link_up_to(graph, graph->nodes.count);
    spread(graph, MEMSYS_KIND_REACHABLE, MEMSYS_NO_NODE);
}

static bool is_judged_and_unreached(const memsys_graph *graph, uint32_t node)
{
    return graph->nodes.items[node].record && graph->kinds.items[node] != MEMSYS_KIND_REACHABLE;
}

bool memsys_graph_is_all_reached(memsys_graph *graph)
{
    spread_from_roots(graph);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        if (is_judged_and_unreached(graph, node))
            return false;
    return true;
}

bool memsys_graph_hangs_on_foreign(memsys_graph *graph)
{
    spread_from_roots(graph);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        for (size_t i = graph->nodes.items[node].first_edge;
             i < memsys_graph_edges_end(graph, node); i++)
            if (!graph->nodes.items[node].record &&
                is_judged_and_unreached(graph, graph->edges.items[i]))
                return true;
    return false;
}

static void lose(memsys_graph *graph, uint32_t node)
{
    push(graph, node, MEMSYS_KIND_LOST);
    spread(graph, MEMSYS_KIND_INDIRECT, node);
}

static bool lose_cycles(memsys_graph *graph, memsys_node_rank *rank, const void *context)
{
    typedef struct ranked {
        uint64_t rank, node;
    } ranked;
    MEMSYS_LIST(ranked) left = {0};
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        if (graph->kinds.items[node] == POINTED_TO && graph->nodes.items[node].record)
            memsys_list_push(&left, (&(ranked){rank(&graph->nodes.items[node], context), node}));
    bool is_whole = !left.failed && memsys_list_sort(&left);
    for (size_t i = 0; i < left.count; i++)
        if (graph->kinds.items[left.items[i].node] == POINTED_TO)
            lose(graph, (uint32_t)left.items[i].node);
    memsys_list_free(&left);
    return is_whole;
}

bool memsys_graph_judge(memsys_graph *graph, memsys_node_rank *rank, const void *context)
{
    if (graph->edges.failed || graph->edges.count > INT32_MAX)
        return false;
    spread_from_roots(graph);
    uint8_t *kinds = graph->kinds.items;
    const memsys_node *nodes = graph->nodes.items;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (kinds[node] == MEMSYS_KIND_REACHABLE || !nodes[node].record)
            continue;
        for (size_t i = nodes[node].first_edge; i < memsys_graph_edges_end(graph, node); i++)
            if (kinds[graph->edges.items[i]] == MEMSYS_KIND_UNKNOWN)
                kinds[graph->edges.items[i]] = POINTED_TO;
    }
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        if (kinds[node] == MEMSYS_KIND_UNKNOWN && nodes[node].record)
            lose(graph, node);
    return lose_cycles(graph, rank, context);
}

void memsys_graph_free(memsys_graph *graph)
{
    memsys_list_free(&graph->nodes);
    memsys_list_free(&graph->kinds);
    memsys_list_free(&graph->edges);
    memsys_list_free(&graph->slots);
    memsys_list_free(&graph->pending);
    memsys_list_free(&graph->spans);
    *graph = (memsys_graph){0};
}
