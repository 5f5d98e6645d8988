/* Each function is a box with its callees floating inside it, each as wide as its share of the
 * caller. So a zoom only widens the boxes on one path and hides their siblings. */
#include "program/present/flame.h"

#include "base/markup.h"
#include "base/text.h"
#include "profile/analyse/names.h"
#include "profile/export/formats.h"

#include <stdlib.h>

/* Browsers flatten what is nested more than 512 deep. */
enum { DEEPEST = 300, SHADES = 5, MOST_BOXES = 20000, NARROWEST_ONE_IN = 5000 };

typedef struct flame_node {
    memsys_frame frame;
    bool is_plumbing;
    double value;
    size_t first_child, next_sibling; /* 0, the root, is none */
} flame_node;

static size_t child_of(flame *graph, size_t parent, const memsys_resolved_frame *frame)
{
    const memsys_frame *shown = &frame->shown;
    bool is_named = shown->function[0];
    const uint64_t place[] = {parent, (uintptr_t)(is_named ? shown->function : shown->module),
                              is_named ? 0 : shown->offset};
    size_t child = 1 + intern_add(&graph->keys, place, sizeof place);
    if (child == graph->count) {
        ARENA_APPEND(graph->nodes, graph->count,
                     (flame_node){*shown, frame->is_plumbing,
                                  .next_sibling = graph->nodes[parent].first_child});
        graph->nodes[parent].first_child = child;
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

void flame_add(flame *graph, const memsys_profile *profile, const memsys_stack *stack, double value)
{
    if (value <= 0)
        return;
    if (!graph->count)
        ARENA_APPEND(graph->nodes, graph->count, (flame_node){{.function = "all"}, true, 0, 0, 0});
    graph->nodes[0].value += value;
    size_t node = 0;
    for (size_t depth = depth_of_interest(profile, stack); depth-- > 0;) {
        node = child_of(graph, node, memsys_stack_frame(profile, stack, depth));
        graph->nodes[node].value += value;
    }
}

typedef struct drawing {
    FILE *stream;
    const flame_node *nodes;
    const char *(*show)(double value);
    double least; /* that gets a box */
} drawing;

static int widest_first(const void *one, const void *other)
{
    double a = (*(const flame_node *const *)one)->value;
    double b = (*(const flame_node *const *)other)->value;
    return (a < b) - (a > b);
}

static void draw(const drawing *to, const flame_node *node, double callers_value, size_t depth)
{
    char label[MEMSYS_LABEL_SIZE], room[MEMSYS_SHORT_NAME_SIZE];
    const char *name =
        markup_text(memsys_short_name(memsys_frame_label(&node->frame, label), room));
    size_t shade = 0;
    for (const char *letter = name; *letter; letter++)
        shade += (unsigned char)*letter;
    /* Rounded down, or the last of a row could fall to the next. */
    fprintf(to->stream, "<div style=\"width:%.4f%%\"><b",
            99.99999 * node->value / callers_value - 5e-5);
    if (!node->is_plumbing)
        fprintf(to->stream, " class=\"s%zu\"", shade % SHADES);
    fprintf(to->stream, " title=\"%s, %.1f%%: %s\">%s</b>", to->show(node->value),
            100 * node->value / to->nodes->value, name, name);
    const flame_node **callees = NULL;
    size_t count = 0;
    for (size_t i = node->first_child; i && depth < DEEPEST; i = to->nodes[i].next_sibling)
        if (to->nodes[i].value >= to->least)
            ARENA_APPEND(callees, count, &to->nodes[i]);
    if (count)
        qsort((void *)callees, count, sizeof(const flame_node *), widest_first);
    for (size_t i = 0; i < count; i++)
        draw(to, callees[i], node->value, depth + 1);
    fputs("</div>", to->stream);
}

static size_t boxes_from(const flame *graph, double least)
{
    size_t count = 0;
    for (size_t i = 0; i < graph->count; i++)
        count += graph->nodes[i].value >= least;
    return count;
}

void flame_write(FILE *stream, const flame *graph, const char *(*show)(double value))
{
    if (!graph->count)
        return;
    drawing to = {stream, graph->nodes, show, 0};
    for (double least = graph->nodes->value / NARROWEST_ONE_IN;
         boxes_from(graph, to.least) > MOST_BOXES; least *= 2)
        to.least = least;
    fprintf(stream,
            "<div class=\"flame\"><form><input type=\"search\" placeholder=\"Find a function\" "
            "aria-label=\"Find a function\"><button type=\"button\">Show all</button>"
            "<output></output></form><p class=\"faint\">Callers are above what they call. Click a "
            "box to zoom. Grey is the standard library and allocation wrappers.%s</p>"
            "<div class=\"boxes\">",
            to.least > 0 ? arena_format(" Boxes under %s are left out.", show(to.least)) : "");
    draw(&to, graph->nodes, graph->nodes->value, 0);
    fputs("</div></div>\n", stream);
}
