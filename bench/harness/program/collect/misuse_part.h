/* Adds the misuse of the heap to a report, one finding for all processes that have it. */
#pragma once

#include "program/inspect/inspect.h"
#include "program/report/report.h"

/* `suppressions` are the files' contents. The report then points into the profile of `found`. */
void misuse_add_part(program_report *report, shim_misuses found, text_list suppressions);
