/* A program's report as one page of HTML. */
#pragma once

#include "program/report/report.h"

void document_write(FILE *stream, const program_report *report);
