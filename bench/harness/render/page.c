#include "render/page.h"

#include <stdarg.h>

table table_new(const char *alignment, const char *first_heading, ...)
{
    table rows = {.columns = strlen(alignment), .alignment = alignment};
    va_list headings;
    va_start(headings, first_heading);
    for (size_t i = 0; first_heading && i < rows.columns; i++)
        table_add(&rows, i ? va_arg(headings, const char *) : first_heading);
    va_end(headings);
    return rows;
}

void table_add_toned(table *rows, tone emphasis, const char *text)
{
    ARENA_APPEND(rows->cells, rows->count, (table_cell){text_printable(text), emphasis});
}

void table_add(table *rows, const char *text)
{
    table_add_toned(rows, TONE_PLAIN, text);
}

bool table_is_empty(const table *rows)
{
    return rows->count <= rows->columns;
}

void page_format(const page *to, tone emphasis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    to->paragraph(to, emphasis, arena_format_list(format, arguments));
    va_end(arguments);
}

bool page_section(const page *to, const char *heading, const table *rows)
{
    if (table_is_empty(rows))
        return false;
    to->heading(to, heading);
    to->table(to, rows);
    return true;
}
