/* A flame graph in HTML, with the bottom-up view below it. They are whole without the script,
 * which adds zoom and search. */
#pragma once

#include "program/report/report.h"

/* Inside a section of a page that has the style, and the script at its end. */
void flame_write(FILE *stream, report_view view, const char *(*show)(double value));
extern const char flame_style[], flame_script[]; /* flame.css and flame.js */
