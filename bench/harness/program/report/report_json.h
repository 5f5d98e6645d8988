/* A program's report as JSON. Keys that an older file lacks count as not measured, and keys that
 * are not known are passed over. Memory grows with the report, and not with its text. */
#pragma once

#include "base/output.h"
#include "program/report/report.h"

enum { REPORT_FORMAT = 1 };

/* False if memory ran out, and then the stream has a part of it. */
bool report_write_json(FILE *stream, const program_report *report);
/* The same, but it complains and abandons the file. */
void report_save(output *file, const program_report *report);
/* NULL for bad input; it never exits on that. */
program_report *report_read_json(FILE *stream, const char *name, problem *error);
/* The same, but it gives up, and closes the stream. */
program_report *report_load(FILE *stream, const char *path);
