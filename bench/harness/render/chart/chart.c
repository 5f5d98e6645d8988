/* Panels put together: in a page's grid, or in one SVG file. */
#include "render/chart/svg.h"

#include "base/intern_table.h"
#include "base/markup.h"

#include <math.h>

enum { MOST_PANELS = 96, MOST_ROWS = 64 };
/* The page's column at its widest, and the room round a panel. */
enum { FULL_WIDTH = 1120, GUTTER = 16, PADDING = 14, LINE_HEIGHT = 18 };

panel *chart_add_panel(chart *drawing, panel added)
{
    if (drawing->count == MOST_PANELS) {
        drawing->left_out++;
        return NULL;
    }
    ARENA_APPEND(drawing->panels, drawing->count, added);
    return &drawing->panels[drawing->count - 1];
}

void chart_add_row(chart *drawing, panel *to, chart_row added)
{
    if (!to || to->row_count == MOST_ROWS)
        drawing->left_out++;
    else
        ARENA_APPEND(to->rows, to->row_count, added);
}

void chart_add_line(chart *drawing, panel *to, chart_line added)
{
    if (!to || to->line_count == CHART_MOST_LINES)
        drawing->left_out++;
    else
        ARENA_APPEND(to->lines, to->line_count, added);
}

const char *chart_show_change(double change)
{
    return change == 0 ? "0" : arena_format(fabs(change) < 1 ? "%+.3g%%" : "%+.0f%%", 100 * change);
}

static const char *caption_of(const chart *drawing)
{
    return drawing->left_out
               ? arena_format("%s Not everything fits; the tables have the rest.", drawing->caption)
               : drawing->caption;
}

/* One line for each name that needs a key. */
static size_t legend_of(const chart *drawing, const chart_line **entries)
{
    intern_table seen = {0};
    size_t count = 0;
    for (const panel *each = drawing->panels; each < drawing->panels + drawing->count; each++) {
        for (size_t i = 0; each->kind != PANEL_SCATTER && i < each->line_count; i++) {
            const chart_line *line = &each->lines[i];
            if (!line->dotted && count < CHART_MOST_LINES &&
                intern_add_text(&seen, line->label) == count)
                entries[count++] = line;
        }
    }
    return count;
}

static void draw_key(FILE *stream, const chart_line *line, double x, double y)
{
    svg_begin_group(stream, line->ink, line->label);
    svg_line(stream, "line", x, y, x + 22, y);
    svg_marker(stream, line->ink, x + 11, y);
    svg_end_group(stream);
}

void chart_write_html(FILE *stream, const chart *drawing)
{
    const chart_line *legend[CHART_MOST_LINES];
    size_t legend_count = legend_of(drawing, legend);
    fprintf(stream, "<section id=\"%s\"><h2>%s</h2>\n<p class=\"faint\">%s</p>\n", drawing->name,
            markup_text(drawing->title), markup_text(caption_of(drawing)));
    for (size_t i = 0; i < legend_count; i++) {
        fprintf(stream, "%s<li><svg width=\"22\" height=\"12\" aria-hidden=\"true\">",
                i == 0 ? "<ul class=\"legend\">" : "");
        draw_key(stream, legend[i], 0, 6);
        fprintf(stream, "</svg> %s</li>%s", markup_text(legend[i]->label),
                i + 1 == legend_count ? "</ul>\n" : "");
    }
    double width = floor((FULL_WIDTH + GUTTER) / (double)drawing->columns) - GUTTER - 2 * PADDING;
    fprintf(stream, "<div class=\"panels across%d\">\n", drawing->columns);
    for (const panel *each = drawing->panels; each < drawing->panels + drawing->count; each++) {
        fprintf(stream, "<figure><svg viewBox=\"0 0 %.0f %.0f\" role=\"img\" aria-label=\"%s\">",
                width, panel_height(each, width),
                markup_text(arena_format("%s: %s", drawing->title, each->title)));
        panel_draw(stream, each, width);
        fputs("</svg></figure>\n", stream);
    }
    fputs("</div></section>\n", stream);
}

static text_list wrapped(const char *text, double width)
{
    text_list words = text_split(text, ' '), lines = {0};
    for (size_t i = 0; i < words.count; i++) {
        const char *longer =
            lines.count ? arena_format("%s %s", lines.items[lines.count - 1], words.items[i])
                        : NULL;
        if (longer && svg_text_width(longer) * 0.88 <= width)
            lines.items[lines.count - 1] = longer;
        else
            text_list_add(&lines, words.items[i]);
    }
    return lines;
}

/* Draws the whole, unless `stream` is NULL, and returns its height. */
static double lay_out(FILE *stream, const chart *drawing, size_t columns, double width)
{
    enum { MARGIN = 20, SPACE = 32 };
    double y = MARGIN + LINE_HEIGHT, x = MARGIN;
    if (stream)
        svg_text(stream, "title", MARGIN, y - 2, drawing->title);
    text_list caption = wrapped(caption_of(drawing), width - 2 * MARGIN);
    for (size_t i = 0; stream && i < caption.count; i++)
        svg_text(stream, "tick", MARGIN, y + LINE_HEIGHT * (double)(i + 1), caption.items[i]);
    y += LINE_HEIGHT * (double)(caption.count + 1);

    const chart_line *legend[CHART_MOST_LINES];
    size_t legend_count = legend_of(drawing, legend);
    for (size_t i = 0; i < legend_count; i++) {
        const char *label = svg_fitted(legend[i]->label, 160);
        if (x + SPACE + svg_text_width(label) > width) {
            x = MARGIN;
            y += LINE_HEIGHT;
        }
        if (stream) {
            draw_key(stream, legend[i], x, y);
            svg_text(stream, "label", x + 28, y + 4, label);
        }
        x += 1.5 * SPACE + svg_text_width(label);
    }
    y += legend_count ? LINE_HEIGHT : 0;

    double pitch = (width - 2 * MARGIN + SPACE) / (double)columns, lowest = y;
    for (size_t i = 0; i < drawing->count; i++) {
        y = i > 0 && i % columns == 0 ? lowest + GUTTER : y;
        lowest = fmax(lowest, y + panel_height(&drawing->panels[i], pitch - SPACE));
        if (!stream)
            continue;
        fprintf(stream, "<g transform=\"translate(%.0f %.0f)\">",
                MARGIN + pitch * (double)(i % columns), y);
        panel_draw(stream, &drawing->panels[i], pitch - SPACE);
        fputs("</g>\n", stream);
    }
    return lowest + MARGIN;
}

void chart_write_svg(FILE *stream, const chart *drawing)
{
    size_t columns =
        drawing->count < (size_t)drawing->columns ? drawing->count : (size_t)drawing->columns;
    double width = columns > 2 ? 1020 : columns == 2 ? 860 : 640;
    double height = lay_out(NULL, drawing, columns, width);
    fprintf(stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
            "viewBox=\"0 0 %.0f %.0f\" role=\"img\">\n<title>%s</title>\n<style>%s</style>\n"
            "<rect class=\"background\" width=\"100%%\" height=\"100%%\" rx=\"8\"/>\n",
            width, height, width, height, markup_text(drawing->title), chart_style);
    lay_out(stream, drawing, columns, width);
    fputs("</svg>\n", stream);
}
