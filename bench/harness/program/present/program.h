/* What `exec` says of a program, for people and as JSON. */
#pragma once

#include "process/process.h"
#include "render/page.h"
#include "subjects/shim/shim.h"

#include <jansson.h>

typedef struct program_report {
    text_list command;
    const allocator *allocator;
    process_outcome outcome;
    shim_counts counts;
    bool has_peak;
    bool charges_all; /* blocks that were not freed, and not only the lost */
    bool was_ended;   /* by --duration */
    bool lacks_rss;
    bool lacks_stacks; /* the figures by stack are incomplete */
} program_report;

/* The command, the allocator and the end. */
const char *program_report_title(const program_report *report);
/* After --duration, only a crash is a failure. */
bool program_report_has_failed(const program_report *report);
void program_report_write(const program_report *report, const page *to);
/* What the figures leave out or cannot tell, a sentence each. */
text_list program_report_warnings(const program_report *report);
json_t *program_report_to_json(const program_report *report);
