#include "render/html.h"

#include "base/markup.h"
#include "render/chart/chart.h"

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

static const char page_style[] =
    "*{box-sizing:border-box}"
    "body{margin:0;background:var(--page);color:var(--text);"
    "font:15px/1.5 system-ui,-apple-system,'Segoe UI',Helvetica,Arial,sans-serif}"
    "main{max-width:1160px;margin:auto;padding:32px 20px 64px}"
    "h1{font-size:28px;margin:0;letter-spacing:-.02em}h2{font-size:20px;margin:44px 0 0}"
    "h3{font-size:15px;margin:28px 0 8px}p{margin:4px 0 12px;max-width:88ch}"
    "p,h3,li,.card{overflow-wrap:anywhere}a,summary{color:var(--good);cursor:pointer}"
    ".faint{color:var(--faint)}.good{color:var(--good)}.warning{color:var(--unsure)}"
    ".bad{color:var(--bad);font-weight:600}"
    "nav,.legend{display:flex;flex-wrap:wrap;gap:4px 20px;margin:0 0 12px;padding:0;"
    "list-style:none;font-size:14px}nav{margin:20px 0 0}nav a{text-decoration:none}"
    ".cards,.panels{display:grid;gap:16px}"
    ".cards{grid-template-columns:repeat(auto-fit,minmax(210px,1fr));margin-top:20px}"
    ".across2{grid-template-columns:repeat(auto-fill,minmax(min(440px,100%),1fr))}"
    ".across3{grid-template-columns:repeat(auto-fill,minmax(min(320px,100%),1fr))}"
    ".across4{grid-template-columns:repeat(auto-fill,minmax(240px,1fr))}"
    ".card,figure,.table{background:var(--card);border:1px solid var(--rule);border-radius:10px}"
    ".card,figure{margin:0;padding:13px}.card span{display:block;font-size:13px}"
    ".card strong{font-size:22px;font-weight:600}figure svg{display:block;overflow:visible}"
    "@media(max-width:520px){.across2 figure{overflow-x:auto}.across2 svg{min-width:440px}}"
    ".table{overflow-x:auto;width:fit-content;max-width:100%;margin:8px 0}"
    "pre{overflow-x:auto;font-size:12px;padding:12px;background:var(--card);border-radius:10px}"
    "table{border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}"
    "th,td{padding:4px 12px;text-align:left;vertical-align:top}"
    "th{color:var(--faint);font-weight:600;padding-top:8px}td{border-top:1px solid var(--rule)}"
    ".more td{border-top:0;padding-top:0}.r{text-align:right;white-space:nowrap}"
    "tbody tr:hover{background:var(--page)}@media "
    "print{figure{break-inside:avoid}nav{display:none}}";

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
    return html_page(stream);
}

void html_write_card(FILE *stream, const char *name, const char *style, const char *answer,
                     const char *detail)
{
    fprintf(stream,
            "<div class=\"card\"><span class=\"faint\">%s</span><strong class=\"%s\">%s</strong>"
            "<span class=\"faint\">%s</span></div>\n",
            name, style, markup_text(answer), markup_text(detail));
}
