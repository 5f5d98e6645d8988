#include "program/report/call_graph.h"

#include "base/intern_table.h"
#include "profile/analyse/names.h"
#include "profile/export/formats.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_BOXES = 20000, NARROWEST_ONE_IN = 5000 };
/* The bottom-up view is read line by line, so it has room for less. */
enum { LEAST_LINE_ONE_IN = 200 };

typedef struct node {
    const memsys_resolved_frame *frame;
    double value;
    size_t first_child, next_sibling; /* 0, the root, is none */
} node;

typedef struct tree {
    node *nodes;
    size_t count;
    intern_table keys;
    double least; /* that gets a box */
} tree;

/* A stack on its way into the tree. Its frames from `inner` to before `outer` are still to come. */
typedef struct path {
    const report_group *group;
    double value;
    size_t inner, outer;
    size_t node;
} path;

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

/* Upwards it starts at the site, or every stack would be a line below xmalloc or operator new. */
static path path_of(const report_group *group, call_graph_weight weight, bool is_bottom_up)
{
    path found = {group,
                  weight == WEIGH_TEMPORARY ? group->temporary
                                            : report_value(group, weight == WEIGH_COUNT),
                  .outer = depth_of_interest(group->frames, &group->stack)};
    for (size_t i = 0; is_bottom_up && i < found.outer; i++)
        if (!memsys_stack_frame(group->frames, &group->stack, i)->is_plumbing) {
            found.inner = i;
            break;
        }
    return found;
}

/* All stacks go one frame further together. Each node then has its whole value before the next
 * level is made, and nothing is built below one that is too small to show. */
static void add_paths(tree *calls, path *paths, size_t count, bool is_bottom_up)
{
    while (count) {
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            path each = paths[i];
            if (each.inner == each.outer ||
                (each.node && calls->nodes[each.node].value < calls->least))
                continue;
            size_t depth = is_bottom_up ? each.inner++ : --each.outer;
            each.node = child_of(calls, each.node,
                                 memsys_stack_frame(each.group->frames, &each.group->stack, depth));
            calls->nodes[each.node].value += each.value;
            paths[left++] = each;
        }
        count = left;
        if (calls->count > MOST_BOXES)
            calls->least = fmax(calls->least, calls->nodes->value / NARROWEST_ONE_IN);
    }
}

static int widest_first(const void *one, const void *other)
{
    return ORDER((*(const node *const *)other)->value, (*(const node *const *)one)->value);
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

static report_graph graph_of(report_groups groups, call_graph_weight weight, bool is_bottom_up)
{
    static const memsys_resolved_frame root = {{.function = "all"}, .is_plumbing = true};
    arena_mark start = arena_set_mark();
    tree calls = {0};
    ARENA_APPEND(calls.nodes, calls.count, (node){&root, .value = 0});
    path *paths = arena_alloc(groups.count, sizeof *paths);
    size_t count = 0;
    for (size_t i = 0; i < groups.count; i++) {
        paths[count] = path_of(&groups.items[i], weight, is_bottom_up);
        if (paths[count].value > 0)
            calls.nodes->value += paths[count++].value;
    }
    calls.least = is_bottom_up ? floor(calls.nodes->value / LEAST_LINE_ONE_IN) : 0;
    add_paths(&calls, paths, count, is_bottom_up);
    arena_mark grown = arena_set_mark();
    report_graph graph = {.least = calls.least};
    while (boxes_from(&calls, graph.least) > MOST_BOXES)
        graph.least *= 2;
    if (calls.nodes->value > 0)
        add_boxes(&graph, calls.nodes, calls.nodes, 0);
    arena_release_between(start, grown);
    return graph;
}

report_view call_graph_view(report_groups groups, call_graph_weight weight)
{
    return (report_view){true, graph_of(groups, weight, false), graph_of(groups, weight, true)};
}
