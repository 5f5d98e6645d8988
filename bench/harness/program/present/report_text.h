/* A program's report as text, for a terminal or as Markdown. */
#pragma once

#include "program/report/report.h"
#include "render/page.h"

void report_write_text(const page *to, const program_report *report);
/* Only what needs attention, for when the rest goes to a file. */
void report_write_findings(const page *to, const program_report *report);
/* The last line, for the top of a document; nothing if there is no claim. */
void report_write_outcome(const page *to, const program_report *report);
/* Writes the last line, and JUnit if that is not NULL. Returns the status of the claims. */
int report_conclude(const program_report *report, FILE *screen, FILE *junit);
