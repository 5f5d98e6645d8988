/* Each function is a box with its callees floating inside it, each as wide as its share of the
 * caller. So a zoom only widens the boxes on one path and hides their siblings. */
#include "program/present/flame.h"

#include "base/markup.h"
#include "program/report/call_graph.h"

#include <math.h>

enum { SHADES = 5 };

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
    while (next < graph.items + graph.count && next->depth > box->depth &&
           box->depth < CALL_GRAPH_DEEPEST)
        next = draw(stream, graph, next, box->value, show);
    fputs("</div>", stream);
    return next;
}

void flame_write(FILE *stream, report_graph graph, const char *(*show)(double value))
{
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
}
