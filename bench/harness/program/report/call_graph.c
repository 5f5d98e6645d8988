#include "program/report/call_graph.h"

#include "base/intern_table.h"
#include "profile/analyse/names.h"
#include "profile/export/formats.h"

#include <stdlib.h>

enum { MOST_BOXES = 20000, NARROWEST_ONE_IN = 5000 };

typedef struct node {
    const memsys_resolved_frame *frame;
    double value;
    size_t first_child, next_sibling; /* 0, the root, is none */
} node;

typedef struct tree {
    node *nodes;
    size_t count;
    intern_table keys;
} tree;

static size_t child_of(tree *calls, size_t parent, const memsys_resolved_frame *frame)
{
    const memsys_frame *shown = &frame->shown;
    bool is_named = shown->function[0];
    const uint64_t place[] = {parent, (uintptr_t)(is_named ? shown->function : shown->module),
                              is_named ? 0 : shown->offset};
    size_t child = 1 + intern_add(&calls->keys, place, sizeof place);
    if (child == calls->count) {
        ARENA_APPEND(calls->nodes, calls->count,
                     (node){frame, .next_sibling = calls->nodes[parent].first_child});
        calls->nodes[parent].first_child = child;
    }
    return child;
}

/* What leads to main, or to a thread's own function, is the same everywhere. */
static size_t depth_of_interest(const memsys_profile *profile, const memsys_stack *stack)
{
    size_t depth = stack->frame_count;
    for (size_t i = 0; i < stack->frame_count; i++)
        if (text_equal(memsys_stack_frame(profile, stack, i)->shown.function, "main"))
            return i + 1;
    while (depth && memsys_stack_frame(profile, stack, depth - 1)->is_plumbing)
        depth--;
    return depth ? depth : stack->frame_count;
}

static void add_stack(tree *calls, const report_group *group, double value)
{
    calls->nodes[0].value += value;
    size_t at = 0;
    for (size_t depth = depth_of_interest(group->frames, &group->stack); depth-- > 0;) {
        at = child_of(calls, at, memsys_stack_frame(group->frames, &group->stack, depth));
        calls->nodes[at].value += value;
    }
}

static int widest_first(const void *one, const void *other)
{
    double a = (*(const node *const *)one)->value, b = (*(const node *const *)other)->value;
    return (a < b) - (a > b);
}

static void add_boxes(report_graph *graph, const node *nodes, const node *from, int depth)
{
    char label[MEMSYS_LABEL_SIZE], room[MEMSYS_SHORT_NAME_SIZE];
    const char *name = memsys_short_name(memsys_frame_label(&from->frame->shown, label), room);
    ARENA_APPEND(
        graph->items, graph->count,
        (report_box){depth, from->value, arena_format("%s", name), from->frame->is_plumbing});
    const node **callees = NULL;
    size_t count = 0;
    for (size_t i = from->first_child; i && depth < CALL_GRAPH_DEEPEST; i = nodes[i].next_sibling)
        if (nodes[i].value >= graph->least)
            ARENA_APPEND(callees, count, &nodes[i]);
    if (count)
        qsort((void *)callees, count, sizeof(const node *), widest_first);
    for (size_t i = 0; i < count; i++)
        add_boxes(graph, nodes, callees[i], depth + 1);
}

static size_t boxes_from(const tree *calls, double least)
{
    size_t count = 0;
    for (size_t i = 0; i < calls->count; i++)
        count += calls->nodes[i].value >= least;
    return count;
}

report_graph call_graph_of(report_groups groups, bool by_count)
{
    static const memsys_resolved_frame root = {{.function = "all"}, .is_plumbing = true};
    arena_mark start = arena_set_mark();
    tree calls = {0};
    ARENA_APPEND(calls.nodes, calls.count, (node){&root, .value = 0});
    for (size_t i = 0; i < groups.count; i++)
        if (report_value(&groups.items[i], by_count) > 0)
            add_stack(&calls, &groups.items[i], report_value(&groups.items[i], by_count));
    arena_mark grown = arena_set_mark();
    report_graph graph = {0};
    for (double least = calls.nodes->value / NARROWEST_ONE_IN;
         boxes_from(&calls, graph.least) > MOST_BOXES; least *= 2)
        graph.least = least;
    if (calls.nodes->value > 0)
        add_boxes(&graph, calls.nodes, calls.nodes, 0);
    arena_release_between(start, grown);
    return graph;
}
