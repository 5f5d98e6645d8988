#include "render/markdown.h"

#include <ctype.h>

/* Whether the character would mean something where it stands. */
static bool is_markup(const char *text, const char *at, bool starts_line)
{
    if (*at == '_')
        return at == text || !isalnum((unsigned char)at[-1]) || !isalnum((unsigned char)at[1]);
    if (*at == ':')
        return at[1] == '/';
    if (*at == '.' && at - text >= 3 && strncmp(at - 3, "www", 3) == 0)
        return true;
    if (starts_line && at == text + strspn(text, "0123456789") &&
        strchr(at == text ? "+-=" : ".)", *at))
        return true;
    return strchr("\\`*[]|~#$!", *at) != NULL;
}

static void write_text(FILE *stream, const char *text, bool starts_line)
{
    text = text_printable(text);
    for (const char *at = text; *at; at++) {
        /* GitHub finds mentions after escapes are gone, but not across tags. */
        if (*at == '@')
            fputs("<span>@</span>", stream);
        else if (*at == '<' || *at == '>' || *at == '&')
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", stream);
        else
            fprintf(stream, "%s%c", is_markup(text, at, starts_line) ? "\\" : "", *at);
    }
}

static void write_toned(FILE *stream, tone emphasis, const char *text, bool starts_line)
{
    bool bold = emphasis == TONE_BAD && *text && *text != ' ' && text[strlen(text) - 1] != ' ';
    fputs(bold ? "**" : "", stream);
    write_text(stream, text, starts_line);
    fputs(bold ? "**" : "", stream);
}

static void write_heading(const page *to, const char *text)
{
    fputs("\n### ", to->stream);
    write_text(to->stream, text, false);
    fputc('\n', to->stream);
}

static void write_paragraph(const page *to, tone emphasis, const char *text)
{
    fputc('\n', to->stream);
    write_toned(to->stream, emphasis, text + strspn(text, " "), true);
    fputc('\n', to->stream);
}

static void write_table(const page *to, const table *rows)
{
    fputc('\n', to->stream);
    for (size_t first = 0; first + rows->columns <= rows->count; first += rows->columns) {
        for (const table_cell *each = &rows->cells[first];
             each < &rows->cells[first + rows->columns]; each++) {
            fputs("| ", to->stream);
            write_toned(to->stream, each->tone, each->text, false);
            fputc(' ', to->stream);
        }
        fputs("|\n", to->stream);
        for (size_t c = 0; first == 0 && c < rows->columns; c++)
            fputs(rows->alignment[c] == 'r' ? "|--:" : "|:--", to->stream);
        fputs(first == 0 ? "|\n" : "", to->stream);
    }
}

/* Indented, since no text can end such a block as it could a fence. */
static void write_verbatim(const page *to, const char *text)
{
    text_list lines = text_split(text, '\n');
    fputc('\n', to->stream);
    for (size_t i = 0; i < lines.count; i++)
        fprintf(to->stream, "    %s\n", text_printable(lines.items[i]));
}

page markdown_page(FILE *stream, const char *title)
{
    fputs("## ", stream);
    write_text(stream, title, false);
    fputc('\n', stream);
    return (page){stream, write_heading, write_paragraph, write_table, write_verbatim};
}
