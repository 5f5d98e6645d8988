/* Flame graphs in HTML. They are whole without the script, which adds zoom and search. */
#pragma once

#include "program/report/report.h"

/* Inside a section of a page that has the style, and the script at its end. */
void flame_write(FILE *stream, report_graph graph, const char *(*show)(double value));
extern const char flame_style[], flame_script[]; /* flame.css and flame.js */
