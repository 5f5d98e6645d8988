/* Frames and stacks, for people and as JSON. */
#pragma once

#include "program/report/report.h"

#include <jansson.h>

/* Collects what the library's writers print, for a page to escape. The result is in the arena. */
typedef struct frames_text {
    memsys_bytes bytes;
    FILE *stream;
} frames_text;
FILE *frames_begin_text(frames_text *made);
const char *frames_finish_text(frames_text *made);

/* As the leak report has them, a line each. */
const char *frames_show_stack(const report_group *group);
/* The site and its nearest callers, on one line. */
const char *frames_show_route(const report_group *group);
/* For the JSON of a comparison. Its frames are those of a report. */
json_t *frames_site_to_json(const report_group *group);
json_t *frames_stack_to_json(const report_group *group);
