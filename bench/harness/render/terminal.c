#include "render/terminal.h"

#include <stdlib.h>
#include <unistd.h>

enum { GAP = 2, NARROWEST_COLUMN = 8 };

static const char *const colours[] = {[TONE_PLAIN] = "",
                                      [TONE_GOOD] = "\033[32m",
                                      [TONE_BAD] = "\033[1;31m",
                                      [TONE_WARNING] = "\033[33m",
                                      [TONE_FAINT] = "\033[2m"};
static const char bold[] = "\033[1m";

static void set_style(FILE *stream, const char *style, bool on)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    if (*style && !(no_colour && *no_colour) && !(terminal && text_equal(terminal, "dumb")) &&
        isatty(fileno(stream)))
        fputs(on ? style : "\033[0m", stream);
}

/* Cuts off as much as fits, and moves *text past it. The cut is at a space if there is one, or else
 * after a sign that joins the parts of a name. */
static const char *take_line(const char **text, size_t width)
{
    const char *start = *text;
    const char *end = start;
    const char *space = NULL;
    const char *joint = NULL;
    for (size_t used = 0; *end && used < width; used++) {
        do
            end++;
        while (((unsigned char)*end & 0xc0) == 0x80);
        space = *end == ' ' ? end : space;
        joint = strchr(":=/", end[-1]) ? end : joint;
    }
    end = !*end ? end : space ? space : joint ? joint : end;
    *text = end + strspn(end, " ");
    return *end ? arena_copy(start, (size_t)(end - start)) : start;
}

void terminal_wrap(FILE *stream, const char *text, size_t indent)
{
    text = text_printable(text);
    fprintf(stream, "%s\n", take_line(&text, TERMINAL_WIDTH - indent));
    while (*text)
        fprintf(stream, "%*s%s\n", (int)indent, "", take_line(&text, TERMINAL_WIDTH - indent));
}

static void print_styled(FILE *stream, const char *style, const char *text)
{
    set_style(stream, style, true);
    terminal_wrap(stream, text, 0);
    set_style(stream, style, false);
}

static void print_heading(const page *to, const char *text)
{
    fputc('\n', to->stream);
    print_styled(to->stream, bold, text);
}

static void print_paragraph(const page *to, tone emphasis, const char *text)
{
    print_styled(to->stream, colours[emphasis], text);
}

static size_t *column_widths(const table *rows)
{
    size_t *widths = arena_alloc(rows->columns, sizeof *widths);
    size_t total = GAP * (rows->columns - 1);
    for (size_t i = 0; i < rows->count; i++) {
        size_t *width = &widths[i % rows->columns];
        size_t needed = text_width(rows->cells[i].text);
        total += needed > *width ? needed - *width : 0;
        *width = needed > *width ? needed : *width;
    }
    for (; total > TERMINAL_WIDTH; total--) {
        size_t *widest = NULL;
        for (size_t c = 0; c < rows->columns; c++)
            if (rows->alignment[c] == 'l' && widths[c] > (widest ? *widest : NARROWEST_COLUMN))
                widest = &widths[c];
        if (!widest)
            break;
        --*widest;
    }
    return widths;
}

/* Prints one line of a row, and returns whether any cell has more. */
static bool print_line(FILE *stream, const table *rows, const size_t *widths,
                       const table_cell *cells, const char **rest)
{
    bool more = false;
    size_t owed = 0; /* spaces are held back, so that no line ends in them */
    for (size_t c = 0; c < rows->columns; c++) {
        const char *text = take_line(&rest[c], widths[c]);
        size_t padding = widths[c] - text_width(text);
        size_t length = strlen(text);
        while (length && text[length - 1] == ' ')
            length--;
        bool right = rows->alignment[c] == 'r';
        const char *style = cells == rows->cells ? bold : colours[cells[c].tone];
        owed += right ? padding : 0;
        if (*text) {
            fprintf(stream, "%*s", (int)owed, "");
            set_style(stream, style, true);
            fwrite(text, 1, length, stream);
            set_style(stream, style, false);
            owed = strlen(text) - length;
        }
        owed += (right ? 0 : padding) + GAP;
        more |= *rest[c] != '\0';
    }
    fputc('\n', stream);
    return more;
}

static void print_table(const page *to, const table *rows)
{
    const size_t *widths = column_widths(rows);
    const char **rest = arena_alloc(rows->columns, sizeof *rest);
    for (size_t first = 0; first + rows->columns <= rows->count; first += rows->columns) {
        for (size_t c = 0; c < rows->columns; c++)
            rest[c] = rows->cells[first + c].text;
        while (print_line(to->stream, rows, widths, &rows->cells[first], rest))
            continue;
    }
}

static void print_verbatim(const page *to, const char *text)
{
    text_list lines = text_split(text, '\n');
    for (size_t i = 0; i < lines.count; i++)
        if (*lines.items[i] || i + 1 < lines.count)
            fprintf(to->stream, "%s\n", text_printable(lines.items[i]));
}

page terminal_page(FILE *stream)
{
    return (page){stream, print_heading, print_paragraph, print_table, print_verbatim};
}
