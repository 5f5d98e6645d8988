#include "render/chart/svg.h"

#include "base/markup.h"

#include <math.h>

#define LETTER_WIDTH 6.9

static bool is_logarithmic(const scale *along)
{
    return along->axis.kind == AXIS_LOGARITHMIC || along->axis.kind == AXIS_DOUBLING;
}

bool scale_can_show(const scale *along, double value)
{
    return fabs(value) < 1e30 && (value > 1e-30 || !is_logarithmic(along));
}

static void widen(scale *along, double value)
{
    if (scale_can_show(along, value)) {
        along->low = fmin(along->low, value);
        along->high = fmax(along->high, value);
    }
}

scale scale_new(axis kind)
{
    scale along = {.axis = kind, .low = NAN, .high = NAN};
    widen(&along, 0);
    if (kind.has_mark)
        widen(&along, kind.mark);
    return along;
}

void scale_include(scale *along, estimate value)
{
    double reach = is_logarithmic(along) ? value.centre / 2 : fabs(value.centre) / 2 + 0.25;
    widen(along, value.centre);
    if (!isnan(value.low) && !isnan(value.high)) {
        widen(along, fmax(value.low, value.centre - reach));
        widen(along, fmin(value.high, value.centre + reach));
    }
}

static void add_tick(scale *along, double value)
{
    if (along->tick_count < SVG_MOST_TICKS)
        along->ticks[along->tick_count++] = value;
}

static double round_step(const scale *along, double rough)
{
    if (along->axis.kind == AXIS_STEPS)
        return 1;
    if (along->axis.kind == AXIS_BYTES)
        return exp2(ceil(log2(fmax(rough, 1))));
    double power = pow(10, floor(log10(rough)));
    return power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
}

static void tick_evenly(scale *along, int ticks, bool round_ends)
{
    double step = round_step(along, (along->high - along->low) / ticks);
    if (round_ends) {
        along->low = step * floor(along->low / step + 1e-9);
        along->high = step * ceil(along->high / step - 1e-9);
    }
    double first = ceil(along->low / step - 1e-9);
    for (int i = 0; i < SVG_MOST_TICKS && (first + i) * step <= along->high + step * 1e-9; i++)
        add_tick(along, (first + i) * step + 0.0);
}

static void tick_powers(scale *along, double base, int ticks)
{
    double first = ceil(log(along->low) / log(base) - 1e-9);
    double last = floor(log(along->high) / log(base) + 1e-9);
    double stride = ceil((last - first + 1) / (ticks + 2));
    for (int i = 0; i < SVG_MOST_TICKS && stride >= 1 && first + i * stride <= last; i++)
        add_tick(along, pow(base, first + i * stride));
}

static void tick_ones_twos_fives(scale *along)
{
    static const double steps[] = {1, 2, 5, 10, 20, 50, 100, 200, 500};
    double power = pow(10, floor(log10(along->low)));
    for (size_t i = 0; i < LENGTH(steps); i++)
        if (power * steps[i] >= along->low && power * steps[i] <= along->high)
            add_tick(along, power * steps[i]);
}

void scale_finish(scale *along, double from, double to, int ticks)
{
    along->from = from;
    along->to = to;
    if (isnan(along->low))
        along->low = along->high = 1;
    if (!(along->high - along->low > 1e-9 * fabs(along->high)))
        along->high = is_logarithmic(along) ? 1.1 * along->low : along->low + 1;
    if (along->axis.kind == AXIS_DOUBLING) {
        tick_powers(along, 2, 2 * ticks);
    } else if (along->axis.kind == AXIS_LOGARITHMIC) {
        double padding = pow(along->high / along->low, 0.08);
        along->low /= padding;
        along->high *= padding;
        double range = along->high / along->low;
        if (range < 6)
            tick_evenly(along, ticks + 2, false);
        else if (along->low >= 1 && range < 100 && !along->axis.has_mark)
            tick_ones_twos_fives(along);
        else
            tick_powers(along, range < 100 ? 2 : 10, ticks);
    } else if (along->axis.kind == AXIS_TIGHT) {
        tick_evenly(along, 2 * ticks, false);
    } else {
        tick_evenly(along, ticks, true);
    }
}

double scale_place(const scale *along, double value)
{
    value = fmin(fmax(value, along->low), along->high);
    double share = is_logarithmic(along) ? log(value / along->low) / log(along->high / along->low)
                                         : (value - along->low) / (along->high - along->low);
    return along->from + share * (along->to - along->from);
}

void svg_text(FILE *stream, const char *classes, double x, double y, const char *text)
{
    fprintf(stream, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">%s</text>", classes, x, y,
            markup_text(text));
}

void svg_line(FILE *stream, const char *classes, double x1, double y1, double x2, double y2)
{
    fprintf(stream, "<path class=\"%s\" d=\"M%.1f %.1fL%.1f %.1f\"/>", classes, x1, y1, x2, y2);
}

void svg_box(FILE *stream, const char *classes, double x1, double y1, double x2, double y2)
{
    fprintf(stream,
            "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" rx=\"2\"/>",
            classes, fmin(x1, x2), fmin(y1, y2), fabs(x2 - x1), fabs(y2 - y1));
}

void svg_marker(FILE *stream, size_t ink, double x, double y)
{
    static const char circle[] = "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z";
    static const char square[] = "m-3.6-3.6h7.2v7.2h-7.2z";
    static const char up[] = "m0-5l5 8.5h-10z", down[] = "m0 5l5-8.5h-10z";
    static const char right[] = "m5 0l-8.5 5v-10z", left[] = "m-5 0l8.5 5v-10z";
    static const char diamond[] = "m0-5l5 5-5 5-5-5z";
    static const char cross[] = "m-1.7-5h3.4v3.3h3.3v3.4h-3.3v3.3h-3.4v-3.3h-3.3v-3.4h3.3z";
    static const char *const shapes[] = {circle, square, up,   diamond, down,   cross, left,
                                         right,  right,  left, diamond, circle, square};
    fprintf(stream, "<path class=\"marker\" d=\"M%.1f %.1f%s\"/>", x, y, shapes[ink]);
}

void svg_begin_group(FILE *stream, size_t ink, const char *tooltip)
{
    fprintf(stream, "<g class=\"ink%zu\"><title>%s</title>", ink, markup_text(tooltip));
}

void svg_end_group(FILE *stream)
{
    fputs("</g>\n", stream);
}

double svg_text_width(const char *text)
{
    return LETTER_WIDTH * (double)text_width(text_printable(text));
}

static const char *after_letters(const char *text, size_t letters)
{
    for (; *text && letters > 0; letters--)
        do
            text++;
        while (((unsigned char)*text & 0xc0) == 0x80);
    return text;
}

const char *svg_fitted(const char *text, double width)
{
    text = text_printable(text);
    size_t room = (size_t)fmax(width / LETTER_WIDTH + 0.01, 3), length = text_width(text);
    if (length <= room)
        return text;
    size_t start = room / 2;
    return arena_format("%.*s\u2026%s", (int)(after_letters(text, start) - text), text,
                        after_letters(text, length - (room - 1 - start)));
}
