#pragma once

#include "render/page.h"

enum { TERMINAL_WIDTH = 100 };

/* Within TERMINAL_WIDTH: text wraps, and so do a table's left-aligned cells. It has colour only on
 * a terminal, and not if NO_COLOR is set. */
page terminal_page(FILE *stream);

/* Writes wrapped text and ends the line. The cursor is at `indent`, where each line starts. */
void terminal_wrap(FILE *stream, const char *text, size_t indent);
