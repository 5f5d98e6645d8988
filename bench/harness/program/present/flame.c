/* Each function is a box with its callees floating inside it, each as wide as its share of the
 * caller. So a zoom only widens the boxes on one path and hides their siblings. */
#include "program/present/flame.h"

#include "base/markup.h"
#include "program/report/call_graph.h"

#include <math.h>

enum { SHADES = 5 };

static bool is_inside(report_graph graph, const report_box *box, const report_box *outer)
{
    return box < graph.items + graph.count && box->depth > outer->depth &&
           outer->depth < CALL_GRAPH_DEEPEST;
}

/* Returns the box that comes after its callees. */
static const report_box *draw(FILE *stream, report_graph graph, const report_box *box,
                              double callers_value, const char *(*show)(double value))
{
    const char *name = markup_text(box->name);
    size_t shade = 0;
    for (const char *letter = name; *letter; letter++)
        shade += (unsigned char)*letter;
    /* Rounded down, or the last of a row could fall to the next. */
    fprintf(stream, "<div style=\"width:%.4f%%\"><b",
            99.99999 * box->value / fmax(callers_value, 1) - 5e-5);
    if (!box->is_plumbing)
        fprintf(stream, " class=\"s%zu\"", shade % SHADES);
    fprintf(stream, " title=\"%s, %.1f%%: %s\">%s</b>", show(box->value),
            100 * box->value / fmax(graph.items->value, 1), name, name);
    const report_box *next = box + 1;
    while (is_inside(graph, next, box))
        next = draw(stream, graph, next, box->value, show);
    fputs("</div>", stream);
    return next;
}

/* Lists the callers of a box, and returns the box that comes after them. A caller that accounts
 * for all of it is open already, so that one click shows the stack as far as its next fork. */
static const report_box *list_callers(FILE *stream, report_graph graph, const report_box *callee,
                                      const char *(*show)(double value))
{
    const report_box *box = callee + 1;
    while (is_inside(graph, box, callee)) {
        const char *line =
            arena_format("<span>%s</span><span>%.1f%%</span>%s", show(box->value),
                         100 * box->value / fmax(graph.items->value, 1), markup_text(box->name));
        if (!is_inside(graph, box + 1, box)) {
            fprintf(stream, "<div>%s</div>", line);
            box++;
            continue;
        }
        fprintf(stream, "<details%s><summary>%s</summary>",
                callee != graph.items && box->value == callee->value ? " open" : "", line);
        box = list_callers(stream, graph, box, show);
        fputs("</details>", stream);
    }
    return box;
}

static void write_bottom_up(FILE *stream, report_graph graph, const char *(*show)(double value))
{
    fprintf(stream,
            "<div class=\"callers\"><p class=\"faint\">Bottom-up: the functions that allocate. "
            "Click one to see its callers.%s</p>",
            graph.least > 1 ? arena_format(" Those under %s are left out.", show(graph.least))
                            : "");
    list_callers(stream, graph, graph.items, show);
    fputs("</div>\n", stream);
}

void flame_write(FILE *stream, report_view view, const char *(*show)(double value))
{
    report_graph graph = view.top_down;
    if (!graph.count)
        return;
    fprintf(stream,
            "<div class=\"flame\"><form><input type=\"search\" placeholder=\"Find a function\" "
            "aria-label=\"Find a function\"><button type=\"button\">Show all</button>"
            "<output></output></form><p class=\"faint\">Callers are above what they call. Click a "
            "box to zoom. Grey is the standard library and allocation wrappers.%s</p>"
            "<div class=\"boxes\">",
            graph.least > 0 ? arena_format(" Boxes under %s are left out.", show(graph.least))
                            : "");
    draw(stream, graph, graph.items, graph.items->value, show);
    fputs("</div></div>\n", stream);
    if (view.bottom_up.count)
        write_bottom_up(stream, view.bottom_up, show);
}
