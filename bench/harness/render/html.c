#include "render/html.h"

#include "base/markup.h"
#include "render/chart/chart.h"

extern const char page_style[]; /* page.css */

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

page html_begin_document(FILE *stream, const char *title, const char *scripted_style)
{
    fprintf(stream,
            "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" "
            "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:%s\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n<title>%s</title>\n<style>%s%s%s</style></head>\n"
            "<body><main><h1>%s</h1>\n",
            scripted_style ? "; script-src 'unsafe-inline'" : "", title, chart_style, page_style,
            scripted_style ? scripted_style : "", title);
    return (page){stream, write_heading, write_paragraph, write_table, write_verbatim};
}

void html_end_document(FILE *stream)
{
    fputs("</main></body></html>\n", stream);
}

void html_write_card(FILE *stream, const char *name, const char *style, const char *answer,
                     const char *detail)
{
    fprintf(stream,
            "<div class=\"card\"><span class=\"faint\">%s</span><strong class=\"%s\">%s</strong>"
            "<span class=\"faint\">%s</span></div>\n",
            name, style, markup_text(answer), markup_text(detail));
}
