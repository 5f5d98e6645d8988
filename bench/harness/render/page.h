/* A page is where a report goes: a terminal, Markdown or HTML. A report is written once, in plain
 * text, and each kind of page does its own escaping. */
#pragma once

#include "base/text.h"

#include <stdio.h>

/* Emphasis only: the words must say the same without it. */
typedef enum tone { TONE_PLAIN, TONE_GOOD, TONE_BAD, TONE_WARNING, TONE_FAINT } tone;

typedef struct table_cell {
    const char *text;
    tone tone;
} table_cell;

typedef struct table {
    size_t columns;
    const char *alignment; /* 'l' or 'r' for each column */
    table_cell *cells;     /* row by row, the header first */
    size_t count;
} table;

/* Takes a heading for each letter of the alignment, or none if the first is NULL: they are then
 * added like any other cell. */
table table_new(const char *alignment, const char *first_heading, ...);
void table_add(table *rows, const char *text);
void table_add_toned(table *rows, tone emphasis, const char *text);
bool table_is_empty(const table *rows);

typedef struct page {
    FILE *stream;
    void (*heading)(const struct page *to, const char *text);
    void (*paragraph)(const struct page *to, tone emphasis, const char *text);
    void (*table)(const struct page *to, const table *rows);
    /* Lines whose layout matters, such as call stacks. */
    void (*verbatim)(const struct page *to, const char *text);
} page;

/* A paragraph. */
__attribute__((format(printf, 3, 4))) void page_format(const page *to, tone emphasis,
                                                       const char *format, ...);
/* Writes the heading and the table, and returns true, unless the table is empty. */
bool page_section(const page *to, const char *heading, const table *rows);
