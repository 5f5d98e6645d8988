/* One panel, drawn from its top left corner. */
#include "render/chart/svg.h"

#include <math.h>

enum { TITLE_HEIGHT = 28, ROW_HEIGHT = 21, TICK_HEIGHT = 20, LABEL_HEIGHT = 16, GAP = 8 };
/* From the middle of a line of text to its baseline. */
enum { DROP = 4 };

static bool has_rows(const panel *drawing)
{
    return drawing->kind == PANEL_BARS || drawing->kind == PANEL_INTERVALS;
}

static double foot_height(const panel *drawing)
{
    return TICK_HEIGHT + (drawing->x.label ? LABEL_HEIGHT : 0);
}

double panel_height(const panel *drawing, double width)
{
    double body = has_rows(drawing) ? ROW_HEIGHT * (double)drawing->row_count + DROP
                                    : round(fmin(fmax(0.46 * width, 150), 320));
    return TITLE_HEIGHT + body + foot_height(drawing);
}

static void draw_x_axis(FILE *stream, const scale *x, double top, double bottom, double width)
{
    double taken = -INFINITY;
    for (size_t i = 0; i < x->tick_count; i++) {
        const char *text = x->axis.show(x->ticks[i]);
        double place = scale_place(x, x->ticks[i]), half = svg_text_width(text) / 2;
        svg_line(stream, "grid", place, top, place, bottom);
        if (place - half > taken) {
            svg_text(stream, "tick middle", fmin(place, width - half), bottom + 15, text);
            taken = place + half;
        }
    }
    if (x->axis.label)
        svg_text(stream, "tick middle", (x->from + x->to) / 2, bottom + TICK_HEIGHT + 12,
                 svg_fitted(x->axis.label, width));
}

static void draw_x_mark(FILE *stream, const scale *x, double top, double bottom)
{
    if (x->axis.has_mark)
        svg_line(stream, "mark", scale_place(x, x->axis.mark), top, scale_place(x, x->axis.mark),
                 bottom);
}

static bool has_interval(estimate value)
{
    return value.high > value.low;
}

static const char *show_estimate(const axis *along, estimate value)
{
    return has_interval(value) ? arena_format("%s (%s to %s)", along->show(value.centre),
                                              along->show(value.low), along->show(value.high))
                               : along->show(value.centre);
}

static void draw_row(FILE *stream, const panel *drawing, const chart_row *item, const scale *x,
                     double y)
{
    bool bar = drawing->kind == PANEL_BARS;
    double centre = scale_place(x, item->value.centre);
    if (item->tolerance > 0)
        svg_box(stream, "band", scale_place(x, -item->tolerance), y - ROW_HEIGHT / 2.0,
                scale_place(x, item->tolerance), y + ROW_HEIGHT / 2.0);
    if (!scale_can_show(x, item->value.centre))
        return;
    if (bar)
        svg_box(stream, "bar", scale_place(x, 0), y - 7, centre, y + 7);
    if (has_interval(item->value)) {
        const double ends[] = {item->value.low, item->value.high};
        svg_line(stream, bar ? "whisker" : "line", scale_place(x, ends[0]), y,
                 scale_place(x, ends[1]), y);
        /* An interval that runs off the scale has no cap there. */
        for (size_t i = 0; bar && i < LENGTH(ends); i++)
            if (ends[i] >= x->low && ends[i] <= x->high)
                svg_line(stream, "whisker", scale_place(x, ends[i]), y - 3.5,
                         scale_place(x, ends[i]), y + 3.5);
    }
    if (!bar)
        svg_marker(stream, item->ink, centre, y);
}

static void draw_rows(FILE *stream, const panel *drawing, double width, double bottom)
{
    scale x = scale_new(drawing->x);
    double labels = 0, figures = 0;
    for (const chart_row *item = drawing->rows; item < drawing->rows + drawing->row_count; item++) {
        labels = fmin(fmax(labels, svg_text_width(item->label)), 0.4 * width);
        if (!item->figure)
            continue;
        figures = fmax(figures, svg_text_width(item->figure));
        scale_include(&x, item->value);
        scale_include(&x, (estimate){item->tolerance, -item->tolerance, item->tolerance, 0});
    }
    scale_finish(&x, labels + GAP, width - figures - 2 * GAP, width > 400 ? 5 : 4);
    draw_x_axis(stream, &x, TITLE_HEIGHT, bottom, width);
    for (size_t i = 0; i < drawing->row_count; i++) {
        const chart_row *item = &drawing->rows[i];
        double y = TITLE_HEIGHT + ROW_HEIGHT * ((double)i + 0.5);
        if (!item->figure) {
            svg_text(stream, "tick strong", 0, y + DROP + 2, svg_fitted(item->label, width));
            continue;
        }
        svg_begin_group(stream, item->ink,
                        arena_format("%s: %s", item->label,
                                     isfinite(item->value.centre)
                                         ? show_estimate(&drawing->x, item->value)
                                         : item->figure));
        svg_text(stream, "label", 0, y + DROP, svg_fitted(item->label, labels));
        draw_row(stream, drawing, item, &x, y);
        svg_text(stream, "figure end", width, y + DROP, item->figure);
        svg_end_group(stream);
    }
    draw_x_mark(stream, &x, TITLE_HEIGHT, bottom);
}

static bool is_visible(const chart_point *point, const scale *x, const scale *y)
{
    return scale_can_show(x, point->x.centre) && scale_can_show(y, point->y.centre);
}

