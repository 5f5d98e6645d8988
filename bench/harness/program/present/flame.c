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

const char flame_style[] =
    ".flame{background:var(--card);border:1px solid var(--rule);border-radius:10px;padding:13px}"
    ".flame form{display:flex;flex-wrap:wrap;gap:6px 12px;align-items:center;font-size:13px}"
    ".flame input,.flame button{font:inherit;padding:3px 10px;max-width:100%}"
    ".flame p{margin:8px 0;font-size:13px;max-width:none;white-space:nowrap;overflow:hidden;"
    "text-overflow:ellipsis}.boxes{max-height:600px;overflow:auto}.boxes div{float:left}"
    ".boxes b{display:block;height:20px;font:12px/19px system-ui,sans-serif;color:#1b2230;"
    "text-indent:4px;white-space:nowrap;overflow:hidden;text-overflow:ellipsis;cursor:pointer;"
    "box-shadow:inset -1px -1px var(--card);background:#cdd3dc}"
    ".boxes .s0{background:#f6c87a}.boxes .s1{background:#f3b272}.boxes .s2{background:#f8d98e}"
    ".boxes .s3{background:#f0a581}.boxes .s4{background:#ecc48f}"
    ".boxes b:hover{filter:brightness(.92)}"
    ".boxes .found{background:#8fcdf5;font-weight:600}"
    ".boxes .open{width:100%!important}.boxes .open:has(>.open)>div:not(.open){display:none}";

const char flame_script[] =
    "for (const graph of document.querySelectorAll('.flame')) {\n"
    "  const [form, detail, boxes] = graph.children, [search, reset, result] = form.children;\n"
    "  const root = boxes.firstElementChild, hint = detail.textContent;\n"
    "  const zoom = box => {\n"
    "    boxes.querySelectorAll('.open').forEach(each => each.classList.remove('open'));\n"
    "    for (; box !== boxes; box = box.parentElement) box.classList.add('open');\n"
    "  };\n"
    "  const mark = (box, words) => {\n"
    "    const [label, ...callees] = box.children;\n"
    "    const found = words !== '' && label.textContent.toLowerCase().includes(words);\n"
    "    label.classList.toggle('found', found);\n"
    "    const inside = callees.reduce((sum, callee) => sum + mark(callee, words), 0);\n"
    "    return parseFloat(box.style.width) / 100 * (found ? 1 : inside);\n"
    "  };\n"
    "  boxes.onclick = event => event.target.title && zoom(event.target.parentElement);\n"
    "  boxes.onmouseover = event => detail.textContent = event.target.title || hint;\n"
    "  reset.onclick = () => zoom(root);\n"
    "  form.onsubmit = event => event.preventDefault();\n"
    "  search.oninput = () => {\n"
    "    const share = 100 * mark(root, search.value.toLowerCase());\n"
    "    result.textContent = search.value && `${share.toFixed(1)}% is in matching functions`;\n"
    "  };\n"
    "}\n";

static size_t child_of(flame *graph, size_t parent, const memsys_resolved_frame *frame)
{
    const memsys_frame *shown = &frame->shown;
    bool is_named = shown->function[0];
    const uint64_t place[] = {parent, (uintptr_t)(is_named ? shown->function : shown->module),
                              is_named ? 0 : shown->offset};
    size_t child = 1 + numbering_add(&graph->keys, place, sizeof place);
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
