#include "render/html.h"

#include "render/markup.h"

/* A longer table is folded away, so that the page can be skimmed. */
enum { MOST_OPEN_ROWS = 30 };

static const char *const classes[] = {[TONE_PLAIN] = "",
                                      [TONE_GOOD] = "good",
                                      [TONE_BAD] = "bad",
                                      [TONE_WARNING] = "warning",
                                      [TONE_FAINT] = "faint"};

static void write_heading(const page *to, const char *text)
{
    fprintf(to->stream, "<h3>%s</h3>\n", markup_text(text));
}

static void write_paragraph(const page *to, tone emphasis, const char *text)
{
    fprintf(to->stream, "<p class=\"%s\">%s</p>\n", classes[emphasis], markup_text(text));
}

static void write_row(FILE *stream, const table *rows, const table_cell *cells)
{
    const char *tag = cells == rows->cells ? "th" : "td";
    fputs(*cells->text ? "<tr>" : "<tr class=\"more\">", stream);
    for (size_t c = 0; c < rows->columns; c++) {
        bool right = rows->alignment[c] == 'r', toned = cells[c].tone != TONE_PLAIN;
        fprintf(stream, "<%s", tag);
        if (right || toned)
            fprintf(stream, " class=\"%s%s%s\"", right ? "r" : "", right && toned ? " " : "",
                    classes[cells[c].tone]);
        fprintf(stream, ">%s</%s>", markup_text(cells[c].text), tag);
    }
    fputs("</tr>\n", stream);
}

static void write_table(const page *to, const table *rows)
{
    size_t count = rows->count / rows->columns;
    bool alarming = false;
    for (size_t i = 0; i < rows->count; i++)
        alarming |= rows->cells[i].tone == TONE_BAD;
    bool long_table = count > MOST_OPEN_ROWS + 1;
    if (long_table)
        fprintf(to->stream, "<details%s><summary>%zu rows</summary>", alarming ? " open" : "",
                count - 1);
    fputs("<div class=\"table\"><table><thead>", to->stream);
    for (size_t r = 0; r < count; r++) {
        write_row(to->stream, rows, &rows->cells[r * rows->columns]);
        fputs(r == 0 ? "</thead><tbody>\n" : "", to->stream);
    }
    fprintf(to->stream, "</tbody></table></div>%s\n", long_table ? "</details>" : "");
}

static void write_verbatim(const page *to, const char *text)
{
    fprintf(to->stream, "<pre>%s</pre>\n", markup_text(text));
}

page html_page(FILE *stream)
{
    return (page){stream, write_heading, write_paragraph, write_table, write_verbatim};
}