static void draw_line(FILE *stream, const chart_line *line, const scale *x, const scale *y)
{
    svg_begin_group(stream, line->ink, line->label);
    fprintf(stream, "<polyline class=\"%s\" points=\"",
            line->filled   ? "area"
            : line->dotted ? "dotted"
                           : "line");
    for (const chart_point *point = line->points; point < line->points + line->count; point++)
        if (is_visible(point, x, y))
            fprintf(stream, "%.1f,%.1f ", scale_place(x, point->x.centre),
                    scale_place(y, point->y.centre));
    if (line->filled && line->count)
        fprintf(stream, "%.1f,%.1f %.1f,%.1f",
                scale_place(x, line->points[line->count - 1].x.centre), y->from,
                scale_place(x, line->points->x.centre), y->from);
    fputs("\"/>", stream);
    svg_end_group(stream);
}

static void draw_points(FILE *stream, const chart_line *line, bool joined, const scale *x,
                        const scale *y)
{
    enum { MOST_MARKERS = 9 };
    /* On a long line a few markers name it, staggered so that they do not hide other lines'. */
    size_t stride = joined && line->count > MOST_MARKERS ? line->count / 3 : 1;
    for (size_t i = stride * (line->ink % INK_SERIES) / INK_SERIES;
         !line->dotted && i < line->count; i += stride) {
        const chart_point *point = &line->points[i];
        if (!is_visible(point, x, y))
            continue;
        double across = scale_place(x, point->x.centre), down = scale_place(y, point->y.centre);
        svg_begin_group(
            stream, line->ink,
            line->filled
                ? line->label
                : arena_format("%s%s%s at %s: %s", line->label, point->name ? " on " : "",
                               point->name ? point->name : "", show_estimate(&x->axis, point->x),
                               show_estimate(&y->axis, point->y)));
        if (has_interval(point->x))
            svg_line(stream, "spread", scale_place(x, point->x.low), down,
                     scale_place(x, point->x.high), down);
        if (has_interval(point->y))
            svg_line(stream, "spread", across, scale_place(y, point->y.low), across,
                     scale_place(y, point->y.high));
        svg_marker(stream, line->ink, across, down);
        svg_end_group(stream);
    }
}

typedef struct label_box {
    double left, right, y;
} label_box;

static bool collides(label_box box, const label_box *others, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (box.left < others[i].right && others[i].left < box.right &&
            fabs(box.y - others[i].y) < 13)
            return true;
    return false;
}

/* Each name goes beside its point, in the first place that is free. */
static void label_points(FILE *stream, const panel *drawing, const scale *x, const scale *y)
{
    static const double lifts[] = {-10, 11, -24, 25};
    label_box *placed = arena_alloc(drawing->line_count, sizeof *placed);
    for (size_t i = 0; i < drawing->line_count; i++) {
        const chart_line *line = &drawing->lines[i];
        if (!is_visible(line->points, x, y))
            continue;
        const char *text = svg_fitted(line->label, (x->to - x->from) / 3);
        double across = scale_place(x, line->points->x.centre), width = svg_text_width(text);
        bool leftwards = across + GAP + width > x->to;
        double left = leftwards ? across - GAP - width : across + GAP;
        size_t tried = 0;
        do
            placed[i] = (label_box){left, left + width,
                                    scale_place(y, line->points->y.centre) + lifts[tried++]};
        while (tried < LENGTH(lifts) && collides(placed[i], placed, i));
        svg_text(stream, leftwards ? "label end" : "label", leftwards ? left + width : left,
                 placed[i].y + DROP, text);
    }
}

static void draw_lines(FILE *stream, const panel *drawing, double width, double bottom)
{
    scale x = scale_new(drawing->x), y = scale_new(drawing->y);
    for (const chart_line *line = drawing->lines; line < drawing->lines + drawing->line_count;
         line++) {
        for (size_t i = 0; i < line->count; i++) {
            scale_include(&x, line->points[i].x);
            scale_include(&y, line->points[i].y);
        }
    }
    double top = TITLE_HEIGHT + GAP, labels = 0;
    scale_finish(&y, bottom, top, 4);
    for (size_t i = 0; i < y.tick_count; i++)
        labels = fmax(labels, svg_text_width(y.axis.show(y.ticks[i])));
    scale_finish(&x, labels + 2 * GAP, width - 2 * GAP, 4);
    for (size_t i = 0; i < y.tick_count; i++) {
        double place = scale_place(&y, y.ticks[i]);
        svg_line(stream, "grid", x.from, place, x.to, place);
        svg_text(stream, "tick end", labels + DROP, place + DROP, y.axis.show(y.ticks[i]));
    }
    draw_x_axis(stream, &x, top, bottom, width);
    draw_x_mark(stream, &x, top, bottom);
    if (y.axis.has_mark)
        svg_line(stream, "mark", x.from, scale_place(&y, y.axis.mark), x.to,
                 scale_place(&y, y.axis.mark));
    bool joined = drawing->kind == PANEL_LINES;
    for (size_t i = 0; joined && i < drawing->line_count; i++)
        draw_line(stream, &drawing->lines[i], &x, &y);
    for (size_t i = 0; i < drawing->line_count; i++)
        draw_points(stream, &drawing->lines[i], joined, &x, &y);
    if (drawing->kind == PANEL_SCATTER)
        label_points(stream, drawing, &x, &y);
}

void panel_draw(FILE *stream, const panel *drawing, double width)
{
    double bottom = panel_height(drawing, width) - foot_height(drawing);
    double unit = drawing->y.label ? svg_text_width(drawing->y.label) + GAP : 0;
    svg_text(stream, "heading", 0, 15, svg_fitted(drawing->title, (width - unit) / 1.2));
    if (drawing->y.label)
        svg_text(stream, "tick end", width, 15, drawing->y.label);
    if (has_rows(drawing))
        draw_rows(stream, drawing, width, bottom);
    else
        draw_lines(stream, drawing, width, bottom);
}
